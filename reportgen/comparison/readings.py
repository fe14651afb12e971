"""The numbers of a review that are compared, each with its error over fresh samples.

Where a record holds no standard error, a generous one is worked out from what it does hold.
benchmarks/changes.py measures how often the whole raises a false alarm.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import hypot, inf, sqrt
from statistics import NormalDist
from typing import NamedTuple

from reportgen.comparison.footing import Footing
from reportgen.comparison.movements import unit_of
from reportgen.comparison.pairs import scores_of
from reportgen.record.changes import MovementKind
from reportgen.record.review import Effect, FeatureStability, Review
from reportgen.record.segments import Slice
from reportgen.terms import MODES, Method, Mode

_Z_95 = NormalDist().inv_cdf(0.975)
_Z_POWER = NormalDist().inv_cdf(0.8)
# A mean of sizes seldom has a standard deviation of more than twice itself.
_VARIATION = 2.0
# For each row. A rare value that no fold splits on has no range, but may be used in fresh rows.
_LEAST_REFIT_SPREAD = 0.1


class Key(NamedTuple):
    kind: MovementKind
    subject: str = ""
    method: Method | None = None
    level: str | None = None


class Reading(NamedTuple):
    value: float
    error: float | None  # None if the record lacks it; infinite if nothing bounds it
    rows: float  # that the error is of
    unit: float = 1.0  # of its tolerance


Readings = Iterator[tuple[Key, Reading]]


def error_of(effect: Effect) -> float:
    """`detectable` lies further from 0 than the bound's reach, by the power's quantile."""
    return max(effect.detectable - (effect.value - effect.low), 0) / _Z_POWER


@dataclass(frozen=True)
class Reader:
    """Reads one of the two reviews."""

    review: Review
    footing: Footing

    def readings(self) -> dict[Key, Reading]:
        parts = (
            self._scores,
            self._shap_shares,
            self._other_shares,
            self._calibration,
            self._stability,
            self._interactions,
            self._segments,
            self._gaps,
            self._reasons,
        )
        return {key: reading for part in parts for key, reading in part()}

    @cached_property
    def retraining(self) -> float:
        """The factor on an error of the held-out rows, where the training rows are a sample too."""
        data = self.review.data
        if self.footing.same_model or self.footing.same_rows:
            return 1.0
        return sqrt(1 + data.held_out_rows / (data.training_rows or data.held_out_rows))

    @property
    def _of_one_model(self) -> float:
        """The factor on an error that says nothing of how a retrained model may vary."""
        return 1.0 if self.footing.same_model else inf

    def _background(self, mode: Mode) -> float:
        """The factor for a background that is another sample, and may be of these very rows."""
        made = self.review.attribution
        if not made or mode != "interventional" or mode in self.footing.common_modes:
            return 1.0
        return 1 + sqrt(made.rows / max(made.background_rows, 1))

    def _scores(self) -> Readings:
        for score in scores_of(self.review, self.footing.reviews):
            error = score.error and score.error * self.retraining
            reading = Reading(score.held_out, error, self.review.data.held_out_rows)
            yield Key("score", score.metric), reading

    @cached_property
    def _shares(self) -> dict[tuple[Method, str], float]:
        return {(row.method, row.feature): row.share for row in self.review.importance}

    @cached_property
    def _share_errors(self) -> dict[tuple[Method, str], float]:
        features = self.review.snapshot.features if self.review.snapshot else []
        return {(m, f.feature): error for f in features for m, error in f.share_errors.items()}

    def _shap_shares(self) -> Readings:
        made, stability = self.review.attribution, self.review.stability
        refitted = (
            {f.feature: self._refit_error(f) for f in stability.features} if stability else {}
        )
        # Without refits, two submitted models simply differ. Those fitted here were not chosen.
        unknown = inf if self.review.model.origin == "fitted" else 0.0
        for (method, feature), share in self._shares.items():
            if made and method in MODES:
                if (error := self._share_errors.get((method, feature))) is not None:
                    trained = 0.0 if self.footing.same_model else refitted.get(feature, unknown)
                    error *= self._background(method)  # type: ignore[arg-type]
                    error = hypot(error, trained, share * (made.estimate_error or 0))
                yield Key("share", feature, method), Reading(share, error, made.rows)

    def _other_shares(self) -> Readings:
        review = self.review
        losses = [row.value for row in review.importance if row.method == "permutation"]
        total = sum(max(loss, 0) for loss in losses)
        errors = {item.name: error_of(item.shuffle) for item in review.evidence if item.shuffle}
        rows = review.permutation_rows or review.data.held_out_rows
        summed, is_bounded = sum(errors.values()), total and review.metric == review.verdict_metric
        for (method, feature), share in self._shares.items():
            if method in MODES:
                continue
            error = inf
            if method == "permutation" and is_bounded and self.footing.same_model:
                # As if all the losses erred together, which also covers their clipping at 0.
                own = errors.get(feature, 0.0)
                error = ((1 - share) * own + share * (summed - own)) / total
            elif method == "gain" and self.footing.same_model:
                error = 0.0
            yield Key("share", feature, method), Reading(share, error, rows)

    def _calibration(self) -> Readings:
        for total in self.review.outcomes.totals if self.review.outcomes else []:
            error = _error_within(total.low, total.observed, total.high) * self.retraining
            unit = 1.0 if total.label else abs(total.observed)
            reading = Reading(total.predicted - total.observed, error, total.rows, unit)
            yield Key("calibration", level=total.label), reading

    def _refit_error(self, feature: FeatureStability) -> float:
        """Of a share over fresh training rows: a jackknife's, from the range over the folds."""
        stability = self.review.stability
        assert stability
        widths = 2 * NormalDist().inv_cdf((stability.refits - 0.375) / (stability.refits + 0.25))
        error = (feature.high_share - feature.low_share) / widths * sqrt(stability.folds - 1)
        return hypot(error, _LEAST_REFIT_SPREAD / sqrt(stability.rows))

    def _stability(self) -> Readings:
        if stability := self.review.stability:
            for each in stability.features:
                mean = Reading(each.mean_share, self._refit_error(each), stability.rows)
                yield Key("stability", each.feature), mean
                spread = Reading(each.high_share - each.low_share, inf, stability.rows)
                yield Key("spread", each.feature), spread

    def _interactions(self) -> Readings:
        found, made = self.review.interactions, self.review.attribution
        if not (found and made and (total := sum(map(sum, found.matrix)))):
            return

        def reading(part: float, *features: str) -> Reading:
            # A feature whose share is uncertain acts in few rows, and so do its pairs.
            keys = [(found.mode, feature) for feature in features]
            own = sum(self._share_errors.get(k, 0) / (self._shares.get(k) or 1) for k in keys)
            relative = (_VARIATION + own * sqrt(made.rows)) / sqrt(found.rows)
            error = part * relative * self._background(found.mode)
            return Reading(part, error if self.footing.same_model else inf, found.rows)

        yield Key("interaction"), reading(found.share)
        places = {feature: place for place, feature in enumerate(found.features)}
        for review in self.footing.reviews:
            for pair in review.interactions.pairs if review.interactions else []:
                first, second = sorted((pair.first, pair.second))
                if first in places and second in places:
                    part = 2 * found.matrix[places[first]][places[second]] / total
                    yield Key("interaction", f"{first} + {second}"), reading(part, first, second)

    def _segments(self) -> Readings:
        metrics = {review.metric for review in self.footing.reviews}
        for column in self.review.segments if len(metrics) == 1 else []:
            for each in column.segments:
                if each.score is not None and (level := _level(each)) is not None:
                    error = _error_within(each.low, each.score, each.high) * self.retraining
                    unit = unit_of(self.review.metric, each.score)
                    reading = Reading(each.score, error, each.rows, unit)
                    yield Key("segment", column.column, level=level), reading

    def _gaps(self) -> Readings:
        """Against the earlier record's reference: the commonest group can change by chance."""
        earlier = {column.column: column for column in self.footing.reviews[0].protected}
        spreads = self.review.snapshot.raw if self.review.snapshot else []
        factor = 1.0 if self.footing.same_model else _VARIATION * self.retraining
        for column in self.review.protected:
            first = earlier.get(column.column)
            if not (first and first.reference and column.reference and self.footing.same_outputs):
                continue
            for gap in first.gaps:
                own = {_level(column.reference): (0.0, 0.0)} | {
                    _level(each.group): (each.value, _error_within(each.low, each.value, each.high))
                    for each in column.gaps
                    if each.output == gap.output
                }
                level, base = _level(gap.group), _level(first.reference)
                if level is not None and level in own and base in own:
                    values, errors = zip(own[level], own[base], strict=True)
                    rows = self.review.attribution.rows if self.review.attribution else 1
                    unit = spreads[gap.output].spread if spreads else 1.0
                    reading = Reading(values[0] - values[1], hypot(*errors) * factor, rows, unit)
                    yield Key("gap", column.column, level=level), reading

    def _reasons(self) -> Readings:
        rules = {r.reasons and (r.reasons.cutoff, r.reasons.adverse) for r in self.footing.reviews}
        found, data = self.review.reasons, self.review.data
        if not found or found.adverse_rows is None or len(rules) > 1:
            return
        together = data.held_out_rows / (data.groups or data.held_out_rows)

        def reading(count: int, rows: int, factor: float = 1.0) -> Reading:
            part = (count + 2) / (rows + 4)  # Agresti and Coull (1998)
            error = sqrt(part * (1 - part) * together / (rows + 4))
            return Reading(count / rows, error * factor * self._of_one_model, rows)

        yield Key("adverse"), reading(found.adverse_rows, found.rows)
        factor = self._background("interventional")
        for each in found.counts:
            yield Key("reason", each.name), reading(each.first, found.adverse_rows, factor)


def _level(part: Slice) -> str | None:
    """Empty for the rows with no value. Pooled rows are of other labels in each record."""
    return None if part.kind == "pooled" else part.label


def _error_within(low: float | None, value: float, high: float | None) -> float:
    """From the longer arm of a 95% interval."""
    return inf if low is None or high is None else max(value - low, high - value) / _Z_95
