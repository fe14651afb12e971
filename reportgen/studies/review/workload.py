"""How much work a review does by default.

The bounds follow from the model's size alone, never from a clock, so they are the same everywhere.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.models.base import Model

EXPLAINED_ROWS = 10_000
BACKGROUND_ROWS = 10_000
SHUFFLED_ROWS = 100_000
INTERACTION_ROWS = 1_000

# Budgets, in rows times leaves for time and in array cells for memory.
_EXPLAINED_VISITS = 4_000_000_000
_BACKGROUND_VISITS = 4_000_000_000
_INTERACTION_VISITS = 40_000_000
_CELLS = 20_000_000
_SHUFFLED_CELLS = 5_000_000
# Without a forest the library does the work, row by row and far more slowly.
_LIBRARY_EXPLAINED_VISITS = 300_000  # rows times trees
_LIBRARY_BACKGROUND_ROWS = 100
_LIBRARY_SHUFFLED_CELLS = 1_000_000
# Past any of these, one refit takes several seconds.
_COSTLY_LEAVES = 200_000
_COSTLY_CELLS = 1_000_000_000  # training rows times columns times trees
_COSTLY_LIBRARY_TREES = 300


@dataclass(frozen=True)
class Workload:
    leaves: int | None  # None without a forest
    trees: int
    columns: int
    outputs: int

    @classmethod
    def of(cls, model: Model) -> "Workload":
        if not model.has("forest"):
            return cls(None, model.rounds or 1, len(model.columns), model.n_outputs)
        leaves = int(np.count_nonzero(model.forest.left < 0))
        return cls(leaves, model.forest.n_trees, len(model.columns), model.n_outputs)

    def explained_rows(self) -> int:
        by_time = (
            _EXPLAINED_VISITS // self.leaves
            if self.leaves
            else _LIBRARY_EXPLAINED_VISITS // self.trees
        )
        by_memory = _CELLS // (self.columns * self.outputs)
        return _between(200, min(by_time, by_memory), EXPLAINED_ROWS)

    def background_rows(self) -> int:
        by_time = _BACKGROUND_VISITS // self.leaves if self.leaves else _LIBRARY_BACKGROUND_ROWS
        return _between(100, min(by_time, _CELLS // self.columns), BACKGROUND_ROWS)

    def extra_rows(self) -> int:
        """For each refit, and for the training stages."""
        return max(self.explained_rows() // 10, 100)

    def extra_background_rows(self) -> int:
        return max(self.background_rows() // 10, 25)

    def shuffled_rows(self) -> int:
        cells = _SHUFFLED_CELLS if self.leaves else _LIBRARY_SHUFFLED_CELLS
        return _between(2_000, cells // self.columns, SHUFFLED_ROWS)

    def interaction_rows(self, features: int) -> int:
        by_time = _INTERACTION_VISITS // (self.leaves or 1)
        return _between(50, min(by_time, _CELLS // (features**2 * self.outputs)), INTERACTION_ROWS)

    def is_costly(self, training_rows: int) -> bool:
        """Whether to make only the refits that verdicts turn on, and one cross-validation."""
        large = self.leaves > _COSTLY_LEAVES if self.leaves else self.trees > _COSTLY_LIBRARY_TREES
        return large or training_rows * self.columns * self.trees > _COSTLY_CELLS


def _between(least: int, rows: int, most: int) -> int:
    """Rounded down to two digits, for the reader's sake."""
    step = 10 ** max(len(str(rows)) - 2, 0)
    return min(max(rows // step * step, least), most)
