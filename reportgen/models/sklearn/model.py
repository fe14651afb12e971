"""scikit-learn's single trees, forests, GradientBoosting and HistGradientBoosting."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree

from reportgen.engine.forest import Forest
from reportgen.errors import ConfigError, DataError, ModelError, UnsupportedModelError
from reportgen.models.audit import Auditor, is_too_deep
from reportgen.models.base import (
    FLOAT64_TOLERANCE,
    Capability,
    Column,
    Length,
    Model,
    SparseRows,
    Treatment,
)
from reportgen.models.columns import (
    columns_of,
    known_levels,
    labels_of,
    matrix_of,
    missing_label,
    numbered_names,
    plain_labels,
    rounded_to_float32,
)
from reportgen.models.library import LibraryModel
from reportgen.models.links import Curve, Link, task_of
from reportgen.models.offsets import offset_in_target
from reportgen.models.options import (
    Supplement,
    at_length,
    class_count,
    declined_kind,
    declined_targets,
    not_fitted,
    with_every_class,
)
from reportgen.models.plumbing import digest, json_value, library_errors
from reportgen.models.predicting.parts import content_digest
from reportgen.models.sklearn import private, training
from reportgen.models.sklearn.trees import classic_forest, hist_forest
from reportgen.models.trees import check_limits
from reportgen.rows import Floats, Rows
from reportgen.terms import Library, Mode, Route, Task

HIST = (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier)
BOOSTED = (ensemble.GradientBoostingRegressor, ensemble.GradientBoostingClassifier)
BAGGED = (
    *(ensemble.RandomForestRegressor, ensemble.RandomForestClassifier),
    *(ensemble.ExtraTreesRegressor, ensemble.ExtraTreesClassifier),
)
# By the name of the loss's link: the curve, and the scale inside a sigmoid.
LINKS: Mapping[str, tuple[Curve, float]] = {
    "IdentityLink": ("identity", 1),
    "LogLink": ("exp", 1),
    "LogitLink": ("sigmoid", 1),
    "HalfLogitLink": ("sigmoid", 2),
    "MultinomialLogit": ("softmax", 1),
}


class SklearnModel(LibraryModel):
    package = "scikit-learn"
    tolerance = FLOAT64_TOLERANCE

    def __init__(self, fitted: Any, fill: Floats | None = None) -> None:
        """`fill` replaces missing values, for an estimator of ours that refuses them."""
        self._fitted, self._fill = fitted, fill
        self._is_hist = isinstance(fitted, HIST)
        self._stages = private.HIST_ROUNDS if self._is_hist else "estimators_"
        self.estimator, self.cover = type(fitted).__name__, "rows" if self._is_hist else "weight"
        self.classes = plain_labels(fitted.classes_) if is_classifier(fitted) else None
        if self.classes is not None and len(self.classes) < 2:
            raise UnsupportedModelError("The model was trained on one class. Train it on more.")
        self.task = task_of(len(self.classes)) if self.classes else "regression"
        if isinstance(fitted, HIST + BOOSTED):
            self.rounds = len(getattr(fitted, self._stages))
            self.n_outputs, self.objective = fitted.n_trees_per_iteration_, json_value(fitted.loss)
            self.link_function = Link(self.task, *LINKS[private.link_name(fitted)])
        else:
            self.rounds, self.objective = None, json_value(fitted.criterion)
            self.n_outputs = len(self.classes) if self.classes else 1
            self.link_function = Link(self.task, "probability" if self.classes else "identity")
        self.rounds_stored, self.unit = self.rounds, self.link_function.unit
        check_limits(columns=fitted.n_features_in_, classes=self.n_outputs)
        self.has_names = hasattr(fitted, "feature_names_in_")
        names = getattr(fitted, "feature_names_in_", numbered_names(fitted.n_features_in_))
        self._labels = _encoder_labels(fitted)
        self.columns = tuple(
            Column(str(name), "category", known_levels(self._labels[index]))
            if index in self._labels
            else Column(str(name))
            for index, name in enumerate(names)
        )

    @cached_property
    def _native(self) -> Any:
        """The estimator with the rounds in use, to predict quietly on one thread."""
        native = copy.copy(self._fitted)
        vars(native).update({k: v for k, v in training.RUNNING.items() if k in vars(native)})
        if not self._labels:
            vars(native).pop("feature_names_in_", None)
        if self.rounds:
            setattr(native, self._stages, getattr(native, self._stages)[: self.rounds])
        return native

    @property
    def params(self) -> dict[str, Any]:
        params = self._fitted.get_params(deep=False)
        if self.rounds:
            params[training.rounds_key(self._fitted)] = self.rounds
        hidden = {*training.RUNNING, "categorical_features"}
        return {
            k: v for k, v in json_value(params).items() if k not in hidden and v != "deprecated"
        }

    def lacks(self, capability: Capability) -> str | None:
        if capability == "refit" and not training.has_constant_start(self._fitted):
            return self._other_start
        return super().lacks(capability)

    @property
    def _other_start(self) -> str:
        return f"The model starts from a {type(self._fitted.init_).__name__}'s predictions (init=)."

    def read_forest(self) -> Forest | str:
        return self._trees if training.has_constant_start(self._fitted) else self._other_start

    @property
    def _predictors(self) -> list[Any]:
        return [tree for stage in getattr(self._native, self._stages) for tree in stage]

    @cached_property
    def _trees(self) -> Forest:
        native, count = self._native, len(self.columns)
        if self._is_hist:
            order = np.argsort([index not in self._labels for index in range(count)], kind="stable")
            return hist_forest(self._predictors, private.hist_start(native), order)
        n_levels = [len(self._labels.get(index, ())) for index in range(count)]
        if self.rounds:
            offset = private.boosting_start(native)
            fitted = [tree.tree_ for tree in native.estimators_.ravel()]
            return classic_forest(fitted, offset, native.learning_rate, n_levels, boosted=True)
        fitted = [tree.tree_ for tree in getattr(native, "estimators_", [native])]
        offset = np.zeros(self.n_outputs)
        return classic_forest(fitted, offset, 1 / len(fitted), n_levels, boosted=False)

    @cached_property
    def _takes_missing(self) -> bool:
        return private.allows_nan(self._fitted)

    @property
    def encodes_plainly(self) -> bool:
        """Whether `encode` depends on nothing but its class and its columns."""
        return self._fill is None and not self._labels

    def encode(self, frame: pd.DataFrame) -> Floats:
        matrix = _numbers(frame, self.columns, self._fill, exact=self._is_hist)
        for index, labels in self._labels.items():
            if missing_label(labels) is None:
                matrix[frame.iloc[:, index].isna(), index] = len(self.columns[index].levels)
        if not self._takes_missing and (gaps := np.isnan(matrix).any(axis=0)).any():
            raise DataError(
                f"The column {self.columns[gaps.argmax()].name!r} has missing values or unknown "
                f"labels, which a {self.estimator} refuses. Fill them in as training did, or give "
                "the whole Pipeline with its imputer."
            )
        return matrix

    def as_given(self, frame: pd.DataFrame) -> list[Any]:
        return [self._input(frame)] if self._labels else super().as_given(frame)

    def _input(self, frame: pd.DataFrame) -> Any:
        missing = {index: missing_label(labels) for index, labels in self._labels.items()}
        return _with_labels(self.encode(frame), frame, missing, self._native)

    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        native, rows = self._native, self._input(frame)
        with library_errors(DataError, f"The {self.estimator} refused the rows", "Check the data."):
            if self._is_hist:
                raw = private.hist_raw(native, rows)
            elif self.task == "regression":
                raw = native.predict(rows)
            else:
                raw = native.decision_function(rows) if self.rounds else native.predict_proba(rows)
        return np.ascontiguousarray(raw).reshape(len(frame), self.n_outputs)

    def gain(self) -> Floats:
        if not self._is_hist:
            with library_errors(ModelError, f"The {self.estimator} is damaged", "Train it again."):
                return np.nan_to_num(self._native.feature_importances_)
        gain = np.concatenate([tree.nodes["gain"] for tree in self._predictors])
        column = self.forest.column
        totals = np.bincount(column[column >= 0], gain[column >= 0], len(self.columns))
        return totals.astype(np.float64)

    def special_routes(self, column_index: int, treatment: Treatment) -> tuple[Route, Route]:
        if self._takes_missing:
            return "learned", "as_missing"
        return ("refused", "refused") if self._fill is None else ("imputed", "as_missing")

    @property
    def length(self) -> Length | None:
        if self.rounds:
            return Length(self.rounds, float(self._fitted.learning_rate))
        return Length(len(self._fitted.estimators_)) if isinstance(self._fitted, BAGGED) else None

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        sample = offset_in_target(sample, self.link_function, self.objective)
        columns = columns_of(sample.frame)
        with library_errors(UnsupportedModelError, "scikit-learn could not refit the model", ""):
            estimator = training.for_refit(
                self._fitted, columns, sources, self.classes, self.rounds, seed
            )
            estimator.set_params(**at_length(self.refit_length, training.rounds_key(estimator)))
            if self.task != "regression":
                sample = with_every_class(sample, max(self.n_outputs, 2))
            return _trained(estimator, columns, sample, None, self.refit_threads)

    def fingerprint(self) -> str:
        trees = vars(self.forest).values() if self.has("trees") else [content_digest(self._fitted)]
        return digest(*trees, self.estimator, self.params, self.columns, self.classes, self._fill)

    @cached_property
    def _auditor(self) -> Auditor:
        return Auditor(self._native, self.forest)

    def audit(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> Floats | None:
        forest = self.forest
        # shap reads GradientBoosting only with its default start, and with two classes at most.
        if self._labels or (
            isinstance(self._fitted, BOOSTED) and (self.n_outputs > 1 or self._fitted.init)
        ):
            return None
        if mode == "interventional":
            return self._auditor.interventional(self.encode(frame), self.encode(background))
        return None if is_too_deep(forest) else self._auditor.path_dependent(self.encode(frame))


def from_object(obj: Any, options: Supplement) -> Model:
    if not isinstance(obj, (*HIST, *BOOSTED, *BAGGED, BaseDecisionTree)):
        raise declined_kind(obj)
    if not any(hasattr(obj, name) for name in ("tree_", "estimators_", private.HIST_ROUNDS)):
        raise not_fitted(obj)
    if getattr(obj, "n_outputs_", 1) > 1:
        raise declined_targets("scikit-learn")
    if options.params:
        raise stores_parameters(obj)
    return SklearnModel(obj)


def stores_parameters(obj: Any) -> ConfigError:
    return ConfigError(
        f"model.params: a {type(obj).__name__} stores all of its parameters. Remove them."
    )


def fit(
    library: Library,
    task: Task,
    sample: Rows,
    params: Mapping[str, Any],
    seed: int,
    validation: Rows | None,
    threads: int,
) -> Model:
    columns, stops = columns_of(sample.frame), validation is not None
    estimator = training.for_fit(library, task, columns, params, seed, stops_early=stops)
    if task != "regression":
        sample = with_every_class(sample, class_count(sample))
    with library_errors(ConfigError, "scikit-learn could not fit a model", "Check model.params."):
        model = _trained(estimator, columns, sample, validation, threads)
    model.classes = None
    return model


def _trained(
    estimator: Any, columns: Sequence[Column], sample: Rows, validation: Rows | None, threads: int
) -> SklearnModel:
    """Categories that the estimator does not take as labels become ordered codes."""
    is_set = training.set_columns(estimator, len(columns))
    missing: dict[int, float | None] = {i: np.nan for i in range(len(columns)) if is_set[i]}
    fill = None if private.allows_nan(estimator) else _fill_values(sample.frame, columns)

    def native(rows: Rows) -> Rows:
        matrix = _numbers(rows.frame, columns, fill, exact=isinstance(estimator, HIST))
        if isinstance(rows, SparseRows) and not missing:
            return replace(rows, frame=csr_matrix(matrix))
        return replace(rows, frame=_with_labels(matrix, rows.frame, missing, estimator))

    best = training.train(estimator, native(sample), validation and native(validation), threads)
    model = SklearnModel(estimator, fill)
    # An encoder sorts its labels, and keeps only those that it saw.
    own = [
        replace(column, levels=read.levels) if read.levels else column
        for column, read in zip(columns, model.columns, strict=True)
    ]
    model.rounds = best or model.rounds
    return model.with_columns(own)


def _fill_values(frame: pd.DataFrame, columns: Sequence[Column]) -> Floats:
    """Below every value where training has gaps, so that trees can part them; else the median."""
    matrix = rounded_to_float32(matrix_of(frame, columns))
    lowest = np.nan_to_num(np.nanmin(matrix, axis=0))
    median = np.median(matrix, axis=0)
    return np.where(np.isnan(median), lowest - np.maximum(1, np.abs(lowest)), median)


def _numbers(
    frame: pd.DataFrame, columns: Sequence[Column], fill: Floats | None, *, exact: bool
) -> Floats:
    matrix = matrix_of(frame, columns)
    if fill is not None:
        matrix = np.where(np.isnan(matrix), fill, matrix)
    return matrix if exact else rounded_to_float32(matrix)


def _with_labels(
    matrix: Floats, frame: pd.DataFrame, missing: Mapping[int, float | None], estimator: Any
) -> Any:
    """The estimator's input, with labels in the columns that it encodes itself."""
    if not missing:
        return matrix
    table = {
        index: pd.Series(labels_of(frame.iloc[:, index], missing[index]), dtype=object)
        if index in missing
        else matrix[:, index]
        for index in range(matrix.shape[1])
    }
    names = getattr(estimator, "feature_names_in_", range(len(table)))
    return pd.DataFrame(table).set_axis(names, axis=1)


def _encoder_labels(fitted: Any) -> dict[int, np.ndarray]:
    """The labels of each column that the estimator splits as a set."""
    is_set = getattr(fitted, "is_categorical_", None)
    if is_set is None:
        return {}
    return dict(zip(np.flatnonzero(is_set).tolist(), private.known_labels(fitted), strict=True))
