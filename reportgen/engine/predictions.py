"""Raw predictions, as they are and with sets of columns shuffled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats, even_slices, in_order
from reportgen.engine.forest import Forest, once_per_forest
from reportgen.engine.large_trees import predict_large
from reportgen.engine.plan import plan_by_column
from reportgen.engine.shuffles import ShuffledCells
from reportgen.engine.small_trees import MAX_LEAVES, predict_small

_BLOCK_ROWS = 8192


class Predictor:
    """A forest, and the (rows, forest columns) matrix that it predicts.

    `values`, shaped as the forest's own, take their place.
    """

    def __init__(
        self, forest: Forest, matrix: Floats, threads: int = 1, values: Floats | None = None
    ) -> None:
        self._forest, self._threads, self._rows = forest, threads, len(matrix)
        plan, self._trees = plan_by_column(forest)
        self._plan = plan._replace(value=_summable(forest) if values is None else values)
        is_small = np.diff(forest.tree_start).max(initial=0) < 2 * MAX_LEAVES
        self._kernel = predict_small if is_small else predict_large
        order: Any = "F" if matrix.flags.f_contiguous else "C"
        self._cells = np.asarray(matrix, np.float64).ravel(order)
        self._steps: tuple[int, int] = (1, self._rows) if order == "F" else (matrix.shape[1], 1)

    def sums(self, trees: slice | NDArray[np.bool_] = slice(None)) -> Floats:
        """The trees' output (rows, outputs), without the offset."""
        return self._predict(self._trees[trees], [], np.empty((0, self._rows), np.int64))[0]

    def shuffled(self, sets: Sequence[NDArray[np.intp]], orders: NDArray[np.int64]) -> Floats:
        """Raw predictions with each set of columns shuffled: (sets, shuffles, rows, outputs).

        The sets must not overlap. Row i takes a set's values from row `order[i]`.
        """
        return self._predict(self._trees, sets, orders)[1]

    def _predict(
        self, trees: NDArray[Any], sets: Sequence[NDArray[np.intp]], orders: NDArray[np.int64]
    ) -> tuple[Floats, Floats]:
        set_of = np.zeros(self._forest.n_columns, np.uint32)
        for number, columns in enumerate(sets, start=1):
            set_of[columns] = number
        table = ShuffledCells(self._cells, *self._steps, orders, set_of)
        plain = np.zeros((self._rows, self._forest.n_outputs))
        shuffled = np.empty((len(sets), len(orders), *plain.shape))

        def work(rows: slice) -> None:
            own = shuffled[:, :, rows]
            own[...] = 0.0
            self._kernel(self._plan, trees, table, rows, plain, shuffled)
            own += plain[rows]
            own += self._forest.offset

        for _ in in_order(work, even_slices(self._rows, _BLOCK_ROWS, self._threads), self._threads):
            pass
        return plain, shuffled


@once_per_forest
def _summable(forest: Forest) -> Floats:
    """Leaf values on a grid just coarse enough that every sum of them is exact.

    Rows that reach the same leaves then tie exactly, as they do in the library. AUC depends on it.
    """
    value = np.where(forest.left[:, None] < 0, forest.value, 0.0)
    bound = np.maximum.reduceat(np.abs(value), forest.tree_start[:-1]).sum(axis=0).max()
    unit = np.spacing(2 * bound)
    return np.ascontiguousarray(np.rint(value / unit) * unit)
