"""Collecting the tables and findings of the registered sections. Nothing is drawn."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import pandas as pd

from reportgen.record.experiment import Experiment
from reportgen.record.schema import Bundle
from reportgen.render.experiment.view import ExperimentView
from reportgen.render.labelling import labelled, labels_of
from reportgen.render.outline import OPENING, OUTLINES, name_of
from reportgen.render.questions import QUESTIONS, Answer
from reportgen.render.review.view import ReviewView
from reportgen.render.shared.view import View
from reportgen.render.tables import frame_of
from reportgen.render.wording import Words, plain

MOST_FINDINGS = 5


def module_of(entry: str) -> ModuleType:
    return import_module(f"reportgen.render.{entry}")


def view_of(record: Bundle, *, with_labels: bool = True) -> ExperimentView | ReviewView:
    words, labels = Words(record.presentation.language), labels_of(record) if with_labels else {}
    record = labelled(record, labels)
    if isinstance(record.study, Experiment):
        return ExperimentView(record, words, record.study, labels=labels)
    return ReviewView(record, words, record.study, labels=labels)


def tables_of(record: Bundle) -> dict[str, pd.DataFrame]:
    offered = _offered(view_of(record, with_labels=False), "tables")
    tables = {name: frame_of(lines) for _, name, lines in offered}
    return {name: table for name, table in tables.items() if not table.empty}


def findings_of(record: Bundle) -> list[str]:
    return [plain(finding) for finding in leading_findings(view_of(record))]


def leading_findings(view: View) -> list[str]:
    if view.record.study.kind == "review":
        answers = answers_of(view)
        # What drives the model stays first, where programs look for it.
        return [a.text for key in ("drives", "can_go", "good", "wrong") for a in answers[key]]
    placed = sorted(_offered(view, "findings"), key=lambda found: found[1])
    return [finding for _, _, finding in placed if finding][:MOST_FINDINGS]


def answers_of(view: View) -> dict[str, list[Answer]]:
    """Of a review, by question."""
    answers: dict[str, list[Answer]] = {question: [] for question in QUESTIONS.values()}
    for name, place, text in sorted(_offered(view, "findings", OPENING), key=lambda f: f[1]):
        if text and (question := QUESTIONS.get(place // 100 * 100)):
            answers[question].append(Answer(text, (name,)))
    return answers


def _offered(
    view: View, function: str, opening: Sequence[str] = ()
) -> Iterator[tuple[str, Any, Any]]:
    """Each key and value, after the name of the section that offers it."""
    for entry in (*opening, *OUTLINES[view.record.study.kind]):
        if offer := getattr(module_of(entry), function, None):
            yield from ((name_of(entry), key, value) for key, value in offer(view).items())
