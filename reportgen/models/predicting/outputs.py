"""Which of an object's methods is explained, and what its numbers mean."""

import copy
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from reportgen.errors import ModelError, UnsupportedModelError
from reportgen.models.columns import plain_labels
from reportgen.models.links import Link, task_of
from reportgen.models.options import declined_kind, declined_targets, not_fitted
from reportgen.models.plumbing import quiet
from reportgen.models.predicting.parts import is_from_a_library
from reportgen.rows import Floats
from reportgen.terms import Unit

Method = Literal["predict", "predict_proba", "decision_function", "score_samples"]


@dataclass(frozen=True)
class Output:
    method: Method
    link: Link
    count: int = 1
    classes: tuple[Any, ...] | None = None
    has_probabilities: bool = True

    @property
    def unit(self) -> Unit:
        return self.link.unit if self.has_probabilities else "score"

    def of(self, fitted: Any, rows: Any, count: int) -> Floats:
        """The raw output for so many rows, (rows, outputs)."""
        given = np.asarray(getattr(fitted, self.method)(rows))
        if self.method == "predict" and self.classes:
            return self._votes(fitted, given.ravel())
        raw = given.astype(np.float64).reshape(count, -1)
        if self.method == "score_samples":  # scikit-learn gives minus the anomaly score.
            raw = -raw
        if self.method == "predict_proba" and raw.shape[1] == 1:
            raw = np.hstack([1 - raw, raw])
        if raw.shape[1] == self.count:
            return raw
        if self.link.task == "regression":
            raise declined_targets(type(fitted).__name__)
        raise ModelError(
            f"The {self.method} of {type(fitted).__name__} gives {raw.shape[1]} numbers for each "
            f"row, where {self.count} were expected. List its classes in classes_."
        )

    def _votes(self, fitted: Any, labels: np.ndarray) -> Floats:
        chosen = pd.Index(self.classes or ()).get_indexer(pd.Index(labels))
        if (chosen < 0).any():
            raise ModelError(
                f"The predict of {type(fitted).__name__} gives labels that its classes_ does not "
                "list. List every class there."
            )
        return np.eye(self.count)[chosen]


def output_of(obj: Any, *, by_labels: bool = False) -> Output:
    """`by_labels` asks for a classifier's `predict`, even if it has probabilities."""
    _require_predicting(obj)
    if _marks_outliers(obj):
        return Output("score_samples", Link("regression", "identity"), has_probabilities=False)
    classes = _classes_of(obj)
    count = len(classes) if classes else 2
    task = task_of(count)
    scores = Link(task, "sigmoid" if count == 2 else "softmax"), 1 if count == 2 else count
    if hasattr(obj, "predict_proba") and not (by_labels and classes):
        if _gives_log_odds(obj, count):
            return Output("decision_function", *scores, classes)
        return Output("predict_proba", Link(task, "probability"), count, classes)
    if not classes:
        return Output("predict", Link("regression", "identity"))
    # With more classes, a support vector machine's predict need not follow its scores.
    if hasattr(obj, "decision_function") and count == 2 and is_from_a_library(obj):
        return Output("decision_function", *scores, classes, has_probabilities=False)
    return Output("predict", Link(task, "probability"), count, classes, has_probabilities=False)


def counted(output: Output, obj: Any, rows: Any, columns: int) -> Output:
    """For probabilities without a `classes_`. Two classes are assumed if it cannot be asked."""
    with suppress(Exception), quiet():
        count = max(np.size(np.asarray(obj.predict_proba(probe(rows, columns)))[0]), 2)
        return replace(output, link=Link(task_of(count), "probability"), count=count)
    return output


def probe(rows: Any, columns: int) -> Any:
    """A few of the user's rows, or else zeros."""
    return np.zeros((2, columns)) if rows is None else copy.copy(rows[:2])


def _require_predicting(obj: Any) -> None:
    if isinstance(obj, BaseEstimator) and is_from_a_library(obj):
        try:
            with quiet():
                check_is_fitted(obj)
        except NotFittedError:
            raise not_fitted(obj) from None
    if isinstance(obj, type) or not (hasattr(obj, "predict") or hasattr(obj, "predict_proba")):
        raise declined_kind(obj)
    if hasattr(_last_step(obj), "fit_predict") and not _marks_outliers(obj):
        raise UnsupportedModelError(
            f"The {type(obj).__name__} assigns rows to clusters, and predicts no target. "
            "Give a regressor or a classifier."
        )


def _marks_outliers(obj: Any) -> bool:
    return isinstance(_last_step(obj), OutlierMixin) and hasattr(obj, "score_samples")


def _classes_of(obj: Any) -> tuple[Any, ...] | None:
    classes = getattr(obj, "classes_", None)
    if classes is None or not len(classes):
        return None
    if np.ndim(classes[0]):
        raise declined_targets(type(obj).__name__)
    return plain_labels(classes)


def _gives_log_odds(obj: Any, classes: int) -> bool:
    """A logistic regression is a sum in log-odds, as a booster is, so the two can be compared."""
    last = _last_step(obj)
    if type(last) not in (LogisticRegression, LogisticRegressionCV) or not is_from_a_library(obj):
        return False
    scheme = getattr(last, "multi_class", None)  # Before 1.8, scikit-learn had several.
    if classes == 2:
        return scheme != "multinomial"
    return scheme != "ovr" and last.solver != "liblinear"


def _last_step(obj: Any) -> Any:
    obj = getattr(obj, "best_estimator_", obj)
    return _last_step(obj.steps[-1][1]) if isinstance(obj, Pipeline) else obj
