"""A weighted mean of models' predictions.

What is explained is the same mean of their raw outputs, whose Shapley values are the mean of
theirs. Models that have no raw output in common are explained by the mean prediction itself.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import default_rng
from numpy.typing import NDArray

from reportgen.engine.forest import Forest
from reportgen.errors import ModelError, UnsupportedModelError
from reportgen.models.averages.columns import (
    ABSENT,
    Places,
    by_name,
    readers_of,
    rows_for,
    shared_column,
)
from reportgen.models.averages.forests import Layout, joined, layout_of, moved
from reportgen.models.base import Capability, Column, ColumnRoutes, Length, Model, Parts
from reportgen.models.links import Link
from reportgen.models.plumbing import digest
from reportgen.rows import Floats, Indices, Rows
from reportgen.terms import Mode

# shap reads each member apart. Past so many, the audit by enumeration is the quicker.
_MOST_AUDITED = 20


class AverageModel(Model):
    def __init__(
        self,
        members: Sequence[Model],
        weights: Sequence[float] | None = None,
        *,
        name: str = "Average",
        order: Sequence[str] = (),
        places: Places | None = None,
    ) -> None:
        """Columns are matched by name, and sorted by `order`; or `places` point into `order`."""
        self._name, self._order, self._is_placed = name, tuple(order), places is not None
        self.weights = np.ones(len(members)) if weights is None else np.array(weights, np.float64)
        self.has_names = members[0].has_names
        self.classes = next((member.classes for member in members if member.classes), None)
        names, places = by_name(members, order) if places is None else (list(order), places)
        self._hold(members, names, places)

    def _hold(self, members: Sequence[Model], names: Sequence[str], places: Places) -> None:
        """Take everything that follows from the members."""
        self.members, self._places = tuple(members), places
        readers = readers_of(members, places, len(names))
        self.columns = tuple(map(shared_column, names, readers))
        self.untyped = self._shared(lambda member: member.untyped)
        self.likely_categories = self._shared(lambda member: member.likely_categories)
        kinds = Counter(member.estimator for member in members).items()
        counted = ", ".join(f"{count} × {kind}" if count > 1 else kind for kind, count in kinds)
        self.estimator = f"{self._name}({counted})"
        self.package = self._package()
        self.objective = ", ".join(dict.fromkeys(member.objective for member in members))
        self.cover = _common([member.cover for member in members], "mixed")
        self.sparse_gap = float(_common([str(member.sparse_gap) for member in members], ABSENT))
        self.tolerance = max(member.tolerance for member in members)
        self.has_steps = any(member.has_steps for member in members)
        self.task_is_open = all(member.task_is_open for member in members)
        self.has_probabilities = all(member.has_probabilities for member in members)
        self.starts_at_offset = any(member.starts_at_offset for member in members)
        self.wrappers = _common([member.wrappers for member in members], ())
        self._take_output()
        self._take_rounds()

    def _package(self) -> str:
        return " + ".join(dict.fromkeys(member.package for member in self.members))

    def _take_output(self) -> None:
        first = self.members[0]
        if len({(member.task, member.n_classes) for member in self.members}) > 1:
            tasks = dict.fromkeys(
                f"{m.n_classes} classes" if m.n_classes else "a number" for m in self.members
            )
            raise UnsupportedModelError(
                f"The models predict different things ({' and '.join(tasks)}), so they cannot be "
                "averaged. Give models that were trained on the same target."
            )
        outputs = {(m.unit, m.n_outputs, m.link_function.curve) for m in self.members}
        self.task, self._shares_output = first.task, len(outputs) == 1
        if self._shares_output:
            self.link_function, self.unit = first.link_function, first.unit
            self.n_outputs = first.n_outputs
            is_linear = first.link_function.curve in ("identity", "probability")
            is_alone = len(self.members) == 1
            self.is_linked = (is_linear or is_alone) and all(m.is_linked for m in self.members)
        else:
            self.link_function = Link(self.task, "probability" if first.n_classes else "identity")
            self.unit, self.n_outputs = self.link_function.unit, first.n_classes or 1
            self.is_linked, self.wrappers = True, ()

    def _take_rounds(self) -> None:
        rounds = [member.rounds or 0 for member in self.members]
        self.rounds = self.rounds_stored = max(rounds) if all(rounds) else None
        if self.rounds and len(set(rounds)) == 1:  # Otherwise no one round is the model in use.
            self.rounds_stored = max(member.rounds_stored or 0 for member in self.members)

    def _shared(self, indices: Callable[[Model], Iterable[int]]) -> tuple[int, ...]:
        return tuple(sorted({own[at] for member, own in self._placed for at in indices(member)}))

    @property
    def _placed(self) -> Iterator[tuple[Model, tuple[int, ...]]]:
        return zip(self.members, self._places, strict=True)

    def with_members(
        self,
        members: Sequence[Model],
        names: Sequence[str] | None = None,
        places: Places | None = None,
    ) -> Self:
        """The same average of other members, which by default read the same columns."""
        model = self.copy()
        model.__dict__ = self.__getstate__() | {"original": self.original}
        model._hold(members, names or [c.name for c in self.columns], places or self._places)
        return model

    def member_rows(self, frame: pd.DataFrame) -> Iterator[tuple[Model, pd.DataFrame]]:
        """Each member, with the frame as it takes it."""
        return ((member, self._rows(at, frame)) for at, member in enumerate(self.members))

    def _rows(self, at: int, frame: pd.DataFrame) -> pd.DataFrame:
        member, own = self.members[at], self._places[at]
        taken = frame if own == tuple(range(frame.shape[1])) else frame.iloc[:, list(own)]
        return rows_for(member, taken, member.columns, self.sparse_gap)

    def mean(self, parts: Iterable[Floats]) -> Floats:
        """Divided last, as the libraries do, so that the same rows tie."""
        total: Any = sum(weight * part for weight, part in zip(self.weights, parts, strict=True))
        return total / self.weights.sum()

    def lacks(self, capability: Capability) -> str | None:
        if capability in ("trees", "forest") and not self._shares_output:
            return (
                f"The members of the {self._name} add their trees up on different scales, so "
                "their mean is no sum of trees."
            )
        asked: Capability = "forest" if capability == "trees" else capability
        return next(filter(None, (member.lacks(asked) for member in self.members)), None)

    @property
    def packages(self) -> set[str]:
        return set[str]().union(*(member.packages for member in self.members))

    @property
    def is_scorable(self) -> bool:
        return all(member.is_scorable for member in self.members)

    @property
    def assumes_defaults(self) -> bool:  # type: ignore[override]
        return any(member.assumes_defaults for member in self.members)

    @property
    def has_custom_loss(self) -> bool:  # type: ignore[override]
        return any(member.has_custom_loss for member in self.members)

    @property
    def prediction_cost(self) -> int:  # type: ignore[override]
        return sum(
            m.prediction_cost
            or (m.trees.n_trees if m.has("trees") else (m.rounds or 1) * m.n_outputs)
            for m in self.members
        )

    @property
    def params(self) -> dict[str, Any]:
        """Those that all members share, and then each member's others under its number."""
        first, *others = own = [member.params for member in self.members]
        params = {k: v for k, v in first.items() if all(k in p and p[k] == v for p in others)}
        apart = {
            f"{at}.{k}": v for at, p in enumerate(own, 1) for k, v in p.items() if k not in params
        }
        is_even = (self.weights == self.weights[0]).all()
        return ({} if is_even else {"weights": self.weights.tolist()}) | params | apart

    @cached_property
    def _layout(self) -> Layout:
        if why := self.lacks("forest"):
            raise UnsupportedModelError(why)
        return layout_of(self.members, self._places)

    @cached_property
    def _forest(self) -> Forest:
        layout, shares = self._layout, self.weights / self.weights.sum()
        return joined([member.forest for member in self.members], shares, layout)

    @property
    def forest(self) -> Forest:
        return self._forest

    @property
    def parts(self) -> Parts | None:
        if self.is_linked or not self.has("forest"):
            return super().parts
        own = [parts for member in self.members if (parts := member.parts)]
        if len(own) < len(self.members):
            return None
        pairs, count = zip(own, self._layout.places, strict=True), len(self.groups)
        forests = [moved(forest, at, count) for parts, at in pairs for forest in parts.forests]

        def link(raws: Sequence[Floats]) -> Floats:
            left = iter(raws)
            return self.mean(parts.link([next(left) for _ in parts.forests]) for parts in own)

        return Parts(forests, link)

    @property
    def groups(self) -> NDArray[np.int32]:
        return self._layout.groups

    def encode(self, frame: pd.DataFrame) -> Floats:
        if not self._has_forest:
            return np.hstack([member.encode(rows) for member, rows in self.member_rows(frame)])
        layout = self._layout
        matrix = np.empty((len(frame), len(layout.groups)))
        for at in layout.suppliers:
            matrix[:, layout.places[at]] = self.members[at].encode(self._rows(at, frame))
        return matrix

    @cached_property
    def _has_forest(self) -> bool:
        return self.has("forest")

    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        if not self._shares_output:
            return self.predict(frame).reshape(len(frame), self.n_outputs)
        return self.mean(member.raw_predict(rows) for member, rows in self.member_rows(frame))

    def link(self, raw: Floats) -> Floats:
        if self.link_function.curve == "custom":
            return self.mean(member.link(raw) for member in self.members)
        return super().link(raw)

    def predict(self, frame: pd.DataFrame, offset: Floats | None = None) -> Floats:
        return self.mean(member.predict(rows, offset) for member, rows in self.member_rows(frame))

    def as_given(self, frame: pd.DataFrame) -> list[Any]:
        """As a member that reads every column takes them, if they are read in more than one way."""
        whole = tuple(range(len(self.columns)))
        able = [at for at, own in enumerate(self._places) if own == whole]
        best = sorted(able, key=lambda at: not self.members[at].has_steps)[:1]
        forms = [form for at in best for form in self.members[at].as_given(self._rows(at, frame))]
        return [*forms[:1], frame] if self.has_steps else [frame, *forms]

    def for_inputs(self, names: Sequence[Any]) -> Model:
        members = [member.for_inputs(names) for member in self.members]
        if self._is_placed or self._holds(members):
            return self
        model = self.with_members(members, *by_name(members, self._order))
        model.has_names = members[0].has_names
        return model

    def for_rows(self, fetch: Callable[[int], pd.Series], *, from_file: bool = False) -> Model:
        def bound(member: Model, own: tuple[int, ...]) -> Model:
            return member.for_rows(lambda at: fetch(own[at]), from_file=from_file)

        members = [bound(member, own) for member, own in self._placed]
        return self if self._holds(members) else self.with_members(members)

    def _holds(self, members: Sequence[Model]) -> bool:
        return all(new is old for new, old in zip(members, self.members, strict=True))

    def for_columns(self, columns: Sequence[Column]) -> Self:
        if len(columns) != len(self.columns):
            raise ModelError(f"The model has {len(self.columns)} columns, not {len(columns)}.")

        def told(own: Column, place: int) -> Column:
            is_news = own.kind == "category" or not self.columns[place].levels
            return replace(columns[place], name=own.name) if is_news else own

        members = [
            member.for_columns(list(map(told, member.columns, own))) for member, own in self._placed
        ]
        model = self.with_members(members, [c.name for c in columns])
        model.has_names = True
        return model

    def with_columns(self, columns: Sequence[Column], *, has_names: bool = True) -> Self:
        """A member follows a change to a column, unless it stores labels of its own for it."""

        def told(own: Column, place: int) -> Column:
            old, new = self.columns[place], columns[place]
            is_kept = replace(new, name=old.name) == old or own.levels not in ((), old.levels)
            return own if is_kept else replace(new, name=own.name)

        members = [
            member.with_columns(list(map(told, member.columns, own)), has_names=member.has_names)
            for member, own in self._placed
        ]
        model = self.with_members(members)
        model.columns, model.has_names = tuple(columns), has_names
        return model

    def for_offset(self) -> Model:
        return self.with_members([member.for_offset() for member in self.members])

    def with_link(self, link: Link) -> Self:
        model = self.with_members([member.with_link(link) for member in self.members])
        model.classes = None
        return model

    def all_rounds(self) -> Model:
        if self.rounds == self.rounds_stored:
            return self
        return self.with_members([member.all_rounds() for member in self.members])

    @cached_property
    def _readers(self) -> list[list[tuple[Model, int]]]:
        return readers_of(self.members, self._places, len(self.columns))

    @property
    def cat_features(self) -> tuple[int, ...]:
        """The columns whose labels CatBoost hashes."""
        return self._shared(lambda member: getattr(member, "cat_features", ()))

    def trained_codes(self, column_index: int) -> tuple[bool, int]:
        found = [member.trained_codes(at) for member, at in self._readers[column_index]]
        return any(has_zero for has_zero, _ in found), max((top for _, top in found), default=0)

    def routes(self, column_index: int) -> ColumnRoutes:
        """Those of the first member that splits the column. What one refuses, the mean refuses."""
        readers = self._readers[column_index]
        is_number = self.columns[column_index].kind == "number"
        each = (member.routes(at) for member, at in readers)
        routes = next((found for found in each if found.treatment != "unused"), None)
        if routes is None:
            return ColumnRoutes("unused", "unused", None if is_number else "unused")
        special = [
            member.routes(at)[1:] if member.has_steps else member.special_routes(at, "number")
            for member, at in readers
        ]
        missing, unseen = ("refused" in found for found in zip(*special, strict=True))
        return ColumnRoutes(
            routes.treatment,
            "refused" if missing else routes.missing,
            None if is_number else "refused" if unseen else routes.unseen,
        )

    def gain(self) -> Floats:
        """Libraries measure gain on scales of their own, so different ones count by its shares."""
        gains = [np.bincount(own, m.gain(), len(self.columns)) for m, own in self._placed]
        if len({member.estimator for member in self.members}) > 1:
            gains = [gain / (gain.sum() or 1) for gain in gains]
        return self.mean(gain.astype(np.float64) for gain in gains)

    @property
    def length(self) -> Length | None:
        """Folds stop at rounds of their own. The longest stands for them, if they share a rate."""
        lengths = [member.length for member in self.members]
        if None in lengths or len({length.rate for length in lengths if length}) > 1:
            return None
        return max(filter(None, lengths), key=lambda length: length.trees)

    def refitting_at(self, length: Length) -> Self:
        """Each member is shortened by the same part."""
        part, members = length.trees / (self.length or length).trees, []
        for member in self.members:
            trees = max(round(part * (member.length or length).trees), 1)
            members.append(member.refitting_at(length._replace(trees=trees)))
        model = super().refitting_at(length)
        model.members = tuple(members)
        return model

    def refitting_on(self, threads: int) -> Self:
        model = super().refitting_on(threads)
        model.members = tuple(member.refitting_on(threads) for member in self.members)
        return model

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        """Each member is refitted on those of its columns that are left; one with none goes."""
        names, members, places, kept = list(sample.frame.columns), [], [], []
        for at, rows in enumerate(self._samples(sample, seed)):
            member, index = self.members[at], {p: i for i, p in enumerate(self._places[at])}
            if taken := _in_own_order(sources, index):
                like = [index[sources[place]] for place in taken]
                columns = [
                    replace(member.columns[i], name=names[place])
                    for i, place in zip(like, taken, strict=True)
                ]
                frame = rows_for(member, rows.frame.iloc[:, taken], columns, self.sparse_gap)
                own_seed = None if seed is None else int(default_rng([seed, at]).integers(2**31))
                members.append(_retrained(member, replace(rows, frame=frame), like, own_seed))
                places.append(tuple(taken))
                kept.append(at)
        if not self.weights[kept].any():
            raise UnsupportedModelError("A model cannot be refitted with no column left.")
        model = self.copy()
        model.weights, model.original = self.weights[kept], None
        model.listed_columns, model.refit_length = (), None
        return model.with_members(members, names, tuple(places))

    def _samples(self, sample: Rows, seed: int | None) -> Iterable[Rows]:
        """The rows that each member is refitted on."""
        return [sample] * len(self.members)

    def _part_of(self, sample: Rows, chosen: Indices) -> Rows:
        """The chosen rows, or all of them if those are none or lack a class."""
        lacks_class = self.n_classes and np.unique(sample.target[chosen]).size < self.n_classes
        return sample if lacks_class or not chosen.size else sample.take(chosen)

    def fingerprint(self) -> str:
        members = [member.fingerprint() for member in self.members]
        return digest(self._name, members, self.weights, self._places, self.columns, self.classes)

    def audit(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> Floats | None:
        # The sum over a column that a member reads twice is not that column's Shapley value.
        if len(self.members) > _MOST_AUDITED or any(len({*p}) < len(p) for p in self._places):
            return None
        placed = np.zeros((len(self.members), len(frame), len(self.columns), self.n_outputs))
        for at, (member, rows) in enumerate(self.member_rows(frame)):
            others = None if background is None else self._rows(at, background)
            if (values := member.audit(rows, mode, others)) is None:
                return None
            placed[at][:, list(self._places[at])] = values
        return self.mean(placed)


def _common(values: Sequence[Any], otherwise: Any) -> Any:
    return values[0] if len(set(values)) == 1 else otherwise


def _in_own_order(sources: Sequence[int], index: dict[int, int]) -> list[int]:
    """Where a member's columns are in a refit's frame, and after them any copies."""
    first = {source: at for at, source in reversed(list(enumerate(sources)))}
    read = [at for at, source in enumerate(sources) if source in index]
    return sorted(read, key=lambda at: (first[sources[at]] != at, index[sources[at]]))


def _retrained(member: Model, rows: Rows, like: Sequence[int], seed: int | None) -> Model:
    fresh = member.retrain(rows, like, seed)
    if fresh.n_outputs != member.n_outputs:
        raise UnsupportedModelError("The training rows lack one of the model's classes.")
    fresh.classes = member.classes
    return fresh
