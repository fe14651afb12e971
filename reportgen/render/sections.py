"""Collecting the tables and findings of the registered sections. Nothing is drawn."""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

import pandas as pd

from reportgen.record.experiment import Experiment
from reportgen.record.schema import Bundle
from reportgen.render.experiment.view import ExperimentView
from reportgen.render.labelling import labelled, labels_of
from reportgen.render.outline import OUTLINES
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
    tables = {name: frame_of(lines) for name, lines in offered}
    return {name: table for name, table in tables.items() if not table.empty}


def findings_of(record: Bundle) -> list[str]:
    return [plain(finding) for finding in leading_findings(view_of(record))]


def leading_findings(view: View) -> list[str]:
    placed = sorted(_offered(view, "findings"), key=lambda pair: pair[0])
    return [finding for _, finding in placed if finding][:MOST_FINDINGS]


def _offered(view: View, function: str) -> Iterator[tuple[Any, Any]]:
    for module in map(module_of, OUTLINES[view.record.study.kind]):
        if hasattr(module, function):
            yield from getattr(module, function)(view).items()
