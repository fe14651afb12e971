"""The shapes of a check's outcome. Each threshold is defined beside its check."""

from collections.abc import Mapping
from typing import Literal

from reportgen.record.common import Check
from reportgen.record.privacy import Gate
from reportgen.record.review import SkipReason

Facts = dict[str, float | int | str]
Reason = SkipReason | Literal["one_mode", "no_shap", "no_refit"]

# The standard errors by which a difference must exceed chance, with many columns looked at.
BEYOND_CHANCE = 4.0


def judged(code: str, warns: bool, facts: Facts) -> Check:
    return Check(code=code, status="warning" if warns else "passed", facts=facts)


def skipped(code: str, reason: Reason) -> Check:
    return Check(code=code, status="skipped", reason=reason)


def by_feature(code: str, offenders: Mapping[str, Facts | None]) -> list[Check]:
    """A warning for each feature that has facts against it, or else one pass."""
    warnings = [
        Check(code=code, status="warning", feature=feature, facts=facts)
        for feature, facts in offenders.items()
        if facts
    ]
    return warnings or [judged(code, False, {})]


def counted(gate: Gate, key: str, rows: int, **derived: float) -> Facts:
    """A count of rows with what follows from it, or only a bound if it would point at a few."""
    return {"fewer_than": gate.minimum} if 0 < rows < gate.minimum else {key: rows, **derived}


def skill(metric_is_loss: bool, score: float, baseline: float) -> float:
    """How far a score lies on the way from the baseline, 0, to a perfect score, 1."""
    way = (0.0 if metric_is_loss else 1.0) - baseline
    return (score - baseline) / way if way else 0.0
