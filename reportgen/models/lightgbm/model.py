"""LightGBM's Booster, its scikit-learn wrappers and its text files."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.forest import Forest
from reportgen.errors import ConfigError, UnsupportedModelError
from reportgen.models.audit import Auditor, is_too_deep
from reportgen.models.base import FLOAT64_TOLERANCE, Capability, Column, Length, Model, Treatment
from reportgen.models.codes import keeping_codes
from reportgen.models.columns import columns_of, matrix_of, numbered_names, plain_labels
from reportgen.models.library import LibraryModel
from reportgen.models.lightgbm import private, training
from reportgen.models.lightgbm.columns import read_columns, set_columns, trained_codes
from reportgen.models.lightgbm.text import ModelText
from reportgen.models.links import Curve, Link, task_of
from reportgen.models.options import (
    Supplement,
    at_length,
    class_weights,
    declined_objective,
    not_fitted,
)
from reportgen.models.plumbing import digest, json_value, library_errors
from reportgen.models.trees import require
from reportgen.record.orderings import ordering_of
from reportgen.rows import Floats, Rows
from reportgen.terms import Mode, Route, Task

REGRESSION_CURVES: Mapping[str, Curve] = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "exp"),
    "mape": "identity",
    "cross_entropy": "sigmoid",
    "cross_entropy_lambda": "softplus",
}


class LightGBMModel(LibraryModel):
    package = "lightgbm"
    estimator = "Booster"
    cover = "rows"
    tolerance = FLOAT64_TOLERANCE

    def __init__(
        self,
        text: ModelText,
        columns: tuple[Column, ...],
        settings: dict[str, Any],
        booster: Any = None,
        wrapper_task: Task | None = None,
    ) -> None:
        """`settings` are training parameters known apart from the text, which rounds them."""
        self._text, self._settings = text, settings
        self._stored = len(text.leaves) // text.n_outputs
        self._used = self._stored
        if booster is not None:
            self._booster = booster
            self._used = min(max(booster.best_iteration, 0) or self._stored, self._stored)
        if not text.is_averaged:
            self.rounds, self.rounds_stored = self._used, self._stored
        else:
            self.rounds = self.rounds_stored = None
        self.columns, self.n_outputs = columns, text.n_outputs
        self.has_names = [column.name for column in columns] != numbered_names(len(columns))
        self.objective, *options = text.header.get("objective", "custom").split(" ")
        self.link_function = _link(self.objective, options, text.n_outputs, wrapper_task)
        self.task = self.link_function.task
        self.unit = self.link_function.unit if self.is_scorable else "score"
        self.has_custom_loss = self.objective == "custom"
        is_logistic = self.objective == "cross_entropy" and wrapper_task is None
        self.task_is_open = is_logistic or self.has_custom_loss

    @property
    def _rounds(self) -> int:
        return self.rounds or self._used

    @cached_property
    def _booster(self) -> Any:
        return self._loaded(self._text.trees_text.decode())

    def _loaded(self, text: str) -> Any:
        booster = training.library().Booster(model_str=text)
        booster.params.setdefault("objective", self.objective)  # shap 0.45 looks it up.
        return booster

    @cached_property
    def _asked_params(self) -> dict[str, Any]:
        return training.stored_params(self._text.parameters()) | training.canonical(self._settings)

    @property
    def _training_params(self) -> dict[str, Any]:
        return self._asked_params | {"num_iterations": self._rounds}

    @property
    def params(self) -> dict[str, Any]:
        return json_value(training.notable(self._training_params))

    def lacks(self, capability: Capability) -> str | None:
        if capability == "refit":
            return training.why_no_refit(self._training_params)
        return super().lacks(capability)

    def read_forest(self) -> Forest | str:
        if self._text.is_linear:
            return "The model was trained with linear_tree, so its leaves hold linear models."
        return self._text.forest(self._rounds)

    def encode(self, frame: pd.DataFrame) -> Floats:
        return matrix_of(frame, self.columns)

    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        raw = self._booster.predict(
            self.encode(frame), raw_score=True, num_iteration=self._rounds, num_threads=1
        )
        return raw.reshape(len(frame), self.n_outputs) / self._text.divisor(self._rounds)

    def gain(self) -> Floats:
        n_splits = (self._text.leaves[: self._rounds * self.n_outputs] - 1).sum()
        gains = np.maximum(self._text.floats("split_gain")[:n_splits], 0)
        columns = self._text.ints("split_feature")[:n_splits]
        return np.bincount(columns, gains, len(self.columns)).astype(np.float64)

    def trained_codes(self, column_index: int) -> tuple[bool, int]:
        return trained_codes(self._text.infos[column_index])

    def special_routes(self, column_index: int, treatment: Treatment) -> tuple[Route, Route]:
        if treatment == "set":
            return "with_rest", "with_rest"
        return "as_zero" if column_index in self._nan_as_zero else "learned", "as_missing"

    @cached_property
    def _nan_as_zero(self) -> list[int]:
        """The columns that are split as numbers, with no side for missing values."""
        is_plain = self._text.ints("decision_type") & 0b1101 == 0
        return np.unique(self._text.ints("split_feature")[is_plain]).tolist()

    @property
    def length(self) -> Length | None:
        params = self._training_params
        if self._text.is_averaged:
            return Length(self._rounds)
        is_plain = params.get("boosting") in ("gbdt", "goss") and "learning_rate" in params
        return Length(self._rounds, float(params["learning_rate"])) if is_plain else None

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        like = [self.columns[source] for source in sources]
        columns = keeping_codes(columns_of(sample.frame, like), like)
        sets = set_columns(self._text)
        with library_errors(UnsupportedModelError, "LightGBM could not refit the model", ""):
            params = training.for_refit(self._training_params, sources, seed)
            params |= at_length(self.refit_length, "num_iterations")
            if self._text.is_averaged:
                params |= training.same_candidates(params, len(self.columns), len(sources))
            weights = class_weights(params.pop("class_weight", None), self.classes, sample)
            asked = int(
                (params if self.refit_length else self._asked_params).get("num_iterations", 0)
            )
            booster = training.train(
                params,
                columns,
                [index for index, source in enumerate(sources) if source in sets],
                replace(sample, weights=weights),
                asked=asked,
                threads=self.refit_threads,
            )
        settings = params | {
            "class_weight": self._training_params.get("class_weight"),
            "num_iterations": asked,
        }
        return LightGBMModel(_text_of(booster), columns, settings, booster, self.task)

    def fingerprint(self) -> str:
        params = json_value(self._training_params)
        return digest(self._text.trees_text, params, self.columns, self.classes, self.task)

    @cached_property
    def _auditors(self) -> list[Auditor]:
        """One for each output, since shap does not part the classes of a Booster."""
        texts = (self._text.of_output(output, self._rounds) for output in range(self.n_outputs))
        return [Auditor(self._loaded(text), self.forest) for text in texts]

    def audit(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> Floats | None:
        forest, rows = self.forest, self.encode(frame)
        if self._text.is_averaged:
            return None
        if mode == "tree_path_dependent":
            return None if is_too_deep(forest) else self._audited(Auditor.path_dependent, rows)
        if forest.category_bits.size or forest.zero_missing.any():
            return None
        others = self.encode(background)
        for matrix in (rows, others):  # shap would send these to the default side.
            zeroed = matrix[:, self._nan_as_zero]
            matrix[:, self._nan_as_zero] = np.where(np.isnan(zeroed), 0, zeroed)
        return self._audited(Auditor.interventional, rows, others)

    def _audited(self, method: Callable[..., Any], *matrices: Floats) -> Floats | None:
        values = [method(auditor, *matrices) for auditor in self._auditors]
        return None if any(part is None for part in values) else np.concatenate(values, axis=2)


def from_object(obj: Any, options: Supplement) -> Model:
    is_wrapper = hasattr(obj, "get_params")
    if is_wrapper and not obj.__sklearn_is_fitted__():
        raise not_fitted(obj)
    booster = obj.booster_ if is_wrapper else obj
    if not booster.num_trees():
        raise UnsupportedModelError("The LightGBM model has no trees. Train it first.")
    text = _text_of(booster)
    columns = read_columns(text, booster.pandas_categorical or [], options.hints)
    settings = training.canonical(training.in_effect(booster.params, text.parameters()))
    settings |= training.checked(options.params)
    if not is_wrapper:
        return LightGBMModel(text, columns, settings, booster)
    classes = plain_labels(obj.classes_) if hasattr(obj, "classes_") else None
    settings = {"class_weight": obj.class_weight} | settings
    task = task_of(len(classes)) if classes else "regression"
    model = LightGBMModel(text, columns, settings, booster, task)
    if classes and model.task == "regression":
        raise declined_objective("LightGBM", model.objective)
    model.estimator, model.classes = type(obj).__name__, classes
    return model


def from_bytes(content: bytes, options: Supplement) -> Model:
    text = ModelText(content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))
    text.check()
    columns = read_columns(text, text.stored_labels(), options.hints)
    return LightGBMModel(text, columns, training.checked(options.params))


def fit(
    task: Task,
    sample: Rows,
    params: Mapping[str, Any],
    seed: int,
    validation: Rows | None,
    threads: int,
) -> Model:
    columns = columns_of(sample.frame)
    settings = training.for_fit(task, sample, params, seed, stops_early=validation is not None)
    sets = [index for index, column in enumerate(columns) if column.kind == "category"]
    with library_errors(ConfigError, "LightGBM could not fit a model", "Check model.params."):
        native = dict(settings)
        weights = class_weights(native.pop("class_weight", None), None, sample)
        booster = training.train(
            native, columns, sets, replace(sample, weights=weights), validation, threads=threads
        )
    return LightGBMModel(_text_of(booster), columns, settings, booster, task)


def _text_of(booster: Any) -> ModelText:
    return ModelText(private.model_text(booster))


def _link(objective: str, options: list[str], n_outputs: int, wrapper_task: Task | None) -> Link:
    """From the whole objective line, such as `binary sigmoid:2` or `regression sqrt`."""
    stated = dict(option.partition(":")[::2] for option in options)
    require(stated.keys() <= {"sigmoid", "sqrt", "num_class"}, "its objective is garbled")
    require(int(stated.get("num_class", 1)) == n_outputs, "its class count is wrong")
    if objective == "multiclass":
        return Link(task_of(n_outputs), "softmax")
    if objective in ("binary", "multiclassova"):
        scale = float(stated["sigmoid"])
        require(0 < scale < np.inf, "its objective is garbled")
        is_regressor = wrapper_task == "regression" and n_outputs == 1
        return Link("regression" if is_regressor else task_of(max(n_outputs, 2)), "sigmoid", scale)
    if objective == "cross_entropy" and wrapper_task == "binary":
        return Link("binary", "sigmoid")
    if objective in REGRESSION_CURVES:
        return Link("regression", "square" if "sqrt" in stated else REGRESSION_CURVES[objective])
    if ordering_of(objective) or (objective == "custom" and wrapper_task == "regression"):
        return Link("regression", "identity")
    raise declined_objective("LightGBM", objective)
