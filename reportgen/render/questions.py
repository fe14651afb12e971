"""The four questions that page one of a review answers, in order.

A section's `findings` name the question by the hundreds of a sentence's place: `GOOD + 30`.
"""

from dataclasses import dataclass, field

from reportgen.render.document import Front, Report, Section

WRONG, GOOD, DRIVES, CAN_GO = 100, 200, 300, 400
QUESTIONS = {WRONG: "wrong", GOOD: "good", DRIVES: "drives", CAN_GO: "can_go"}


@dataclass
class Answer:
    text: str
    evidence: tuple[str, ...] = ()  # sections; the first that the report has is linked

    def section_in(self, report: Report) -> Section | None:
        return next((s for name in self.evidence for s in report.sections if s.name == name), None)


@dataclass
class ReviewFront(Front):
    warnings: list[Answer] = field(default_factory=list)
    answers: dict[str, list[Answer]] = field(default_factory=dict)  # by question
    reconciled: str = ""
