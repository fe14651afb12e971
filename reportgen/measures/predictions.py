"""A model's predictions for some rows, beside those of a constant."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.engine.blocks import even_slices, in_order
from reportgen.engine.predictions import Predictor
from reportgen.measures.intervals import standard_error
from reportgen.measures.metrics import Metric
from reportgen.models.base import Model
from reportgen.models.links import Threshold, decided, shifted
from reportgen.rows import Floats, Indices, Rows

_ENCODED_CELLS = 2**24  # of the input, at one time
_LIBRARY_BLOCKS, _LIBRARY_ROWS = 8, (2_000, 50_000)
_DOUBLINGS = 64


@dataclass(frozen=True)
class Predicted:
    rows: Rows
    predictions: Floats  # (rows,), or class probabilities (rows, classes)
    threshold: Threshold | None = field(default=None, kw_only=True)

    @property
    def classes(self) -> Indices:
        """The class that the model chooses for each row."""
        return decided(self.predictions, self.threshold)

    def score(self, metric: Metric) -> float:
        return metric.at(self.threshold).score(
            self.rows.target, self.predictions, self.rows.weights
        )

    def influence(self, metric: Metric) -> Floats:
        return metric.at(self.threshold).influence(
            self.rows.target, self.predictions, self.rows.weights
        )

    def loss_against(self, reference: "Predicted", metric: Metric) -> tuple[float, float]:
        """How much worse these predictions score on the same rows, and the standard error."""
        paired = self.influence(metric) - reference.influence(metric)
        loss = metric.loss_of(reference.score(metric), self.score(metric))
        return loss, standard_error(paired, self.rows.groups)


def predicted(model: Model, rows: Rows, *, threads: int = 1) -> Predicted:
    raw = predict_raw(model, rows.frame, threads=threads) if model.is_linked else None
    return predicted_from(model, rows, raw)


def predicted_from(model: Model, rows: Rows, raw: Floats | None) -> Predicted:
    """`raw` is the rows' raw output, without their offset, if it is at hand."""
    return Predicted(
        rows, predictions_of(model, rows.frame, raw, rows.offset), threshold=model.threshold
    )


def predictions_of(
    model: Model, frame: pd.DataFrame, raw: Floats | None, offset: Floats | None = None
) -> Floats:
    if raw is None or not model.is_linked:
        return model.predict(frame, offset)
    return model.link(shifted(raw, offset))


def predict_raw(model: Model, frame: pd.DataFrame, *, threads: int = 1) -> Floats:
    """The raw output (rows, outputs), from the forest if the model has one."""
    if not model.has("forest"):
        return model.raw_predict(frame)
    forest = model.forest
    blocks = even_slices(len(frame), max(1, _ENCODED_CELLS // forest.n_columns))
    sums = [Predictor(forest, model.encode(frame.iloc[b]), threads).sums() for b in blocks]
    return np.concatenate(sums) + forest.offset


def library_raw(model: Model, frame: pd.DataFrame, threads: int = 1) -> Floats:
    """The library's own raw output, never the engine's."""
    # A row's last bit can follow its place in a block, so the blocks must not follow the threads.
    size = int(np.clip(len(frame) // _LIBRARY_BLOCKS, *_LIBRARY_ROWS))
    blocks = (frame.iloc[rows] for rows in even_slices(len(frame), size))
    return np.concatenate([*in_order(model.raw_predict, blocks, threads)])


def featureless(model: Model, known: Rows, rows: Rows) -> Predicted:
    """What the model could predict with no feature: a constant, beside any offset.

    That constant makes the predictions for the `known` rows average to their target.
    """
    if (offset := known.offset) is None or rows.offset is None:
        return constant(known, rows, model.n_classes)

    def from_start(start: float, offset: Floats) -> Floats:
        return model.link((start + offset)[:, None])

    def excess(start: float, offset: Floats) -> float:
        found = from_start(start, offset).reshape(len(offset), -1)[:, -1]
        return float(np.average(found - known.target, weights=known.weights))

    start = _root(lambda start: excess(start, offset), -float(offset.mean()))
    return Predicted(rows, from_start(start, rows.offset))


def _root(rising: Callable[[float], float], guess: float) -> float:
    """Where a rising function is 0; or far out, as for outcomes that are all 0, if it never is."""
    from scipy.optimize import brentq  # slow to import

    side = -np.sign(rising(guess))
    for doubling in range(_DOUBLINGS):
        far = guess + side * 2.0**doubling
        if side * rising(far) >= 0:
            return float(brentq(rising, guess, far)) if side else guess
    return far


def constant(known: Rows, rows: Rows, classes: int) -> Predicted:
    """The trivial baseline: the mean target of the `known` rows, or their class frequencies."""
    if not classes:
        return Predicted(rows, np.full(len(rows), np.average(known.target, weights=known.weights)))
    totals = np.bincount(known.target, known.weights, minlength=classes)
    return Predicted(rows, np.tile(totals / totals.sum(), (len(rows), 1)))
