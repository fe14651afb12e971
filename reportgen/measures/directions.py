"""Which way a feature moves the prediction, from its SHAP values.

A model fits noise too, and its SHAP values show that fit exactly, however many rows there are.
So an effect must be borne out by held-out outcomes, or be too large and steady for noise.
benchmarks/directions.py measures the thresholds' error rates.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.measures.bands import bands_of
from reportgen.measures.intervals import standard_error
from reportgen.measures.metrics import variance_of
from reportgen.record.directions import Direction, Way
from reportgen.record.privacy import Gate, rounded
from reportgen.record.rows import RARE_LABEL
from reportgen.rows import Floats, Indices

# An effect is clear if it reaches all three of any line: its size, as a part of the spread of the
# predictions; its steadiness, the part of its variance that the feature's own value accounts for;
# and the loss from shuffling the feature, in standard errors.
_LEAST_SIZE = 0.01
_CLEAR = (
    (_LEAST_SIZE, 0.0, 2.5),
    (0.05, 0.85, 1.65),
    (0.2, 0.9, -np.inf),
    (0.7, 0.0, -np.inf),
)
_CLEAR_WITHOUT_OUTCOMES = ((0.15, 0.85, 0.0), (0.3, 0.6, 0.0), (0.7, 0.0, 0.0))
_ONE_WAY = 0.4  # the steadiness of a direction
_REVERSAL = 0.2  # of the curve's height
_BEYOND_CHANCE = 2.5  # standard errors between two bands
_LEAST_BAND = 10
_MOST_LEVELS = 10


class Stretch(NamedTuple):
    """Between the middles of two bands, the effect moves one way by a part of its whole height."""

    low: float
    high: float
    part: float


@dataclass(frozen=True)
class Contributions:
    """One feature's SHAP values for one output, with the rows that they are of."""

    shap: Floats
    weights: Floats
    people: Floats
    groups: Indices | None
    spread: float  # of the sum over all features
    support: float | None  # the loss from shuffling it, in standard errors; None with no target
    gate: Gate

    @cached_property
    def variance(self) -> float:
        return variance_of(self.shap, self.weights)

    @property
    def size(self) -> float:
        return self.variance**0.5 / self.spread if self.spread else 0.0

    def shown(self, rows: Indices) -> float | None:
        return self.gate.mean(self.shap[rows], self.weights[rows], self.people[rows])

    def mean(self, rows: Indices) -> float:
        return float(np.average(self.shap[rows], weights=self.weights[rows]))

    def error(self, rows: Indices) -> float:
        terms = (self.shap[rows] - self.mean(rows)) * self.weights[rows] / self.weights[rows].mean()
        return standard_error(terms, None if self.groups is None else self.groups[rows])

    def accounted_for(self, parts: list[Indices]) -> float:
        """The part of the variance that lies between these sets of rows."""
        fitted = np.full(len(self.shap), np.average(self.shap, weights=self.weights))
        for rows in filter(len, parts):
            fitted[rows] = self.mean(rows)
        return variance_of(fitted, self.weights) / (self.variance or 1.0)

    def is_clear(self, steadiness: float) -> bool:
        return any(
            self.size >= size and steadiness >= steady and (self.support or 0) >= support
            for size, steady, support in (
                _CLEAR_WITHOUT_OUTCOMES if self.support is None else _CLEAR
            )
        )


@dataclass(frozen=True)
class Curve:
    """The effect of a number."""

    values: Floats
    of: Contributions

    def summary(self, feature: str, output: int) -> Direction:
        effects = [self.of.shown(rows) or 0.0 for rows in self._bands]
        return Direction(
            feature=feature,
            output=output,
            direction=self.way,
            size=rounded(self.of.size, 3),
            values=self._middles,
            effects=effects,
            rows=[len(rows) for rows in self._bands],
            missing=self.of.shown(self._missing),
            mixed_by=self._mixed_by if self.way == "mixed" else None,
        )

    @property
    def _mixed_by(self) -> Literal["values", "missing", "others"]:
        apart = self.of.accounted_for([self._present, self._missing])
        along = self.of.accounted_for([*self._bands, self._missing]) - apart
        if apart > max(along, _ONE_WAY) and self.of.shown(self._missing) is not None:
            return "missing"
        return "values" if along >= _REVERSAL and len(self._bands) > 1 else "others"

    @cached_property
    def way(self) -> Way:
        if self.of.size < _LEAST_SIZE:
            return "flat"
        (rising, falling), parts = self._monotone_fits, [*self._bands, self._missing]
        between = self.of.accounted_for(parts)
        steadiness = max(rising.of_all, falling.of_all, between)
        if not self.of.is_clear(steadiness):
            return "flat"
        for way, fit, sign in (("increasing", rising, 1), ("decreasing", falling, -1)):
            is_own = fit.of_present >= _ONE_WAY and fit.size >= _REVERSAL * self.of.size
            if is_own and len(self._bands) > 1 and not self.stretch(-sign):
                return way  # type: ignore[return-value]
        return "mixed"

    def stretch(self, sign: int) -> Stretch | None:
        """The largest rise (1) or fall (-1), if it is material and beyond chance."""
        if len(self._bands) < 2:
            return None
        means, errors = self._means_and_errors
        moves = np.triu(sign * (means - means[:, None]), k=1)
        moves[moves <= _BEYOND_CHANCE * np.hypot(errors, errors[:, None])] = 0
        if moves.max() <= _REVERSAL * np.ptp(means):
            return None
        # Of moves that are nearly as large, the shortest leaves out the level ground around it.
        starts, ends = np.nonzero(moves >= (1 - _REVERSAL / 4) * moves.max())
        best = int((ends - starts).argmin())
        low, high = self._middles[starts[best]], self._middles[ends[best]]
        return Stretch(low, high, rounded(moves.max() / np.ptp(means), 2))

    @cached_property
    def _missing(self) -> Indices:
        return np.flatnonzero(np.isnan(self.values))

    @cached_property
    def _present(self) -> Indices:
        return np.flatnonzero(np.isfinite(self.values))

    @cached_property
    def _bands(self) -> list[Indices]:
        rows, least = self._present, max(self.of.gate.minimum, _LEAST_BAND)
        return [rows[band] for band in bands_of(self.values[rows], self.of.people[rows], least)]

    @cached_property
    def _middles(self) -> list[float]:
        counts = np.array([len(rows) for rows in self._bands])
        levels = (np.cumsum(counts) - counts / 2) / len(self._present)
        return self.of.gate.quantiles(self.values, levels.tolist()) or [] if len(counts) else []

    @cached_property
    def _means_and_errors(self) -> tuple[Floats, Floats]:
        means, errors = np.array([(self.of.mean(b), self.of.error(b)) for b in self._bands]).T
        return means, errors

    @property
    def _monotone_fits(self) -> "list[_Fit]":
        """The closest rising curve and the closest falling one, which see tails that bands blur."""
        from sklearn.isotonic import isotonic_regression

        shap, weights = self.of.shap[self._present], self.of.weights[self._present]
        if not len(shap):
            return [_Fit(0, 0, 0)] * 2
        _, places = np.unique(self.values[self._present], return_inverse=True)
        totals = np.bincount(places, weights).astype(float)
        means, own = np.bincount(places, weights * shap) / totals, variance_of(shap, weights)
        part, fits = weights.sum() / self.of.weights.sum(), []
        apart = self.of.accounted_for([self._present, self._missing])
        for increasing in (True, False):
            curve = isotonic_regression(means, sample_weight=totals, increasing=increasing)
            fitted = variance_of(curve, totals)
            of_all = part * fitted / self.of.variance + apart
            fits.append(_Fit(fitted / (own or 1.0), of_all, fitted**0.5 / self.of.spread))
        return fits


class _Fit(NamedTuple):
    of_present: float  # the part of the variance that it accounts for, among rows with a value
    of_all: float
    size: float


def level_effects(feature: str, output: int, labels: pd.Series, of: Contributions) -> Direction:
    """`labels` are text, with the rare ones pooled. The levels at both ends are named."""
    members = labels.groupby(labels.to_numpy(object, na_value=None)).indices
    rare = [members.pop(RARE_LABEL, np.empty(0, np.intp))]
    ranked = sorted(members, key=lambda level: (-of.mean(members[level]), level))
    rare += [members.pop(level) for level in ranked if of.shown(members[level]) is None]
    missing = np.flatnonzero(labels.isna())
    steadiness = of.accounted_for([*members.values(), np.concatenate(rare), missing])
    named = [level for level in ranked if level in members]
    rare += [members.pop(level) for level in named[_MOST_LEVELS // 2 : -_MOST_LEVELS // 2]]
    members[RARE_LABEL] = np.concatenate(rare)
    effects = {key: mean for key, rows in members.items() if (mean := of.shown(rows)) is not None}
    levels, absent = sorted(effects, key=lambda level: -of.mean(members[level])), of.shown(missing)
    differ = len({*effects.values(), absent} - {None}) > 1
    way: Way = "flat" if not of.is_clear(steadiness) else "levels" if differ else "mixed"
    return Direction(
        feature=feature,
        output=output,
        direction=way,
        size=rounded(of.size, 3),
        levels=levels,
        effects=[effects[level] for level in levels],
        rows=[len(members[level]) for level in levels],
        missing=absent,
        mixed_by="others" if way == "mixed" else None,
    )
