"""The rows that the prediction kernels read, as they are and shuffled."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats
from reportgen.engine.jit import step
from reportgen.engine.lanes import LINE

SHUFFLES = LINE - 1  # at most, in one call


class ShuffledCells(NamedTuple):
    cells: Floats  # flat, so that one kernel serves both memory orders
    row_step: int
    column_step: int
    orders: NDArray[np.int64]  # (shuffles, rows): the row that each row takes its values from
    set_of: NDArray[np.uint32]  # by column, from 1; 0 for a column that stays


@step
def cell(table: ShuffledCells, row: int, column: int, variant: int) -> float:
    """Variant 0 is the row's own value, and variant 1 its value in the first shuffle."""
    source = table.orders[variant - 1, row] if variant else row
    return table.cells[source * table.row_step + column * table.column_step]
