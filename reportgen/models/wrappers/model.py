"""What all wrappers share: the trees inside are explained, and the whole predicts."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.forest import Forest
from reportgen.errors import UnsupportedModelError
from reportgen.models.base import Capability, Column, ColumnRoutes, Length, Model, Parts, Treatment
from reportgen.models.links import Threshold
from reportgen.models.plumbing import digest
from reportgen.rows import Floats, Rows
from reportgen.terms import Mode, Route

# These are the wrapper's own, or cost too much to ask for unless they are needed.
_NOT_COPIED = ("original", "assumes_defaults", "prediction_cost")


class Wrapper(Model):
    """The `inner` model in all but its predictions."""

    def __init__(self, inner: Model, name: str | None) -> None:
        """`name` is that of the user's class, if there is one."""
        self._name = name
        self._hold(inner)

    def _hold(self, inner: Model) -> None:
        """Take everything that follows from the inner model."""
        copied = (name for name in Model.__annotations__ if name not in _NOT_COPIED)
        vars(self).update({name: getattr(inner, name) for name in copied})
        self.inner, self.task_is_open = inner, False
        if self._name:
            self.estimator = f"{self._name}({inner.estimator})"

    def around(self, inner: Model) -> Self:
        model = self.copy()
        model._hold(inner)
        return model

    def _refitted(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        """The inner model, trained again."""
        inner = self.inner.retrain(sample, sources, seed)
        if inner.n_outputs != self.inner.n_outputs:
            raise UnsupportedModelError("The training rows lack one of the model's classes.")
        inner.classes = self.inner.classes
        return inner

    def _around_refit(self, inner: Model) -> Self:
        model = self.around(inner)
        model.original = None
        return model

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        return self._around_refit(self._refitted(sample, sources, seed))

    def link(self, raw: Floats) -> Floats:
        return self._outer(self.inner.link(raw))

    def predict(self, frame: pd.DataFrame, offset: Floats | None = None) -> Floats:
        return self._outer(self.inner.predict(frame, offset))

    def _outer(self, predictions: Floats) -> Floats:
        """From the inner model's predictions to the whole's."""
        return predictions

    def lacks(self, capability: Capability) -> str | None:
        return self.inner.lacks(capability)

    @property
    def assumes_defaults(self) -> bool:  # type: ignore[override]
        return self.inner.assumes_defaults

    @property
    def prediction_cost(self) -> int | None:  # type: ignore[override]
        return self.inner.prediction_cost

    @property
    def cat_features(self) -> Sequence[int]:
        """The columns whose labels CatBoost hashes."""
        return getattr(self.inner, "cat_features", ())

    @property
    def packages(self) -> set[str]:
        return self.inner.packages

    @property
    def params(self) -> dict[str, Any]:
        return self.inner.params

    @property
    def forest(self) -> Forest:
        return self.inner.forest

    @property
    def trees(self) -> Forest:
        return self.inner.trees

    @property
    def parts(self) -> Parts | None:
        if self.is_linked or (inner := self.inner.parts) is None:
            return super().parts
        return Parts(inner.forests, lambda raws: self._outer(inner.link(raws)))

    @property
    def groups(self) -> NDArray[np.int32]:
        return self.inner.groups

    @property
    def length(self) -> Length | None:
        return self.inner.length

    def encode(self, frame: pd.DataFrame) -> Floats:
        return self.inner.encode(frame)

    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        return self.inner.raw_predict(frame)

    def as_given(self, frame: pd.DataFrame) -> list[Any]:
        return self.inner.as_given(frame)

    def gain(self) -> Floats:
        return self.inner.gain()

    def audit(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> Floats | None:
        return self.inner.audit(frame, mode, background)

    def routes(self, column_index: int) -> ColumnRoutes:
        return self.inner.routes(column_index)

    def special_routes(self, column_index: int, treatment: Treatment) -> tuple[Route, Route]:
        return self.inner.special_routes(column_index, treatment)

    def trained_codes(self, column_index: int) -> tuple[bool, int]:
        return self.inner.trained_codes(column_index)

    def for_inputs(self, names: Sequence[Any]) -> Model:
        return self._around_if_new(self.inner.for_inputs(names))

    def for_rows(self, fetch: Callable[[int], pd.Series], *, from_file: bool = False) -> Model:
        return self._around_if_new(self.inner.for_rows(fetch, from_file=from_file))

    def for_offset(self) -> Model:
        return self._around_if_new(self.inner.for_offset())

    def all_rounds(self) -> Model:
        return self._around_if_new(self.inner.all_rounds())

    def _around_if_new(self, inner: Model) -> Self:
        return self if inner is self.inner else self.around(inner)

    def for_columns(self, columns: Sequence[Column]) -> Self:
        return self.around(self.inner.for_columns(columns))

    def with_columns(self, columns: Sequence[Column], *, has_names: bool = True) -> Self:
        return self.around(self.inner.with_columns(columns, has_names=has_names))

    def with_listed_columns(self, indices: Sequence[int]) -> Self:
        return self.around(self.inner.with_listed_columns(indices))

    def refitting_at(self, length: Length) -> Self:
        return self.around(self.inner.refitting_at(length))

    def refitting_on(self, threads: int) -> Self:
        return self.around(self.inner.refitting_on(threads))


class Thresholded(Wrapper):
    """A classifier with the inner one's probabilities, which it parts elsewhere than at a half.

    A refit keeps the threshold: no probability, and so no verdict, depends on it.
    """

    def __init__(self, inner: Model, name: str, threshold: Threshold) -> None:
        self._threshold = threshold
        super().__init__(inner, name)

    def _hold(self, inner: Model) -> None:
        super()._hold(inner)
        self.threshold = self._threshold

    def covers_agree(self, sample: Rows, column_index: int) -> bool | None:
        return self.inner.covers_agree(sample, column_index)

    def fingerprint(self) -> str:
        return digest(self.inner.fingerprint(), self._threshold)
