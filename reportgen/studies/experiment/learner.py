"""The library and parameters with which a trial fits a model like the user's."""

from dataclasses import dataclass, replace
from typing import Any

from reportgen.errors import ConfigError, UnsupportedModelError
from reportgen.models.averages.model import AverageModel
from reportgen.models.base import Model
from reportgen.models.fitting import check_params
from reportgen.models.options import by_class_index
from reportgen.models.sklearn.training import NAMES
from reportgen.terms import Library, Task

_BOOSTERS: tuple[Library, ...] = ("lightgbm", "xgboost", "catboost")
# A trial has its own seed, its own target and its own gaps, and runs every round that was kept.
_OF_THE_TRIAL = (
    *("seed", "random_state", "random_seed", "base_score", "num_class", "missing", "steps"),
    *("num_iterations", "iterations", "max_iter", "eval_metric"),
    *("early_stopping", "early_stopping_rounds", "n_iter_no_change"),
)
_LOSSES = ("objective", "loss_function", "loss", "criterion")
_PLAIN_UNITS = ("target", "log_odds", "probability")


@dataclass(frozen=True)
class Learner:
    library: Library
    params: dict[str, Any]
    dropped: list[str]  # the model's parameters that do not suit the planted target
    is_member: bool = False  # if it stands for the first of several models that are averaged


def learner_like(model: Model, task: Task, *, same_columns: bool) -> Learner:
    if isinstance(model, AverageModel):
        return _like_a_member(model, task, same_columns)
    library = _library(model)
    own = {name: value for name, value in model.params.items() if name not in _OF_THE_TRIAL}
    if "max_features" in own and own["max_features"] is None:  # TOML has no None
        own["max_features"] = 1.0
    if isinstance(own.get("class_weight"), dict):
        weights = by_class_index(own["class_weight"], [*map(str, model.classes or ())] or None)
        own["class_weight"] = {str(index): weight for index, weight in weights.items()}
    own = {name: value for name, value in own.items() if value is not None}
    if model.rounds:
        own["n_estimators"] = model.rounds
    # A planted target can be negative, and has two classes at most.
    unsuited = {*_LOSSES} if model.unit not in _PLAIN_UNITS or model.task != task else set()
    if model.task != task:
        unsuited |= {name for name in own if name.startswith("class_weight")}
    if model.has_steps or not same_columns:
        by_column = (name for name, value in own.items() if isinstance(value, list | dict))
        unsuited |= {name for name in by_column if not name.startswith("class_weight")}
    params = _accepted(library, task, {k: v for k, v in own.items() if k not in unsuited})
    return Learner(library, params, [name for name in own if name not in params])


def _like_a_member(model: AverageModel, task: Task, same_columns: bool) -> Learner:
    if len({_library(member) for member in model.members}) > 1:
        raise UnsupportedModelError(
            f"A trial fits one model, and {model.estimator} averages several kinds. "
            "Give one of its members as --model."
        )
    first = model.members[0]
    same_columns &= first.columns == model.columns
    return replace(learner_like(first, task, same_columns=same_columns), is_member=True)


def _library(model: Model) -> Library:
    if model.package in _BOOSTERS:
        return model.package  # type: ignore[return-value]
    # HistGradientBoosting holds the name of GradientBoosting, so the longest name wins.
    named = [library for library, name in NAMES.items() if name in model.estimator]
    if not named:
        raise UnsupportedModelError(
            f"An experiment cannot fit a {model.estimator}. Leave out --model to use LightGBM."
        )
    return max(named, key=lambda library: len(NAMES[library]))


def _accepted(library: Library, task: Task, params: dict[str, Any]) -> dict[str, Any]:
    """All of them if the library takes them together, and else as many as it takes in turn."""

    def fits(tried: dict[str, Any]) -> bool:
        try:
            check_params(library, task, tried)
        except ConfigError:
            return False
        return True

    if fits(params):
        return params
    kept: dict[str, Any] = {}
    for name, value in params.items():
        if fits(kept | {name: value}):
            kept[name] = value
    return kept
