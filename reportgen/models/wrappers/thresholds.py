"""Where scikit-learn's threshold classifiers part two classes."""

from typing import Any, NamedTuple

from reportgen.models.links import Threshold
from reportgen.models.options import not_fitted
from reportgen.models.own_predictions import nested

_MODULE = "sklearn.model_selection._classification_threshold"


class Cut(NamedTuple):
    fitted: Any  # the classifier inside
    threshold: Threshold
    on_scores: bool  # its value is one of `decision_function`, negated for the first class


def has_cut(obj: Any) -> bool:
    return any(kind.__module__ == _MODULE for kind in type(obj).__mro__)


def cut_of(obj: Any) -> Cut:
    if hasattr(obj, "threshold"):
        value, label = obj.threshold, obj.pos_label
    elif hasattr(obj, "best_threshold_"):
        value, label = obj.best_threshold_, obj._curve_scorer._get_pos_label()  # told nowhere else
    else:
        raise not_fitted(obj)
    fitted = getattr(obj, "estimator_", obj.estimator)
    if not hasattr(fitted, "classes_"):
        raise not_fitted(obj)
    on_scores = obj.response_method == "decision_function" or not hasattr(fitted, "predict_proba")
    if isinstance(value, str):  # "auto"
        value = 0.0 if on_scores else 0.5
    index = 0 if label is not None and label == fitted.classes_[0] else 1
    return Cut(fitted, Threshold(index, float(value)), on_scores)


def threshold_within(obj: Any) -> Threshold | None:
    """Of a model that is read whole, if a threshold on its probabilities chooses its classes."""
    for part in nested(obj):
        if hasattr(part, "calibrated_classifiers_"):
            break
        if has_cut(part):
            cut = cut_of(part)
            return None if cut.on_scores else cut.threshold
    return None
