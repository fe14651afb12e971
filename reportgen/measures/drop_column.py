"""Drop-column importance: what a model loses when it is trained again without some columns.

It is "leave one covariate out" (Lei, G'Sell, Rinaldo, Tibshirani and Wasserman, 2018).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.measures.intervals import independent_rows, standard_error
from reportgen.measures.predictions import Predicted, featureless
from reportgen.measures.recalibration import recalibrated
from reportgen.measures.refitting import Refit, at_full_length, pooled, refit
from reportgen.measures.shap import Outputs, modes_of
from reportgen.models.base import Model
from reportgen.rows import Floats, Indices, Rows
from reportgen.terms import MetricName, Task

_TRACE_BACKGROUND = 5  # for a model that has only estimates
_EPSILON = 1e-15
_LEAST_TAKEOVER = 0.1
_LEAST_CORRELATION = 0.2


def refit_without(
    model: Model, learned: Rows, scored: Rows, dropped: Sequence[int], seed: int | None = None
) -> tuple[Predicted, Refit | None]:
    """The refit's predictions, and the refit. With no column left there is only a constant."""
    if len(dropped) == len(model.columns):
        return featureless(model, learned, scored), None
    refitted = refit(model, learned.without(dropped), seed)
    return pooled(model, scored, refitted.predictions(scored.without(dropped))), refitted


def refit_metric(task: Task, metric: MetricName) -> MetricName:
    """What refits are compared in: a mean over rows, so that folds can be put together."""
    return "log_loss" if task != "regression" else "mae" if metric == "mae" else "r2"


def row_losses(found: Predicted, metric: MetricName) -> Floats:
    """Each row's loss in a `refit_metric`. For R² it is the squared error over the variance."""
    return at_full_length(found, lambda each: _row_losses(each, metric))


def _row_losses(found: Predicted, metric: MetricName) -> Floats:
    target, weights = found.rows.target, found.rows.weights
    if metric == "mae":  # a model of the median is not to be moved to the mean
        return np.abs(target - found.predictions)
    predictions = recalibrated(found).predictions
    if metric == "log_loss":
        return -np.log(predictions[np.arange(len(target)), target].clip(_EPSILON))
    variance = np.average((target - np.average(target, weights=weights)) ** 2, weights=weights)
    return (target - predictions) ** 2 / (variance or 1.0)


@dataclass(frozen=True)
class CrossLoss:
    value: float
    error: float  # from the sampling of rows alone
    freedom: float
    spread_ratio: float | None  # the variance between folds, over what their rows explain


def cross_loss(rows: Rows, scored: Sequence[Indices], differences: Sequence[Floats]) -> CrossLoss:
    """The mean of paired differences, one array for each fold. A row scored twice counts once."""
    every = np.concatenate(scored)
    times = np.bincount(every)
    seen = np.flatnonzero(times)
    by_row = np.bincount(every, np.concatenate(differences))[seen] / times[seen]
    values, errors = np.transpose([_mean(rows, *f) for f in zip(scored, differences, strict=True)])
    explained = np.mean(np.square(errors))
    ratio = float(np.var(values, ddof=1) / explained) if len(values) > 1 and explained else None
    groups = None if rows.groups is None else rows.groups[seen]
    freedom = independent_rows(rows.full_weights[seen], groups) - 1
    return CrossLoss(*_mean(rows, seen, by_row), freedom, ratio)


def _mean(rows: Rows, scored: Indices, values: Floats) -> tuple[float, float]:
    weights = rows.full_weights[scored] / rows.full_weights[scored].mean()
    mean = float(np.mean(values * weights))
    groups = None if rows.groups is None else rows.groups[scored]
    return mean, standard_error((values - mean) * weights, groups)


def traces(refitted: Refit, rows: Rows, dropped: Sequence[int], outputs: Outputs) -> np.ndarray:
    """The refit's SHAP values (rows, columns, outputs), with zeros for the dropped columns."""
    kept = np.setdiff1d(np.arange(rows.frame.shape[1]), dropped)
    frame = rows.frame.iloc[:, kept]
    mode = modes_of(refitted.parts[0])[0]
    values = outputs.of(refitted.values(frame, mode, frame.iloc[:_TRACE_BACKGROUND]))
    placed = np.zeros((*rows.frame.shape, values.shape[2]), dtype=np.float32)
    placed[:, kept] = values
    return placed


def heirs(dropped: Sequence[int], before: Floats, after: Floats, weights: Floats) -> list[int]:
    """The columns whose `traces` take on those of the dropped ones, the largest heir first."""
    change = after.astype(float) - before
    change -= np.average(change, axis=0, weights=weights)
    change *= np.sqrt(weights)[:, None, None]
    lost = -change[:, list(dropped)].sum(axis=1)
    overlap, lost_size = np.einsum("rco,ro->c", change, lost), np.square(lost).sum()
    # A large column's values shift in any refit, so the shift must also follow what was lost.
    follows = overlap > _LEAST_CORRELATION * np.sqrt(np.square(change).sum(axis=(0, 2)) * lost_size)
    found = np.flatnonzero(follows & (overlap > _LEAST_TAKEOVER * lost_size)).tolist()
    return sorted(set(found) - set(dropped), key=lambda column: (-overlap[column], column))
