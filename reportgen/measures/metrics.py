"""The held-out scores, equal to scikit-learn's, and the per-row terms behind their errors.

Predictions are as `Model.link` gives them: (rows,), or class probabilities (rows, classes).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.errors import ConfigError, DataError
from reportgen.models.links import Threshold, decided
from reportgen.rows import Floats
from reportgen.terms import LOSSES, MetricName, Task

Target = NDArray[Any]

_EPSILON = np.finfo(np.float64).eps


class Scorer(ABC):
    @property
    def is_loss(self) -> bool:
        """Whether lower is better."""
        return False

    def loss_of(self, reference_score: float, score: float) -> float:
        """How much worse `score` is than the reference; negative if it is better."""
        return score - reference_score if self.is_loss else reference_score - score

    @abstractmethod
    def score(self, target: Target, predictions: Floats, weights: Floats | None = None) -> float:
        """The score with its natural sign: an RMSE is positive."""


class Metric(Scorer):
    """A score that a report can use, because its sampling error can be told."""

    name: MetricName

    @property
    def is_loss(self) -> bool:
        return self.name in LOSSES

    def at(self, threshold: Threshold | None) -> "Metric":
        """For a model that chooses its class by a threshold."""
        return self

    @abstractmethod
    def influence(
        self, target: Target, predictions: Floats, weights: Floats | None = None
    ) -> Floats:
        """Each row's centred part in how bad the score is, by the delta method.

        The standard error of a paired difference of scores is
        `std(influence_a - influence_b, ddof=1) / sqrt(rows)`.
        """


def _mean(values: NDArray[Any], weights: Floats | None) -> float:
    # Not a dot product: BLAS would sum in an order that depends on its threads.
    if weights is None:
        return float(values.sum() / len(values))
    return float((values * weights).sum() / weights.sum())


def variance_of(values: Floats, weights: Floats | None) -> float:
    return _mean((values - _mean(values, weights)) ** 2, weights)


def centred(values: NDArray[Any], weights: Floats | None) -> Floats:
    deviations = values - _mean(values, weights)
    return deviations if weights is None else deviations * (weights / weights.mean())


class _RowMean(Metric):
    """A score that is the mean of one term per row."""

    @abstractmethod
    def _terms(self, target: Target, predictions: Floats) -> NDArray[Any]: ...

    def score(self, target: Target, predictions: Floats, weights: Floats | None = None) -> float:
        return _mean(self._terms(target, predictions), weights)

    def influence(
        self, target: Target, predictions: Floats, weights: Floats | None = None
    ) -> Floats:
        terms = centred(self._terms(target, predictions), weights)
        return terms if self.is_loss else -terms


class _Mae(_RowMean):
    name = "mae"

    def _terms(self, target: Target, predictions: Floats) -> Floats:
        return np.abs(target - predictions)


class _LogLoss(_RowMean):
    name = "log_loss"

    def _terms(self, target: Target, predictions: Floats) -> Floats:
        of_true_class = predictions[np.arange(len(target)), target]
        return -np.log(of_true_class.clip(_EPSILON, 1 - _EPSILON))


class _Accuracy(_RowMean):
    name = "accuracy"

    def __init__(self, threshold: Threshold | None = None) -> None:
        self._threshold = threshold

    def at(self, threshold: Threshold | None) -> Metric:
        return self if threshold is None else _Accuracy(threshold)

    def _terms(self, target: Target, predictions: Floats) -> NDArray[np.bool_]:
        return decided(predictions, self._threshold) == target


class _Rmse(Metric):
    name = "rmse"

    def score(self, target: Target, predictions: Floats, weights: Floats | None = None) -> float:
        return _mean((target - predictions) ** 2, weights) ** 0.5

    def influence(
        self, target: Target, predictions: Floats, weights: Floats | None = None
    ) -> Floats:
        rmse = self.score(target, predictions, weights)
        return centred((target - predictions) ** 2, weights) / (2 * rmse or 1.0)


class _R2(Metric):
    name = "r2"

    def score(self, target: Target, predictions: Floats, weights: Floats | None = None) -> float:
        error = _mean((target - predictions) ** 2, weights)
        variance = variance_of(target, weights)
        return 1 - error / variance if variance else float(error == 0)

    def influence(
        self, target: Target, predictions: Floats, weights: Floats | None = None
    ) -> Floats:
        errors, spreads = (target - predictions) ** 2, (target - _mean(target, weights)) ** 2
        variance = _mean(spreads, weights)
        if not variance:
            return np.zeros(len(target))
        return centred(errors - _mean(errors, weights) / variance * spreads, weights) / variance


class _Auc(Metric):
    """With more than two classes, the plain mean of each occurring class against the rest."""

    name = "auc"

    def score(self, target: Target, predictions: Floats, weights: Floats | None = None) -> float:
        areas = [_area(*contest, weights) for contest in _contests(target, predictions, weights)]
        return sum(areas) / len(areas)

    def influence(
        self, target: Target, predictions: Floats, weights: Floats | None = None
    ) -> Floats:
        terms = [_delong(*contest, weights) for contest in _contests(target, predictions, weights)]
        return -np.mean(terms, axis=0)


def _contests(
    target: Target, predictions: Floats, weights: Floats | None
) -> Iterator[tuple[NDArray[np.bool_], Floats]]:
    """Which rows are positive, and their scores, for each ROC curve."""
    occurring = np.flatnonzero(np.bincount(target, weights))
    if len(occurring) < 2:
        raise DataError(
            "AUC is undefined, because all the scored rows belong to one class. "
            "Score rows of at least two classes, or choose the metric log_loss or accuracy."
        )
    for index in [1] if predictions.shape[1] == 2 else occurring:
        yield target == index, predictions[:, index]


def _area(positive: NDArray[np.bool_], scores: Floats, weights: Floats | None) -> float:
    if weights is not None:
        return _mean(_placements(positive, scores, weights), weights * positive)
    # Sorting values is several times faster than sorting indices.
    high, low = np.sort(scores.compress(positive)), np.sort(scores.compress(~positive))
    beaten = low.searchsorted(high, "left").sum() + low.searchsorted(high, "right").sum()
    return float(beaten / (2 * len(high) * len(low)))


def _placements(positive: NDArray[np.bool_], scores: Floats, weights: Floats) -> Floats:
    """The part of the other class that each row is ranked rightly against; a tie counts half."""
    _, level = np.unique(scores, return_inverse=True)
    of_positives, of_negatives = (np.bincount(level, weights * c) for c in (positive, ~positive))
    negatives_below = (of_negatives.cumsum() - of_negatives / 2) / of_negatives.sum()
    positives_above = 1 - (of_positives.cumsum() - of_positives / 2) / of_positives.sum()
    return np.where(positive, negatives_below[level], positives_above[level])


def _delong(positive: NDArray[np.bool_], scores: Floats, weights: Floats | None) -> Floats:
    """Each row's influence on the area (DeLong, DeLong and Clarke-Pearson, 1988)."""
    weights = np.ones(len(scores)) if weights is None else weights
    placements = _placements(positive, scores, weights)
    return centred(placements, weights * positive) + centred(placements, weights * ~positive)


def metrics_for(task: Task) -> list[Metric]:
    """The metrics that suit a task, its default first."""
    if task == "regression":
        return [_R2(), _Rmse(), _Mae()]
    if task == "binary":
        return [_Auc(), _LogLoss(), _Accuracy()]
    return [_LogLoss(), _Auc(), _Accuracy()]


def metric_for(task: Task, name: MetricName | None) -> Metric:
    """The named metric, or the task's default."""
    suitable = metrics_for(task)
    for metric in suitable:
        if name in (None, metric.name):
            return metric
    choices = ", ".join(metric.name for metric in suitable)
    raise ConfigError(f"The metric {name!r} does not suit a {task} model. Choose from: {choices}.")
