"""A model's predictions for some rows, beside those of a constant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.engine.blocks import even_slices
from reportgen.engine.predictions import Predictor
from reportgen.measures.intervals import standard_error
from reportgen.measures.metrics import Metric
from reportgen.models.base import Model
from reportgen.rows import Floats, Rows

_ENCODED_CELLS = 2**24  # of the input, at one time


@dataclass(frozen=True)
class Predicted:
    rows: Rows
    predictions: Floats  # (rows,), or class probabilities (rows, classes)

    def score(self, metric: Metric) -> float:
        return metric.score(self.rows.target, self.predictions, self.rows.weights)

    def influence(self, metric: Metric) -> Floats:
        return metric.influence(self.rows.target, self.predictions, self.rows.weights)

    def loss_against(self, reference: "Predicted", metric: Metric) -> tuple[float, float]:
        """How much worse these predictions score on the same rows, and the standard error."""
        paired = self.influence(metric) - reference.influence(metric)
        loss = metric.loss_of(reference.score(metric), self.score(metric))
        return loss, standard_error(paired, self.rows.groups)


def predicted(model: Model, rows: Rows, *, threads: int = 1) -> Predicted:
    return Predicted(rows, model.link(predict_raw(model, rows.frame, threads=threads)))


def predict_raw(model: Model, frame: pd.DataFrame, *, threads: int = 1) -> Floats:
    """The raw output (rows, outputs), from the forest if the model has one."""
    if not model.has("forest"):
        return model.raw_predict(frame)
    forest = model.forest
    blocks = even_slices(len(frame), max(1, _ENCODED_CELLS // forest.n_columns))
    sums = [Predictor(forest, model.encode(frame.iloc[b]), threads).sums() for b in blocks]
    return np.concatenate(sums) + forest.offset


def constant(known: Rows, rows: Rows, classes: int) -> Predicted:
    """The trivial baseline: the mean target of the `known` rows, or their class frequencies."""
    if not classes:
        return Predicted(rows, np.full(len(rows), np.average(known.target, weights=known.weights)))
    totals = np.bincount(known.target, known.weights, minlength=classes)
    return Predicted(rows, np.tile(totals / totals.sum(), (len(rows), 1)))
