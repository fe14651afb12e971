"""One set of columns for several models, and from it the rows that each of them takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.errors import UnsupportedModelError
from reportgen.models.base import Column, Model
from reportgen.models.codes import codes_of

Places = tuple[tuple[int, ...], ...]  # for each member, where its columns are among the shared

# Where a sparse matrix has no entry, XGBoost reads a missing value and the others read 0. This
# number, which is 0 for every other purpose, marks such cells until each member gets its rows.
ABSENT = float(np.nextafter(0, 1))


def by_name(members: Sequence[Model], order: Sequence[str] = ()) -> tuple[list[str], Places]:
    """The name of each column that some member reads, in `order` as far as that goes."""
    if len({member.has_names for member in members}) > 1:
        raise UnsupportedModelError(
            "Some of the models were trained with column names and some without, so their columns "
            "cannot be matched. Train them all on a DataFrame, or all on an array."
        )
    counts = sorted({len(member.columns) for member in members})
    if len(counts) > 1 and not members[0].has_names:
        raise UnsupportedModelError(
            f"The models take {counts[0]} and {counts[-1]} columns, and have no names to match "
            "them by. Give models that were trained on the same columns."
        )
    own = [[column.name for column in member.columns] for member in members]
    spaced = {name.replace(" ", "_"): name for names in own for name in names if " " in name}
    # LightGBM stores a space as `_`.
    own = [
        [spaced.get(name, name) for name in names] if "lightgbm" in member.packages else names
        for member, names in zip(members, own, strict=True)
    ]
    rank = {name.replace(" ", "_"): at for at, name in enumerate(order)}
    shared = sorted(
        dict.fromkeys(name for names in own for name in names),
        key=lambda name: rank.get(name.replace(" ", "_"), len(rank)),
    )
    place = {name: at for at, name in enumerate(shared)}
    return shared, tuple(tuple(place[name] for name in names) for names in own)


def readers_of(
    members: Sequence[Model], places: Places, count: int
) -> list[list[tuple[Model, int]]]:
    """For each shared column, the members that read it, and its index in each."""
    readers: list[list[tuple[Model, int]]] = [[] for _ in range(count)]
    for member, own in zip(members, places, strict=True):
        for index, place in enumerate(own):
            readers[place].append((member, index))
    return readers


def shared_column(name: str, readers: Sequence[tuple[Model, int]]) -> Column:
    """The form of a column from which each of its readers can be given its own."""
    columns = [member.columns[index] for member, index in readers]
    if not columns:
        return Column(name)
    seen = {column.saw_missing for column in columns}
    saw_missing = True if True in seen else False if seen == {False} else None
    labelled = [column for column in columns if column.kind == "category"]
    numeric = [
        member.columns[index]
        for member, index in readers
        if member.columns[index].kind in ("number", "code") and index not in member.untyped
    ]
    if not labelled:
        typed = numeric or [column for column in columns if column.kind == "text"] or columns
        if len({column.holds for column in columns}) > 1:
            raise _conflict(name, "dates")
        return replace(typed[0], name=name, saw_missing=saw_missing)
    if numeric:
        if not all(isinstance(level, int | float) for c in labelled for level in c.levels):
            raise _conflict(name, "labels")
        return Column(name, "number", (), saw_missing)
    if len({(column.levels, codes_of(column)) for column in labelled}) == 1:
        return replace(labelled[0], name=name, saw_missing=saw_missing)
    return Column(name, "category", _accepted_levels(readers), saw_missing)


def _accepted_levels(readers: Sequence[tuple[Model, int]]) -> tuple[object, ...]:
    """A fold may lack a rare label. The average knows it, unless that fold refuses it."""
    levels = dict.fromkeys(level for member, at in readers for level in member.columns[at].levels)
    for member, at in readers:
        if member.has_steps and member.has("forest") and member.routes(at).unseen == "refused":
            known = set(member.columns[at].levels)
            levels = {level: None for level in levels if level in known}
    return tuple(levels)


def _conflict(name: str, held: str) -> UnsupportedModelError:
    return UnsupportedModelError(
        f"One of the models reads {name!r} as {held}, and another as numbers. Give models that "
        "take the same rows, each in a Pipeline with its own encoding."
    )


def rows_for(
    member: Model, taken: pd.DataFrame, columns: Sequence[Column], gap: float
) -> pd.DataFrame:
    """The shared columns that a member reads, as its own `columns`."""
    rows = taken.set_axis([column.name for column in columns], axis=1)
    for index, (column, dtype) in enumerate(zip(columns, taken.dtypes, strict=True)):
        is_labelled = isinstance(dtype, pd.CategoricalDtype)
        if gap == ABSENT and not is_labelled:
            values = rows.iloc[:, index].to_numpy()
            rows.isetitem(index, np.where(values == ABSENT, member.sparse_gap, values))
        if column.kind in ("category", "text") and not is_labelled:
            rows.isetitem(index, _as_labels(rows.iloc[:, index], column))
    return rows


def _as_labels(numbers: pd.Series, column: Column) -> pd.Categorical:
    codes, distinct = pd.factorize(numbers, sort=True)
    place = {level: at for at, level in enumerate(column.levels)}
    whole = [int(value) if value.is_integer() else value for value in distinct.tolist()]
    found = [place.setdefault(value, len(place)) for value in whole]
    return pd.Categorical.from_codes(np.array([*found, -1])[codes], pd.Index([*place], object))
