"""How far apart two recorded distributions of one column are, and whether chance explains it."""

from dataclasses import dataclass
from itertools import combinations
from math import hypot
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from reportgen.record.drift import Distribution, Level, Mean

Floats = NDArray[np.float64]

_BIN_PART = 0.1
_SMALLEST_PART = 1e-4
_LEAST_CELL_ROWS = 10
_LEAST_BIN_ROWS = 20
_SWAPPED_LEVELS = 10
_SWAP_ERRORS = 1.5  # by which the two levels must differ on each side


@dataclass(frozen=True)
class Divergence:
    psi: float
    psi_by_chance: float  # what two samples of one source give on average
    psi_of_missing: float
    chance: float  # of so large a difference between two such samples


def divergence(old: Distribution, new: Distribution) -> Divergence:
    """The population stability index, and the likelihood-ratio test on the same bins.

    A number gets a rank test too, which finds a plain shift in far fewer rows.
    """
    from scipy.special import chdtrc, xlogy  # slow to import

    if old.edges or new.edges:
        bins, nearest = _number_bins(old, new)
    else:
        bins = nearest = _level_bins(old, new)
    missing = np.array([[old.missing], [new.missing]])
    parts, tested = (_cells(each, old, new) for each in (bins, nearest))
    rows = np.array([[old.rows], [new.rows]])
    pooled = (tested * rows).sum(axis=0) / rows.sum()
    ratio = 2 * (rows * xlogy(tested, tested / np.where(pooled > 0, pooled, 1))).sum()
    freedom = max(np.count_nonzero(pooled) - 1, 1)
    chance = float(chdtrc(freedom, max(ratio, 0)))
    if old.edges and new.edges:
        chance = min(2 * chance, 2 * float(chdtrc(1, _rank_statistic(tested[:, 1:], rows))), 1)
    first, second = parts.clip(max(_SMALLEST_PART, 0.5 / rows.min()))
    terms = (second - first) * np.log(second / first)
    # The rest is the same whatever is missing, and so tells what else moved.
    of_missing = terms.sum() - _psi(*bins.clip(_SMALLEST_PART)) * (1 - missing.max())
    return Divergence(
        psi=float(terms.sum()),
        psi_by_chance=float(freedom * (1 / rows).sum()),
        psi_of_missing=float(of_missing) if old.missing != new.missing else 0.0,
        chance=chance,
    )


def _rank_statistic(parts: Floats, rows: Floats) -> float:
    """Wilcoxon's, squared, of two rows of ordered bins."""
    counts = parts * rows
    totals, pooled = counts.sum(axis=1), counts.sum(axis=0) / (counts.sum() or 1)
    ranks = pooled.cumsum() - pooled / 2
    variance = pooled @ np.square(ranks - 0.5)
    if not (totals.all() and variance > _SMALLEST_PART):
        return 0.0
    return float(np.ptp(counts @ ranks / totals) ** 2 / (variance * (1 / totals).sum()))


def _psi(first: Floats, second: Floats) -> float:
    return float(((second - first) * np.log(second / first)).sum())


def _cells(bins: Floats, old: Distribution, new: Distribution) -> Floats:
    """With the missing part first. An empty cell gets the nearest part that it can be hiding."""
    missing, hidden = np.array([[[old.missing], [new.missing]], [[old.hidden], [new.hidden]]])
    parts = np.hstack([missing, bins * (1 - missing)])
    parts = np.where(parts > 0, parts, np.minimum(parts[::-1], hidden))
    return parts / parts.sum(axis=1, keepdims=True)


def _number_bins(old: Distribution, new: Distribution) -> tuple[Floats, Floats]:
    """(2, bins): about the earlier tenths, or wider ones where rows are few.

    The later parts are read off between its own edges. So they come twice: as read, and as near
    to the earlier parts as the reading's doubt allows.
    """
    if not (old.edges and new.edges):
        return np.ones((2, 1)), np.ones((2, 1))
    rows = min(side.rows * (1 - side.missing) for side in (old, new))
    width = min(max(_BIN_PART, _LEAST_BIN_ROWS / max(rows, 1)), 0.5)
    cuts = [(0.0, 0.0, 0.0)]
    for edge, below, up_to in zip(old.edges, old.below, old.up_to, strict=True):
        *later, doubt = _running_parts(new, edge)
        is_common = up_to - below >= width  # such a value has a bin to itself
        if is_common and (not below or below - cuts[-1][0] >= width / 2):
            cuts.append((below, later[0], doubt))
        if is_common or (up_to - cuts[-1][0] >= 0.8 * width and up_to <= 1 - width / 2):
            cuts.append((up_to, later[1], doubt))
    earlier, read, doubts = np.array([*cuts, (1.0, 1.0, 0.0)]).T
    nearest = np.maximum.accumulate(earlier.clip(read - doubts, read + doubts))
    return np.diff([earlier, read]).clip(0), np.diff([earlier, nearest]).clip(0)


def _running_parts(column: Distribution, value: float) -> tuple[float, float, float]:
    """The parts below a value and up to it, and how far off they may be.

    Between edges, values are taken as evenly spread.
    """
    place = int(np.searchsorted(column.edges, value))
    if place == len(column.edges):
        return 1.0, 1.0, 0.0
    if column.edges[place] == value:
        return column.below[place], column.up_to[place], 0.0
    if not place:
        return 0.0, 0.0, 0.0
    low, high = column.up_to[place - 1], column.below[place]
    part = float(np.interp(value, column.edges[place - 1 : place + 1], [low, high]))
    return part, part, min(part - low, high - part)


def level_parts(old: Distribution, new: Distribution) -> dict[str, tuple[float, float]]:
    """Where one side does not name a level, it gets the nearest part that it can have."""
    named = [{level.label: level.part for level in side.levels} for side in (old, new)]
    filled = []
    for side, own, other in zip((old, new), named, reversed(named), strict=True):
        guessed = {n: min(part, side.unnamed_limit) for n, part in other.items() if n not in own}
        room = max(1 - sum(own.values()), 0) / (sum(guessed.values()) or 1)
        filled.append(own | {label: part * min(room, 1) for label, part in guessed.items()})
    return {label: (part, filled[1][label]) for label, part in filled[0].items()}


def _level_bins(old: Distribution, new: Distribution) -> Floats:
    least = _LEAST_CELL_ROWS / min(old.rows, new.rows)
    parts = np.array([p for p in level_parts(old, new).values() if max(p) >= least]).reshape(-1, 2)
    return np.vstack([parts, (1 - parts.sum(axis=0)).round(3).clip(0)]).T


def outside(old: Distribution, new: Distribution) -> float:
    """The least part of the later rows that can lie beyond the earlier values or labels."""
    if old.edges and new.edges:
        points = list(zip(new.edges, new.below, new.up_to, strict=True))
        under = max((up_to for edge, _, up_to in points if edge < old.edges[0]), default=0)
        over = max((1 - below for edge, below, _ in points if edge > old.edges[-1]), default=0)
        return (under + over) * (1 - new.missing)
    known = {level.label for level in old.levels}
    added = sum(level.part for level in new.levels if level.label not in known)
    return max(added - 1 + sum(level.part for level in old.levels), 0) * (1 - new.missing)


def median(column: Distribution) -> float | None:
    """The edge nearest to it."""
    points = zip(column.edges, column.below, column.up_to, strict=True)
    return min(points, key=lambda p: max(p[1] - 0.5, 0.5 - p[2]))[0] if column.edges else None


def swapped(old: Distribution, new: Distribution, alpha: float) -> list[str]:
    """Two levels whose outcomes changed places beyond chance, which their parts need not show."""
    later = {level.label: level for level in new.levels}
    both = [level for level in old.levels if level.label in later][:_SWAPPED_LEVELS]
    pairs, reversals = list(combinations(both, 2)), []
    for first, second in pairs:
        was, now = _contrast(first, second), _contrast(later[first.label], later[second.label])
        if not (was and now) or was.value * now.value >= 0:
            continue
        is_clear = all(abs(side.value) > _SWAP_ERRORS * side.error for side in (was, now))
        if is_clear and beyond_chance(was, now, alpha / len(pairs)):
            reversals.append((abs(errors_apart(was, now)), [first.label, second.label]))
    return max(reversals)[1] if reversals else []


def is_exchange(old: Distribution, new: Distribution) -> bool:
    """Whether exchanging two levels undoes two thirds of the PSI. It needs no outcomes."""
    if not (old.levels and new.levels):
        return False
    was, now = _level_bins(old, new).clip(_SMALLEST_PART)
    pair = [int((now - was).argmin()), int((now - was).argmax())]
    restored = now.copy()
    restored[pair] = now[pair[::-1]]
    return _psi(was, restored) < _psi(was, now) / 3


def _contrast(first: Level, second: Level) -> Mean | None:
    ours, theirs = first.outcome, second.outcome
    if not (ours and theirs and first.part and second.part):
        return None
    # The larger spread for both: a few rows of one outcome have none, but are not certain.
    spread = max(ours.spread, theirs.spread)
    sides = ((ours, first.part), (theirs, second.part))
    known = [side.error / side.spread * part**0.5 for side, part in sides if side.spread]
    error = spread * max(known, default=0) * (1 / first.part + 1 / second.part) ** 0.5
    return Mean(value=theirs.value - ours.value, error=error, spread=spread)


def beyond_chance(old: Mean, new: Mean, alpha: float) -> bool:
    return abs(errors_apart(old, new)) > -NormalDist().inv_cdf(alpha / 2)


def errors_apart(old: Mean, new: Mean) -> float:
    """The difference of two means, in standard errors; 0 where there is no error to go by."""
    return (new.value - old.value) / (hypot(old.error, new.error) or np.inf)
