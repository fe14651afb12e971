"""How many people stand behind a model's predictions.

A leaf that was grown on one person returns that person's target, however many rows reach it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.engine.forest import Forest
from reportgen.engine.predictions import Predictor
from reportgen.models.base import Model
from reportgen.record.privacy import Gate
from reportgen.rows import Floats, Indices, Rows


def people_behind(model: Model, rows: Rows, training: Rows | None, gate: Gate) -> Floats:
    """How much of a person each row's prediction counts as, from above 0 to 1.

    The rows in a small leaf share its people. Each tree counts by the size of what it adds.
    """
    # A classifier's pure leaf gives away only a class.
    if model.task != "regression" or not model.has("forest"):
        return np.ones(len(rows))
    forest = model.forest
    sizes = _leaf_sizes(model, forest, rows, training, gate)
    if gate.allows(sizes[forest.left < 0].min()):
        return np.ones(len(rows))
    people, total = np.zeros((2, len(rows)))
    for leaves in _leaves(model, forest, rows):
        _, places, visitors = np.unique(leaves, return_inverse=True, return_counts=True)
        shared = np.minimum(sizes[leaves] / visitors[places], 1)
        added = np.abs(forest.value[leaves, 0])
        people += added * np.where(sizes[leaves] < gate.minimum, shared, 1)
        total += added
    return np.divide(people, total, out=np.ones(len(rows)), where=total > 0)


def _leaf_sizes(
    model: Model, forest: Forest, rows: Rows, training: Rows | None, gate: Gate
) -> Floats:
    """The training rows in each leaf, by node: counted if possible, and else a low estimate."""
    if model.cover == "rows":
        sizes = forest.cover
    elif training is not None:
        sizes = np.zeros(len(forest.cover))
        for leaves in _leaves(model, forest, training):
            np.add.at(sizes, leaves, 1.0)
    else:
        heavy = 1.0 if rows.weights is None else np.sort(rows.weights)[-gate.minimum :][0]
        sizes = forest.cover / heavy
    return np.maximum(sizes, 1)


def _leaves(model: Model, forest: Forest, rows: Rows) -> Iterator[Indices]:
    """For each tree, the node in which each row ends."""
    numbered = replace(forest, value=np.arange(len(forest.left), dtype=float)[:, None])
    predictor = Predictor(numbered, model.encode(rows.frame))
    for tree in range(forest.n_trees):
        yield predictor.sums(slice(tree, tree + 1))[:, 0].astype(np.intp)
