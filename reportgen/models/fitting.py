"""Train a model with any of the libraries."""

from collections.abc import Mapping
from importlib import import_module
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ConfigError
from reportgen.models.base import Model
from reportgen.rows import Rows
from reportgen.terms import Library, Task


def fit_model(
    library: Library,
    task: Task,
    rows: Rows,
    *,
    params: Mapping[str, Any],
    seed: int,
    validation: Rows | None = None,
    threads: int = 1,
) -> Model:
    """A pandas Categorical becomes a category. With `validation`, boosting stops early.

    `n_estimators`, `learning_rate` and `max_depth` are understood for every library, and ignored
    by one that has no such notion. `threads` are used only where the trees do not depend on them.
    """
    _check_common(params)
    if library in ("lightgbm", "xgboost", "catboost"):
        reader = import_module(f"reportgen.models.{library}.model")
        model = reader.fit(task, rows, params, seed, validation, threads)
    else:
        reader = import_module("reportgen.models.sklearn.model")
        model = reader.fit(library, task, rows, params, seed, validation, threads)
    if model.task != task:
        raise ConfigError(
            f"model.params: the objective {model.objective!r} is for {model.task}, "
            f"but the task is {task}. Choose another objective, or leave it out."
        )
    return model.with_columns(model.columns)


def check_params(library: Library, task: Task, params: Mapping[str, Any]) -> None:
    """Raise what `fit_model` would for a missing extra or bad parameters, in a few milliseconds."""
    rounds = params.get("n_estimators", 1)
    if isinstance(rounds, int) and rounds > 0:
        params = {**params, "n_estimators": 1}
    # Per-column parameters cannot be tried without the real columns.
    simple = {name: value for name, value in params.items() if not _is_per_column(value)}
    classes = {"regression": 2, "binary": 2, "multiclass": 3}[task]
    index = np.arange(60)
    target = index % classes + (1.0 if task == "regression" else 0)
    fit_model(library, task, Rows(pd.DataFrame({"x": index / 60}), target), params=simple, seed=0)


def _check_common(params: Mapping[str, Any]) -> None:
    """Libraries differ in what they let through, and in how loudly they refuse it."""
    for name, kind, above, wanted in (
        ("n_estimators", Integral, 0, "a whole number above 0"),
        ("learning_rate", Real, 0, "a number above 0"),
        ("max_depth", Integral, -2, "a whole number, or -1 for no limit"),
    ):
        value = params.get(name)
        if value is not None and not (isinstance(value, kind) and float(value) > above):
            raise ConfigError(f"model.params: {name} = {value!r} must be {wanted}.")


def _is_per_column(value: Any) -> bool:
    return isinstance(value, list | dict) or (isinstance(value, str) and "," in value)
