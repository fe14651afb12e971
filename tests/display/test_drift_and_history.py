"""Drift in a review and in a comparison, and the records of a folder over time."""

import pandas as pd
import pytest

from reportgen.output.folder import publish
from tests.changes.quarters import changed, quarter, reviewed, trained
from tests.display.charts import drawn_at
from tests.display.claims import covers
from tests.display.pages import Report
from tests.display.reading import assert_says
from tests.display.studies import REFITTED

STATUSES = {"unused": "not used"}
CONFIG = {"data": {"date": "when"}, "report": {"sections": ["drift", "history"]}}


def assert_drift(table, drift):
    rows = []
    for each in drift.features:
        missing = {f"{part:.0%}": None for part in (each.missing_old, each.missing_new)}
        what = {"median": ("median", each.old, each.new), "missing": (each.old, each.new)}
        rows.append(
            {"Feature": each.feature, "Finding": STATUSES.get(each.status, each.status)}
            | {"What changed": each.form and what[each.form], "PSI": each.psi}
            | {"Missing": " → ".join(missing), "New values": each.outside}
            | {"SHAP shift": each.shap_shift}
        )
    table.assert_rows(rows)
    assert f"{drift.old_rows:,}" in table.caption and f"{drift.new_rows:,}" in table.caption
    assert_says(table.caption.split("add up")[1], sum(f.shap_shift for f in drift.features))


@covers(REFITTED, "drift", table="Each feature, from")
def test_each_feature_has_its_drift(table, report, study):
    assert_drift(table, study.drift)
    assert report.sections["drift"].paragraphs == ["No feature has drifted from the training rows."]


@covers(REFITTED, csv="drift.csv")
def test_the_file_has_the_same_unrounded(csv, study):
    assert list(csv.rows[0])[:3] == ["feature", "psi", "shap_shift"]
    csv.assert_rows(study.drift.features)


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    """Four quarters' records, and the report of the last, in which two columns broke."""
    folder, train, records = tmp_path_factory.mktemp("year"), quarter(0), []
    model = trained(train)
    for number in range(1, 4):
        rows = changed(quarter(number), when=pd.Timestamp(2026, 3 * number, 28))
        records.append(reviewed(model, rows, train, CONFIG))
        publish(folder, records[-1], {"record.json": records[-1].to_json()})
    frame = (rows := quarter(4))[0]
    broken = {"age": frame.age + 0.7, "income": frame.income.where(frame.index % 2 == 0)}
    rows = changed(rows, when=pd.Timestamp(2026, 12, 28), **broken)
    options = {"output": folder, "formats": ["html"], "baseline": records[0]}
    return [*records, reviewed(model, rows, train, CONFIG, **options)], Report(folder)


def test_a_review_says_what_drifted_and_what_that_did(year):
    _, report = year
    drift, section = report.record.study.drift, report.sections["drift"]
    assert_drift(section.tables[0], drift)
    moved = ["rose", drift.prediction.old, drift.prediction.new, "through", "age"]
    assert_says(section.paragraphs[0], "age", "income", "drifted", *moved, "2026-12-28")


def test_a_comparison_says_the_same_of_the_earlier_rows(year):
    (first, *_, last), report = year
    found = report.record.baseline
    drift, (age, income, *_) = found.drift, found.drift.features
    assert_drift(report.sections["changes"].tables[1], drift)
    (text,) = report.sections["front"].texts("div[@id='question-changes']/p")
    assert_says(
        text,
        *[first.id, first.created, "age", "income", "drifted", "got worse", "R²"],
        *[record.study.scores[0].held_out for record in (first, last)],
        *["beyond chance", "age", age.old, age.new, "income", income.old, income.new],
        *[drift.prediction.old, drift.prediction.new, "age", "2026-12-28", "2026-03-28"],
    )


def test_the_history_has_each_records_own_score_and_shares(year):
    records, report = year
    (figure,), (table,) = report.sections["history"].figures, report.sections["history"].tables
    studies = [record.study for record in records]
    shares = [
        {i.feature: i.share for i in s.importance if i.method == "interventional"} for s in studies
    ]
    table.assert_rows(
        [
            {"Built": record.created, "Record": record.id, "Period": study.snapshot.period.end}
            | {"R²": study.scores[0].held_out}
            | {f"Share: {name}": share for name, share in own.items()}
            for record, study, own in zip(records, studies, shares, strict=True)
        ]
    )
    score, by_feature = figure.titled(["Held-out R²", "Share, interventional SHAP"])
    for record, (date, heights) in zip(records, score.by_column("marker").items(), strict=True):
        assert date == record.study.snapshot.period.end
        assert heights == drawn_at([record.study.scores[0].held_out])
    bars = [score.y(line[:, 1]) for line in score.marks("line") if len(line) == 2]
    assert bars == [drawn_at([s.scores[0].low, s.scores[0].high]) for s in studies]
    assert set(figure.key) == set(shares[-1])
    for name, colour in figure.key.items():
        (line,) = by_feature.marks("line", colour)
        assert by_feature.y(line[:, 1]) == drawn_at([own[name] for own in shares])
