"""The methods other than SHAP. To add one, name it in `terms.Method` and give it an entry here."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from reportgen.measures.permutation import shuffle_losses
from reportgen.models.base import Floats
from reportgen.studies.experiment.fitted import Fitted
from reportgen.terms import Method


class Measured(NamedTuple):
    values: Floats  # one for each feature
    held_out_score: float | None = None  # where the method has computed it anyway


def _permutation(fitted: Fitted) -> Measured:
    limit = fitted.settings.permutation_rows
    shuffled = shuffle_losses(
        fitted.model,
        fitted.held_out.frame.iloc[:limit],
        fitted.held_out.target[:limit],
        fitted.metric,
        repeats=fitted.settings.permutation_repeats,
        seed=fitted.seed,
    )
    return Measured(shuffled.losses.mean(axis=1), shuffled.score if limit is None else None)


def _drop_column(fitted: Fitted) -> Measured:
    full = fitted.score(fitted.held_out)
    scores = [fitted.score_without(name) for name in fitted.training.frame]
    return Measured(np.array([fitted.metric.loss_of(full, score) for score in scores]), full)


def _gain(fitted: Fitted) -> Measured:
    return Measured(fitted.model.gain())


MEASURES: Mapping[Method, Callable[[Fitted], Measured]] = {
    "permutation": _permutation,
    "drop_column": _drop_column,
    "gain": _gain,
}
