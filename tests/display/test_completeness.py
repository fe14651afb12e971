"""Nothing is shown that no test checks, and every format shows the same."""

import re
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pypdf import PdfReader

from tests.display.claims import on
from tests.display.pages import text_of
from tests.display.studies import COMPARISONS, EXPERIMENTS, REBUILT, REPORTS, REVIEWS

FOLDER = Path(__file__).parent


@pytest.fixture(scope="module")
def claims():
    """Each with the name of its file."""
    return [
        (test.claim, path.name)
        for path in sorted(FOLDER.glob("test_*.py"))
        for name, test in vars(import_module(f"tests.display.{path.stem}")).items()
        if name.startswith("test_") and hasattr(test, "claim")
    ]


@on(*REPORTS)
def test_every_table_figure_and_csv_file_has_a_test(report, report_name, claims):
    own = [(claim, file) for claim, file in claims if report_name in claim.reports]
    # A rebuilt report writes the files of the study that it repeats.
    kinds = ("table", "figure") if report_name in REBUILT else ("table", "figure", "csv")
    unchecked = [
        _advice(report_name, kind, section, block, own)
        for kind in kinds
        for section, block in report.blocks(kind)
        if not any(claim.kind == kind and claim.fits(section, block) for claim, _ in own)
    ]
    assert not unchecked, "\n".join(unchecked)


def _advice(report_name, kind, section, block, claims):
    files = [file for claim, file in claims if section and claim.section == section]
    place = f"tests/display/{files[0]}" if files else "its section's file in tests/display/"
    arguments = [repr([report_name]), *([repr(section)] if section else [])]
    return (
        f"No test checks the {kind} {block.caption!r}. Add one to {place}, marked "
        f"@covers({', '.join(arguments)}, {kind}={block.caption[:24]!r})."
    )


@on(*REPORTS)
def test_the_reader_of_pages_misses_no_table_or_chart(report):
    tables = [table for table in report.page.iter("table") if table.get("class") != "signatures"]
    assert len(tables) == len(report.blocks("table"))
    in_cells = report.page.findall(".//span[@class='picture']/{*}svg")
    assert len(report.page.findall(".//{*}svg")) - len(in_cells) == len(report.blocks("figure"))


@on(*REVIEWS, *EXPERIMENTS)
def test_the_chart_files_draw_what_the_page_draws(report):
    def drawing(svg):
        marks = [element for element in svg.find("{*}g").iter() if element.get("style")]
        return [
            (m.get("d", "").split(), m.get("x", ""), m.get("y", ""), m.text or "") for m in marks
        ]

    files = [ElementTree.parse(path).getroot() for path in report.folder.glob("charts/*.svg")]
    inline = [figure.svg for _, figure in report.blocks("figure")]
    assert sorted(map(drawing, files)) == sorted(map(drawing, inline))


@on(*REBUILT, *COMPARISONS)
def test_page_one_of_the_pdf_says_what_the_html_says(report):
    def squeezed(text):
        return re.sub(r"\s", "", text).casefold()

    front = report.sections["front"].element
    texts = [
        text_of(e)
        for tag in ("p", "li", "dd", "figcaption", "{*}text")
        for e in front.findall(f".//{tag}")
    ]
    printed = squeezed(PdfReader(report.folder / "report.pdf").pages[0].extract_text())
    with_numbers = [text for text in texts if re.search(r"\d", text)]
    assert len(with_numbers) >= 3
    assert [text for text in with_numbers if squeezed(text) not in printed] == []
