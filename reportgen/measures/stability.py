"""What a model attributes, and scores, when it is trained again on a part of its rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.measures.predictions import Predicted
from reportgen.measures.refitting import pooled, refit
from reportgen.measures.shap import Outputs, choose_background, importance, modes_of
from reportgen.models.base import Model
from reportgen.rows import Floats, Indices, Rows
from reportgen.terms import Mode


def refit_fold(
    model: Model,
    learned: Rows,
    scored: Rows,
    explained: pd.DataFrame,
    outputs: Outputs,
    background_rows: int,
    rng: np.random.Generator,
) -> tuple[Predicted, dict[Mode, Floats]]:
    """The predictions of a refit with a seed of its own, and its SHAP values in each mode."""
    background = choose_background(learned, background_rows, "random", rng)
    refitted = refit(model, learned, seed=int(rng.integers(2**31)))
    values = {m: outputs.of(refitted.values(explained, m, background)) for m in modes_of(model)}
    return pooled(model, scored, refitted.predictions(scored)), values


def out_of_fold(rows: Sequence[Indices], values: Sequence[Floats], weights: Floats) -> Floats:
    """Importance from each row's mean signed values, in which changes of sign cancel."""
    distinct, times = np.unique(np.concatenate(rows), return_counts=True)
    total = np.zeros((len(distinct), *values[0].shape[1:]))
    for explained, found in zip(rows, values, strict=True):
        total[np.searchsorted(distinct, explained)] += found
    return importance(total / times[:, None, None], weights[distinct])
