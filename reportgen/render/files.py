"""Every file of an output folder, as bytes."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from pathlib import Path

from reportgen.output.loading import load_reasons, load_rows
from reportgen.output.manifest import HTML, PDF, REASONS, RECORD, ROWS
from reportgen.record.changes import Comparison
from reportgen.record.schema import Bundle
from reportgen.render.charts.later import draw
from reportgen.render.charts.standalone import standalone_svg
from reportgen.render.html import Pages, for_frame
from reportgen.render.limited import within_limits
from reportgen.render.pdf import NoPangoError, Printed, pdf_of, with_notice
from reportgen.render.press import Press
from reportgen.render.report import COMPARISON_GENERATOR, comparison_report, report_of
from reportgen.render.sections import tables_of, view_of
from reportgen.render.short_form import short_form
from reportgen.render.tables import csv_of
from reportgen.render.wording import Words
from reportgen.terms import Format, Language

# Several times what the built-in templates take.
LAYOUT_SECONDS, ROWS_A_SECOND = 25, 20
MOST_LACKING = 12


def files_of(
    record: Bundle, formats: Sequence[Format], press: Press | None = None
) -> tuple[dict[str, bytes], NoPangoError | None]:
    """The files by relative path, and the reason if the PDF is not among them."""
    pages = _pages(record)
    files = {RECORD: record.to_json()}
    printing = _start_pdf(pages, files[RECORD], press) if "pdf" in formats else None
    if record.rows is not None:
        files[ROWS] = record.rows.to_parquet(index=False)
    if (reasons := load_reasons(record)) is not None:
        files[REASONS] = reasons
    for name, table in tables_of(record).items():
        files[f"tables/{name}.csv"] = csv_of(table)
    draw(pages.report.figures, press.share if press else None)
    for figure in pages.report.figures:
        files[f"charts/{figure.name}.svg"] = standalone_svg(figure).encode()
    if "html" in formats:
        files[HTML] = pages.screen().encode()
    if printing:
        try:
            files[PDF] = _finished_pdf(pages, files[RECORD], printing())
        except NoPangoError as shortfall:
            return files | {HTML: files.get(HTML) or pages.screen().encode()}, shortfall
    return files, None


def notebook_frame(record: Bundle) -> str:
    load_rows(record)
    return _framed(_pages(record).screen())


def comparison_frame(comparison: Comparison, language: Language) -> str:
    return _framed(comparison_file(comparison, "html", language).decode())


def _framed(page: str) -> str:
    """In a frame, so that its styles and the notebook's leave each other alone."""
    return (
        f'<iframe title="reportgen" sandbox="allow-scripts" srcdoc="{escape(for_frame(page))}" '
        'style="width: 100%; height: 820px; border: 1px solid #d5d9df"></iframe>'
    )


def comparison_file(comparison: Comparison, kind: Format, language: Language) -> bytes:
    words = Words(language)
    pages = Pages(comparison_report(comparison, words), words)
    if kind == "html":
        return pages.screen().encode()
    return _finished_pdf(pages, None, _start_pdf(pages, None)())


def is_comparison_file(path: Path) -> bool:
    """Whether `diff` wrote it, and so may write it again."""
    if path.suffix.lower() == ".html":
        return f'name="generator" content="{COMPARISON_GENERATOR}"'.encode() in path.read_bytes()
    from pypdf import PdfReader
    from pypdf.errors import PyPdfError

    try:
        metadata = PdfReader(path, strict=True).metadata
    except PyPdfError:
        return False
    return metadata is not None and metadata.creator == COMPARISON_GENERATOR


def _start_pdf(
    pages: Pages, record_json: bytes | None, press: Press | None = None, lacking: str = ""
) -> Callable[[], Printed]:
    report = pages.report
    draw(short_form(report).figures, press.share if press else None)
    html = pages.printed(lacking)
    lay_out = partial(pdf_of, html, report.date, record_json)
    if foreign := [*report.templates, *(["the logo"] if report.logo else [])]:
        seconds = LAYOUT_SECONDS + short_form(report).table_rows // ROWS_A_SECOND
        return partial(within_limits, lay_out, seconds, ", ".join(foreign))
    return press.start(lay_out) if press else lay_out


def _finished_pdf(pages: Pages, record_json: bytes | None, printed: Printed) -> bytes:
    pdf, lacking = printed
    if lacking:
        warnings.warn(
            f"No font on this system has the characters {lacking[:MOST_LACKING]}, so the PDF shows "
            "boxes for them; the HTML keeps them. Install a font that has them (on Debian: "
            "sudo apt-get install fonts-noto-core) and render again, or set report.labels.",
            stacklevel=1,
        )
        # WeasyPrint's own boxes are wider than the room it gives them, and overprint other text.
        pdf = _start_pdf(pages, record_json, lacking=lacking)().pdf
    notice = pages.printed_notice()
    return with_notice(pdf, pdf_of(notice, pages.report.date, None).pdf) if notice else pdf


def _pages(record: Bundle) -> Pages:
    view = view_of(record)
    for_templates = record.model_dump(mode="json") if record.presentation.templates else None
    return Pages(report_of(view), view.words, for_templates)
