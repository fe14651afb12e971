"""The record's checks, in words."""

from typing import Any

from reportgen.record.common import Check
from reportgen.render.wording import Words


def message_of(check: Check, words: Words) -> str:
    if check.status == "skipped":
        return words(f"skipped.{check.reason}")
    others = [name for key, name in check.facts.items() if key.startswith("with_")]
    facts: dict[str, Any] = {**check.facts, "feature": check.feature}
    facts["features"] = [check.feature, *others]
    if facts.get("metric") == "r2" and "baseline" in facts:
        # A constant's R² misses 0 by a hair, which is not worth an exponent.
        facts["baseline"] = round(float(check.facts["baseline"]), 4)
    if "metric" in facts:
        facts["metric"] = words(f"metric.{facts['metric']}")
    return words(f"check.{check.code}.{check.status}{_variant(check)}", **facts)


def remedy_of(check: Check, words: Words) -> str | None:
    if check.status != "warning":
        return None
    cause = f"_{check.facts['cause']}" if "cause" in check.facts else ""
    return words(f"check.{check.code}.remedy{cause}")


def _variant(check: Check) -> str:
    """The ending of the phrase that suits a warning's facts."""
    facts = check.facts
    if "by" in facts:
        return f"_{facts['by']}"
    if check.status != "warning":
        return ""
    few = "_few" * ("fewer_than" in facts)
    if check.code == "few_rows":
        return f"_class{few}" * (float(facts["rows"]) >= float(facts["minimum"]))
    return few + "".join(f"_{facts[key]}" for key in ("form", "extent", "side") if key in facts)


def title_of(check: Check, words: Words) -> str:
    return words(f"check.{check.code}.title")
