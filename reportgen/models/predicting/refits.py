"""Training an unknown object again, as a clone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

from reportgen.errors import UnsupportedModelError
from reportgen.models.plumbing import library_errors
from reportgen.models.predicting.parts import is_from_a_library, name_of, parts_of
from reportgen.rows import Rows


def obstacle(fitted: Any) -> str | None:
    """Why it cannot be trained again; None if it may be."""
    if not (hasattr(fitted, "get_params") and hasattr(fitted, "fit")):
        return f"The {name_of(fitted)} lacks the fit and get_params by which it could be refitted."
    for part in parts_of(fitted):
        cv = getattr(part, "__dict__", {}).get("cv")
        if type(part).__name__ == "FrozenEstimator" or (isinstance(cv, str) and cv == "prefit"):
            return f"The {name_of(fitted)} holds models that were trained before it, on other rows."
    return None


def refitted(
    fitted: Any,
    inputs: Any,
    rows: Rows,
    classes: Sequence[Any] | None,
    seed: int | None,
    *,
    has_copies: bool,
) -> Any:
    """A clone, trained on `inputs`, which are the `rows` as it takes them."""
    name = name_of(fitted)
    if why := obstacle(fitted):
        raise UnsupportedModelError(why)
    if rows.offset is not None:
        raise UnsupportedModelError(f"The {name} cannot be refitted with an offset.")
    if has_copies and _may_pick_columns(fitted):
        raise UnsupportedModelError(f"The {name} picks its columns, so none can be added to it.")
    target = np.array(classes)[rows.target] if classes else rows.target
    weights = {} if rows.weights is None else {_weight_key(fitted): rows.weights}
    with library_errors(UnsupportedModelError, f"The {name} could not be refitted", ""):
        fresh = _repeatable(clone(fitted), seed)
        with threadpool_limits(1):
            fresh.fit(inputs, target, **weights)
    return fresh


def _may_pick_columns(fitted: Any) -> bool:
    """Added columns would then be dropped unseen, and seem to have earned nothing."""
    return any(
        isinstance(part, ColumnTransformer)
        or getattr(part, "func", None) is not None
        or (hasattr(part, "fit") and not _is_known(part))
        for part in parts_of(fitted)
    )


def _is_known(part: Any) -> bool:
    libraries = ("sklearn.", "lightgbm.", "xgboost.", "catboost.")
    return type(part).__module__.startswith(libraries) and is_from_a_library(part)


def _weight_key(fitted: Any) -> str:
    if isinstance(fitted, Pipeline):
        name, last = fitted.steps[-1]
        return f"{name}__{_weight_key(last)}"
    return "sample_weight"


def _repeatable(fresh: Any, seed: int | None) -> Any:
    """Seeded, silent, on one thread, and taking labels that a fold of the rows lacks."""
    for part in list(parts_of(fresh)):
        if not hasattr(part, "set_params"):
            continue
        own = part.get_params(deep=False)
        changes: dict[str, Any] = {"n_jobs": 1, "memory": None}
        if own.get("shuffle") is not False and (
            seed is not None or not isinstance(own.get("random_state"), int)
        ):
            changes["random_state"] = seed or 0
        if isinstance(part, OneHotEncoder) and own["handle_unknown"] == "error":
            changes["handle_unknown"] = "ignore"
        changes = {name: value for name, value in changes.items() if name in own}
        if any(kind.__name__ == "CatBoost" for kind in type(part).__mro__):
            changes |= {"thread_count": 1, "allow_writing_files": False}
        part.set_params(**changes)
    return fresh
