"""A column's distribution, in a form that may be forwarded."""

from typing import Literal

import numpy as np
import pandas as pd

from reportgen.inputs.table import spell
from reportgen.measures.intervals import independent_rows, standard_error
from reportgen.record.drift import Distribution, Level, Mean
from reportgen.record.privacy import Gate, rounded
from reportgen.rows import Floats, Indices

_QUANTILES = np.linspace(0, 1, 21).tolist()
_COMMON_PART = 0.025  # a value this common is an edge of its own
_MOST_LEVELS = 30
_DECIMALS = 4
_DIGITS = 3
_DESIGN_CELLS = 6
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


class Describer:
    """Describes the columns of one set of rows."""

    def __init__(self, weights: Floats, groups: Indices | None, gate: Gate) -> None:
        self._weights, self._groups, self._gate = weights, groups, gate
        self._tempered = np.asarray(gate.tempered(weights))

    def exact_mean(self, values: Floats) -> Mean:
        """Of all rows and with their own weights, as scores and importances are."""
        return _mean(values, self._weights, self._groups)

    def rounded_mean(self, values: Floats, among: Indices | slice = slice(None)) -> Mean | None:
        weights, groups = self._tempered[among], self._groups
        if (value := self._gate.mean(values[among], weights)) is None:
            return None
        mean = _mean(values[among], weights, None if groups is None else groups[among])
        return mean.model_copy(update={"value": value})

    def numbers(self, values: Floats, edges: list[float] | None = None) -> Distribution:
        """At its own edges. At given ones the parts are exact, and not fit to be recorded."""
        present = np.flatnonzero(~np.isnan(values))
        order = present[np.argsort(values[present])]
        ordered, cells = values[order], np.zeros(len(values), np.intp)
        if not self._gate.allows(len(order)):
            return self._distribution(cells, len(order))
        if edges:
            counts = [ordered.searchsorted(edges, side) for side in _SIDES]
        else:
            edges, counts = self._without_few(ordered, self._edges(ordered, self._tempered[order]))
        weight = np.append(0, self._tempered[order].cumsum())
        below, up_to = (weight[np.array(counts, np.intp)] / weight[-1]).round(_DECIMALS).tolist()
        cells[order] = 1 + ordered.searchsorted(ordered) * _DESIGN_CELLS // len(order)
        # A value that most rows hold would otherwise share its cell with no other.
        cells[order[ordered > ordered[0]]] += 1
        found = self._distribution(cells, len(order))
        return found.model_copy(update={"edges": edges, "below": below, "up_to": up_to})

    def labels(self, values: pd.Series, outcome: Floats | None) -> Distribution:
        codes, labels = pd.factorize(values)
        counts = np.bincount(codes + 1, minlength=1)[1:]
        weight = np.bincount(codes + 1, self._tempered, minlength=1)[1:]
        common = [c for c in np.argsort(-weight, kind="stable") if self._gate.allows(counts[c])]
        named = common[:_MOST_LEVELS]
        # A few rows that are left over would show in what the parts lack.
        has_rest = self._gate.allows(counts.sum() - counts[named].sum())
        total = weight.sum() if has_rest else weight[named].sum()
        levels, cells = [], np.minimum(codes + 1, 1)
        for place, code in enumerate(named):
            among = np.flatnonzero(codes == code)
            cells[among] = 2 + min(place, _DESIGN_CELLS)
            mean = None if outcome is None else self.rounded_mean(outcome, among)
            part = round(weight[code] / total, _DECIMALS)
            levels.append(Level(label=spell(labels[code]), part=part, outcome=mean))
        found = self._distribution(cells, int(counts.sum()))
        limit = self._gate.minimum / max(found.rows * (1 - found.missing), 1)
        limit = max(limit, levels[-1].part if len(common) > len(named) else 0)
        found.levels, found.unnamed_limit = levels, rounded(min(limit, 1), _DIGITS)
        return found

    def _edges(self, ordered: Floats, weights: Floats) -> list[float]:
        distinct, counts = np.unique(ordered, return_counts=True)
        is_common = counts >= max(self._gate.minimum, _COMMON_PART * len(ordered))
        quantiles = self._gate.quantiles(ordered, _QUANTILES, weights) or []
        return np.union1d(quantiles, distinct[is_common & np.isfinite(distinct)]).tolist()

    def _without_few(
        self, ordered: Floats, edges: list[float]
    ) -> tuple[list[float], list[Indices]]:
        """Edges, and the rows below and up to each, with no step of a few people.

        An inner edge is dropped rather than given a false count, which would pass for drift.
        """
        allows, total, reached, kept = self._gate.allows, len(ordered), 0, {}
        for edge in edges:
            below, exact = (int(ordered.searchsorted(edge, side)) for side in _SIDES)
            up_to = exact if allows(total - exact) else total
            up_to = up_to if allows(up_to - reached) else reached
            if up_to == exact > reached or edge in (edges[0], edges[-1]):
                below = below if allows(exact - below) else up_to
                kept[edge] = (below if allows(below - reached) else reached, up_to)
                reached = up_to
        return list(kept), list(np.array([*kept.values()], np.intp).reshape(-1, 2).T)

    def _distribution(self, cells: Indices, present: int) -> Distribution:
        """Cell 0 has no value. Groups cost precision as in Rao and Scott (1981)."""
        weights, rows = self._tempered, independent_rows(self._tempered, None)
        missing = float(np.average(cells == 0, weights=weights))
        if not self._gate.allows(min(present, len(cells) - present)):
            missing = float(2 * present < len(cells))
        if self._groups is not None:
            means = [_mean(cells == cell, weights, self._groups) for cell in np.unique(cells)]
            variance = sum(mean.error**2 for mean in means)
            least = independent_rows(weights, self._groups)
            if variance:
                rows = min(rows, sum(mean.spread**2 for mean in means) / variance)
            rows = max(rows, least) if variance else least
        return Distribution(
            rows=rounded(rows, _DIGITS),
            missing=round(missing, _DECIMALS),
            hidden=rounded((self._gate.minimum - 1) / len(cells), _DIGITS),
        )


def _mean(values: np.ndarray, weights: Floats, groups: Indices | None) -> Mean:
    value = float(np.average(values, weights=weights))
    deviations = values - value
    error = standard_error(deviations * (weights / weights.mean()), groups)
    spread = np.sqrt(np.average(np.square(deviations), weights=weights))
    return Mean(value=value, error=rounded(error, _DIGITS), spread=rounded(spread, _DIGITS))
