"""The sections that every report ends with: checks, limits, notes and lines to sign."""

import re
from itertools import groupby

from reportgen.record.common import Check
from reportgen.render.checks import message_of, remedy_of, title_of
from reportgen.render.document import (
    Badge,
    Block,
    Bullets,
    Column,
    Paragraph,
    Section,
    Signatures,
    Table,
    text_column,
)
from reportgen.render.numbers import ABSENT
from reportgen.render.views import ExperimentView, ReviewView, View

MOST_MESSAGES = 3
_STATUS_ORDER = ("warning", "passed", "skipped")


def checks(view: View) -> Section:
    words = view.words
    ordered = sorted(view.record.checks, key=lambda check: _STATUS_ORDER.index(check.status))
    alike = groupby(ordered, key=lambda check: (check.code, check.status))
    columns = [
        text_column(words("checks.check")),
        text_column(words("checks.code")),
        text_column(words("checks.status")),
        text_column(words("checks.result")),
    ]
    rows = [_check_row(view, list(group)) for _, group in alike]
    blocks: list[Block] = [Table(words("checks.table"), columns, rows)]
    if view.record.exactness:
        blocks.append(_exactness(view))
    return Section("checks", words("checks.title"), words("checks.guide"), blocks)


def limits(view: ExperimentView | ReviewView) -> Section:
    words = view.words
    if isinstance(view, ExperimentView):
        axes = [view.axis(axis) for axis in view.experiment.axes]
        own = [
            words("limits.varied" if axes else "limits.fixed", axes=axes),
            words("limits.seeds", seeds=len(view.experiment.seeds)),
            words("limits.truth"),
        ]
        if "drop_column" not in view.experiment.methods:
            own.append(words("limits.no_refit"))
    else:
        own = [words("limits.rows", rows=view.review.data.held_out_rows), words("limits.intervals")]
        own += [
            words(
                "limits.skipped",
                analysis=words(f"analysis.{s.analysis}"),
                why=view.why_skipped(s.analysis),
            )
            for s in view.review.skipped
        ]
    shared = [words(f"limits.{key}") for key in ("cause", "unreal_rows", "compliance")]
    return Section("limits", words("limits.title"), "", [Bullets([*own, *shared])])


def notes(view: View) -> Section | None:
    text = (view.record.presentation.notes or "").strip()
    if not text:
        return None
    paragraphs = re.split(r"\n\s*\n", text.replace("\r\n", "\n"))
    return Section("notes", view.words("notes.title"), "", [Paragraph(p) for p in paragraphs])


def signoff(view: View) -> Section:
    words, presentation = view.words, view.record.presentation
    signers = [(words("front.owner"), presentation.owner or "")]
    signers += [(words("signoff.reviewer"), name) for name in presentation.reviewers or [""]]
    guide = words("signoff.guide", id=view.record.id)
    return Section("signoff", words("signoff.title"), guide, [Signatures(signers)])


def _check_row(view: View, alike: list[Check]) -> list[str | Badge]:
    words, first = view.words, alike[0]
    messages = [message_of(check, words) for check in alike[:MOST_MESSAGES]]
    if others := [check.feature for check in alike[MOST_MESSAGES:]]:
        messages.append(words("checks.also", features=others))
    return [
        title_of(first, words),
        first.code,
        Badge(words(f"status.{first.status}"), first.status),
        words.sentences(*messages, remedy_of(first, words)),
    ]


def _exactness(view: View) -> Table:
    words = view.words
    columns = [
        text_column(words("checks.mode")),
        *(
            Column(words(f"checks.{title}"), group=words(f"checks.{group}"))
            for group in ("against_library", "against_shap")
            for title in ("rows", "difference")
        ),
    ]
    rows: list[list[str | Badge]] = [
        [
            view.method(item.mode),
            f"{item.rows:,}",
            words.format_field(item.additivity_error, "sig"),
            f"{item.audit_rows:,}" if item.audit_error is not None else ABSENT,
            words.format_field(item.audit_error, "sig"),
        ]
        for item in view.record.exactness
    ]
    return Table(words("checks.exactness"), columns, rows)
