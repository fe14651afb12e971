"""What page one of an experiment and of a review share."""

from dataclasses import replace
from typing import TypeVar

from reportgen.render.comparison.summary import change_summary
from reportgen.render.document import Front
from reportgen.render.messages import title_of
from reportgen.render.shared.view import View

Page = TypeVar("Page", bound=Front)


def completed(front: Page, view: View, findings: list[str]) -> Page:
    record, words, presentation = view.record, view.words, view.record.presentation
    owner = [(words("front.owner"), presentation.owner)] if presentation.owner else []
    closing = [(words("front.date"), record.created), (words("front.id"), record.id)]
    differs = record.baseline is not None and not record.baseline.agree
    return replace(
        front,
        kicker=words(f"front.kicker.{record.study.kind}"),
        title=presentation.title or front.title,
        purpose=presentation.purpose,
        facts=[*front.facts, *owner, *closing],
        status=_status(view),
        tone="warning" if record.warnings or differs else "good",
        changes=change_summary(record.baseline, words) if record.baseline else [],
        findings=findings,
    )


def _status(view: View) -> str:
    words, checks = view.words, view.record.checks
    passed, skipped = (
        len({check.code for check in checks if check.status == status})
        for status in ("passed", "skipped")
    )
    warned = list(dict.fromkeys(title_of(check, words) for check in view.record.warnings))
    # A review lists its warnings below.
    key = "front.warned_below" if view.record.study.kind == "review" else "front.warned"
    return words.sentences(
        words(key, count=len(warned), checks=warned) if warned else words("front.clean"),
        words("front.tally_skipped" if skipped else "front.tally", passed=passed, skipped=skipped),
    )
