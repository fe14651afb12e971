"""Where the PDF's pages break, and scripts other than Latin and Japanese."""

import io
from html import unescape

import pytest
from pypdf import PdfReader

from reportgen.render import charts
from reportgen.render.charts.labels import shortened
from reportgen.render.charts.style import INK, Look
from reportgen.render.document import (
    FactList,
    Figure,
    Heading,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.files import files_of
from reportgen.render.pdf import pdf_of
from reportgen.render.wording import NAME_END, NAME_START
from tests.render.made_up import blank_figure, pages_of
from tests.small import pdf_text, presented

HEBREW, ARABIC = "הכנסה חודשית", "الدخل الشهري"
# Unassigned, so that no system has a font for them.
UNKNOWN = "\u0e5c\u0e5d\u0e5e"


def printed(sections):
    return pdf_of(pages_of(sections).printed(), "2020-01-01", None)


@pytest.mark.parametrize("filled", range(420, 660, 60))
def test_a_heading_stays_with_its_chart_and_the_last_page_is_not_nearly_empty(filled):
    ending = [FactList([(f"Fact {n}", "value") for n in range(4)]) for _ in range(3)]
    sections = [
        Section([blank_figure("Filler", filled)]),
        Section([Paragraph("Summary"), blank_figure("Caption", 150)], "Guide", "Heading"),
        Section([blank_figure("Filler", 70), Heading("Last"), *ending, Paragraph("End")]),
    ]
    pages = pdf_text(printed(sections[:2]).pdf)
    assert "Heading Guide Summary Caption" in pages[-1]
    pages = pdf_text(printed(sections[::2]).pdf)
    assert pages[-1].count("Fact") == 12


def test_labels_that_read_from_the_right_are_drawn_from_the_right():
    names = [HEBREW, ARABIC]
    panel = charts.bars.Panel("", "", [charts.bars.Series([1, 2], Look(INK))])
    figure = charts.bars.feature_rows(Figure("bars", "", "", ""), names, [panel])
    pages = pages_of([Section([figure])])
    assert all(name in unescape(pages.screen()) for name in names)
    pdf, lacking = printed([Section([figure, *map(Paragraph, names)])])
    assert lacking == ""
    # pypdf turns letters that are drawn from the right back into the order of reading.
    lines = PdfReader(io.BytesIO(pdf)).pages[0].extract_text().replace("\0", "").splitlines()
    assert lines.count(HEBREW) == 2
    # It cannot read joined letters, but the chart must have the same ones as the paragraph.
    in_paragraph, in_chart = (line for line in lines if ARABIC[0] in line)
    assert in_chart == in_paragraph


def test_letters_that_no_font_has_become_boxes_with_a_warning(small_experiment):
    record = presented(small_experiment, sections=[], title=f"Before {UNKNOWN} after")
    with pytest.warns(UserWarning, match=f"{UNKNOWN}.*fonts-noto-core"):
        files, _ = files_of(record, ["html", "pdf"])
    first = pdf_text(files["report.pdf"])[0]
    assert "Before □□□ after" in first
    assert "no installed font" in first
    assert UNKNOWN in files["report.html"].decode()


@pytest.mark.parametrize("room", [0.8, 0.9, 1.0, 1.1])
def test_a_shortened_label_leaves_no_vowel_sign_without_its_letter(room):
    assert shortened("कि" * 30, room, 7).split("...")[1].startswith("क")


@pytest.mark.parametrize("name", ["MonthlyCharges", "monthly_charges_in_the_last_quarter"])
def test_a_name_at_the_end_of_a_line_is_not_split(name):
    marked = f"{NAME_START}{name}{NAME_END}"
    sentences = [Paragraph(f"{'i ' * count}{marked}, {marked}, end") for count in range(40, 110)]
    pdf = printed([Section(sentences)]).pdf
    assert " ".join(pdf_text(pdf)).count(name) == 2 * len(sentences)


def test_a_table_of_one_row_does_not_follow_the_next_chart_to_its_page():
    table = TableBlock("Short", [TableColumn("Title", ["Cell"])])
    blocks = [blank_figure("Tall", 560), *(Paragraph("Line") for _ in range(9))]
    sections = [Section([table]), Section(blocks, title="Next")]
    first, second, *_ = pdf_text(printed(sections).pdf)
    assert "Cell" in first and "Next" in second


def test_the_font_shorthand_of_older_matplotlib_is_spelled_out():
    tag = """<text style="font: 700 7.2px 'Report Sans', 'DejaVu Sans'; fill: #000">"""
    spelled = '<text style="font-weight: 700; font-size: 7.2px; fill: #000">'
    assert charts.sheet._without_family(tag) == spelled


def test_no_first_word_is_left_alone_where_only_the_space_before_a_name_does_not_fit():
    sentence = "Among the leading features the strongest pair is <b>Contract</b> and more."
    paragraphs = "".join(f'<p style="width: {width}px">{sentence}</p>' for width in range(200, 340))
    content = pdf_of(f'<body style="font-size: 12px">{paragraphs}', "2020-01-01", None).pdf
    lines = [
        n for page in PdfReader(io.BytesIO(content)).pages for n in page.extract_text().split("\n")
    ]
    assert sum(line.startswith("Among the") for line in lines) == 140
