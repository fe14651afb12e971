"""Which original column each output of a fitted scikit-learn transformer derives from."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion, Pipeline

from reportgen.models.sklearn import private
from reportgen.terms import Route

# Each output of these depends on the input at the same position, and on no other.
ONE_TO_ONE = frozenset(
    """StandardScaler MinMaxScaler MaxAbsScaler RobustScaler PowerTransformer QuantileTransformer
    Binarizer""".split()  # noqa: SIM905
)
ENCODERS = frozenset({"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"})
# These treat each column apart, and name what they make of it after it.
NAMED_AFTER_INPUTS = (
    "category_encoders.",
    "feature_engine.encoding.",
    "feature_engine.imputation.",
)


@dataclass(frozen=True)
class Derived:
    """One column on its way through the steps."""

    sources: frozenset[int]
    is_original: bool = True  # it still holds the source's own values or labels
    one_hot: bool = False
    missing: Route | None = None  # None as long as missing values pass through
    unseen: Route | None = None
    mixed_by: str | None = None

    def transformed(self, **changes: Any) -> "Derived":
        return replace(self, is_original=False, **changes)


@dataclass
class Tracer:
    """Follows columns through fitted steps, and notes what the steps say about the originals."""

    labels: dict[int, np.ndarray] = field(default_factory=dict)  # as an encoder knows them
    missing: dict[int, Any] = field(default_factory=dict)  # what an imputer takes for a gap
    untyped: set[int] = field(default_factory=set)  # read by a step that we do not know

    def trace(self, step: Any, inputs: list[Derived], width: int | None) -> list[Derived] | None:
        """The outputs of a step that has `width` of them. None if their number is not known."""
        if step is None or isinstance(step, str):
            return inputs
        if is_frozen(step):
            return self.trace(step.estimator, inputs, width)
        if isinstance(step, Pipeline):
            return self._chain([part for _, part in step.steps], inputs, width)
        if isinstance(step, ColumnTransformer):
            return self._side_by_side(step, inputs)
        if isinstance(step, FeatureUnion):
            parts = [self.trace(p, inputs, None) for _, p in step.transformer_list if p != "drop"]
            if all(part is not None for part in parts):
                return [column for part in parts for column in part or ()]
        is_builtin = type(step).__module__.startswith("sklearn.")
        if is_builtin and (outputs := self._known(step, inputs)) is not None:
            return outputs
        self.untyped.update(min(column.sources) for column in inputs if column.is_original)
        return _by_names(step, inputs) or _opaque(step, inputs, width)

    def _chain(self, steps: list[Any], inputs: list[Derived], width: int | None) -> Any:
        steps = [step for step in steps if not is_sampler(step)]
        widths = [*(getattr(step, "n_features_in_", None) for step in steps[1:]), width]
        columns = inputs
        for step, count in zip(steps, widths, strict=False):
            outputs = self.trace(step, columns, count)
            if outputs is None:
                return _opaque(step, columns, width)
            columns = outputs
        return columns

    def _side_by_side(self, step: ColumnTransformer, inputs: list[Derived]) -> list[Derived]:
        outputs: list[Derived] = []
        for name, part, _ in step.transformers_:
            place = step.output_indices_[name]
            if place.stop > place.start:
                chosen = [inputs[index] for index in private.inputs_by_part(step)[name]]
                outputs += self.trace(part, chosen, place.stop - place.start) or ()
        return outputs

    def _known(self, step: Any, inputs: list[Derived]) -> list[Derived] | None:
        name = type(step).__name__
        if name in ENCODERS:
            return self._encoded(step, inputs)
        if name == "SimpleImputer":
            return self._imputed(step, inputs)
        if name == "MissingIndicator":
            return [inputs[index].transformed(missing="learned") for index in step.features_]
        if isinstance(step, SelectorMixin):
            return [inputs[index] for index in step.get_support(indices=True)]
        if name == "FunctionTransformer" and step.func is None:
            return inputs
        counts = _output_counts(step, len(inputs))
        if counts is not None:
            return [c.transformed() for c, n in zip(inputs, counts, strict=True) for _ in range(n)]
        if name == "PolynomialFeatures":
            terms = ([inputs[i] for i in np.flatnonzero(powers)] for powers in step.powers_)
            return [_merged(step, factors or inputs[:1]) for factors in terms]
        return None

    def _encoded(self, step: Any, inputs: list[Derived]) -> list[Derived]:
        is_one_hot = type(step).__name__ == "OneHotEncoder"
        counts = private.one_hot_widths(step) if is_one_hot else [1] * len(inputs)
        if getattr(step, "target_type_", None) == "multiclass":
            counts = [len(step.classes_)] * len(inputs)
        unseen: Route = "with_rest"
        if getattr(step, "handle_unknown", None) == "error":
            unseen = "refused"
        elif (value := getattr(step, "unknown_value", None)) is not None and np.isnan(value):
            unseen = "as_missing"
        outputs = []
        for column, labels, count in zip(inputs, step.categories_, counts, strict=True):
            if column.is_original:
                self.labels.setdefault(min(column.sources), labels)
            saw_missing = bool(pd.isna(labels).any())
            missing = column.missing or ("learned" if saw_missing else unseen)
            missing = "learned" if missing == "as_missing" else missing
            outputs += [
                column.transformed(one_hot=is_one_hot, missing=missing, unseen=unseen)
            ] * count
        return outputs

    def _imputed(self, step: Any, inputs: list[Derived]) -> list[Derived]:
        if step.missing_values is None:
            self.missing |= {min(column.sources): None for column in inputs if column.is_original}
        # A column that was empty in training is dropped, unless the step says to keep it.
        outputs = [
            replace(column, missing="imputed")
            for column, filler in zip(inputs, step.statistics_, strict=True)
            if step.keep_empty_features or filler is pd.NA or filler == filler
        ]
        flagged = step.indicator_.features_ if step.add_indicator else ()
        return outputs + [inputs[index].transformed(missing="imputed") for index in flagged]


def _output_counts(step: Any, n_inputs: int) -> Sequence[int] | None:
    """For a step that treats each number apart, how many outputs each one gets."""
    name = type(step).__name__
    is_elementwise = name == "FunctionTransformer" and isinstance(step.func, np.ufunc)
    if name in ONE_TO_ONE or (is_elementwise and step.func.signature is None):
        return [1] * n_inputs
    if name == "KBinsDiscretizer":
        return [1] * n_inputs if step.encode == "ordinal" else step.n_bins_
    if name == "SplineTransformer":
        return [step.n_features_out_ // n_inputs] * n_inputs
    return None


def _by_names(step: Any, inputs: list[Derived]) -> list[Derived] | None:
    """The outputs of another package's encoder, if their names leave no doubt of their sources."""
    module = type(step).__module__
    if module.startswith("skrub.") and type(step).__name__ == "TableVectorizer":
        source_of = step.output_to_input_
    elif module.startswith(NAMED_AFTER_INPUTS) and "hashing" not in module:
        source_of = {
            made: _only_source(str(made), step.feature_names_in_)
            for made in step.get_feature_names_out()
        }
    else:
        return None
    by_name = dict(zip(step.feature_names_in_, inputs, strict=True))
    sources = [by_name.get(source_of[made]) for made in step.get_feature_names_out()]
    return None if None in sources else [source.transformed() for source in sources if source]


def _only_source(made: str, names: Sequence[Any]) -> Any:
    """The input that an output is named as, or else the one whose name it starts with."""
    fitting = [name for name in names if made == str(name)]
    fitting = fitting or [name for name in names if made.startswith(f"{name}_")]
    return fitting[0] if len(fitting) == 1 else None


def _opaque(step: Any, inputs: list[Derived], width: int | None) -> list[Derived] | None:
    """Any output of an unknown step may depend on any of its inputs."""
    if width is None:
        with suppress(AttributeError):
            width = len(step.get_feature_names_out())
    return None if width is None else [_merged(step, inputs)] * width


def _merged(step: Any, inputs: list[Derived]) -> Derived:
    sources = frozenset().union(*(column.sources for column in inputs))
    earlier = next((column.mixed_by for column in inputs if column.mixed_by), None)
    name = earlier or (type(step).__name__ if len(sources) > 1 else None)
    return inputs[0].transformed(sources=sources, one_hot=False, mixed_by=name)


def is_sampler(step: Any) -> bool:
    """imbalanced-learn's samplers act in training only."""
    return hasattr(step, "fit_resample")


def is_frozen(step: Any) -> bool:
    """FrozenEstimator, which came with scikit-learn 1.6, keeps what it holds from being fitted."""
    return any(kind.__module__.startswith("sklearn.frozen") for kind in type(step).__mro__)


def untrained(step: Any, seed: int | None) -> Any:
    """A step to fit afresh: on the same columns as before, repeatably, and tolerating new labels.

    A fold of the rows may lack a rare label, and a selector by dtype would see other dtypes.
    """
    if step is None or isinstance(step, str) or is_frozen(step):
        return step
    fresh = clone(step)
    if isinstance(step, Pipeline):
        fresh.steps = [(name, untrained(part, seed)) for name, part in step.steps]
    elif isinstance(step, FeatureUnion):
        fresh.transformer_list = [(n, untrained(part, seed)) for n, part in step.transformer_list]
    elif isinstance(step, ColumnTransformer):
        parts = {name: (name, untrained(part, seed), on) for name, part, on in step.transformers_}
        fresh.remainder = parts.pop("remainder", (None, "drop"))[1]
        fresh.transformers = list(parts.values())
    own = fresh.get_params(deep=False)
    changes: dict[str, Any] = {"memory": None, "n_jobs": None, "verbose": False}
    is_random = "random_state" in own and own.get("shuffle") is not False
    if is_random and (seed is not None or not isinstance(own["random_state"], int)):
        changes["random_state"] = seed or 0
    if (
        type(step).__name__ in ENCODERS
        and "categories" in own
        and own.get("handle_unknown") == "error"
    ):
        is_ordinal = "unknown_value" in own
        changes |= {"handle_unknown": "use_encoded_value" if is_ordinal else "ignore"}
        changes |= {"unknown_value": -2 if own.get("encoded_missing_value") == -1 else -1}
    return fresh.set_params(**{name: value for name, value in changes.items() if name in own})
