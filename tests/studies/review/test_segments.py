"""Segments and proxies, against scikit-learn, the user's own predictions and planted faults."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from benchmarks import segments as simulated
from reportgen.measures.slicing import differ_by_few, slice_by
from reportgen.record.privacy import Gate
from tests.studies.review.loans import FEATURES, applicants, booster, reviewed
from tests.studies.review.planted import SMALL

ASKED = {"segments": {"columns": ["channel", "day", "income"], "protected": ["sex"]}}
GATE = Gate(10)


@pytest.fixture(scope="module")
def record():
    return reviewed(ASKED, *applicants())


def warned(record, code):
    return [check for check in record.warnings if check.code == code]


def rmse(target, predictions, sample_weight):
    return metrics.mean_squared_error(target, predictions, sample_weight=sample_weight) ** 0.5


@pytest.mark.parametrize(
    ("metric", "classes", "score"),
    [
        ("auc", 2, lambda y, p, **w: metrics.roc_auc_score(y, p[:, 1], **w)),
        ("log_loss", 3, metrics.log_loss),
        ("r2", 0, metrics.r2_score),
        ("rmse", 0, rmse),
    ],
)
def test_weighted_scores_are_scikit_learns(metric, classes, score):
    rows, target = applicants(500)
    target = target + (classes == 3) * (rows.debt > 1) if classes else target + rows.debt
    model = (LGBMClassifier if classes else LGBMRegressor)(**SMALL | {"n_estimators": 5})
    model.fit(rows[FEATURES], target)
    predictions = (model.predict_proba if classes else model.predict)(rows[FEATURES])
    weights = np.random.default_rng(0).uniform(0.2, 3, len(rows)) * (rows.index % 9 > 0)
    config = {"segments": {"columns": ["channel"]}, "data": {"metric": metric}}
    table = reviewed(config, rows, target, model, sample_weight=weights).tables["segments"]
    assert sorted(table.segment) == ["broker", "shop", "web"]
    for line in table.itertuples():
        own = (rows.channel == line.segment).to_numpy() & (weights > 0)
        expected = score(target[own], predictions[own], sample_weight=weights[own])
        assert (line.rows, line.score) == (own.sum(), pytest.approx(expected, rel=1e-9))
        assert line.low < line.score < line.high


def test_months_hold_their_own_rows_scores_and_means(record):
    (rows, target), months = applicants(), record.study.segments[1].segments
    chances = booster().predict_proba(rows[FEATURES])[:, 1]
    assert [month.label for month in months] == ["2024-01", "2024-02", "2024-03"]
    for number, month in enumerate(months, 1):
        own = rows.day.dt.month == number
        assert month.score == pytest.approx(metrics.roc_auc_score(target[own], chances[own]))
        means = [chances[own].mean(), target[own].mean()]
        assert [month.predicted, month.observed] == pytest.approx(means, abs=1e-3)
        assert next(iter(month.leading)) == "debt"


def test_a_band_holds_the_rows_that_its_label_says(record):
    bands, income = record.study.segments[2].segments, applicants()[0].income
    edges = [float(band.label.split()[-1].replace("−", "-")) for band in bands[:-1]]
    edges = [-np.inf, *edges, np.inf]
    assert [band.rows for band in bands] == list(pd.cut(income, edges).value_counts(sort=False))
    assert len(bands) == 5


def test_only_the_planted_segment_is_weak(record):
    (check,) = warned(record, "weak_segment")
    assert (check.feature, check.facts["segment"]) == ("channel", "broker")


@pytest.mark.parametrize("case", ["two classes", "bands of a dominant feature", "500 groups of 4"])
def test_sound_models_are_seldom_warned_of(case):
    found = [simulated.SOUND[case](np.random.default_rng(seed)) for seed in range(10)]
    assert sum(bool(simulated.weak_in(*each)) for each in found) <= 1


@pytest.mark.parametrize("case", ["log-odds too low by 1.5", "a number, noise 1.5 times as large"])
def test_a_fault_that_leaves_the_order_alone_is_found(case):
    assert (0, "0") in simulated.weak_in(*simulated.WEAK[case](np.random.default_rng(0)))


def test_the_parts_add_up_to_the_gap_in_the_users_own_predictions(record):
    rows, (gap,) = applicants()[0], record.study.protected[0].gaps
    raw = pd.Series(booster().predict(rows[FEATURES], raw_score=True)).groupby(rows.sex).mean()
    assert sum(part.value for part in gap.parts) == pytest.approx(raw.F - raw.M)
    assert gap.low < gap.value == pytest.approx(raw.F - raw.M)
    chances = pd.Series(booster().predict_proba(rows[FEATURES])[:, 1]).groupby(rows.sex).mean()
    points = record.tables["proxies"].predicted_part.sum()
    assert points == pytest.approx(chances.F - chances.M, abs=1e-3)


def test_the_planted_proxy_is_named_first_and_alone(record):
    (gap,) = record.study.protected[0].gaps
    assert gap.parts[0].feature == "district"
    assert gap.auc == pytest.approx(0.92, abs=0.03)  # of two normals that lie 2 apart
    assert [check.feature for check in warned(record, "proxy")] == ["district"]


@pytest.mark.parametrize("case", ["carries the gap, AUC 0.60", "AUC 0.92, hardly used"])
def test_a_proxy_needs_both_the_gap_and_the_association(case):
    assert simulated.PROXIES[case](np.random.default_rng(0))[0] == []


def test_a_model_without_trees_has_weighted_gaps_with_no_target():
    (rows, target), names = applicants(400), FEATURES[:3]
    model, weights = LogisticRegression().fit(rows[names], target), 1 + rows.index.to_numpy() % 3
    record = reviewed(ASKED, rows, model=model, sample_weight=weights)
    (gap,), chances = record.study.protected[0].gaps, model.predict_proba(rows[names])[:, 1]
    raw = model.decision_function(rows[names])
    outputs = raw if record.study.model.unit == "log_odds" else chances
    means = [np.average(outputs, weights=weights * (rows.sex == sex)) for sex in "FM"]
    assert (gap.parts[0].feature, gap.value) == ("district", pytest.approx(means[0] - means[1]))
    assert record.tables["segments"].score.isna().all()
    assert [c.reason for c in record.checks if c.code == "weak_segment"] == ["no_target"]


def labels(**counts):
    return pd.Series(np.repeat(list(counts), list(counts.values())), dtype="category")


def test_a_pool_that_is_too_small_takes_in_the_next_segment():
    slicing = slice_by(labels(big=50, middle=20, small=12, rare=3), GATE)
    assert slicing.names == [("named", "big"), ("named", "middle"), ("pooled", "")]
    assert list(map(len, slicing.members)) == [50, 20, 15]


def test_a_segment_that_one_row_outweighs_is_pooled():
    weights = np.r_[np.ones(159), 30]
    slicing = slice_by(labels(big=80, middle=60, heavy=20), GATE, weights)
    assert [label for _, label in slicing.names] == ["big", ""]


def test_columns_differ_by_few_only_if_a_difference_of_segments_is_small():
    halves = slice_by(labels(a=50, b=50), GATE)
    assert differ_by_few(halves, slice_by(labels(a=51, b=49), GATE), GATE)
    assert not differ_by_few(halves, slice_by(labels(a=70, b=30), GATE), GATE)
    crossed = pd.Series(np.arange(100) % 10).astype(str).astype("category")
    assert not differ_by_few(halves, slice_by(crossed, GATE), GATE)


def test_no_rare_label_or_extreme_enters_the_record():
    rows, target = applicants(400)
    rows.loc[:2, ["channel", "sex"]], rows.loc[0, "income"] = "SECRET", 98765.0
    rows.loc[0, "day"] = pd.Timestamp("2023-07-04")
    record = reviewed(ASKED, rows, target)
    text = record.to_json().decode()
    assert not [secret for secret in ("SECRET", '"98765', " 98765", "2023-07") if secret in text]
    assert record.tables["segments"].rows.min() >= 10


def test_two_nearly_equal_columns_do_not_give_one_row_away():
    rows, target = applicants(400)
    rows["twin"] = rows.sex.mask(rows.index == rows.sex.eq("M").idxmax(), "F")
    names = ["sex", "twin"]
    study = reviewed({"segments": {"columns": names, "protected": names}}, rows, target).study
    numbers = [segment.score for result in study.segments for segment in result.segments]
    numbers += [part.value for result in study.protected for part in result.gaps[0].parts]
    assert numbers == [round(number, 4) for number in numbers]
    gap = study.protected[0].gaps[0]
    assert sum(part.value for part in gap.parts) == pytest.approx(gap.value)
