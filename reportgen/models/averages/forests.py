"""The trees of several models as one Forest, over one matrix."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.forest import Forest
from reportgen.models.averages.columns import Places
from reportgen.models.base import Model
from reportgen.models.codes import codes_of
from reportgen.models.library import LibraryModel
from reportgen.models.trees import check_limits, starts_of
from reportgen.rows import Floats

_PER_NODE = ("column", "threshold", "missing_left", "zero_missing", "cover", "category_bits")


class Layout(NamedTuple):
    """Libraries round and code a column differently, so it is in the matrix once for each way."""

    places: list[NDArray[np.int32]]  # for each member, where its forest's columns are in the matrix
    groups: NDArray[np.int32]  # for each column of the matrix, the shared column behind it
    suppliers: list[int]  # the members whose own matrices fill it


def layout_of(members: Sequence[Model], places: Places) -> Layout:
    found: dict[tuple[int, Hashable], int] = {}
    columns, suppliers = [], []
    for at, (member, own) in enumerate(zip(members, places, strict=True)):
        before = len(found)
        ways = _encodings(member)
        keys = [
            (own[group], ways[group] if ways else (at, index))
            for index, group in enumerate(member.groups.tolist())
        ]
        columns.append(np.array([found.setdefault(key, len(found)) for key in keys], np.int32))
        suppliers += [at] * (len(found) > before)
    return Layout(columns, np.array([key[0] for key in found], np.int32), suppliers)


def _encodings(member: Model) -> list[Hashable] | None:
    """For each column, what decides how it is encoded; None if that may be the member's alone."""
    is_booster = isinstance(member, LibraryModel) and member.package != "scikit-learn"
    is_plain = is_booster and not getattr(member, "cat_features", ())
    if not (is_plain or getattr(member, "encodes_plainly", False)):
        return None
    missing = member.params.get("missing") if member.package == "xgboost" else None
    way = member.package, member.estimator, missing
    return [(way, column.kind, column.levels, codes_of(column)) for column in member.columns]


def moved(forest: Forest, places: NDArray[np.int32], count: int) -> Forest:
    """A member's forest, over the `count` columns of the shared matrix."""
    # A leaf has the column -1, and so picks the last entry.
    column = np.append(places, -1)[forest.column].astype(np.int32)
    return replace(forest, n_columns=count, column=column)


def joined(forests: Sequence[Forest], shares: Floats, layout: Layout) -> Forest:
    """The forest whose output is the sum of each one's, times its share."""
    count = len(layout.groups)
    forests = [moved(f, own, count) for f, own in zip(forests, layout.places, strict=True)]
    sizes = [len(forest.left) for forest in forests]
    check_limits(nodes=sum(sizes))
    if len({forest.value.shape[1] for forest in forests}) > 1:
        forests = [_with_vector_leaves(forest) for forest in forests]
    first = np.repeat(starts_of(sizes)[:-1], sizes)

    def field(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(forest, name) for forest in forests])

    def children(side: str) -> NDArray[np.int32]:
        own = field(side)
        return np.where(own < 0, -1, own + first).astype(np.int32)

    def starts(name: str) -> NDArray[np.int32]:
        return starts_of(np.concatenate([np.diff(getattr(forest, name)) for forest in forests]))

    return Forest(
        n_columns=count,
        offset=shares @ np.array([forest.offset for forest in forests]),
        tree_start=starts("tree_start"),
        tree_output=field("tree_output"),
        tree_round=field("tree_round"),
        left=children("left"),
        right=children("right"),
        value=field("value") * np.repeat(shares, sizes)[:, None],
        category_start=starts("category_start"),
        **{name: field(name) for name in _PER_NODE},
    )


def _with_vector_leaves(forest: Forest) -> Forest:
    if forest.value.shape[1] == forest.n_outputs:
        return forest
    outputs = np.repeat(forest.tree_output, np.diff(forest.tree_start))
    value = np.eye(forest.n_outputs)[outputs] * forest.value
    return replace(forest, value=value, tree_output=np.zeros_like(forest.tree_output))
