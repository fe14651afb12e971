"""How the trees treat each column: as a number or a set, and where missing values go."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.forest import Forest
from reportgen.engine.routing import goes_left
from reportgen.models.base import ColumnRoutes
from reportgen.record.privacy import Gate
from reportgen.record.review import ColumnSplits
from reportgen.rows import Floats, Indices
from reportgen.studies.review.profile import Profile
from reportgen.studies.review.skips import Skip, unless_able
from reportgen.studies.review.subject import Subject

_CELLS = 4_000_000  # in any one matrix


@dataclass(frozen=True)
class _Probe:
    """Where the splits on one column send each of its levels, and last a missing value."""

    column: int
    nodes: Indices
    routes: ColumnRoutes
    levels: list[Any]
    paths: list[int] = field(default_factory=list)  # a hash of the splits that send it left
    lefts: list[int] = field(default_factory=list)  # their number

    @property
    def cells(self) -> list[Any]:
        if not len(self.nodes):
            return []
        return self.levels if self.routes.missing == "refused" else [*self.levels, np.nan]


def column_splits(subject: Subject, order: list[int], gate: Gate) -> list[ColumnSplits] | Skip:
    if skip := unless_able(subject.model, "forest"):
        return skip
    model, forest = subject.model, subject.model.forest
    inner = np.flatnonzero(forest.column >= 0)
    owners = model.groups[forest.column[inner]]
    probes = [
        _Probe(column, inner[owners == column], model.routes(column), _levels(subject, column))
        for column in order
    ]
    _follow(subject, probes)
    return [_describe(subject, probe, gate) for probe in probes]


def _describe(subject: Subject, probe: _Probe, gate: Gate) -> ColumnSplits:
    column, alike = subject.model.columns[probe.column], defaultdict(list)
    profile = Profile.of(subject.held_out, column, gate)
    for level, path in zip(probe.levels, probe.paths, strict=False):
        alike[path].append(level)
    together = [same for same in alike.values() if len(same) > 1]
    printable = [[profile.common[v] for v in same if v in profile.common] for same in together]
    has_missing = len(probe.paths) > len(probe.levels)
    like_missing = set(alike[probe.paths[-1]]) if has_missing else set()
    like = (
        [label for v, label in profile.common.items() if v in like_missing] if like_missing else []
    )
    return ColumnSplits(
        feature=subject.features[probe.column],
        treatment=probe.routes.treatment,
        splits=len(probe.nodes),
        levels=len(probe.levels) if profile.is_label else None,
        never_separated=[labels for labels in printable if len(labels) > 1],
        never_separated_levels=sum(map(len, together)),
        missing=probe.routes.missing,
        missing_left=probe.lefts[-1] if has_missing else 0,
        missing_like=like[0] if like else None,
        unseen=probe.routes.unseen,
    )


def _levels(subject: Subject, column: int) -> list[Any]:
    """The labels that the model knows, or else those of the data."""
    described = subject.model.columns[column]
    if described.kind == "number" or described.levels:
        return list(described.levels)
    return subject.known.frame.iloc[:, column].dropna().drop_duplicates().sort_values().tolist()


def _follow(subject: Subject, probes: list[_Probe]) -> None:
    """Put every probe's cells into copies of a real row, and note where the trees send them."""
    frame, forest = subject.held_out.frame, subject.model.forest
    most, step = max(len(probe.cells) for probe in probes), max(_CELLS // forest.n_columns, 1)
    for start in range(0, most, step):
        rows = frame.iloc[np.zeros(min(step, most - start), dtype=np.intp)]
        parts = [(probe, cells) for probe in probes if (cells := probe.cells[start : start + step])]
        columns = {name: values.array for name, values in rows.items()}
        for probe, cells in parts:
            name, repeated = subject.features[probe.column], list(islice(cycle(cells), len(rows)))
            columns[name] = pd.array(repeated, dtype=columns[name].dtype)
        encoded = subject.model.encode(pd.DataFrame(columns))
        for probe, cells in parts:
            paths, lefts = _paths(forest, probe.nodes, encoded[: len(cells)])
            probe.paths.extend(paths.tolist())
            probe.lefts.extend(lefts.tolist())


def _paths(forest: Forest, nodes: Indices, encoded: Floats) -> tuple[NDArray[np.uint64], Indices]:
    """For each encoded row, a hash of the nodes that send it left, and their number."""
    marks = np.random.default_rng(0).integers(2**64, size=len(nodes), dtype=np.uint64)
    paths, lefts = np.zeros(len(encoded), dtype=np.uint64), np.zeros(len(encoded), dtype=np.intp)
    tested = forest.column[nodes]
    for derived in np.unique(tested):
        places, values = np.flatnonzero(tested == derived), encoded[:, derived].copy()
        for part in np.array_split(places, -(-len(places) * len(values) // _CELLS)):
            left = goes_left(forest, nodes[part], values)
            paths += (marks[part, None] * left).sum(axis=0, dtype=np.uint64)
            lefts += left.sum(axis=0)
    return paths, lefts
