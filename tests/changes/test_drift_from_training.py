"""Planted changes in the held-out rows of a review."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from reportgen.record.privacy import Gate
from reportgen.rows import Rows
from reportgen.studies.review.checks.data import code_mismatch
from tests.changes.quarters import changed, quarter, reviewed
from tests.studies.review.planted import fit

ROWS, _ = LATER = quarter(3)
FAULTS = {
    "range": ("income", ROWS.income * 100),
    "missing": ("age", ROWS.age.where(ROWS.index % 11 == 0)),
    "swap": ("region", ROWS.region.cat.rename_categories({"basic": "pro", "pro": "basic"})),
    "mix": ("region", ROWS.region.where(ROWS.index % 2 == 0, "pro")),
}


def warned(record):
    return {c.feature: c.facts for c in record.warnings if c.code == "feature_drift"}


def test_fresh_rows_have_not_drifted(fresh):
    assert {feature.status for feature in fresh.study.drift.features} == {"steady"}
    assert [c.status for c in fresh.checks if c.code == "feature_drift"] == ["passed"]


@pytest.mark.parametrize("form", FAULTS)
def test_a_fault_is_named_alone_and_the_shifts_add_up(form, model, train):
    name, values = FAULTS[form]
    rows = changed(LATER, **{name: values}, flat=ROWS.flat + 5)
    record = reviewed(model, rows, train)
    drift = record.study.drift
    assert {feature: facts["form"] for feature, facts in warned(record).items()} == {name: form}
    assert drift.features[0].feature == name
    assert [f.feature for f in drift.features if f.status == "unused"] == ["flat"]
    shift = model.predict(rows[0]).mean() - model.predict(train[0]).mean()
    assert sum(f.shap_shift for f in drift.features) == pytest.approx(shift, abs=1e-9)


def test_without_labels_a_classifier_still_tells_of_its_predictions_and_period(train):
    labelled = train[0], pd.cut(train[1], [-np.inf, 9, 11, np.inf], labels=list("abc")).astype(str)
    model = fit(labelled, n_estimators=8)
    days = pd.Timestamp("2026-04-01") + pd.to_timedelta(ROWS.index % 40, "D")
    rows = ROWS.assign(age=ROWS.age + 0.8, when=days)
    record = reviewed(model, (rows, None), labelled, {"data": {"date": "when"}})
    drift = record.study.drift
    assert list(warned(record)) == ["age"] and drift.prediction.counts and drift.target is None
    assert (drift.new_period.start, drift.new_period.end) == ("2026-04-01", "2026-05-10")
    was, now = (model.predict(side, raw_score=True) for side in (train[0], rows[list(ROWS)]))
    shift = (now.mean(axis=0) - was.mean(axis=0))[drift.output]
    assert sum(f.shap_shift for f in drift.features) == pytest.approx(shift, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "first", "is_accused"),
    [
        ("day", 0, False),
        ("orderDayOfMonth", 0, False),
        ("受注日", 0, False),
        ("x7", 1, False),
        ("x7", 0, True),
        ("holiday_type", 0, True),
    ],
)
def test_a_calendar_column_is_not_taken_for_mismatched_codes(name, first, is_accused):
    """Each day has its own luck, so the days' outcomes are unrelated between two months."""
    rng, days = np.random.default_rng(0), np.repeat(np.arange(31), 30)
    frame = pd.DataFrame({name: days + float(first)})

    train, held_out = (Rows(frame, rng.normal(size=31)[days]) for _ in range(2))
    months = SimpleNamespace(train=train, held_out=held_out, features=[name], classes=[])
    assert (code_mismatch(months, [0], Gate(10))[0].status == "warning") == is_accused
