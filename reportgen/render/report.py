"""Putting page one and the sections together, and numbering them."""

from collections import Counter
from dataclasses import replace
from string import ascii_uppercase

from reportgen import __version__
from reportgen.record.changes import Comparison
from reportgen.render.charts.later import not_drawn
from reportgen.render.comparison.changes import comparison_front, comparison_section
from reportgen.render.document import Figure, Report, Section, TableBlock
from reportgen.render.entries import entries_of
from reportgen.render.outline import DEFAULT_SECTIONS, OPENING, OUTLINES, name_of
from reportgen.render.review.view import ReviewView
from reportgen.render.sections import leading_findings, module_of
from reportgen.render.shared.front import completed
from reportgen.render.shared.view import View
from reportgen.render.short_form import settle
from reportgen.render.wording import Words

COMPARISON_GENERATOR = "reportgen diff"
SUPPLEMENT = "S"


def report_of(view: View) -> Report:
    record, words, presentation = view.record, view.words, view.record.presentation
    kind, wanted = record.study.kind, presentation.sections
    is_whole = wanted is None or DEFAULT_SECTIONS in wanted
    chosen = [entry for entry in OUTLINES[kind] if is_whole or name_of(entry) in (wanted or ())]
    front = completed(module_of(f"{kind}.front").front(view), view, leading_findings(view))
    sections = [_built(entry, view) for entry in (*OPENING, *chosen)]
    report = Report(
        id=record.id,
        date=record.created,
        generator=f"reportgen {__version__}",
        front=front,
        sections=list(filter(None, sections)),
        paper=presentation.paper,
        logo=presentation.logo,
        templates=presentation.custom_templates if record.trust_templates else {},
        unused_templates=[] if record.trust_templates else list(presentation.custom_templates),
    )
    asked_for = {*(wanted or ()), *(name.removesuffix(".html") for name in report.templates)}
    for section in report.sections:
        settle(section, is_asked_for=section.name in asked_for)
    _numbered(report, words)
    if isinstance(view, ReviewView):
        columns = {item.name: view.column_name(item.name) for item in view.review.evidence}
        report.entries = entries_of([s for s in report.sections if _is_shown(s, report)], columns)
    return report


def _is_shown(section: Section, report: Report) -> bool:
    """What a user's template takes out of a section must not come back in the entries."""
    return "section.html" in report.templates.get(f"{section.name}.html", "section.html")


def comparison_report(comparison: Comparison, words: Words) -> Report:
    report = Report(
        id=f"{comparison.old_id} / {comparison.new_id}",
        date=comparison.new_created,
        generator=COMPARISON_GENERATOR,
        front=comparison_front(comparison, words),
        sections=[replace(comparison_section(comparison, words), name="changes")],
    )
    return _numbered(report, words)


def _built(entry: str, view: View) -> Section | None:
    name, words = name_of(entry), view.words
    try:
        section: Section | None = module_of(entry).section(view)
    except Exception as error:
        raise not_drawn(name, error) from error
    if section:
        section.name, section.title = name, section.title or words(f"{name}.title")
        if not section.guide and f"{name}.guide" in words.phrases:
            section.guide = words(f"{name}.guide")
        for block in section.blocks:
            if isinstance(block, Figure):
                block.section = name
    return section


def _numbered(report: Report, words: Words) -> Report:
    """What the PDF leaves out is counted apart, so that both forms use the same numbers."""
    seen: Counter[tuple[str, bool]] = Counter()

    def next_number(kind: str, html_only: bool) -> str:
        seen[kind, html_only] += 1
        return f"{SUPPLEMENT * html_only}{seen[kind, html_only]}"

    letters = iter(ascii_uppercase)
    for section in report.sections:
        is_lettered = section.appendix and not section.html_only
        section.number = next(letters) if is_lettered else next_number("section", section.html_only)
    for block in report.blocks:
        if isinstance(block, Figure | TableBlock):
            number = next_number(block.kind, block.html_only)
            block.label = words(f"page.{block.kind}", number=number)
            if isinstance(block, TableBlock):
                block.anchor = f"table-{number}"
    return report
