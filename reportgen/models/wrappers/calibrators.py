"""scikit-learn's calibrators as plain numbers: read from its objects, or fitted by it anew."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import sklearn
from scipy.special import expit, logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV

from reportgen.rows import Floats, Rows

Method = Literal["sigmoid", "isotonic", "temperature"]

_EPSILON = 1e-12  # which scikit-learn adds to a probability before it takes the logarithm
# From 1.10 it prefers probabilities to scores, and fits a sigmoid to their clipped log-odds.
_PREFERS_PROBABILITIES = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)
_CLIP = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Calibrator:
    """From responses (rows, classes), or (rows, 1) for the second of two, to probabilities."""

    method: Method
    takes_scores: bool  # the raw output, and not probabilities
    curves: tuple[Floats, ...]  # slope and intercept, or knots, for each response; or 1/temperature

    @classmethod
    def of(cls, pair: Any, scale: float = 1) -> "Calibrator":
        """From one of `calibrated_classifiers_`, whose scores are `scale` times the raw output."""
        takes_scores = hasattr(pair.estimator, "decision_function") and not (
            _PREFERS_PROBABILITIES and hasattr(pair.estimator, "predict_proba")
        )
        scale = scale if takes_scores else 1
        curves = (np.array(_numbers(pair.method, each, scale), float) for each in pair.calibrators)
        return cls(pair.method, takes_scores, tuple(curves))

    def __call__(self, responses: Floats) -> Floats:
        if _PREFERS_PROBABILITIES and not self.takes_scores and self.method != "isotonic":
            responses = responses.clip(_CLIP, 1 - _CLIP)
            responses = logit(responses) if self.method == "sigmoid" else responses
        if self.method == "temperature":
            return softmax(self.curves[0] * self._logits(responses), axis=1)
        each = np.column_stack(list(map(self._curve, responses.T, self.curves)))
        if each.shape[1] == 1:
            return np.hstack([1 - each, each])
        total = each.sum(axis=1, keepdims=True)
        return np.divide(each, total, out=np.full_like(each, 1 / each.shape[1]), where=total != 0)

    def _curve(self, response: Floats, curve: Floats) -> Floats:
        if self.method == "sigmoid":
            return expit(curve[0] * response + curve[1])
        return np.interp(response, *curve)

    def _logits(self, responses: Floats) -> Floats:
        if responses.shape[1] == 1:
            responses = np.hstack([(0 if self.takes_scores else 1) - responses, responses])
        if _PREFERS_PROBABILITIES and not self.takes_scores:
            return np.log(responses)
        if self.takes_scores or not np.allclose(responses.sum(axis=1), 1, atol=1e-3):
            return responses  # One-against-the-rest probabilities pass for scores too.
        return np.log(np.maximum(responses, 0) + _EPSILON)

    @property
    def slope(self) -> float:
        """Negative where a higher response gives a lower probability, as only a sigmoid can."""
        return float(sum(curve[0] for curve in self.curves)) if self.method == "sigmoid" else 1.0

    def learned_from(self, responses: Floats, rows: Rows) -> "Calibrator":
        """A stand-in classifier hands the responses to scikit-learn, all in one fold."""
        stand_in, every = _Scores() if self.takes_scores else _Probabilities(), np.arange(len(rows))
        whole = CalibratedClassifierCV(
            stand_in, method=self.method, cv=[(every, every)], ensemble=True
        )
        whole.fit(responses, rows.target, sample_weight=rows.weights)
        return Calibrator.of(whole.calibrated_classifiers_[0])


def _numbers(method: Method, fitted: Any, scale: float) -> Any:
    if method == "sigmoid":
        return -fitted.a_ * scale, -fitted.b_
    if method == "isotonic":
        return fitted.X_thresholds_ / scale, fitted.y_thresholds_
    return fitted.beta_ * scale


class _StandIn(ClassifierMixin, BaseEstimator):
    __metadata_request__fit = {"sample_weight": True}  # noqa: RUF012

    def fit(self, responses: Floats, target: Any, sample_weight: Any = None) -> "_StandIn":
        self.classes_ = np.unique(target)
        return self


class _Scores(_StandIn):
    def decision_function(self, responses: Floats) -> Floats:
        return responses[:, 0] if responses.shape[1] == 1 else responses


class _Probabilities(_StandIn):
    def predict_proba(self, responses: Floats) -> Floats:
        return np.hstack([1 - responses, responses]) if responses.shape[1] == 1 else responses
