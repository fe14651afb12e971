"""CatBoost's models, and its cbm and JSON files."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.forest import Forest
from reportgen.errors import ConfigError, DataError, UnsupportedModelError
from reportgen.models import trees
from reportgen.models.audit import Auditor
from reportgen.models.base import FLOAT64_TOLERANCE, Column, Length, Model
from reportgen.models.catboost import training
from reportgen.models.catboost.private import copied_into
from reportgen.models.catboost.trees import HAS_CATEGORIES, forest_of
from reportgen.models.codes import keeping_codes
from reportgen.models.columns import (
    columns_of,
    matrix_of,
    numbered_names,
    plain_labels,
    rounded_to_float32,
)
from reportgen.models.library import LibraryModel
from reportgen.models.links import Curve, Link, task_of
from reportgen.models.options import (
    Supplement,
    UnknownKindError,
    at_length,
    class_count,
    declined_objective,
    declined_targets,
    not_fitted,
    with_every_class,
)
from reportgen.models.plumbing import digest, json_value, library_errors
from reportgen.record.orderings import ordering_of
from reportgen.rows import Floats, Rows
from reportgen.terms import Mode, Task

REGRESSION_CURVES: Mapping[str, Curve] = {
    **dict.fromkeys(("RMSE", "MAE", "MAPE", "Quantile", "Expectile"), "identity"),
    **dict.fromkeys(("Huber", "Lq", "LogCosh"), "identity"),
    **dict.fromkeys(("Poisson", "Tweedie", "LogLinQuantile"), "exp"),
}


class CatBoostModel(LibraryModel):
    package = "catboost"
    estimator = "CatBoost"
    cover = "weight"
    tolerance = FLOAT64_TOLERANCE

    def __init__(self, native: Any, given: Mapping[str, Any]) -> None:
        """`native` is ours alone; parameters that are `given` override the stored ones."""
        if "params" not in native.get_metadata():
            raise UnsupportedModelError(
                "The CatBoost model does not store its loss function, so its output is unknown."
            )
        if native.get_text_feature_indices() or native.get_embedding_feature_indices():
            raise UnknownKindError(
                "This CatBoost model has text or embedding features. Give the object itself, or a "
                "pickle of it, to have it explained by its predictions."
            )
        self._native, self._params = native, training.stored_params(native) | dict(given)
        self.cat_features = list(native.get_cat_feature_indices())
        self.objective = native.get_all_params()["loss_function"]
        classes = plain_labels(native.classes_ if native.classes_ is not None else ())
        self.link_function = _link(self.objective.partition(":")[0], len(classes))
        self.task = self.link_function.task
        self.unit = self.link_function.unit if self.is_scorable else "score"
        self.task_is_open = self.objective == "CrossEntropy"
        self.classes = classes or None if self.task != "regression" else None
        self.n_outputs = len(classes) if self.objective.startswith("MultiClass") else 1
        self.rounds = self.rounds_stored = native.tree_count_
        names = native.feature_names_
        trees.check_limits(columns=len(names), classes=self.n_outputs)
        self.has_names = any(name not in ("", str(index)) for index, name in enumerate(names))
        self.columns = tuple(
            Column(name, "category" if index in self.cat_features else "number")
            for index, name in enumerate(names if self.has_names else numbered_names(len(names)))
        )
        native.set_feature_names([str(index) for index in range(len(names))])

    @property
    def params(self) -> dict[str, Any]:
        return json_value(self._params)

    def _document(self) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            self._native.save_model(str(path), format="json")
            return json.loads(path.read_bytes())

    def read_forest(self) -> Forest | str:
        return (
            HAS_CATEGORIES if self.cat_features else forest_of(self._document(), len(self.columns))
        )

    def encode(self, frame: pd.DataFrame) -> Floats:
        return rounded_to_float32(matrix_of(frame, self.columns))

    def _pool(self, frame: pd.DataFrame) -> Any:
        return training.pool(frame, self.columns, self.cat_features)

    def as_given(self, frame: pd.DataFrame) -> list[Any]:
        return [self._pool(frame)] if self.cat_features else super().as_given(frame)

    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        with library_errors(DataError, "CatBoost refused the rows", "Check the data."):
            rows = self._pool(frame)
            raw = self._native.predict(rows, prediction_type="RawFormulaVal", thread_count=1)
        return raw.reshape(len(frame), self.n_outputs)

    def gain(self) -> Floats:
        native = self._native
        scale, bias = native.get_scale_and_bias()
        if scale != 1:  # CatBoost refuses a scale, which would not change these percentages.
            native = native.copy()
            native.set_scale_and_bias(1.0, bias)
        with library_errors(UnsupportedModelError, "CatBoost has no importance to give", ""):
            gain = native.get_feature_importance(type="PredictionValuesChange", thread_count=1)
        return np.nan_to_num(gain)

    @property
    def length(self) -> Length | None:
        rate = self._params.get("learning_rate")
        return Length(self._native.tree_count_, float(rate)) if rate else None

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        like = [self.columns[source] for source in sources]
        columns = keeping_codes(columns_of(sample.frame), like)
        labelled = [index for index, source in enumerate(sources) if source in self.cat_features]
        if self.task != "regression":
            sample = with_every_class(sample, max(self.n_outputs, 2))
        with library_errors(UnsupportedModelError, "CatBoost could not refit the model", ""):
            params = training.for_refit(self._params, sources, seed)
            params |= at_length(self.refit_length, "iterations")
            native = training.train(params, columns, labelled, sample, threads=self.refit_threads)
        return CatBoostModel(native, {}).with_columns(columns).with_link(self.link_function)

    def fingerprint(self) -> str:
        return digest(self._trees_digest, self.params, self.columns, self.classes)

    @cached_property
    def _trees_digest(self) -> str:
        content = self._document()
        del content["model_info"]  # It holds the time of training and a random id.
        return digest(content)

    @cached_property
    def _auditor(self) -> Auditor:
        # shap reads the trees of a CatBoostRegressor, but not those of a plain CatBoost.
        native = copied_into(training.library().CatBoostRegressor(), self._native)
        return Auditor(native, self.forest)

    def audit(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> Floats | None:
        # shap can crash the process on several outputs, and reads only symmetric trees.
        is_scaled = self._native.get_scale_and_bias()[0] != 1
        if self.cat_features or self.n_outputs > 1 or is_scaled or not self._is_symmetric:
            return None
        if mode == "tree_path_dependent":
            return self._auditor.path_dependent(self._pool(frame))
        forest = self.forest
        if not forest.missing_left[forest.left >= 0].all():
            return None
        return self._auditor.interventional(self.encode(frame), self.encode(background))

    @property
    def _is_symmetric(self) -> bool:
        return self._native.get_all_params()["grow_policy"] == "SymmetricTree"


def from_object(obj: Any, options: Supplement) -> Model:
    if not obj.is_fitted():
        raise not_fitted(obj)
    native = copied_into(training.library().CatBoost(), obj)
    model = CatBoostModel(native, training.checked(options.params))
    model.estimator = type(obj).__name__
    return model


def from_bytes(content: bytes, options: Supplement) -> Model:
    native = training.library().CatBoost()
    if content.startswith(b"CBM1"):
        _check_sizes(content)
        native.load_model(blob=content)
    else:
        # CatBoost's own parser takes a cut file for a shorter model.
        document = json.loads(content)
        # It also complains aloud about these where they name columns. It stores them twice.
        asked = document.get("model_info", {}).get("params", {}).get("flat_params", {})
        for name in training.BY_COLUMN:
            asked.pop(name, None)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            path.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
            native.load_model(str(path), format="json")
    model = CatBoostModel(native, training.checked(options.params))
    if native.get_cat_feature_indices():
        model.fingerprint()  # It reads every table, so damage shows now.
    elif isinstance(forest := model.read_forest(), Forest):
        model._reading = forest
        trees.check_nodes(
            forest.left, forest.right, forest.column, forest.tree_start, len(model.columns)
        )
        trees.check_numbers(forest.threshold, np.append(forest.value, forest.offset), forest.cover)
        trees.require(forest.n_outputs == model.n_outputs, "its class count is wrong")
    return model


def _check_sizes(content: bytes) -> None:
    """CatBoost reads on past the end of a cut file.

    A cbm file is the trees and then, if there are any, a count of tables and the tables. Each part
    starts with its size.
    """

    def number(at: int) -> int:
        trees.require(at + 4 <= len(content), "it is cut short")
        return int.from_bytes(content[at : at + 4], "little")

    end = 8 + number(4)
    if b"static_provider_v1" in content[:end]:
        count, end = number(end), end + 4
        for _ in range(count):
            end += 4 + number(end)
    trees.require(end <= len(content), "it is cut short")


def fit(
    task: Task,
    sample: Rows,
    params: Mapping[str, Any],
    seed: int,
    validation: Rows | None,
    threads: int,
) -> Model:
    columns = columns_of(sample.frame)
    settings = training.for_fit(task, params, seed, stops_early=validation is not None)
    labelled = [index for index, column in enumerate(columns) if column.kind == "category"]
    if task != "regression":
        sample = with_every_class(sample, class_count(sample))
    with library_errors(ConfigError, "CatBoost could not fit a model", "Check model.params."):
        native = training.train(settings, columns, labelled, sample, validation, threads)
    model = CatBoostModel(native, {}).with_columns(columns)
    model.classes = None
    return model


def _link(loss: str, n_classes: int) -> Link:
    if loss in REGRESSION_CURVES:
        return Link("regression", REGRESSION_CURVES[loss])
    if loss in ("Logloss", "CrossEntropy", "Focal"):
        return Link("binary", "sigmoid")
    if loss in ("MultiClass", "MultiClassOneVsAll"):
        return Link(task_of(n_classes), "softmax" if loss == "MultiClass" else "sigmoid")
    if ordering_of(loss):
        return Link("regression", "identity")
    if loss.startswith("Multi"):
        raise declined_targets("CatBoost")
    raise declined_objective("CatBoost", loss)
