"""`report.labels` reaches every sentence, table and chart, and nothing that a program reads."""

import re

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.render.labelling import labels_of
from tests.display.pages import Report, text_of
from tests.small import presented

LABELS = {
    "zq_inc": "Income",
    "zq_sal": "Salary",
    "zq_age": "Age",
    "zq_shop": "Shop",
    "zq_day": "Day",
    "zq_sex": "Sex",
    "zq_ref_id": "Reference",
    "zq_bad": "Default",
}


@pytest.fixture(scope="module")
def record():
    """With warnings, groups, segments, proxies, reasons and a baseline, which all name columns."""
    generator, count = np.random.default_rng(0), 900
    rows = pd.DataFrame(generator.normal(size=(count, 3)), columns=list(LABELS)[:3])
    rows["zq_sal"] = rows.zq_inc + 0.2 * rows.zq_sal
    # A level may equal a column's name.
    rows["zq_shop"] = generator.choice(["east", "zq_age"], count)
    rows["zq_day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        generator.integers(900, size=count), "D"
    )
    rows["zq_sex"] = np.where(rows.zq_inc + generator.normal(size=count) > 0, "f", "m")
    rows["zq_ref_id"] = [f"r{n}" for n in range(count)]
    risk = (
        2 * rows.zq_inc + rows.zq_age + 2 * (rows.zq_shop == "east") + generator.normal(size=count)
    )
    target = (risk > 3).astype(int).rename("zq_bad")
    rows.loc[600:, "zq_age"] += 1.5
    params = {"n_estimators": 8, "num_leaves": 5, "class_weight": "balanced", "learning_rate": 0.3}
    config = {
        "report": {"labels": LABELS},
        "expect": {"zq_inc": "decreasing"},
        "model": {"params": params},
        "shap": {"background_rows": 20, "audit_rows": 0},
        "refit": {"max_features": 2},
        "stability": {"repeats": 1, "folds": 2},
        "segments": {"columns": ["zq_shop"], "protected": ["zq_sex"]},
        "reasons": {"cutoff": 0.5},
    }

    def review(config, **options):
        given = {"train": (rows[:600], target[:600]), "config": config, "n_jobs": 1}
        return reportgen.review(None, rows[600:], target[600:], **given, **options)

    earlier = {"model": {"params": params | {"n_estimators": 2}}, "refit": {"enabled": False}}
    return review(config, baseline=review(config | earlier))


@pytest.fixture(scope="module")
def report(record, tmp_path_factory):
    only_html = presented(record, formats=["html"])
    return Report(only_html.save(tmp_path_factory.mktemp("labels") / "out"))


def test_no_sentence_table_or_chart_shows_a_columns_own_name(report, record):
    assert {"unexpected_direction", "feature_drift", "proxy"} <= {c.code for c in record.warnings}
    # The settings are given as typed, and an entry says which column it is of.
    shown = {k: v for k, v in report.sections.items() if k not in ("method", "features")}
    assert shown.keys() >= {"front", "changes", "segments", "reasons", "drift", "cases", "data"}
    for name, section in shown.items():
        text = " ".join([*section.element.itertext(), *(f.description for f in section.figures)])
        assert set(re.findall(r"zq_\w+", text)) <= {"zq_age"}, name
        for table in section.tables:
            assert "zq_age" not in {row.get("Feature") for row in table.rows}, name


def test_the_warnings_name_the_feature_and_the_target(report):
    warnings = " ".join(report.sections["front"].answers("wrong"))
    assert "The model expects Default to be 1 in" in warnings
    assert "The chance that Default is 1 was expected to fall with Income, but it rises" in warnings


def test_a_level_keeps_its_text(report):
    (line,) = (r for r in report.sections["effects"].tables[0].rows if r["Feature"] == "Shop")
    assert line["Direction"] == "“east” raises Default; “zq_age” lowers it"
    assert text_of(report.page.find(".//h1")) == "What the model of Default relies on"


def test_the_record_and_its_tables_keep_the_columns_own_names(report, record):
    assert {item.name for item in report.record.study.evidence} <= LABELS.keys()
    for name in ("importance", "directions", "verdicts"):
        assert set(record.tables[name].feature) <= LABELS.keys()


def test_a_label_never_stands_for_two_columns(record):
    given = {"zq_inc": "Pay", "zq_sal": "Pay", "zq_age": "zq_shop"}
    assert labels_of(presented(record, labels=given)) == {
        "zq_inc": "Pay (zq_inc)",
        "zq_sal": "Pay (zq_sal)",
        "zq_age": "zq_shop (zq_age)",
    }
