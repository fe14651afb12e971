"""The record's checks, in words."""

from reportgen.record.common import Check
from reportgen.render.wording import Words


def message_of(check: Check, words: Words) -> str:
    if check.status == "skipped":
        return words(f"skipped.{check.reason}")
    facts = {**check.facts, "feature": check.feature}
    if facts.get("metric") == "r2" and "baseline" in facts:
        # A constant's R² misses 0 by a hair, which is not worth an exponent.
        facts["baseline"] = round(float(check.facts["baseline"]), 4)
    if "metric" in facts:
        facts["metric"] = words(f"metric.{facts['metric']}")
    key = f"check.{check.code}.{check.status}"
    if key == "check.few_rows.warning" and float(check.facts["rows"]) >= float(
        check.facts["minimum"]
    ):
        key += "_class"
    return words(key, **facts)


def remedy_of(check: Check, words: Words) -> str | None:
    return words(f"check.{check.code}.remedy") if check.status == "warning" else None


def title_of(check: Check, words: Words) -> str:
    return words(f"check.{check.code}.title")
