"""A model that was trained on dummies, seen from the columns of labels that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.blocks import even_slices
from reportgen.engine.forest import Forest
from reportgen.models.base import Capability, Column, ColumnRoutes, Length, Model, Parts, copy_name
from reportgen.models.plumbing import digest
from reportgen.rows import Floats, Rows
from reportgen.terms import Mode

REST = "(other)"  # the label of the rows in which no dummy is 1
_CELLS_AT_ONCE = 20_000_000
_OWN = ("columns", "original", "listed_columns", "untyped", "likely_categories")


@dataclass(frozen=True)
class Dummies:
    """One column of labels, and the model's columns that it was turned into."""

    name: str
    columns: tuple[int, ...]
    labels: tuple[str, ...] = ()  # one for each column; none for a column that stays as it is
    has_rest: bool = False

    @property
    def levels(self) -> tuple[str, ...]:
        rest = REST
        while rest in self.labels:
            rest = f"({rest})"
        return (*self.labels, rest) if self.has_rest else self.labels


class DummiesModel(Model):
    def __init__(self, inner: Model, sets: Sequence[Dummies]) -> None:
        joined = {column for each in sets for column in each.columns}
        others = [Dummies(c.name, (i,)) for i, c in enumerate(inner.columns) if i not in joined]
        self._inner, self._sets = inner, sorted([*sets, *others], key=lambda each: each.columns)
        self.columns = tuple(
            Column(each.name, "category", each.levels, saw_missing=False)
            if each.labels
            else inner.columns[each.columns[0]]
            for each in self._sets
        )
        shared = (name for name in Model.__annotations__ if name not in _OWN)
        vars(self).update({name: getattr(inner, name) for name in shared})

    def joined(self, frame: pd.DataFrame) -> pd.DataFrame:
        """From the inner model's columns to this one's."""
        columns: dict[str, Any] = {}
        for each in self._sets:
            if not each.labels:
                columns[each.name] = frame.iloc[:, each.columns[0]]
                continue
            codes = np.full(len(frame), len(each.labels))
            for code, column in enumerate(each.columns):
                codes[frame.iloc[:, column].to_numpy() == 1] = code
            columns[each.name] = pd.Categorical.from_codes(codes, each.levels)
        return pd.DataFrame(columns, index=frame.index)

    def _spread(self, frame: pd.DataFrame, sources: Sequence[int] | None = None) -> pd.DataFrame:
        """Back to the inner model's columns, of which a refit lacks some and copies others."""
        sources = range(len(self._sets)) if sources is None else sources
        columns: dict[str, Any] = {}
        for at, is_copy, column in self._layout(sources):
            each, values = self._sets[sources[at]], frame.iloc[:, at].array
            if each.labels:
                values = (values.codes == self._codes[column]).astype(np.float64)
            name = self._inner.columns[column].name
            columns[copy_name(name) if is_copy else name] = values
        return pd.DataFrame(columns)

    def _layout(self, sources: Sequence[int]) -> list[tuple[int, bool, int]]:
        """For each inner column in order: its place among `sources`, if it is a copy, its index."""
        first = {source: at for at, source in reversed(list(enumerate(sources)))}
        places = [
            (at, first[source] != at, column)
            for at, source in enumerate(sources)
            for column in self._sets[source].columns
        ]
        return sorted(places, key=lambda place: place[1:])

    @cached_property
    def _codes(self) -> dict[int, int]:
        return {column: code for each in self._sets for code, column in enumerate(each.columns)}

    @cached_property
    def _owners(self) -> NDArray[np.int32]:
        return np.array([at for at, _, _ in self._layout(range(len(self._sets)))], dtype=np.int32)

    def lacks(self, capability: Capability) -> str | None:
        return self._inner.lacks(capability)

    @property
    def packages(self) -> set[str]:
        return self._inner.packages

    @property
    def params(self) -> dict[str, Any]:
        return self._inner.params

    @property
    def forest(self) -> Forest:
        return self._inner.forest

    @property
    def trees(self) -> Forest:
        return self._inner.trees

    @property
    def parts(self) -> Parts | None:
        return self._inner.parts

    @property
    def groups(self) -> NDArray[np.int32]:
        return self._owners[self._inner.groups]

    def encode(self, frame: pd.DataFrame) -> Floats:
        return self._inner.encode(self._spread(frame))

    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        return np.concatenate(
            [self._inner.raw_predict(self._spread(frame[b])) for b in self._blocks(frame)]
        )

    def predict(self, frame: pd.DataFrame, offset: Floats | None = None) -> Floats:
        """The inner model's, which need not be a function of its raw output."""
        parts = (
            self._inner.predict(
                self._spread(frame[block]), None if offset is None else offset[block]
            )
            for block in self._blocks(frame)
        )
        return np.concatenate([*parts])

    def _blocks(self, frame: pd.DataFrame) -> list[slice]:
        return even_slices(len(frame), max(_CELLS_AT_ONCE // len(self._owners), 1))

    def link(self, raw: Floats) -> Floats:
        return self._inner.link(raw)

    def gain(self) -> Floats:
        return np.bincount(self._owners, self._inner.gain()).astype(np.float64)

    def routes(self, column_index: int) -> ColumnRoutes:
        each = self._sets[column_index]
        if not each.labels:
            return self._inner.routes(each.columns[0])
        if all(self._inner.routes(column).treatment == "unused" for column in each.columns):
            return ColumnRoutes("unused", "unused", "unused")
        return ColumnRoutes("one_hot", "with_rest", "with_rest")

    def all_rounds(self) -> Model:
        return DummiesModel(self._inner.all_rounds(), self._sets)

    @property
    def length(self) -> Length | None:
        return self._inner.length

    def refitting_at(self, length: Length) -> Self:
        model = super().refitting_at(length)
        model._inner = self._inner.refitting_at(length)
        return model

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        inner = self._inner.refit(replace(sample, frame=self._spread(sample.frame, sources)), seed)
        places: list[list[int]] = [[] for _ in sources]
        for place, (at, _, _) in enumerate(self._layout(sources)):
            places[at].append(place)
        named = zip(sample.frame.columns, sources, places, strict=True)
        sets = [replace(self._sets[j], name=name, columns=(*own,)) for name, j, own in named]
        return DummiesModel(inner, sets)

    def fingerprint(self) -> str:
        return digest(self._inner.fingerprint(), self._sets)

    def audit(self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None) -> None:
        """shap has no groups, and the sum over a column's dummies is not its Shapley value."""
