"""The PDF as the short form, the HTML as the whole, and how either gets written."""

import re

import pytest

import reportgen
from reportgen.errors import ConfigError
from reportgen.render.files import files_of
from tests.display.pages import Report, text_of
from tests.small import pdf_text, presented


@pytest.fixture(scope="module")
def saved(wide_review, tmp_path_factory):
    return Report(wide_review.model_copy().save(tmp_path_factory.mktemp("wide") / "out"))


def printed(record, **changes):
    return " ".join(pdf_text(files_of(presented(record, **changes), ["pdf"])[0]["report.pdf"]))


def shown_names(record):
    return [{"x_2": "Years as a customer"}.get(e.name, e.name) for e in record.study.evidence]


def test_every_table_of_features_has_them_all(saved, wide_review):
    tables = [(name, t) for name, t in saved.blocks("table") if t.header[0] == "Feature"]
    assert {name for name, _ in tables} >= {"importance", "verdicts", "effects", "splits", "data"}
    for name, table in tables:
        assert {row["Feature"] for row in table.rows} == set(shown_names(wide_review)), name


def test_an_entry_repeats_its_features_row_of_every_table(saved, wide_review):
    entries = saved.sections["features"].element.findall("article")
    assert [entry.find("h3").text.strip() for entry in entries] == shown_names(wide_review)
    tables = [table for _, table in saved.blocks("table") if table.header[0] == "Feature"]
    for name, entry in zip(shown_names(wide_review), entries, strict=True):
        rows = [row for table in tables for row in table.rows if row["Feature"] == name]
        expected = [
            f"{title.rpartition(': ')[2]} {text}"
            for row in rows
            for title, text in list(row.items())[1:]
            if text not in ("", "–")
        ]
        spans = entry.findall("dl/dd/p/span")
        assert [text_of(s) for s in spans if s.find(".//{*}svg") is None] == expected
    assert entries[0].find(".//{*}svg") is not None


def test_the_pdf_says_what_it_leaves_out_and_numbers_the_rest_as_the_html_does(saved, wide_review):
    text = " ".join(pdf_text((saved.folder / "report.pdf").read_bytes()))
    note = re.search(r"Only in the HTML report[^.]*", text)[0]
    for name in ("primer", "stages", "splits"):
        assert saved.sections[name].element.find("h2/span").tail in note
    assert re.search(r"The HTML report has 2\d more rows", text)
    labels = [text_of(span) for span in saved.page.iterfind(".//span[@class='label']")]
    assert re.findall(r"(?:Figure|Table) S?\d+\.", text) == [x for x in labels if " S" not in x]
    assert any(" S" in label for label in labels)


def test_a_table_that_the_pdf_cuts_sums_up_the_rest(wide_review):
    text = printed(wide_review, sections=["importance"], top_features=5)
    shares = {i.feature: i.share for i in wide_review.study.importance if i.method == "gain"}
    rest = sum(shares[item.name] for item in wide_review.study.evidence[5:])
    assert re.search(rf"35 others( \S+% –){{3}} {rest:.1%} – The HTML report has 35 more", text)


def test_a_feature_adds_little_enough_for_a_thousand_to_fit_in_5_mb(saved):
    html = (saved.folder / "report.html").read_text(encoding="utf-8")
    growing = re.findall(r"<tbody>.*?</tbody>|<article.*?</article>", html, re.DOTALL)
    # Training rows and longer names add about half as much again.
    assert 1000 < len("".join(growing).encode()) / 40 < 3000


def test_a_named_section_enters_the_pdf_whole(wide_review):
    text = printed(wide_review, sections=["default", "primer", "cases"])
    assert "Rows, ordered by" in text
    assert "Shapley" in re.sub(r"Only in the HTML report[^.]*", "", text).split("Method and")[-2]
    assert "Scope and limits" in text


def test_what_a_template_takes_out_stays_out_of_the_entries(wide_review):
    def page(template):
        record = presented(wide_review, sections=["data"], templates={"data.html": template})
        return files_of(record, ["html"])[0]["report.html"]

    assert b"<article" in page('{% include "section.html" %}<p>Ours</p>')
    assert b"<article" not in page("<p>Withheld</p>")


def test_a_saved_record_is_the_record_and_a_bad_format_is_refused(saved, wide_review, tmp_path):
    assert reportgen.load(saved.folder / "report.pdf").id == wide_review.id
    assert saved.rows.equals(wide_review.rows)
    with pytest.raises(ConfigError, match="formats"):
        wide_review.save(tmp_path, ["docx"])


def test_a_comparison_shows_itself(small_experiment):
    shown = reportgen.compare(small_experiment, small_experiment)._repr_html_()
    assert shown.startswith("<iframe")
    assert small_experiment.id in shown


def test_a_reason_for_skipping_is_given_once(saved, wide_review):
    assert sum(s.reason == "no_training_data" for s in wide_review.study.skipped) > 2
    (item,) = (i for i in saved.sections["limits"].items if "No training rows were given" in i)
    assert "the noise line" in item and "stability over refits" in item


def test_the_strongest_pair_is_in_the_matrix(wide_review, tmp_path):
    record = presented(wide_review, sections=["interactions"]).model_copy(deep=True)
    found = record.study.interactions
    assert len(found.features) > 9
    found.pairs[0].first, found.pairs[0].second = last = found.features[-2:]
    record.rows = None
    cells = Report(record.save(tmp_path, ["html"])).sections["interactions"].figures[0].matrix()
    shown = cells[f"{last[0]} [7]", "[8]"]
    assert float(shown) == pytest.approx(found.matrix[-2][-1], abs=0.01)
