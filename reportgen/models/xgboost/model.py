"""XGBoost's Booster, its scikit-learn wrappers and its JSON and UBJ files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.forest import Forest
from reportgen.errors import ConfigError, DataError, ModelError, UnsupportedModelError
from reportgen.models.audit import Auditor, is_too_deep
from reportgen.models.base import FLOAT32_TOLERANCE, Capability, Column, Length, Model
from reportgen.models.codes import keeping_codes
from reportgen.models.columns import columns_of, numbered_names, plain_labels
from reportgen.models.library import LibraryModel
from reportgen.models.links import Curve, Link, task_of
from reportgen.models.options import (
    Supplement,
    at_length,
    declined_objective,
    declined_targets,
    not_fitted,
)
from reportgen.models.plumbing import digest, json_value, library_errors, quiet
from reportgen.models.trees import require
from reportgen.models.xgboost import covers as xgboost_covers
from reportgen.models.xgboost import legacy, training
from reportgen.models.xgboost.document import CutLabels, ModelJson
from reportgen.models.xgboost.inference import contradict, has_drifting_covers, inferred_params
from reportgen.record.orderings import ordering_of
from reportgen.rows import Floats, Rows
from reportgen.terms import Mode, Task

REGRESSION_CURVES: Mapping[str, Curve] = {
    **dict.fromkeys(("reg:squarederror", "reg:linear", "reg:squaredlogerror"), "identity"),
    **dict.fromkeys(("reg:pseudohubererror", "reg:absoluteerror"), "identity"),
    **dict.fromkeys(("reg:quantileerror", "reg:expectileerror"), "identity"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), "exp"),
    "reg:logistic": "sigmoid",
}
NO_COVERS = "The XGBoost version that trained these vector leaves stored no covers or gains."


class XGBoostModel(LibraryModel):
    package = "xgboost"
    estimator = "Booster"
    cover = "hessian"
    tolerance = FLOAT32_TOLERANCE
    sparse_gap = np.nan
    rounds: int
    # For a category with no stored labels, the order of the user's Categorical; () for plain text.
    _given_orders: Mapping[int, tuple[Any, ...]] = MappingProxyType({})
    _unlabelled: tuple[int, ...] = ()  # such categories, if it was read from an object

    def __init__(
        self,
        document: ModelJson,
        missing: float | None,
        configured: dict[str, Any] | None,
        given: dict[str, Any],
    ) -> None:
        """`configured` are a live Booster's training parameters; those `given` override all."""
        self._document, self._configured, self._given = document, configured, given
        self._missing = None if missing is None or np.isnan(missing) else float(missing)
        self.objective, self.n_outputs = document.learner["objective"]["name"], document.n_outputs
        self.link_function = _link(self.objective, self.n_outputs)
        if int(document.shape.get("num_target", 1)) > 1:
            raise declined_targets("XGBoost")
        self.task = self.link_function.task
        self.unit = self.link_function.unit if self.is_scorable else "score"
        self.rounds_stored = len(document.round_start) - 1
        self.task_is_open = self.link_function.curve == "sigmoid" or self._may_be_custom
        best = document.attributes.get("best_iteration")
        self.rounds = min(int(best) + 1, self.rounds_stored) if best else self.rounds_stored
        require(self.rounds > 0, "its best round does not exist")
        self.has_names = bool(document.learner.get("feature_names"))
        self._types = document.learner.get("feature_types") or ["float"] * document.n_columns
        names = document.learner.get("feature_names") or numbered_names(document.n_columns)
        self.columns = tuple(self._column(index, name) for index, name in enumerate(names))

    @property
    def _may_be_custom(self) -> bool:
        """A model that was trained with its user's own loss states the default objective."""
        return bool(self.objective == "reg:squarederror")

    @cached_property
    def has_custom_loss(self) -> bool:  # type: ignore[override]
        if callable(self._given.get("objective")):
            return True
        return self._may_be_custom and has_drifting_covers(self._document)

    def _column(self, index: int, name: str) -> Column:
        if self._types[index] != "c":
            return Column(name)
        labels = self._document.labels(index)
        if isinstance(labels, CutLabels) or self._document.version < (3, 1):
            return Column(name, "category")
        return Column(name, "category", labels) if labels else Column(name, "code")

    def labelled(self, column_index: int, given: Column) -> Column:
        column = super().labelled(column_index, given)
        cut = self._cut_labels(column_index)
        if cut is None or cut.fit(list(column.levels)):
            return column
        if cut.fit(ordered := sorted(column.levels, key=str)):
            return replace(column, levels=tuple(ordered))
        raise _cut_error(column.name, f"and the {len(column.levels)} given do not fit what is left")

    def _cut_labels(self, index: int) -> CutLabels | None:
        labels = self._document.labels(index) if self._types[index] == "c" else None
        return labels if isinstance(labels, CutLabels) else None

    def repaired(self, hints: Mapping[str, Sequence[Any]]) -> "XGBoostModel":
        """With the labels of the user's own Categoricals, where they fit those that were cut."""
        columns = list(self.columns)
        for index, column in enumerate(columns):
            cut = self._cut_labels(index) if column.name in hints else None
            if cut and cut.fit(list(hints[column.name])):
                columns[index] = replace(column, levels=plain_labels(hints[column.name]))
        return self.with_columns(columns, has_names=self.has_names)

    def reading(self, rows: Any, from_categoricals: bool) -> "XGBoostModel":
        """Without stored labels, XGBoost takes a Categorical's codes, and numbers as they are."""
        dtypes = self._dtypes_of(rows)
        unlabelled = (i for i, t in enumerate(self._types) if t == "c")
        found = {index: dtypes[index] for index in unlabelled if not self._document.labels(index)}
        return self._taking(found, from_categoricals)

    def for_rows(self, fetch: Callable[[int], pd.Series], *, from_file: bool = False) -> Model:
        """An object that was read with no rows, or with labels in place of codes, reads these."""
        found = {}
        for index in (index for index in self._unlabelled if not self.columns[index].levels):
            dtype, order = fetch(index).dtype, self._given_orders.get(index)
            has_words = any(isinstance(label, str) for label in order or ())
            if order is None or (has_words and pd.api.types.is_numeric_dtype(dtype)):
                found[index] = dtype
        return self._taking(found, False) if found else self

    def _taking(self, dtypes: Mapping[int, Any], from_categoricals: bool) -> "XGBoostModel":
        columns, orders = list(self.columns), dict(self._given_orders)
        for index, dtype in dtypes.items():
            column = columns[index]
            if pd.api.types.is_numeric_dtype(dtype):
                columns[index] = replace(column, kind="code")
            elif from_categoricals or isinstance(dtype, pd.CategoricalDtype):
                columns[index] = replace(column, kind="category")
            if dtype is not None:
                orders[index] = plain_labels(getattr(dtype, "categories", ()))
        model = self.with_columns(columns, has_names=self.has_names)
        model._given_orders, model._unlabelled = orders, self._unlabelled or tuple(dtypes)
        return model

    def _dtypes_of(self, rows: Any) -> list[Any]:
        """Of each column in the user's rows. A file's types, with no rows, say nothing."""
        if not isinstance(rows, pd.DataFrame | np.ndarray) or not rows.size:
            return [None] * len(self.columns)
        if isinstance(rows, np.ndarray):
            return [rows.dtype] * len(self.columns)
        if not self.has_names and rows.shape[1] == len(self.columns):
            return list(rows.dtypes)
        named = {str(name): dtype for name, dtype in rows.dtypes.items()}
        return [named.get(column.name) for column in self.columns]

    def covers_agree(self, sample: Rows, column_index: int) -> bool | None:
        document, rounds = self._document, min(self.rounds, xgboost_covers.ROUNDS)
        if document.leaf_size > 1 or self.has_custom_loss:
            return None
        rows = self.encode(sample.frame)
        try:
            with quiet():
                recounted = training.recounted(self._booster[:rounds], rows, self._types, sample)
        except training.library().core.XGBoostError:  # Not every model can be counted again.
            return None
        unit = 1 / len(rows) if sample.weights is None else 0
        return xgboost_covers.covers_agree(document, _document_of(recounted), column_index, unit)

    @cached_property
    def _booster(self) -> Any:
        """A private copy of the rounds in use, since the thread count is set on the Booster."""
        with quiet():
            content = bytearray(self._document.content)
            booster = training.library().Booster({"nthread": 1}, model_file=content)
            if self.rounds != self.rounds_stored:
                booster = booster[: self.rounds]
            booster.set_attr(best_iteration=None)
            booster.feature_names = None
            booster.set_param({"nthread": 1, "device": "cpu"})
            booster.num_features()  # Applies the settings now, and not in several threads at once.
        return booster

    @cached_property
    def assumes_defaults(self) -> bool:  # type: ignore[override]
        """A Booster that was loaded reports default parameters, which its trees contradict."""
        if self._configured is None:
            return True
        if not self._configured or not training.are_defaults(self._configured):
            return False
        return contradict(self._inferred, training.defaults() | self._configured)

    @cached_property
    def _inferred(self) -> dict[str, Any]:
        return inferred_params(self._document)

    @cached_property
    def _training_params(self) -> dict[str, Any]:
        known = self._inferred if self.assumes_defaults else self._configured or {}
        params = training.stored_params(self._document) | known | self._given
        params = legacy.with_old_defaults(params, self._document)
        return params | {"n_estimators": self.rounds}

    @property
    def params(self) -> dict[str, Any]:
        missing = {} if self._missing is None else {"missing": self._missing}
        return json_value(self._training_params | missing)

    def lacks(self, capability: Capability) -> str | None:
        if capability == "refit":
            is_custom = self.has_custom_loss or (self._may_be_custom and self.task != "regression")
            return "The model was trained with a custom objective." if is_custom else None
        if capability == "gain" and not self._document.has_statistics:
            return NO_COVERS
        return super().lacks(capability)

    def read_forest(self) -> Forest | str:
        document = self._document
        return (
            document.forest(self.rounds, self._offset()) if document.has_statistics else NO_COVERS
        )

    def for_offset(self) -> Model:
        model = self.copy()
        model.__dict__ = self.__getstate__() | {"original": self.original, "starts_at_offset": True}
        return model

    def _offset(self) -> Floats:
        score = self._document.base_score
        if self.starts_at_offset:
            return np.zeros(len(score))
        if self.objective in ("binary:logistic", "reg:logistic"):
            return np.log(score / (1 - score))
        return np.log(score) if self.link_function.curve == "exp" else score

    def encode(self, frame: pd.DataFrame) -> Floats:
        columns = [
            self._ordered(index) if column.kind == "category" and not column.levels else column
            for index, column in enumerate(self.columns)
        ]
        return training.encoded(frame, columns, self._missing)

    def _ordered(self, index: int) -> Column:
        """A category whose labels neither the model nor a config gave."""
        column, order = self.columns[index], self._given_orders.get(index)
        if self._cut_labels(index):
            raise _cut_error(column.name, "so their order is unknown")
        if order == ():
            raise DataError(
                f"The XGBoost model does not store the labels of {column.name!r}. Give that "
                "column as a Categorical with the categories that it had in training."
            )
        return replace(column, levels=order or ())

    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        rows = np.ascontiguousarray(self.encode(frame), dtype=np.float32)
        start = np.zeros(len(rows)) if self.starts_at_offset else None
        raw = self._booster.inplace_predict(
            rows, predict_type="margin", validate_features=False, base_margin=start
        )
        return raw.reshape(len(frame), self.n_outputs).astype(np.float64)

    def gain(self) -> Floats:
        n_trees = self._document.round_start[self.rounds]
        column = self._document.nodes(n_trees)[3]
        gains = self._document.statistic("loss_changes", n_trees)[column >= 0]
        return np.bincount(column[column >= 0], gains, len(self.columns)).astype(np.float64)

    @property
    def length(self) -> Length | None:
        params = training.defaults() | self._training_params
        is_plain = self._document.n_parallel == 1 and "learning_rate" in params
        if not is_plain or any(params.get(name) for name in ("rate_drop", "one_drop")):
            return None
        return Length(self.rounds, float(params["learning_rate"]))

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        like = [self.columns[source] for source in sources]
        columns = keeping_codes(columns_of(sample.frame, like), like)
        types = [self._types[source] for source in sources]
        with library_errors(UnsupportedModelError, "XGBoost could not refit the model", ""):
            own = training.by_position(self._training_params, self.columns)
            params = legacy.set_defaults(self._document) | training.for_refit(own, sources, seed)
            params |= at_length(self.refit_length, "n_estimators")
            if self._document.n_parallel > 1:
                params |= training.same_candidates(params, len(self.columns), len(sources))
            booster = training.train(params, columns, types, self._missing, sample)
        model = XGBoostModel(_document_of(booster), self._missing, {}, params)
        model.starts_at_offset = sample.offset is not None
        return model.with_columns(columns).for_task(self.task)

    def for_task(self, task: Task) -> "XGBoostModel":
        """A logistic objective serves both a classifier and a regression on rates."""
        if self.link_function.curve != "sigmoid":
            return self
        model = self.with_link(Link(task, "sigmoid"))
        model.task_is_open = False
        return model

    def fingerprint(self) -> str:
        return digest(self._document.content, self.params, self.columns, self.classes, self.task)

    @cached_property
    def _auditor(self) -> Auditor:
        return Auditor(self._booster, self.forest)

    def audit(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> Floats | None:
        document, forest = self._document, self.forest
        weights = document.tree_weights
        if document.leaf_size > 1 or (weights is not None and (np.array(weights) != 1).any()):
            return None
        if mode == "interventional":
            if "c" in self._types or (document.n_parallel > 1 and self.n_outputs > 1):
                return None
            return self._auditor.interventional(self.encode(frame), self.encode(background))
        rows = training.library().DMatrix(
            self.encode(frame), feature_types=self._types, enable_categorical=True, nthread=1
        )
        return None if is_too_deep(forest) else self._auditor.path_dependent(rows)


def from_object(obj: Any, options: Supplement) -> Model:
    is_wrapper = hasattr(obj, "get_booster")
    if is_wrapper and not obj.__sklearn_is_fitted__():
        raise not_fitted(obj)
    return _from_wrapper(obj, options) if is_wrapper else _from_booster(obj, {}, options)


def _from_wrapper(wrapper: Any, options: Supplement) -> Model:
    # A wrapper from an older release's pickle lacks attributes that today's methods ask for.
    attributes = vars(wrapper)
    model = _from_booster(wrapper.get_booster(), attributes, options)
    classes = plain_labels(attributes.get("classes_", getattr(wrapper, "classes_", ()))) or None
    model = model.for_task(task_of(len(classes)) if classes else "regression")
    if (model.task == "regression") == bool(classes):
        raise declined_objective("XGBoost", model.objective)
    model.task_is_open = model.task == "regression" and callable(attributes["objective"])
    model.estimator, model.classes = type(wrapper).__name__, classes
    return model


def _from_booster(booster: Any, wrapper: Mapping[str, Any], options: Supplement) -> XGBoostModel:
    with library_errors(ModelError, "XGBoost could not save the model", "Train it first."):
        content = bytes(booster.save_raw("ubj"))
    document, configured = ModelJson(content, is_trusted=True), training.configured_params(booster)
    if document.unstated_parallel > 1:
        document = ModelJson(bytes(booster.save_raw("json")))
        configured["num_parallel_tree"] = document.n_parallel
    if training.are_defaults(configured):  # As they are in a pickle from another release.
        configured |= legacy.wrapper_params(wrapper or legacy.saved_wrapper(document))
    settings: dict[str, Any] = {}
    if callable(wrapper.get("objective")):
        settings["objective"] = wrapper["objective"]
    if wrapper.get("feature_weights") is not None:
        settings["feature_weights"] = list(wrapper["feature_weights"])
    missing = wrapper.get("missing") if options.missing is None else options.missing
    model = XGBoostModel(document, missing, configured, settings | training.checked(options.params))
    from_categoricals = bool(wrapper) and wrapper.get("feature_types") is None
    return model.reading(options.rows, from_categoricals).repaired(options.categoricals)


def from_bytes(content: bytes, options: Supplement) -> Model:
    training.library()
    document = ModelJson(content)
    wrapper = legacy.saved_wrapper(document)
    missing = wrapper.get("missing") if options.missing is None else options.missing
    configured = legacy.wrapper_params(wrapper) if "n_estimators" in wrapper else None
    model = XGBoostModel(document, missing, configured, training.checked(options.params))
    document.check()
    require(np.isfinite(model._offset()).all(), "its base score does not suit its objective")
    # XGBoost's own checks, which are safe to run now, fail here and not halfway through a build.
    model._booster.inplace_predict(np.zeros((1, document.n_columns)), validate_features=False)
    if (kind := wrapper.get("_estimator_type")) not in ("regressor", "classifier"):
        return model
    model = model.for_task("regression" if kind == "regressor" else "binary")
    classes = tuple(wrapper.get("classes_", ()))
    if len(set(classes)) == model.n_classes > 0:
        model.classes = classes
    return model


def fit(
    task: Task,
    sample: Rows,
    params: Mapping[str, Any],
    seed: int,
    validation: Rows | None,
    threads: int,
) -> Model:
    """On one thread, since XGBoost's sums over rows depend on how they are shared out."""
    columns = columns_of(sample.frame)
    settings = training.for_fit(task, sample, params, seed, stops_early=validation is not None)
    types = ["c" if column.kind == "category" else "float" for column in columns]
    with library_errors(ConfigError, "XGBoost could not fit a model", "Check model.params."):
        booster = training.train(settings, columns, types, None, sample, validation)
    model = XGBoostModel(_document_of(booster), None, {}, settings)
    return model.with_columns(columns).for_task(task)


def _document_of(booster: Any) -> ModelJson:
    return ModelJson(bytes(booster.save_raw("ubj")), is_trusted=True)


def _link(objective: str, n_outputs: int) -> Link:
    if objective in ("multi:softprob", "multi:softmax"):
        require(n_outputs > 1, "its class count is wrong")
        return Link(task_of(n_outputs), "softmax")
    if objective in ("binary:logistic", "binary:logitraw"):
        link = Link("binary", "sigmoid")
    elif objective in REGRESSION_CURVES:
        link = Link("regression", REGRESSION_CURVES[objective])
    elif ordering := ordering_of(objective):
        link = Link("regression", "identity" if ordering == "ranking" else "exp")
    else:
        raise declined_objective("XGBoost", objective)
    if n_outputs > 1 and objective == "reg:squarederror":
        raise declined_objective("XGBoost", "custom")
    require(n_outputs == 1, "its class count is wrong")
    return link


def _cut_error(name: str, consequence: str) -> ModelError:
    return ModelError(
        f"XGBoost stored the non-ASCII labels of {name!r} cut short, {consequence}. Give the "
        "training data, or list all of the column's labels in the order of its training "
        "Categorical under [model.categories] in a config."
    )
