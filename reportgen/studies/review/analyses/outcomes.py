"""Predictions against what was observed: further scores, calibration and residuals."""

import re
from typing import Any

import numpy as np

from reportgen.measures.calibration import Forecast
from reportgen.measures.further_scores import (
    FURTHER_SCORES,
    Scored,
    deviance,
    interval_for,
    power_of,
)
from reportgen.measures.people import People
from reportgen.measures.predictions import Predicted
from reportgen.record.common import Check
from reportgen.record.outcomes import Bin, FurtherName, FurtherScore, Outcomes, Total
from reportgen.record.privacy import Gate, rounded
from reportgen.rows import Floats
from reportgen.studies.review.analyses.performance import Performance
from reportgen.studies.review.checks import Facts, judged, skipped
from reportgen.studies.review.subject import Subject

_LEAST_BAND = 10
_TIDY = 12  # digits, which drop the stray ones of a sum
_QUARTILES = (0.25, 0.5, 0.75)
_RESIDUAL_LEVELS = (0.05, *_QUARTILES, 0.95)
# These aim at a median, a quantile or an order, so their mean is not meant to be the outcome's.
_NOT_A_MEAN = re.compile("quantile|expectile|l1|absolute|mae|mape|huber|fair|rank", re.IGNORECASE)


def compare_outcomes(
    subject: Subject, performance: Performance, everyone: People, gate: Gate
) -> tuple[Outcomes, Check]:
    model, held_out = subject.model, performance.held_out
    people = everyone.behind(held_out.rows)
    totals = _forecasts(subject, held_out, people, gate)
    banded = next(iter(totals.values()), None)
    if model.task == "multiclass":
        banded = _forecast(held_out, people, held_out.predictions.argmax(axis=1))
    bands = banded.bands(max(gate.minimum, _LEAST_BAND)) if banded else []
    is_regression = model.task == "regression"
    power = _deviance_power(subject, performance) if is_regression else None
    outcomes = Outcomes(
        scores=_further_scores(subject, performance, power) if totals else [],
        deviance_power=power,
        totals=[_total(label, forecast, gate) for label, forecast in totals.items()],
        bins=[_bin(band, gate) for band in bands],
        residuals=_residuals(banded, _RESIDUAL_LEVELS, gate) if banded else {},
    )
    if is_regression and _NOT_A_MEAN.search(model.objective):
        return outcomes, skipped("miscalibrated", "not_applicable")
    if not banded or not totals:
        return outcomes, skipped("miscalibrated", "too_few_rows")
    gap = _widest_gap(outcomes, [*totals.values()], banded, bands)
    if gap:
        gap["column"] = subject.target_name
        if "target_transform" in model.wrappers and banded.gap < 0:
            gap["cause"] = "transformed"
    return outcomes, judged("miscalibrated", bool(gap), gap)


def _forecast(held_out: Predicted, people: Floats, index: Any = None) -> Forecast:
    """Of the target, or of a class, which may be another in each row."""
    rows, predicted = held_out.rows, held_out.predictions
    if index is not None:
        predicted = predicted[np.arange(len(rows)), index]
    observed = (rows.target if index is None else rows.target == index).astype(float)
    every = Forecast(predicted, observed, rows.full_weights, rows.groups, people, index is not None)
    return every.take(rows.counted)


def _forecasts(
    subject: Subject, held_out: Predicted, people: Floats, gate: Gate
) -> dict[str | None, Forecast]:
    """By class, of those that enough rows have, and enough rows lack."""
    if not subject.classes:
        found = _forecast(held_out, people)
        return {None: found} if gate.allows(found.people.sum()) else {}
    counts = np.bincount(held_out.rows.target[held_out.rows.counted], None, len(subject.classes))
    return {
        label: _forecast(held_out, people, index)
        for index, label in enumerate(subject.classes)
        if subject.positive in (None, index)
        and gate.allows(min(counts[index], counts.sum() - counts[index]))
    }


def _agreement(forecast: Forecast, gate: Gate) -> dict[str, Any]:
    observed, (value, _, low, high) = (
        gate.mean(forecast.observed, forecast.weights) or 0.0,
        forecast.outcome,
    )
    # The exact ends would give the exact mean back.
    low, high = (rounded(observed + rounded(end - value, 2), _TIDY) for end in (low, high))
    return {
        "rows": len(forecast.observed),
        "predicted": gate.mean(forecast.predicted, forecast.weights, forecast.people),
        "observed": observed,
        "low": max(low, 0.0) if forecast.is_chance else low,
        "high": min(high, 1.0) if forecast.is_chance else high,
    }


def _total(label: str | None, forecast: Forecast, gate: Gate) -> Total:
    events = int(forecast.observed.sum()) if forecast.is_chance else None
    total = Total(label=label, events=events, **_agreement(forecast, gate))
    if forecast.is_chance and not np.ptp(forecast.weights):
        total.observed = forecast.outcome.value  # the count gives it anyway
    return total


def _bin(band: Forecast, gate: Gate) -> Bin:
    return Bin(residuals=[*_residuals(band, _QUARTILES, gate).values()], **_agreement(band, gate))


def _residuals(forecast: Forecast, levels: tuple[float, ...], gate: Gate) -> dict[str, float]:
    """Only quantiles with enough people beyond them: of a few, they would be the extremes."""
    shown = [q for q in levels if gate.allows(len(forecast.observed) * min(q, 1 - q, 0.25))]
    if forecast.is_chance or not shown:
        return {}
    found = gate.quantiles(forecast.observed - forecast.predicted, shown, forecast.weights) or []
    return {str(level): rounded(value, 3) for level, value in zip(shown, found, strict=True)}


def _widest_gap(
    outcomes: Outcomes, totals: list[Forecast], banded: Forecast, bands: list[Forecast]
) -> Facts:
    """Empty unless predictions are off, overall or else in the bands."""
    kind = "rate" if banded.is_chance else "mean"
    off = [
        (abs(forecast.gap), total)
        for forecast, total in zip(totals, outcomes.totals, strict=True)
        if forecast.is_off_overall(len(totals))
    ]
    facts: Facts = {}
    if off:
        worst = max(off, key=lambda pair: pair[0])[1]
        facts = {"form": kind, "predicted": worst.predicted, "observed": worst.observed}
        facts |= {"label": worst.label} if worst.label is not None else {}
    elif banded.is_off_in(bands):
        widest = max(outcomes.bins, key=lambda band: abs(band.predicted - band.observed))
        facts = {"form": f"{kind}_in_bands"}
        facts |= {"predicted": widest.predicted, "observed": widest.observed}
    return facts


def _deviance_power(subject: Subject, performance: Performance) -> float:
    """The objective's, unless the rows lie outside its family."""
    power = power_of(subject.model.objective, subject.model.params)
    sides = filter(None, (performance.held_out, performance.baseline, performance.training))
    lowest, least = np.min([(s.rows.target.min(), s.predictions.min()) for s in sides], axis=0)
    return power if least > 0 and (lowest > 0 or (lowest == 0 and power < 2)) else 0.0


def _further_scores(
    subject: Subject, performance: Performance, power: float | None
) -> list[FurtherScore]:
    def measured(name: FurtherName, side: Predicted) -> Scored:
        target, weights = side.rows.target, side.rows.full_weights
        if power is not None:
            return deviance(target, side.predictions, weights, power)
        chance = side.predictions[:, subject.positive]
        return FURTHER_SCORES[name](target == subject.positive, chance, weights)

    def score(name: FurtherName) -> FurtherScore:
        held_out, training = performance.held_out, performance.training
        found = interval_for(name, measured(name, held_out), held_out.rows)
        return FurtherScore(
            metric=name,
            held_out=found.value,
            baseline=measured(name, performance.baseline)[0],
            training=measured(name, training)[0] if training else None,
            error=found.error,
            low=found.low,
            high=found.high,
        )

    if power is not None:
        return [score("deviance")]
    return [] if subject.positive is None else [score(name) for name in FURTHER_SCORES]
