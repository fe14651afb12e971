"""The files of a report: users' text, privacy, fonts, and the user's own templates."""

import csv
import io
import logging
import os
import re
import subprocess
import sys
from html import escape
from xml.etree import ElementTree

import pytest
from PIL import Image
from pypdf import PdfReader

import reportgen
from reportgen.errors import ConfigError
from reportgen.render.charts.labels import told_apart, widest
from reportgen.render.files import files_of
from tests import small
from tests.small import pdf_text, presented


@pytest.fixture(scope="module")
def files(awkward_review):
    return files_of(awkward_review, ["html", "pdf"])[0]


def page_with(record, form="html", **changes):
    return files_of(presented(record, **{"sections": []} | changes), [form])[0][f"report.{form}"]


def test_users_text_stays_text(files):
    html, pdf = files["report.html"].decode(), " ".join(pdf_text(files["report.pdf"]))
    for text in [*small.AWKWARD_NAMES[:4], "<b>Risk</b>", "{{ 6*7 }}", "<img src=x>", "<u>"]:
        assert escape(text) in html
        assert text in pdf
    assert html.count("<script") == 1
    assert "<img" not in html


def test_no_table_holds_a_formula(files):
    tables = [content.decode() for name, content in files.items() if name.endswith(".csv")]
    cells = {cell for table in tables for row in csv.reader(io.StringIO(table)) for cell in row}
    assert {"'=1+1", "'+1"} <= cells
    assert [cell for cell in cells if cell.startswith(("=", "+", "@"))] == []


def test_nothing_forwarded_identifies_a_row(files):
    for name, content in files.items():
        if name.endswith((".html", ".json", ".csv", ".svg")):
            assert small.RARE_LABEL.encode() not in content, name
            assert not re.search(rb"(?<![\w./+])98,?765\b|\b98\.7\d*k", content), name


def test_each_chart_is_a_file_that_says_how_it_was_made(files, awkward_review):
    charts = {name: content for name, content in files.items() if name.startswith("charts/")}
    assert len(charts) == files["report.html"].count(b"<figure>") > 12
    for content in charts.values():
        texts = ElementTree.fromstring(content).iterfind(".//{*}text")
        assert awkward_review.id in " ".join(text.text or "" for text in texts)


def test_the_pdf_carries_its_record_bookmarks_and_id(files, awkward_review):
    pdf = PdfReader(io.BytesIO(files["report.pdf"]))
    assert pdf.attachments["record.json"] == [files["record.json"]]
    assert any("Verdicts" in entry.title for entry in pdf.outline[1])
    assert all(awkward_review.id in page for page in pdf_text(files["report.pdf"]))


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_experiment_renders_in_japanese_without_a_warning(small_experiment, caplog):
    with caplog.at_level(logging.WARNING):
        pdf = page_with(small_experiment, "pdf", language="ja", paper="Letter", sections=None)
    assert caplog.messages == []
    assert "適用範囲と限界" in "".join(pdf_text(pdf))
    assert PdfReader(io.BytesIO(pdf)).pages[0].mediabox.width == 8.5 * 72


def test_a_review_renders_in_japanese_with_no_system_font(files, tmp_path):
    for name in ("record.json", "rows.parquet"):
        (tmp_path / name).write_bytes(files[name])
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    command = ["render", tmp_path, "--language", "ja", "--output", tmp_path / "ja", "--verbose"]
    result = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-m", "reportgen", *command],
        env=os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")},
        capture_output=True,
        text=True,
    )
    # WeasyPrint logs every glyph that it lacks, and --verbose prints the log.
    assert [line for line in result.stderr.splitlines() if "rendering took" not in line] == []
    text = "".join(pdf_text((tmp_path / "ja/report.pdf").read_bytes())).replace(" ", "")
    assert small.AWKWARD_NAMES[4] in text
    assert "Łódź" in text


def test_a_record_without_its_rows_says_which_charts_are_missing(awkward_review):
    record = presented(awkward_review, sections=["modes", "effects", "interactions", "cases"])
    record.rows = None
    assert b"they need rows.parquet" in files_of(record, ["html"])[0]["report.html"]


def test_a_notebook_gets_the_report_and_dataframes(small_experiment):
    assert "x1&lt;/b&gt; came first" in presented(small_experiment, sections=[])._repr_html_()
    shares = small_experiment.tables["importance"].groupby(["rho", "seed", "method"])["share"]
    assert shares.sum().to_numpy() == pytest.approx(1)


def test_a_record_loaded_from_its_folder_shows_its_point_charts(files, tmp_path):
    for name in ("record.json", "rows.parquet"):
        (tmp_path / name).write_bytes(files[name])
    shown = presented(reportgen.load(tmp_path), sections=["effects"])._repr_html_()
    assert "Signed SHAP values" in shown


def test_a_template_overrides_one_section_and_css_stays_css(small_experiment):
    templates = {
        "limits.html": "<h2>Ours: {{ section.title }}, {{ record.study.scenario }}</h2>",
        "custom.css": "h1 { color: teal } </style><script>",
    }
    html = page_with(small_experiment, sections=["limits", "checks"], templates=templates).decode()
    assert "Ours: Scope and limits, linear" in html
    assert "Every check, warnings first" in html
    assert "color: teal" in html
    assert html.count("</style>") == 1


@pytest.mark.parametrize(
    "source", ["{{ report.__class__.__mro__ }}", "{{ words.get_field('0.__class__', [1], {}) }}"]
)
def test_a_template_cannot_leave_the_sandbox(small_experiment, source):
    with pytest.raises(ConfigError, match=r"front\.html"):
        page_with(small_experiment, templates={"front.html": source})


def test_rendering_reads_no_outside_file(small_experiment, tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "secret.png")
    source = f'<img src="{(tmp_path / "secret.png").as_uri()}">'
    with pytest.raises(ConfigError, match="fetches nothing"):
        page_with(small_experiment, "pdf", templates={"front.html": source})


def test_a_logo_is_embedded_and_a_damaged_one_refused(tmp_path):
    Image.new("RGB", (40, 20), "teal").save(tmp_path / "logo.png")
    config = small.EXPERIMENT | {"report": {"logo": str(tmp_path / "logo.png"), "sections": []}}
    reportgen.build(config, tmp_path / "out", formats=["pdf"])
    assert [
        image.image.size for image in PdfReader(tmp_path / "out/report.pdf").pages[0].images
    ] == [(40, 20)]
    (tmp_path / "logo.png").write_bytes(b"not an image")
    with pytest.raises(ConfigError, match="not a readable PNG"):
        reportgen.build(config)


@pytest.mark.parametrize(
    "pattern", ["{}_" + "x" * 50, "x" * 50 + "_{}", "東" * 12 + "{}" + "所" * 9]
)
def test_long_labels_fit_and_stay_distinct_wherever_they_differ(pattern):
    labels = told_apart([pattern.format(n) for n in range(12)], 0.9, 7)
    assert len(set(labels)) == 12
    assert widest(labels, 7) <= 0.9
