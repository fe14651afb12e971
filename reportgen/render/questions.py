"""The four questions that page one of a review answers, in order.

A section's `findings` name the question by the hundreds of a sentence's place: `GOOD + 30`.
"""

from dataclasses import dataclass, field

from reportgen.render.document import Front

WRONG, GOOD, DRIVES, CAN_GO = 100, 200, 300, 400
QUESTIONS = {WRONG: "wrong", GOOD: "good", DRIVES: "drives", CAN_GO: "can_go"}


@dataclass
class Answer:
    text: str
    evidence: tuple[str, ...] = ()  # sections; the first that the report has is linked


@dataclass
class ReviewFront(Front):
    warnings: list[Answer] = field(default_factory=list)
    answers: dict[str, list[Answer]] = field(default_factory=dict)  # by question
