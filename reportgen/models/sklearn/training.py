"""The parameters of scikit-learn's tree models, and training."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from reportgen.models.base import Column
from reportgen.models.columns import following
from reportgen.models.options import MAX_ROUNDS, PATIENCE, by_class_index, numbered_class_weight
from reportgen.models.plumbing import check_known
from reportgen.models.sklearn import private
from reportgen.rows import Rows
from reportgen.terms import Library, Task

NAMES: Mapping[Library, str] = {
    "random_forest": "RandomForest",
    "extra_trees": "ExtraTrees",
    "gradient_boosting": "GradientBoosting",
    "hist_gradient_boosting": "HistGradientBoosting",
    "decision_tree": "DecisionTree",
}
COMMON = ("n_estimators", "learning_rate", "max_depth")
# How to run, which never changes the trees.
RUNNING: Mapping[str, Any] = {"n_jobs": 1, "verbose": 0, "warm_start": False, "oob_score": False}
MAX_HIST_LEVELS = 255


def rounds_key(estimator: Any) -> str:
    return "max_iter" if hasattr(estimator, "max_iter") else "n_estimators"


def checked(estimator: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    """A user's parameters, under the estimator's own names."""
    own = estimator.get_params(deep=False)
    known = own.keys() - {"categorical_features"} | {*COMMON, *RUNNING}
    check_known(params, known, type(estimator).__name__)
    named = {rounds_key(estimator) if k == "n_estimators" else k: v for k, v in params.items()}
    if named.get("max_depth") in (-1, 0):  # TOML has no None.
        named["max_depth"] = None
    if isinstance(named.get("class_weight"), Mapping):
        named["class_weight"] = numbered_class_weight(named["class_weight"])
    return {name: value for name, value in named.items() if name in own}


def for_fit(
    library: Library,
    task: Task,
    columns: Sequence[Column],
    params: Mapping[str, Any],
    seed: int,
    *,
    stops_early: bool,
) -> Any:
    name = NAMES[library] + ("Regressor" if task == "regression" else "Classifier")
    estimator = getattr(tree if library == "decision_tree" else ensemble, name)(random_state=seed)
    if stops_early and hasattr(estimator, "learning_rate"):
        estimator.set_params(**{rounds_key(estimator): MAX_ROUNDS})
    if library == "hist_gradient_boosting":
        # Left alone, it would start to hold rows out at 10,000 of them.
        estimator.set_params(early_stopping=False)
    estimator.set_params(**checked(estimator, params))
    if library == "hist_gradient_boosting":
        most = estimator.max_bins if isinstance(estimator.max_bins, int) else MAX_HIST_LEVELS
        mask = [0 < len(column.levels) <= most for column in columns]
        estimator.set_params(categorical_features=mask if any(mask) else None)
    return estimator


def for_refit(
    fitted: Any,
    columns: Sequence[Column],
    sources: Sequence[int],
    classes: Sequence[Any] | None,
    rounds: int | None,
    seed: int | None,
) -> Any:
    own = fitted.get_params(deep=False)
    if seed is None:
        seed = int(own["random_state"]) if isinstance(own["random_state"], int | np.integer) else 0
    params: dict[str, Any] = {"random_state": seed}
    if rounds is not None:
        params[rounds_key(fitted)] = rounds
        # The same rows are held out as before, but their score never stops the training.
        params["n_iter_no_change"] = own["n_iter_no_change"] and rounds + 1
        params["early_stopping"] = bool(getattr(fitted, "do_early_stopping_", False))
    if (signs := own.get("monotonic_cst")) is not None:
        if isinstance(signs, Mapping):
            signs = [signs.get(name, 0) for name in fitted.feature_names_in_]
        params["monotonic_cst"] = [signs[source] for source in sources]
    if isinstance(own.get("interaction_cst"), list | tuple):
        params["interaction_cst"] = following(own["interaction_cst"], sources) or None
    if (candidates := _candidates(fitted)) and len(columns) != fitted.n_features_in_:
        params["max_features"] = min(candidates, len(columns))
    if (is_set := getattr(fitted, "is_categorical_", None)) is not None:
        mask = [bool(is_set[source]) for source in sources]
        params["categorical_features"] = mask if any(mask) else None
    else:
        params["categorical_features"] = None
    params["class_weight"] = by_class_index(own.get("class_weight"), classes)
    return clone(fitted).set_params(**{k: v for k, v in params.items() if k in own})


def _candidates(fitted: Any) -> int | None:
    """The columns that a split is offered, unless it is all of them.

    A refit that worked them out afresh from "sqrt" would differ by more than its columns.
    """
    first = np.ravel(getattr(fitted, "estimators_", [fitted])[:1])[0]
    count = getattr(first, "max_features_", None)
    is_fixed = isinstance(fitted.max_features, int | np.integer)
    return count if count and (is_fixed or count < fitted.n_features_in_) else None


def has_constant_start(fitted: Any) -> bool:
    start: Any = getattr(fitted, "init_", "zero")
    is_dummy = type(start).__module__ == "sklearn.dummy" and start.strategy != "stratified"
    return is_dummy or start == "zero"


def set_columns(estimator: Any, count: int) -> list[bool]:
    """Which columns an estimator from `for_fit` or `for_refit` takes as labels."""
    mask = getattr(estimator, "categorical_features", None)
    return mask if isinstance(mask, list) else [False] * count


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def train(
    estimator: Any, sample: Rows, validation: Rows | None = None, threads: int = 1
) -> int | None:
    """Fit in place, on samples whose frames are the estimator's input. Gives the best round."""
    own = estimator.get_params(deep=False)
    running = {**RUNNING, "n_jobs": threads}
    estimator.set_params(**{name: value for name, value in running.items() if name in own})
    with _thread_pools().limit(limits=1):
        if validation is not None and "learning_rate" in own:
            return _train_until_no_gain(estimator, sample, validation)
        estimator.fit(sample.frame, sample.target, sample_weight=sample.weights)
    return None


def _train_until_no_gain(estimator: Any, sample: Rows, validation: Rows) -> int:
    key = rounds_key(estimator)
    most, rounds, best = getattr(estimator, key), 0, 0
    while not rounds or rounds < min(most, best + PATIENCE):
        rounds = min(most, best + 2 * PATIENCE)
        estimator.set_params(**{key: rounds, "warm_start": True})
        estimator.fit(sample.frame, sample.target, sample_weight=sample.weights)
        best = int(np.argmin(private.staged_losses(estimator, validation))) + 1
    return best
