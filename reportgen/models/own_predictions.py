"""What the user's own object predicts."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.models.base import Model
from reportgen.models.plumbing import quiet
from reportgen.rows import Floats

_LIBRARIES = ("sklearn", "imblearn", "lightgbm", "xgboost", "catboost")


def own_output(model: Model, rows: Any) -> Floats:
    """Its probabilities if it gives any, or else its predictions: (rows, outputs)."""
    original = _on_one_thread(model.original)
    if hasattr(rows, "set_feature_names"):  # CatBoost's Pool, which must be named as the model is
        rows.set_feature_names([*nested(original)][-1].feature_names_)
    # XGBoost leaves its intercept out only if it is given an offset.
    start = {"base_margin": np.zeros(rows.shape[0])} if model.starts_at_offset else {}
    original = getattr(original, "best_estimator_", original) if start else original
    with quiet():
        if model.package == "xgboost" and hasattr(original, "inplace_predict"):
            output = _of_bare_xgboost(model, rows, start)
        elif model.task != "regression" and hasattr(original, "predict_proba"):
            output = original.predict_proba(_copy_of(rows), **start)
        else:
            output = original.predict(_copy_of(rows), **start)
    output = np.asarray(output, dtype=np.float64)
    return output.reshape(len(output), -1)


def own_labels(model: Model, rows: Any) -> np.ndarray:
    with quiet():
        return np.ravel(model.original.predict(_copy_of(rows)))


def overriding_class(original: Any, *methods: str) -> str | None:
    """The name of a class, not a library's, that defines one of these methods for the model."""
    for part in nested(original):
        for method in methods:
            owner = next((kind for kind in type(part).__mro__ if method in vars(kind)), None)
            if owner and owner.__module__.partition(".")[0] not in _LIBRARIES:
                return owner.__name__
    return None


def nested(original: Any) -> Iterator[Any]:
    """The object, and then each that makes the predictions of the one before it."""
    while original is not None:
        yield original
        state, module = getattr(original, "__dict__", {}), type(original).__module__
        if "steps" in state:
            original = state["steps"][-1][1]
        elif "calibrated_classifiers_" in state:
            original = state["calibrated_classifiers_"][0].estimator
        elif module.startswith("sklearn.frozen") or module.endswith("._classification_threshold"):
            original = state.get("estimator_", state["estimator"])
        else:
            original = state.get("best_estimator_", state.get("regressor_"))


def without_wrapper(model: Model) -> Model:
    """LightGBM's own wrappers take longer to hand a few rows to their Booster than it does."""
    if type(model.original).__module__ != "lightgbm.sklearn":
        return model
    bare = model.copy()
    bare.original = model.original.booster_
    return bare


def _of_bare_xgboost(model: Model, rows: Any, start: dict[str, Floats]) -> Any:
    """A Booster remembers neither its best round nor its missing value when it predicts."""
    return model.original.inplace_predict(
        rows,
        iteration_range=(0, model.rounds),
        missing=float(model.params.get("missing", np.nan)),
        predict_type="margin" if model.objective == "multi:softmax" else "value",
        **start,
    )


def _on_one_thread(original: Any) -> Any:
    """A forest takes longer to start its threads than to predict a few rows."""
    if "estimators_" not in vars(original) or not vars(original).get("n_jobs"):
        return original
    single = copy.copy(original)
    single.n_jobs = None
    return single


def _copy_of(rows: Any) -> Any:
    """A step may change its input in place."""
    return rows.copy() if hasattr(rows, "copy") else rows
