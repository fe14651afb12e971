"""What moving each axis did to each measure, paired by seed.

A seed draws the same rows and noise in every condition, so the difference between two values of
an axis is taken seed by seed, as a mean over the other axes, and given Student's interval.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import JsonValue

from reportgen.record.privacy import Floats
from reportgen.render.experiment.arrays import Trials
from reportgen.terms import Method

# The chance that any interval of a report misses, and so of any false finding.
ALPHA = 0.05
DISTANCES = ("misattribution", "share_error", "row_error")
SCORE = "held_out_score"
RATES = ("signals_needed", "null_needed")
_ROUNDING = 1e-9

Measured = Method | Literal["model", "verdicts"]


@dataclass(frozen=True)
class AxisEffect:
    axis: str
    method: Measured
    measure: str
    start: JsonValue  # the axis's first value
    end: JsonValue
    before: float  # the measure's mean at `start`
    effect: float
    low: float | None  # None with one seed
    high: float | None

    @property
    def is_found(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


@dataclass(frozen=True)
class _Contrast:
    key: tuple[str, Measured, str, JsonValue, JsonValue]
    before: float
    by_seed: Floats
    step: float  # the least that the measure can move, if it is a count


def axis_effects(trials: Trials, axes: Sequence[str]) -> list[AxisEffect]:
    """From each axis's first value to each other one. Bonferroni's correction covers them all."""
    contrasts = [contrast for axis in axes for contrast in _contrasts(trials, axis)]
    # What an axis cannot touch, such as the score by a background, spends none of the chance.
    tested = sum(contrast.by_seed.any() for contrast in contrasts)
    seeds, critical = len(trials.experiment.seeds), None
    if seeds > 1 and contrasts:
        from scipy.special import stdtrit  # slow to import

        critical = -float(stdtrit(seeds - 1, ALPHA / 2 / max(tested, 1)))
    return [_bounded(contrast, critical) for contrast in contrasts]


def _bounded(contrast: _Contrast, critical: float | None) -> AxisEffect:
    differences = contrast.by_seed
    effect = float(differences.mean())
    if critical is None:
        return AxisEffect(*contrast.key, contrast.before, effect, None, None)
    # Counts of a few seeds can agree by chance, which would pass for certainty.
    spread = max(float(differences.std(ddof=1)), contrast.step / 2)
    reach = critical * spread / len(differences) ** 0.5
    return AxisEffect(*contrast.key, contrast.before, effect, effect - reach, effect + reach)


def _contrasts(trials: Trials, axis: str) -> Iterator[_Contrast]:
    levels, positions = trials.levels(axis)
    seeds, measures = len(trials.experiment.seeds), list(_measures(trials))
    for place, level in enumerate(levels[1:], 1):
        for method, measure, values, step in measures:
            # A row for each combination of the other axes, and a column for each seed.
            before, after = (values[positions == p].reshape(-1, seeds) for p in (0, place))
            if (known := np.isfinite(after - before).all(axis=1)).any():
                by_seed = (after - before)[known].mean(axis=0)
                by_seed[np.abs(by_seed) <= _ROUNDING * np.abs(before[known]).max()] = 0.0
                key = (axis, method, measure, levels[0], level)
                yield _Contrast(key, float(before[known].mean()), by_seed, step)


def _measures(trials: Trials) -> Iterator[tuple[Measured, str, Floats, float]]:
    for method in trials.experiment.methods:
        for name in DISTANCES:
            yield method, name, trials.truth_score(method, name), 0.0
    is_count = trials.experiment.metric == "accuracy"
    yield "model", SCORE, trials.field(SCORE), is_count / trials.field("held_out_rows").min()
    if trials.has_verdicts:
        signals = max(len(trials.with_role("signal")), 1)
        yield "verdicts", RATES[0], trials.needed("signal"), 1 / signals
        yield "verdicts", RATES[1], np.ceil(trials.needed("proxy", "noise")), 1.0
