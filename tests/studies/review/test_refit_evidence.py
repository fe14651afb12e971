"""The refits behind the verdicts: their folds, losses, bounds and number."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, r2_score

from reportgen.measures.drop_column import cross_loss, row_losses
from reportgen.measures.intervals import standard_error
from reportgen.measures.predictions import Predicted
from reportgen.record.review import Effect
from reportgen.rows import Rows
from reportgen.studies.review.analyses.drops import Dropper
from reportgen.studies.review.settings import resolve
from reportgen.studies.review.verdicts import verdict
from reportgen.tasks.runner import Runner
from tests.studies.review.planted import (
    SMALL,
    evidence,
    fit,
    halves,
    normal,
    outcome_of,
    review_of,
    subject_of,
)


def bounds(low, high):
    return Effect(value=(low + high) / 2, low=low, high=high, detectable=0)


@pytest.mark.parametrize(
    ("shuffle", "refit", "expected"),
    [
        (bounds(1, 2), bounds(0.5, 3), "needed"),
        (bounds(-1, 2), bounds(0.5, 3), "needed"),
        (bounds(1, 2), bounds(-1, 0.9), "replaceable"),
        (bounds(1, 2), bounds(0.1, 0.9), "replaceable"),
        (bounds(1, 2), bounds(-1, 3), "undecided"),
        (bounds(-1, 2), bounds(-1, 0.9), "no_evidence"),
        (bounds(1, 2), None, "relied_on"),
        (None, None, "unused"),
    ],
)
def test_the_rule_with_a_margin_of_one(shuffle, refit, expected):
    assert verdict(shuffle, refit, margin=1) == expected


def dropper_of(X, y, weights=None, columns=("a", "z"), **config):
    train, held_out = halves(X, y, weights)
    model = fit((train[0][list(columns)], *train[1:]))
    subject, config = subject_of(model, train, held_out, **config)
    return Dropper.of(subject, resolve(config, subject), Runner())


def test_a_loss_equals_that_of_plain_library_calls_on_the_same_folds():
    X, noise = normal("az")
    y, w = (X.a + noise).to_numpy(), np.random.default_rng(1).uniform(0.2, 3, len(X))
    dropper = dropper_of(X, y, w)
    dropper.start([(0,)])
    folds = [dropper.job.folds[fold] for fold in dropper.cuts[0]]
    assert sorted(np.concatenate([fold.scored for fold in folds])) == list(range(len(X)))
    assert len(set(dropper.job.seeds)) == len(dropper.job.seeds)

    def r2(columns, learned, scored):
        model = lightgbm.LGBMRegressor(**SMALL).fit(
            X[columns].iloc[learned], y[learned], w[learned]
        )
        raw = model.predict(X[columns].iloc[scored])[:, None]
        line = LinearRegression(positive=True).fit(raw, y[scored], w[scored])
        return r2_score(y[scored], line.predict(raw), sample_weight=w[scored])

    losses = [r2(["a", "z"], *fold) - r2(["z"], *fold) for fold in folds]
    expected = np.average(losses, weights=[w[fold.scored].sum() for fold in folds])
    assert dropper.effect((0,)).value == pytest.approx(expected, rel=1e-6)
    assert all(len(fold.learned) <= len(X) // 2 for fold in folds)


def test_log_loss_is_that_of_a_logistic_regression_on_the_log_odds():
    rng = np.random.default_rng(0)
    odds = rng.normal(size=2000)
    y = (odds - 2 + rng.logistic(size=2000) > 0).astype(int)
    second = 1 / (1 + np.exp(-3 * odds))
    found = row_losses(Predicted(Rows(None, y), np.c_[1 - second, second]), "log_loss")
    platt = LogisticRegression(C=1e9, tol=1e-9).fit(odds[:, None], y)
    assert found.mean() == pytest.approx(log_loss(y, platt.predict_proba(odds[:, None])), rel=1e-4)


def test_class_weights_do_not_hide_what_is_needed():
    X, noise = normal("az", rows=3000)
    model = lightgbm.LGBMClassifier(**SMALL, class_weight="balanced")
    review = review_of(X, X.a + noise > 2, model)
    assert evidence(review)["a"].verdict == "needed"
    assert review.drop_design.margin > 0


def test_copies_of_a_row_count_once_when_they_are_a_group():
    terms = np.random.default_rng(0).normal(size=50)
    groups = np.arange(50).repeat(7)
    assert standard_error(terms.repeat(7), groups) == pytest.approx(terms.std(ddof=1) / 50**0.5)


def test_a_difference_between_folds_shows_as_noise_of_training():
    differences = np.random.default_rng(0).normal(size=(3, 1000))
    rows, scored = Rows(None, np.zeros(3000)), np.arange(3000).reshape(3, -1)
    assert cross_loss(rows, scored, differences).spread_ratio < 4
    assert cross_loss(rows, scored, differences + np.c_[[0, 0.3, 0.6]]).spread_ratio > 50


@pytest.fixture(scope="module")
def customers():
    X, noise = normal("az")
    customer = np.arange(len(X)) % 60
    X = X.assign(z=X.z.to_numpy()[customer], customer_id=customer + 100)
    return X, X.a + 0.5 * noise + 2 * noise[customer]


def warning(outcome):
    [check] = [check for check in outcome.checks if check.code == "shared_groups"]
    return check.facts if check.status == "warning" else None


@pytest.mark.parametrize(
    "config",
    [
        {"data": {"group": "customer_id"}},
        {"data": {"id": "customer_id"}},
        {"stability": {"split": "grouped", "column": "customer_id", "repeats": 0}},
    ],
)
def test_a_column_that_only_identifies_customers_is_not_needed(customers, config):
    train, held_out = halves(*customers)
    outcome = outcome_of(fit((train[0][["a", "z"]], train[1])), train, held_out, **config)
    assert [e.name for e in outcome.study.evidence if e.verdict == "needed"] == ["a"]
    assert (outcome.study.data.group, outcome.study.data.groups) == ("customer_id", 60)
    assert warning(outcome) == {"rows": 600, "share": 1.0, "column": "customer_id"}
    assert outcome.study.selection.recut


@pytest.mark.parametrize(
    ("name", "keys", "warns"),
    [
        ("customer_id", np.arange(1200) % 60, True),
        ("account", [f"C{n % 60:05}" for n in range(1200)], True),
        ("customer_id", np.arange(1200) // 20, False),
        ("id", np.arange(1200) % 600, False),
        ("amount", np.arange(1200) % 60 + 1000, False),
    ],
)
def test_an_unnamed_id_on_both_sides_is_noticed(name, keys, warns):
    X, noise = normal("az")
    train, held_out = halves(X.assign(**{name: keys}), X.a + noise)
    model = fit((train[0][["a", "z"]], train[1]), n_estimators=2)
    facts = warning(outcome_of(model, train, held_out, refit={"enabled": False}))
    assert (facts or {}).get("cause") == ("unnamed" if warns else None)


DAYS = pd.date_range("2024-01-01", periods=300).repeat(4)


@pytest.mark.parametrize(
    ("days", "config"),
    [
        (DAYS, {}),
        (DAYS.strftime("%Y-%m-%d"), {}),
        (DAYS[::-1], {"stability": {"split": "time", "column": "day"}}),
        (DAYS, {"data": {"group": "shop"}}),
    ],
)
def test_no_refit_is_scored_on_rows_before_those_it_learnt_from(days, config):
    X, noise = normal("az")
    shops, days = np.arange(len(X)) % 40, np.asarray(days)
    folds = dropper_of(X.assign(day=days, shop=shops), X.a + noise, **config).job.folds
    assert len(folds) == 3
    for learned, scored in folds:
        assert days[learned].max() < days[scored].min()
        assert "data" not in config or not set(shops[learned]) & set(shops[scored])


def test_every_feature_of_a_wide_model_gets_a_verdict_from_few_refits():
    X, noise = normal([f"x{n}" for n in range(60)], rows=2000)
    train, held_out = halves(X, 2 * X.x0 + X.x1 + noise)
    review = outcome_of(fit(train, n_estimators=40, max_bin=31), train, held_out).study
    assert {e.name for e in review.evidence if e.verdict == "needed"} == {"x0", "x1"}
    used = [e for e in review.evidence if e.verdict != "unused"]
    assert len(used) > 40 and all(e.refit or e.together for e in used)
    assert review.drop_design.refits < 1.5 * len(used)
    assert set(review.no_evidence.members) == {e.name for e in used if e.verdict == "no_evidence"}


def test_the_sufficient_set_keeps_the_signal_and_one_of_two_twins():
    X, noise = normal(["a", "left", "right", *"uvwxyz"], rows=6000)
    X["right"] = X.left + 0.02 * X.right
    train, held_out = halves(X, 2 * X.a + 2 * X.left + noise)
    found = outcome_of(fit(train), train, held_out).study.selection
    assert found.confirmed and found.kept in (["a", "left"], ["a", "right"])
    plain = fit((train[0][found.kept], train[1])).score(held_out[0][found.kept], held_out[1])
    assert found.score == pytest.approx(plain)
    assert found.full_score - found.score < found.high <= found.margin


def test_no_set_is_confirmed_where_every_column_counts():
    X, noise = normal("abc")
    found = review_of(X, X.a + X.b + X.c + noise).selection
    assert not found.confirmed and found.high > found.margin
