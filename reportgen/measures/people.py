"""How many people stand behind a model's predictions.

A leaf that was grown on one person returns that person's target, however many rows reach it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.engine.blocks import in_order
from reportgen.engine.predictions import Predictor
from reportgen.models.base import Model
from reportgen.record.privacy import Gate
from reportgen.rows import Floats, Indices, Rows


@dataclass(frozen=True)
class People:
    model: Model
    training: Rows | None
    gate: Gate
    threads: int = 1

    def behind(self, rows: Rows) -> Floats:
        """How much of a person each row's prediction counts as, from above 0 to 1.

        The rows in a small leaf share its people. Each tree counts by the size of what it adds.
        """
        # A classifier's pure leaf gives away only a class.
        if self.model.task != "regression" or not self.model.has("forest"):
            return np.ones(len(rows))
        forest, sizes = self.model.forest, self._leaf_sizes(rows)
        if self.gate.allows(sizes[forest.left < 0].min()):
            return np.ones(len(rows))
        people, total = np.zeros((2, len(rows)))
        for leaves in self._leaves(rows):
            _, places, visitors = np.unique(leaves, return_inverse=True, return_counts=True)
            shared = np.minimum(sizes[leaves] / visitors[places], 1)
            added = np.abs(forest.value[leaves, 0])
            people += added * np.where(sizes[leaves] < self.gate.minimum, shared, 1)
            total += added
        return np.divide(people, total, out=np.ones(len(rows)), where=total > 0)

    def _leaf_sizes(self, rows: Rows) -> Floats:
        """The training rows in each leaf, by node: counted if possible, and else a low estimate."""
        sizes = self.model.forest.cover
        if self.model.cover != "rows" and self.training is not None:
            sizes = self._counted
        elif self.model.cover != "rows" and rows.weights is not None:
            sizes = sizes / np.sort(rows.weights)[-self.gate.minimum :][0]
        return np.maximum(sizes, 1)

    @cached_property
    def _counted(self) -> Floats:
        assert self.training is not None
        sizes = np.zeros(len(self.model.forest.cover))
        for leaves in self._leaves(self.training):
            np.add.at(sizes, leaves, 1.0)
        return sizes

    def _leaves(self, rows: Rows) -> Iterator[Indices]:
        """For each tree, the node in which each row ends."""
        forest = self.model.forest
        numbers = np.arange(len(forest.left), dtype=float)[:, None]
        predictor = Predictor(forest, self.model.encode(rows.frame), values=numbers)

        def of_tree(tree: int) -> Indices:
            return predictor.sums(slice(tree, tree + 1))[:, 0].astype(np.intp)

        return in_order(of_tree, range(forest.n_trees), self.threads)
