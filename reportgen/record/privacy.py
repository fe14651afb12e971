"""The privacy rule: whatever is said of rows rests on a minimum number of people.

Every label and number that describes some of the rows passes a `Gate` before it is recorded or
drawn. `weights` are sample weights. `people` is how much of a person each row counts as: less
than one where several rows only repeat one person's value, as a grown tree's predictions do.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.quantiles import inverted_cdf
from reportgen.record.rows import RARE_LABEL
from reportgen.rows import Floats

# A path from a root, a drive, a host, a home folder or above the current folder.
PATH_START = r"(?:\w+:|~[\w.-]*|\.\.)?[\\/]\S"
_SLACK = 1e-6  # fractions of a person add up to a hair under a whole one
_MARGIN = 0.05
_REACH = 3
_FLOAT_DIGITS = 17
_MOST_DECIMALS = 300


@dataclass(frozen=True)
class Gate:
    minimum: int

    def allows(self, people: float) -> bool:
        return people >= self.minimum - _SLACK

    def common(self, labels: pd.Series) -> list[Any]:
        """The labels that may be named, the commonest first."""
        counts = labels.value_counts(sort=False).sort_values(ascending=False, kind="stable")
        return list(counts.index[counts >= self.minimum])

    def blurred(self, values: Floats, people: Floats | None = None) -> Floats | None:
        """Each value moved to the nearest number that may be shown; None if there is none."""
        shown = self._shown(values, people)
        return nearest(shown, values) if len(shown) else None

    def quantiles(
        self, values: Floats, levels: Sequence[float], weights: Floats | None = None
    ) -> list[float] | None:
        """Blurred, since an exact quantile is one row's value."""
        counted = np.isfinite(values) & (True if weights is None else weights > 0)
        values, weights = values[counted], None if weights is None else weights[counted]
        if not self.allows(len(values)):
            return None
        exact = inverted_cdf(values, levels, self.tempered(weights))
        return nearest(self._shown(values, None, near=exact), exact).tolist()

    def mean(
        self, values: Floats, weights: Floats | None = None, people: Floats | None = None
    ) -> float | None:
        """Rounded at the first digit that one person can move, so that none can be worked out."""
        weights, people = _or_ones(self.tempered(weights), values), _or_ones(people, values)
        if not self.allows(people[weights > 0].sum()):
            return None
        mean = float(np.average(values, weights=weights))
        pull = np.max(np.abs(values - mean) * weights / people) / weights.sum()
        return round(mean, -math.floor(math.log10(pull))) if pull and self.minimum > 1 else mean

    def tempered(self, weights: Floats | None) -> Floats | None:
        """The weights, cut down where one row would outweigh a person's part in a minimum."""
        if weights is None or np.count_nonzero(weights) < self.minimum:
            return weights
        if weights.max() * self.minimum <= weights.sum():
            return weights
        return np.minimum(weights, np.partition(weights, -self.minimum)[-self.minimum])

    def band(
        self, keys: Floats, part: float, weights: Floats | None = None, people: Floats | None = None
    ) -> NDArray[np.intp] | None:
        """The rows with the lowest keys: `part` of the weight, or more if that is too few."""
        order = np.argsort(keys, kind="stable")
        weights = _or_ones(self.tempered(weights), keys)[order]
        counted = np.cumsum(_or_ones(people, keys)[order] * (weights > 0))
        is_enough = counted >= self.minimum - _SLACK
        is_enough &= np.cumsum(weights) >= (part - _SLACK) * weights.sum()
        return order[: is_enough.argmax() + 1] if is_enough.any() else None

    def _shown(self, values: Floats, people: Floats | None, near: Floats | None = None) -> Floats:
        """The values that enough people share, and a round number amid each run of the others."""
        finite = np.isfinite(values)
        if people is None:
            distinct, holders = np.unique(values[finite], return_counts=True)
        else:
            distinct, places = np.unique(values[finite], return_inverse=True)
            holders = np.bincount(places, people[finite])  # type: ignore[assignment]
        is_shared = holders >= self.minimum - _SLACK
        rare, ends = distinct[~is_shared], np.cumsum(holders[~is_shared])
        if not len(rare) or not self.allows(ends[-1]):
            return distinct[is_shared]
        last = max(ends[-1] - self.minimum, 0)
        starts = np.append(np.arange(0, last, self.minimum), last)
        if near is not None:  # of a long column, the other runs would take most of the time
            runs = np.searchsorted(starts, ends[np.searchsorted(rare[:-1], near)])
            starts = starts.take(np.add.outer(runs, np.arange(-3, 2)).ravel(), mode="clip")
        steps = (_SLACK, self.minimum / 2, self.minimum - 2 * _SLACK)
        low, middle, high = (rare[np.searchsorted(ends, starts + step)] for step in steps)
        return np.union1d(distinct[is_shared], _roundest(low, middle, high))


def without_paths(value: Any, aliases: Mapping[str, str] | None = None) -> Any:
    """Parameters without the folders that may name their user, and with `aliases` for texts."""
    if isinstance(value, dict):
        return dict(without_paths([*map(list, value.items())], aliases))
    if isinstance(value, list):
        return [without_paths(item, aliases) for item in value]
    if isinstance(value, str):
        return (aliases or {}).get(value, RARE_LABEL if re.match(PATH_START, value) else value)
    return value


def power_of_ten(value: float, *, above: bool = True) -> float:
    """A bound in place of an extreme, which is one row's."""
    if not value:
        return 0.0
    return float(f"1e{(math.ceil if above else math.floor)(math.log10(value))}")


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _or_ones(given: Floats | None, like: Floats) -> Floats:
    return np.ones(len(like)) if given is None else given


def nearest(shown: Floats, values: Floats) -> Floats:
    places = np.searchsorted(shown[:-1] / 2 + shown[1:] / 2, values)
    return np.where(np.isnan(values), np.nan, shown[places])


def _roundest(low: Floats, middle: Floats, high: Floats) -> Floats:
    """Each middle in the fewest digits that keep it strictly between its low and its high."""
    # A middle that ties with an end would never get there.
    margin = np.minimum((high - low) / 2, _MARGIN * np.abs(middle))
    found = np.clip(middle, low + margin, high - margin)
    # A far end must not let the rounding stray from the rest.
    reach = _REACH * np.minimum(found - low, high - found)
    reach[reach <= 0] = np.inf
    low, high = np.maximum(low, found - reach), np.minimum(high, found + reach)
    decimals = -np.ceil(np.log10(high - low)).clip(-_MOST_DECIMALS + _FLOAT_DIGITS)
    left = np.arange(len(found))
    for more in range(_FLOAT_DIGITS):
        # Negative powers of ten are inexact, and would leave stray digits.
        up, down = (10 ** np.maximum(sign * (decimals[left] + more), 0) for sign in (1, -1))
        tried = np.rint(found[left] * up / down) * down / up + 0.0
        fits = (low[left] < tried) & (tried < high[left])
        found[left[fits]], left = tried[fits], left[~fits]
    return found
