"""How many rows a review explains by default.

The counts follow from the model's size alone, never from a clock, so they are the same everywhere.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.engine.forest import Forest
from reportgen.models.base import Model

EXPLAINED_ROWS = 10_000
BACKGROUND_ROWS = 2_000
SHUFFLED_ROWS = 100_000

# Budgets, in rows times leaves for time and in array cells for memory.
_EXPLAINED_VISITS = 400_000_000
_BACKGROUND_VISITS = 80_000_000
_INTERACTION_VISITS = 40_000_000
_CELLS = 20_000_000
# Without a forest the library does the work, row by row and far more slowly.
_LIBRARY_EXPLAINED_ROWS = 1_000
_LIBRARY_BACKGROUND_ROWS = 100
_LIBRARY_SHUFFLED_CELLS = 1_000_000


@dataclass(frozen=True)
class Workload:
    leaves: int | None  # None without a forest
    columns: int
    outputs: int

    @classmethod
    def of(cls, model: Model, forest: Forest | None) -> "Workload":
        leaves = None if forest is None else int(np.count_nonzero(forest.left < 0))
        return cls(leaves, len(model.columns), model.n_outputs)

    def explained_rows(self) -> int:
        by_time = _EXPLAINED_VISITS // self.leaves if self.leaves else _LIBRARY_EXPLAINED_ROWS
        by_memory = _CELLS // (self.columns * self.outputs)
        return _between(200, min(by_time, by_memory), EXPLAINED_ROWS)

    def background_rows(self) -> int:
        by_time = _BACKGROUND_VISITS // self.leaves if self.leaves else _LIBRARY_BACKGROUND_ROWS
        return _between(100, by_time, BACKGROUND_ROWS)

    def extra_rows(self) -> int:
        """For each refit, and for the training stages."""
        return max(self.explained_rows() // 10, 100)

    def extra_background_rows(self) -> int:
        return max(self.background_rows() // 10, 25)

    def shuffled_rows(self) -> int:
        cells = _CELLS if self.leaves else _LIBRARY_SHUFFLED_CELLS
        return _between(2_000, cells // self.columns, SHUFFLED_ROWS)

    def interaction_rows(self, features: int, most: int) -> int:
        by_time = _INTERACTION_VISITS // (self.leaves or 1)
        return _between(50, min(by_time, _CELLS // (features**2 * self.outputs)), most)


def _between(least: int, rows: int, most: int) -> int:
    """Rounded down to two digits, for the reader's sake."""
    step = 10 ** max(len(str(rows)) - 2, 0)
    return min(max(rows // step * step, least), most)
