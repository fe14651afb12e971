"""A boosted model as it stood after some of its rounds, which are given in ascending order."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.forest import Forest
from reportgen.engine.predictions import Predictor
from reportgen.measures.metrics import Metric
from reportgen.measures.predictions import Predicted
from reportgen.measures.shap import Explanation, engine_for
from reportgen.models.base import Model
from reportgen.models.links import shifted
from reportgen.rows import Floats, Rows
from reportgen.terms import Mode


def staged_scores(
    model: Model, rows: Rows, metric: Metric, rounds: Sequence[int], *, threads: int = 1
) -> list[float]:
    parts, matrix = model.parts, model.encode(rows.frame)
    assert parts

    def outputs(forest: Forest) -> Iterator[Floats]:
        predictor, sums = Predictor(forest, matrix, threads), np.zeros(())
        for trees in _added_trees(forest, rounds):
            sums = sums + predictor.sums(trees)
            yield shifted(sums + forest.offset, rows.offset)

    return [
        Predicted(rows, parts.link(raws), threshold=model.threshold).score(metric)
        for raws in zip(*map(outputs, parts.forests), strict=True)
    ]


def explain_stages(
    model: Model,
    frame: pd.DataFrame,
    mode: Mode,
    background: pd.DataFrame | None,
    rounds: Sequence[int],
    *,
    threads: int = 1,
) -> Iterator[Explanation]:
    engine, encoded = engine_for(model, mode, background, threads), model.encode(frame)
    so_far = Explanation(np.zeros(()), model.forest.offset)
    for trees in _added_trees(model.forest, rounds):
        values, base = engine.values(encoded.__getitem__, len(frame), trees)
        so_far = Explanation(so_far.values + values, so_far.base_values + base)
        yield so_far


def _added_trees(forest: Forest, rounds: Sequence[int]) -> Iterator[NDArray[np.bool_]]:
    for start, stop in pairwise([0, *rounds]):
        yield (forest.tree_round >= start) & (forest.tree_round < stop)
