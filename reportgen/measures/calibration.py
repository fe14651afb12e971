"""Mean predictions against mean outcomes, overall and in tenths of the rows by prediction."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.measures.bands import bands_of
from reportgen.measures.intervals import independent_rows, standard_error
from reportgen.measures.metrics import centred, variance_of
from reportgen.measures.score_intervals import Interval, critical_value, of_mean, of_part
from reportgen.rows import Floats, Indices

_ALPHA = 0.01  # for the overall gap, and again for the tenths
# A material gap, in standard deviations of the outcome.
_OVERALL_GAP = 0.1
_GAP_IN_BANDS = 0.2
_RELATIVE_GAP = 0.2  # of a rate or of a positive mean, where that is less


@dataclass(frozen=True)
class Forecast:
    predicted: Floats
    observed: Floats
    weights: Floats
    groups: Indices | None
    people: Floats
    is_chance: bool  # the outcomes are 0 or 1

    def take(self, rows: Indices) -> "Forecast":
        arrays = ("predicted", "observed", "weights", "people")
        taken = {name: getattr(self, name)[rows] for name in arrays}
        return replace(self, groups=None if self.groups is None else self.groups[rows], **taken)

    def bands(self, least: int) -> "list[Forecast]":
        return [self.take(rows) for rows in bands_of(self.predicted, self.people, least)]

    @cached_property
    def outcome(self) -> Interval:
        error = standard_error(centred(self.observed, self.weights), self.groups)
        around = of_part if self.is_chance else of_mean
        return around(self._mean(self.observed), error, self._freedom)

    @cached_property
    def gap(self) -> float:
        return self._mean(self.predicted - self.observed)

    @cached_property
    def gap_error(self) -> float:
        """A few events can all be absent, so it is no less than true predictions would imply."""
        seen = standard_error(centred(self.predicted - self.observed, self.weights), self.groups)
        if not self.is_chance:
            return seen
        variances = self.weights**2 * self.predicted * (1 - self.predicted)
        return max(seen, float(np.sqrt(max(variances.sum(), 0)) / self.weights.sum()))

    def is_off_overall(self, tests: int = 1) -> bool:
        mean, material = self.outcome.value, _OVERALL_GAP * self._spread
        if self.observed.min() >= 0:
            scale = min(mean, 1 - mean) if self.is_chance else mean
            material = min(material, _RELATIVE_GAP * scale)
        chance = critical_value(self._freedom, 1 - _ALPHA / tests) * self.gap_error
        return abs(self.gap) > max(material, chance)

    def is_off_in(self, bands: "list[Forecast]") -> bool:
        """Hosmer and Lemeshow's (1980) sum, for new rows; the gap is net of what chance adds."""
        from scipy.special import chdtri, ndtri, stdtr

        if len(bands) < 2:
            return False
        gaps, errors, freedom, weights = np.array(
            [(b.gap, self._error_of(b), max(b._freedom, 1), b.weights.sum()) for b in bands]
        ).T
        # An error that was estimated from few rows has heavy tails.
        normal = ndtri(stdtr(freedom, -np.abs(gaps) / np.maximum(errors, 1e-9 * self._spread)))
        is_material = np.average(gaps**2 - errors**2, weights=weights) > (
            (_GAP_IN_BANDS * self._spread) ** 2
        )
        return bool(is_material and (normal**2).sum() > chdtri(len(bands), _ALPHA))

    def _error_of(self, band: "Forecast") -> float:
        """A band's few rows or groups can miss the rare large errors, so it has a floor."""
        if self.is_chance:
            variance = band._mean(band.predicted * (1 - band.predicted))
        else:
            variance = self._residual_variance
        return max(band.gap_error, (max(variance, 0) / (band._freedom + 1)) ** 0.5)

    @cached_property
    def _residual_variance(self) -> float:
        return variance_of(self.observed - self.predicted, self.weights)

    @cached_property
    def _spread(self) -> float:
        return variance_of(self.observed, self.weights) ** 0.5 or 1.0

    @property
    def _freedom(self) -> float:
        return independent_rows(self.weights, self.groups) - 1

    def _mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))
