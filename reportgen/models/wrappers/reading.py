"""scikit-learn's wrappers, taken apart into the model inside and what they do to its output."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier

from reportgen.errors import UnsupportedModelError
from reportgen.models.averages.model import AverageModel
from reportgen.models.base import Model
from reportgen.models.columns import plain_labels
from reportgen.models.options import Read, Supplement, UnknownKindError, declined_kind, not_fitted
from reportgen.models.own_predictions import nested
from reportgen.models.pipeline.steps import is_frozen
from reportgen.models.wrappers.calibrated import Calibrated, Folds
from reportgen.models.wrappers.calibrators import Calibrator
from reportgen.models.wrappers.model import Thresholded
from reportgen.models.wrappers.target import TransformedTarget, Transformer
from reportgen.models.wrappers.thresholds import cut_of, has_cut

_USUAL_FOLDS = 5
# The rows that calibrated a prefit model are not at hand, so a refit holds some out in turn.
_PREFIT_FOLDS = 3


def from_object(obj: Any, options: Supplement, read: Read) -> Model:
    if is_frozen(obj):
        return read(obj.estimator, options)
    if isinstance(obj, CalibratedClassifierCV):
        return _calibrated(obj, options, read)
    if isinstance(obj, TransformedTargetRegressor):
        return _transformed(obj, options, read)
    if has_cut(obj):
        return _thresholded(obj, options, read)
    raise declined_kind(obj)


def _calibrated(obj: Any, options: Supplement, read: Read) -> Model:
    pairs, name = _fitted(obj, "calibrated_classifiers_"), type(obj).__name__
    if any(len(pair.estimator.classes_) != len(obj.classes_) for pair in pairs):
        raise UnknownKindError(f"A fold of the {name} lacks a class.")
    calibrators = [Calibrator.of(pair, _score_scale(pair.estimator)) for pair in pairs]
    if sum(calibrator.slope for calibrator in calibrators) < 0:
        raise _reversed(name)
    inners = [read(pair.estimator, options) for pair in pairs]
    is_prefit = is_frozen(obj.estimator) or (isinstance(obj.cv, str) and obj.cv == "prefit")
    if is_prefit and len(pairs) == 1:
        folds = [Folds(None, _PREFIT_FOLDS)]
    elif obj.ensemble is False:
        folds = [Folds(obj.cv, _fold_count(obj.cv))]
    else:
        folds = [Folds(obj.cv, len(pairs), own) for own in range(len(pairs))]
    classes = plain_labels(obj.classes_)
    if len(pairs) == 1:
        return Calibrated(inners[0], name, calibrators[0], folds[0], classes)
    parts = zip(inners, calibrators, folds, strict=True)
    members = [Calibrated(inner, None, each, own, classes) for inner, each, own in parts]
    return AverageModel(members, name=name, order=[c.name for c in members[0].columns])


def _fold_count(cv: Any) -> int:
    if isinstance(cv, int | np.integer):
        return int(cv)
    return len(cv) if isinstance(cv, list | tuple) else getattr(cv, "n_splits", _USUAL_FOLDS)


def _transformed(obj: Any, options: Supplement, read: Read) -> Model:
    inner, name = read(_fitted(obj, "regressor_"), options), type(obj).__name__
    if inner.task != "regression":
        raise UnsupportedModelError(f"The {name} holds a classifier. Give the classifier itself.")
    transform = Transformer(obj.transformer_)
    if transform.reverses:
        raise _reversed(name)
    return TransformedTarget(inner, name, transform)


def _thresholded(obj: Any, options: Supplement, read: Read) -> Model:
    cut, name = cut_of(obj), type(obj).__name__
    inner, threshold = read(cut.fitted, options), cut.threshold
    if inner.task != "binary":
        raise UnsupportedModelError(f"The {name} needs a model of two classes.")
    if cut.on_scores:
        if not inner.is_linked:
            raise UnknownKindError("The threshold is on a score that gives no one probability.")
        score = threshold.value if threshold.index else -threshold.value
        probabilities = inner.link(np.array([[score / _score_scale(cut.fitted)]]))
        threshold = replace(threshold, value=float(probabilities[0, threshold.index]))
    return Thresholded(inner, name, threshold)


def _score_scale(fitted: Any) -> float:
    """Its `decision_function` over the raw output that is explained."""
    *_, last = nested(fitted)
    if isinstance(last, BaggingClassifier):
        return _score_scale(last.estimators_[0])
    if isinstance(last, AdaBoostClassifier):
        return max(len(last.classes_) - 1, 1)
    if hasattr(last, "booster_") and last.booster_.dump_model(1)["average_output"]:
        return last.booster_.current_iteration()  # LightGBM gives its trees' sum, not their mean.
    return 1


def _fitted(obj: Any, attribute: str) -> Any:
    if not hasattr(obj, attribute):
        raise not_fitted(obj)
    return getattr(obj, attribute)


def _reversed(name: str) -> UnknownKindError:
    """Every direction of the trees would be the opposite of the model's."""
    return UnknownKindError(f"The {name} turns the order of its trees' output around.")
