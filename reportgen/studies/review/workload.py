"""How much work a review does by default.

The bounds follow from the model's size alone, never from a clock, so they are the same everywhere.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.errors import UnsupportedModelError
from reportgen.measures.estimates import (
    LEAST_PAIRS_EACH,
    MOST_PAIRS,
    USUAL_PAIRS,
    predictions_per_pair,
)
from reportgen.models.base import Model

EXPLAINED_ROWS = 10_000
BACKGROUND_ROWS = 10_000
SHUFFLED_ROWS = 100_000
INTERACTION_ROWS = 1_000

# Past so many leaves, fewer rows are explained. Time still grows, with their cube root.
_MANY_LEAVES = 25_000
_LEAST_ROWS = 300
# Budgets, in rows times leaves for time and in array cells for memory.
_INTERACTION_VISITS = 15_000_000
_CELLS = 20_000_000
_SHUFFLED_CELLS = 5_000_000
# Without a forest every value comes from predictions, whose cost is counted in walks of a tree.
_ESTIMATE_WALKS = 300_000_000
_EXTRA_WALKS = _ESTIMATE_WALKS // 30  # for each refit
_WALKS_BESIDE_THE_MODEL = 10  # to put a row together, besides one for each column
_CATBOOST_TREES_IN_A_WALK = 10  # it runs each tree for many rows at once
_ALWAYS_PRECISE_COLUMNS = 12
# With more columns, precision waits until there are so many rows: fewer would blur the shares more.
_ROWS_BEFORE_PRECISION = 300
_ESTIMATE_BACKGROUND_ROWS = 100
_LIBRARY_SHUFFLED_CELLS = 1_000_000
# Past any of these, one refit takes over a second.
_COSTLY_LEAVES = 200_000
_COSTLY_CELLS = 100_000_000  # training rows times columns times trees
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
            trees = _walks(model)
            walks = trees // _CATBOOST_TREES_IN_A_WALK if model.package == "catboost" else trees
            return _Estimated(None, trees, len(model.columns), model.n_outputs, walks)
        leaves = int(np.count_nonzero(model.forest.left < 0))
        return cls(leaves, model.forest.n_trees, len(model.columns), model.n_outputs)

    def explained_rows(self) -> int:
        by_memory = _CELLS // (self.columns * self.outputs)
        return _between(200, min(self._affordable(EXPLAINED_ROWS), by_memory), EXPLAINED_ROWS)

    def background_rows(self) -> int:
        by_time = self._affordable(BACKGROUND_ROWS)
        return _between(100, min(by_time, _CELLS // self.columns), BACKGROUND_ROWS)

    def _affordable(self, rows: int) -> int:
        return max(round(rows * (_MANY_LEAVES / (self.leaves or 1)) ** (2 / 3)), _LEAST_ROWS)

    def extra_rows(self) -> int:
        """For each refit, and for the training stages."""
        return max(self.explained_rows() // 10, 100)

    def extra_background_rows(self) -> int:
        return max(self.background_rows() // 10, 25)

    def most_pairs(self) -> int:
        """The pairs of orders that an estimate may take for one row."""
        return MOST_PAIRS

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


@dataclass(frozen=True)
class _Estimated(Workload):
    """Of a model without a forest."""

    walks: int  # the cost of one prediction

    def _pairs_within(self, walks: int) -> int:
        each = self.walks + self.columns + _WALKS_BESIDE_THE_MODEL
        return walks // (each * predictions_per_pair(self.columns))

    def explained_rows(self) -> int:
        pairs = self._pairs_within(_ESTIMATE_WALKS)
        rows = pairs // USUAL_PAIRS
        if self.columns > _ALWAYS_PRECISE_COLUMNS:
            rough = pairs // (LEAST_PAIRS_EACH * _ESTIMATE_BACKGROUND_ROWS)
            rows = max(rows, min(rough, _ROWS_BEFORE_PRECISION))
        return _between(100, rows, 1_000)

    def background_rows(self) -> int:
        return _between(20, self.most_pairs() // LEAST_PAIRS_EACH, _ESTIMATE_BACKGROUND_ROWS)

    def most_pairs(self) -> int:
        if self.columns <= _ALWAYS_PRECISE_COLUMNS:
            return MOST_PAIRS
        return min(self._pairs_within(_ESTIMATE_WALKS) // self.explained_rows(), MOST_PAIRS)

    def extra_rows(self) -> int:
        each = LEAST_PAIRS_EACH * self.extra_background_rows()
        return _between(20, self._pairs_within(_EXTRA_WALKS) // each, 100)

    def extra_background_rows(self) -> int:
        return _between(5, self._pairs_within(_EXTRA_WALKS) // (LEAST_PAIRS_EACH * 100), 25)


def _walks(model: Model) -> int:
    try:
        return getattr(model, "prediction_cost", None) or model.trees.n_trees
    except UnsupportedModelError:
        return (model.rounds or 1) * model.n_outputs


def _between(least: int, rows: int, most: int) -> int:
    """Rounded down to two digits, for the reader's sake."""
    step = 10 ** max(len(str(rows)) - 2, 0)
    return min(max(rows // step * step, least), most)
