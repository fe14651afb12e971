"""The PDF is the short form of the report; the HTML is the whole."""

from dataclasses import replace

from reportgen.render.document import Block, Report, Section, TableBlock


def short_form(report: Report) -> Report:
    return replace(
        report,
        sections=[_shortened(section) for section in report.sections if not section.html_only],
        left_out=[replace(section, blocks=[]) for section in report.sections if section.html_only],
        entries=[],
    )


def settle(section: Section, *, is_asked_for: bool) -> None:
    """Make a section and its blocks agree on what the PDF leaves out."""
    for block in section.blocks:
        block.html_only = (block.html_only or section.html_only) and not is_asked_for
    section.html_only = bool(section.blocks) and all(block.html_only for block in section.blocks)


def _shortened(section: Section) -> Section:
    return replace(section, blocks=[_cut(block) for block in section.blocks if not block.html_only])


def _cut(block: Block) -> Block:
    if not isinstance(block, TableBlock) or block.pdf_rows is None:
        return block
    kept, left_out = block.pdf_rows, len(block.columns[0].cells) - block.pdf_rows
    if left_out <= 0:
        return block
    columns = [
        replace(column, cells=[*column.cells[:kept], *block.rest[index : index + 1]])
        for index, column in enumerate(block.columns)
    ]
    return replace(block, columns=columns, left_out=left_out, totals=int(bool(block.rest)))
