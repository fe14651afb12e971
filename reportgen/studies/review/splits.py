"""How the trees treat each column: as a number or a set, and where missing values go."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.forest import Forest
from reportgen.engine.routing import goes_left
from reportgen.models.base import Floats
from reportgen.record.review import ColumnSplits
from reportgen.studies.review.context import Context
from reportgen.studies.review.privacy import Profile
from reportgen.studies.review.sampling import Indices

_FEATURES = 200
_CELLS = 4_000_000  # in any one matrix


def column_splits(context: Context, order: list[int]) -> list[ColumnSplits]:
    """Of the leading features. Raises UnsupportedModelError if the model has no forest."""
    forest = context.model.forest
    inner = np.flatnonzero(forest.column >= 0)
    owners = context.model.groups[forest.column[inner]]
    return [_describe(context, column, inner[owners == column]) for column in order[:_FEATURES]]


def _describe(context: Context, column: int, nodes: Indices) -> ColumnSplits:
    routes, profile = context.model.routes(column), Profile.of(context, column)
    levels = _levels(context, column)
    described = ColumnSplits(
        feature=context.features[column],
        treatment=routes.treatment,
        splits=len(nodes),
        levels=len(levels) if profile.is_label else None,
        missing=routes.missing,
        missing_left=0,
        unseen=routes.unseen,
    )
    if not len(nodes):
        return described
    alike = defaultdict(list)
    for level, path in zip(levels, _paths(context, column, nodes, levels)[0], strict=True):
        alike[path].append(level)
    together = [same for same in alike.values() if len(same) > 1]
    printable = [[profile.common[v] for v in same if v in profile.common] for same in together]
    described.never_separated = [labels for labels in printable if len(labels) > 1]
    described.never_separated_levels = sum(map(len, together))
    if routes.missing != "refused":
        [path], [described.missing_left] = _paths(context, column, nodes, [np.nan])
        like = (label for level, label in profile.common.items() if level in alike[path])
        described.missing_like = next(like, None) if profile.is_label else None
    return described


def _levels(context: Context, column: int) -> list[Any]:
    """The labels that the model knows, or else those of the data."""
    described = context.model.columns[column]
    if described.kind == "number" or described.levels:
        return list(described.levels)
    known = context.subject.train or context.subject.held_out
    return known.frame.iloc[:, column].dropna().drop_duplicates().sort_values().tolist()


def _paths(
    context: Context, column: int, nodes: Indices, cells: list[Any]
) -> tuple[list[int], list[int]]:
    """For each cell, a hash of the splits that send it left, and their number."""
    forest = context.model.forest
    marks = np.random.default_rng(0).integers(2**64, size=len(nodes), dtype=np.uint64)
    hashes, lefts = [], []
    for encoded in _encoded(context, column, cells):
        hashed, count = np.zeros(len(encoded), dtype=np.uint64), np.zeros(len(encoded), dtype=int)
        for part, left in _sides(forest, nodes, encoded):
            hashed += (marks[part, None] * left).sum(axis=0, dtype=np.uint64)
            count += left.sum(axis=0)
        hashes += hashed.tolist()
        lefts += count.tolist()
    return hashes, lefts


def _encoded(context: Context, column: int, cells: list[Any]) -> Iterator[Floats]:
    """What the trees see of a real row when one of its cells is replaced by each of `cells`."""
    frame, step = context.subject.held_out.frame, max(_CELLS // context.model.forest.n_columns, 1)
    for start in range(0, len(cells), step):
        part = cells[start : start + step]
        probe = frame.iloc[np.zeros(len(part), dtype=np.intp)].reset_index(drop=True)
        probe[frame.columns[column]] = pd.Series(part, dtype=frame.dtypes.iloc[column])
        yield context.model.encode(probe)


def _sides(
    forest: Forest, nodes: Indices, encoded: Floats
) -> Iterator[tuple[Indices, NDArray[np.bool_]]]:
    """Places among `nodes`, and whether each of them sends each encoded row left."""
    tested = forest.column[nodes]
    for derived in np.unique(tested):
        places = np.flatnonzero(tested == derived)
        for part in np.array_split(places, -(-len(places) * len(encoded) // _CELLS)):
            yield part, goes_left(forest, nodes[part], np.ascontiguousarray(encoded[:, derived]))
