"""A model trained again, perhaps with fewer trees, and what the full number would have given.

A forest's trees are independent draws, so their chance adds to a loss in proportion to one over
their number. A short forest is grown as two halves, whose disagreement measures that chance, and
the part of it that the full forest averages away is taken off. For a squared error, and for the
mean square of SHAP values, that is exact on average. It is Richardson's extrapolation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from reportgen.measures.metrics import Metric
from reportgen.measures.predictions import Predicted
from reportgen.measures.shap import explain
from reportgen.models.base import Model
from reportgen.rows import Floats, Rows
from reportgen.terms import Mode

Measured = TypeVar("Measured", float, Floats)


@dataclass(frozen=True)
class _FromHalves(Predicted):
    halves: Sequence[Predicted]
    excess: float  # the part of the short forest's chance that the full one lacks

    def score(self, metric: Metric) -> float:
        return at_full_length(self, lambda found: found.score(metric))

    def influence(self, metric: Metric) -> Floats:
        return at_full_length(self, lambda found: found.influence(metric))


def at_full_length(found: Predicted, measure: Callable[[Predicted], Measured]) -> Measured:
    """What `measure` would give for a refit with all of the model's trees."""
    if not isinstance(found, _FromHalves):
        return measure(found)
    whole: Any = measure(Predicted(found.rows, found.predictions, threshold=found.threshold))
    return whole + found.excess * (whole - sum(map(measure, found.halves)) / 2)


@dataclass(frozen=True)
class Refit:
    parts: Sequence[Model]  # one, or the two halves of a short forest
    excess: float

    def predictions(self, rows: Rows) -> Floats:
        """Those of each part, stacked."""
        return np.stack([part.predict(rows.frame, rows.offset) for part in self.parts])

    def values(self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame) -> Floats:
        """SHAP values (rows, columns, outputs)."""
        found = [explain(part, frame, mode, background).values for part in self.parts]
        if len(found) == 1:
            return found[0]
        mean, chance = (found[0] + found[1]) / 2, (found[0] - found[1]) / 2
        size, noise = (np.square(each).sum(axis=0) for each in (mean, chance))
        return mean * np.sqrt(np.clip(1 - self.excess * noise / np.where(size, size, 1), 0, 1))


def refit(model: Model, rows: Rows, seed: int | None = None) -> Refit:
    """`Model.refit`, at the model's `refit_length`."""
    length = model.refit_length
    if length is None or length.rate is not None:
        return Refit([model.refit(rows, seed)], 0.0)
    half = model.refitting_at(length._replace(trees=length.trees // 2))
    return Refit([half.refit(rows, (seed or 0) ^ other) for other in (0, 1)], _excess(model))


def pooled(model: Model, rows: Rows, stacked: Floats) -> Predicted:
    """From the `Refit.predictions` of a refit of `model`."""
    parts = [Predicted(rows, part, threshold=model.threshold) for part in stacked]
    if len(parts) == 1:
        return parts[0]
    return _FromHalves(rows, stacked.mean(axis=0), parts, _excess(model), threshold=model.threshold)


def _excess(model: Model) -> float:
    assert model.length and model.refit_length
    return 1 - model.refit_length.trees / model.length.trees
