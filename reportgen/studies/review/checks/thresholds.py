"""Whether the held-out values lie where the model's splits can tell them apart."""

from typing import NamedTuple

import numpy as np

from reportgen.engine.forest import Forest
from reportgen.models.base import Model
from reportgen.record.common import Check
from reportgen.record.privacy import Gate
from reportgen.rows import Floats, Indices, Rows
from reportgen.studies.review.checks import Facts, by_feature, skipped

_CODE = "beyond_thresholds"
_SAMPLED_CELLS = 2_000_000
_LEAST_ROWS = 30
_LEAST_ROWS_ALONE = 200  # to warn of a model that is not weak
_LEAST_VALUES = 3
_NEARLY_ALL = 0.9
_LEAST_EXPECTED = 0.25
_FINITE = 1e30  # a split of missing values from all others has a threshold beyond this


class _Reach(NamedTuple):
    """A column's outermost thresholds, and the largest share of cover sent each way."""

    lowest: float
    highest: float
    left: float
    right: float


def beyond_thresholds(
    model: Model, held_out: Rows, time: str | None, is_weak: bool, gate: Gate
) -> list[Check]:
    """Columns whose values are all on one side of every split, as training values were not."""
    if not model.has("forest") or not any(column.kind == "number" for column in model.columns):
        return [skipped(_CODE, "not_applicable")]
    forest, least = model.forest, max(gate.minimum, _LEAST_ROWS)
    if len(held_out) < least:
        return [skipped(_CODE, "too_few_rows")]
    step = 1 + len(held_out) // max(_SAMPLED_CELLS // forest.n_columns, 2 * _LEAST_ROWS_ALONE)
    matrix = model.encode(held_out.frame.iloc[::step])
    offenders: dict[str, Facts | None] = {}
    for index, reach in _reaches(forest).items():
        column = model.columns[model.groups[index]]
        if column.kind == "number" and column.name != time and not offenders.get(column.name):
            offenders[column.name] = _beyond(matrix[:, index], reach, least, is_weak)
    if step > 1:
        for facts in filter(None, offenders.values()):
            facts["extent"] = "nearly_all"  # a sample cannot speak for every row
    return by_feature(_CODE, offenders)


def _reaches(forest: Forest) -> dict[int, _Reach]:
    roots = np.repeat(forest.cover[forest.tree_start[:-1]], np.diff(forest.tree_start))
    is_numeric = (forest.column >= 0) & (np.diff(forest.category_start) == 0)
    nodes = np.flatnonzero(is_numeric & (np.abs(forest.threshold) < _FINITE) & (roots > 0))
    nodes = nodes[np.argsort(forest.column[nodes], kind="stable")]
    columns, starts = np.unique(forest.column[nodes], return_index=True)

    def reach(own: Indices) -> _Reach:
        left, right = (forest.cover[side[own]] / roots[own] for side in (forest.left, forest.right))
        thresholds = forest.threshold[own]
        return _Reach(thresholds.min(), thresholds.max(), left.max(), right.max())

    return dict(zip(columns.tolist(), map(reach, np.split(nodes, starts)[1:]), strict=True))


def _beyond(values: Floats, reach: _Reach, least: int, is_weak: bool) -> Facts | None:
    known = values[~np.isnan(values)]
    if len(known) < least:
        return None
    missing = 1 - len(known) / len(values)  # which may account for the cover of either side
    for side, beyond, expected in (
        ("above", known > reach.highest, reach.left),
        ("below", known <= reach.lowest, reach.right),
    ):
        is_clear = beyond.all() and len(known) >= _LEAST_ROWS_ALONE
        if (
            (is_clear or (is_weak and beyond.mean() >= _NEARLY_ALL))
            and expected - missing >= _LEAST_EXPECTED
            and len(np.unique(known[beyond])) >= _LEAST_VALUES
        ):
            return {"side": side, "extent": "all" if beyond.all() else "nearly_all"}
    return None
