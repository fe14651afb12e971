"""Every file of an output folder, as bytes."""

from collections.abc import Sequence
from functools import partial
from html import escape
from pathlib import Path

from reportgen.output.loading import load_rows
from reportgen.output.manifest import HTML, PDF, RECORD, ROWS
from reportgen.record.changes import Comparison
from reportgen.record.schema import Bundle
from reportgen.render.charts.standalone import standalone_svg
from reportgen.render.document import TableBlock
from reportgen.render.html import Pages, for_frame
from reportgen.render.limited import within_limits
from reportgen.render.pdf import NoPangoError, pdf_of, with_notice
from reportgen.render.report import COMPARISON_GENERATOR, comparison_report, report_of
from reportgen.render.sections import tables_of, view_of
from reportgen.render.tables import csv_of
from reportgen.render.wording import Words
from reportgen.terms import Format, Language

# Several times what the built-in templates take.
LAYOUT_SECONDS, ROWS_A_SECOND = 25, 20


def files_of(
    record: Bundle, formats: Sequence[Format]
) -> tuple[dict[str, bytes], NoPangoError | None]:
    """The files by relative path, and the reason if the PDF is not among them."""
    pages = _pages(record)
    files = {RECORD: record.to_json()}
    if record.rows is not None:
        files[ROWS] = record.rows.to_parquet(index=False)
    for name, table in tables_of(record).items():
        files[f"tables/{name}.csv"] = csv_of(table)
    for figure in pages.report.figures:
        files[f"charts/{figure.name}.svg"] = standalone_svg(figure).encode()

    shortfall = None
    if "pdf" in formats:
        try:
            files[PDF] = _pdf(pages, files[RECORD])
        except NoPangoError as error:
            shortfall = error
    if "html" in formats or shortfall:
        files[HTML] = pages.screen().encode()
    return files, shortfall


def notebook_frame(record: Bundle) -> str:
    """The report in a frame, so that its styles and the notebook's leave each other alone."""
    load_rows(record)
    page = for_frame(_pages(record).screen())
    return (
        f'<iframe title="reportgen" sandbox="allow-scripts" srcdoc="{escape(page)}" '
        'style="width: 100%; height: 820px; border: 1px solid #d5d9df"></iframe>'
    )


def comparison_file(comparison: Comparison, kind: Format, language: Language) -> bytes:
    words = Words(language)
    pages = Pages(comparison_report(comparison, words), words)
    return _pdf(pages, None) if kind == "pdf" else pages.screen().encode()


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


def _pdf(pages: Pages, record_json: bytes | None) -> bytes:
    report = pages.report
    lay_out = partial(pdf_of, pages.printed(), report.date, record_json)
    foreign = [*report.templates, *(["the logo"] if report.logo else [])]
    if not foreign:
        return lay_out()
    rows = sum(len(block.rows) for block in report.blocks if isinstance(block, TableBlock))
    pdf = within_limits(lay_out, LAYOUT_SECONDS + rows // ROWS_A_SECOND, ", ".join(foreign))
    notice = pages.printed_notice()
    return with_notice(pdf, pdf_of(notice, report.date, None)) if notice else pdf


def _pages(record: Bundle) -> Pages:
    view = view_of(record)
    for_templates = record.model_dump(mode="json") if record.presentation.templates else None
    return Pages(report_of(view), view.words, for_templates)
