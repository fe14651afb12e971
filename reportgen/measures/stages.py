"""A boosted model as it stood after some of its rounds, which are given in ascending order."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.predictions import Predictor
from reportgen.measures.metrics import Metric
from reportgen.measures.predictions import predicted_from
from reportgen.measures.shap import Explanation, engine_for
from reportgen.models.base import Model
from reportgen.rows import Rows
from reportgen.terms import Mode


def staged_scores(
    model: Model, rows: Rows, metric: Metric, rounds: Sequence[int], *, threads: int = 1
) -> list[float]:
    predictor = Predictor(model.forest, model.encode(rows.frame), threads)
    sums, scores = np.zeros((len(rows), model.n_outputs)), []
    for trees in _added_trees(model, rounds):
        sums += predictor.sums(trees)
        scores.append(predicted_from(model, rows, sums + model.forest.offset).score(metric))
    return scores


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
    for trees in _added_trees(model, rounds):
        values, base = engine.values(encoded.__getitem__, len(frame), trees)
        so_far = Explanation(so_far.values + values, so_far.base_values + base)
        yield so_far


def _added_trees(model: Model, rounds: Sequence[int]) -> Iterator[NDArray[np.bool_]]:
    for start, stop in pairwise([0, *rounds]):
        yield (model.forest.tree_round >= start) & (model.forest.tree_round < stop)
