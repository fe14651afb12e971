import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import reportgen
from reportgen.models.base import Length
from reportgen.studies.review import shortening, workload
from reportgen.studies.review.analyses.fidelity import reproduce
from reportgen.studies.review.settings import resolve
from reportgen.studies.review.shortening import refit_length
from reportgen.tasks.runner import Runner
from tests.studies.review.planted import evidence, fit, halves, normal, outcome_of, subject_of


@pytest.fixture
def nothing_is_cheap(monkeypatch):
    monkeypatch.setattr(shortening, "_CHEAP_CELLS", 0)


def planted():
    X, noise = normal("abc")
    return halves(X, 2 * X.a + X.b + noise)


@pytest.mark.parametrize(
    ("rounds", "rate", "rows", "asked", "expected"),
    [
        (200, 0.03, 50_000, "auto", Length(50, 0.12)),
        (300, 0.05, 50_000, "auto", Length(75, 0.2)),
        (100, 0.15, 50_000, "auto", None),
        (200, 0.03, 600, "auto", None),
        (200, 0.03, 50_000, "all", None),
        (200, 0.03, 600, 20, Length(20, 0.3)),
        (200, 0.03, 600, 500, None),
    ],
)
def test_a_booster_takes_fewer_and_larger_steps(rounds, rate, rows, asked, expected):
    model = fit(planted()[0], n_estimators=rounds, learning_rate=rate, num_leaves=2)
    assert refit_length(reportgen.read_model(model), rows, asked) == expected


def test_a_forest_takes_fewer_trees_the_more_rows_it_has():
    X, y = (part[:30] for part in planted()[0])
    regressor = reportgen.read_model(RandomForestRegressor(100).fit(X, y))
    classifier = reportgen.read_model(RandomForestClassifier(100).fit(X, y > 0))
    found = [refit_length(regressor, rows, "auto") for rows in (2_000, 3_800, 50_000)]
    assert found == [None, Length(30), Length(10)]
    assert refit_length(classifier, 50_000, "auto") == Length(20)


def test_short_refits_are_stated_and_give_the_verdicts_of_full_ones(nothing_is_cheap):
    train, held_out = planted()
    model = fit(train, n_estimators=120, learning_rate=0.04)
    short = outcome_of(model, train, held_out)
    full = outcome_of(model, train, held_out, refit={"trees": "all"})
    assert short.study.refit.shortened.model_dump() == {
        "trees": 50,
        "own_trees": 120,
        "rate": 0.096,
        "own_rate": 0.04,
    }
    assert (short.used["refit.trees"], full.used["refit.trees"]) == (50, "all")
    assert full.study.refit.shortened is None and full.study.refit.mean_difference < 1e-9
    for name, item in evidence(full.study).items():
        assert evidence(short.study)[name].verdict == item.verdict
    losses = [[evidence(o.study)[name].refit.value for name in "ab"] for o in (short, full)]
    assert losses[0] == pytest.approx(losses[1], abs=0.01)


def test_short_refits_are_given_up_if_they_do_not_reproduce_the_model(nothing_is_cheap):
    """With one column of sixty on offer in each round, fifty rounds miss many of them."""
    X, noise = normal([f"x{n}" for n in range(60)], rows=3000)
    train, held_out = halves(X, X.iloc[:, :12].sum(axis=1) + 0.1 * noise)
    model = fit(train, n_estimators=150, learning_rate=0.05, colsample_bytree=0.02, num_leaves=4)
    subject, config = subject_of(model, train, held_out)
    settings = resolve(config, subject)
    found = reproduce(subject, settings, Runner())
    assert settings.refit.length == Length(50, 0.15)
    assert found.model.refit_length is None and found.summary.shortened is None
    assert np.allclose(found.refitted.predictions, model.predict(held_out[0]))


def test_a_short_forests_review_does_not_depend_on_the_jobs():
    train, held_out = planted()
    model = fit(train, RandomForestRegressor(12, min_samples_leaf=10, random_state=0))
    settings = {"refit": {"trees": 4}, "stability": {"repeats": 1, "folds": 2}}
    one, two = (outcome_of(model, train, held_out, Runner(n), **settings).study for n in (1, 2))
    assert one == two and one.refit.shortened.trees == 4
    assert evidence(one)["a"].verdict == "needed"


def test_a_costly_models_slight_features_share_refits_and_keep_their_verdicts(monkeypatch):
    X, noise = normal("abcdefgh", rows=8000)
    train, held_out = halves(X, 2 * X.a + X.b + 0.12 * X[[*"cdefg"]].sum(axis=1) + 0.2 * noise)
    model = fit(train, n_estimators=40, num_leaves=16, learning_rate=0.25, max_bin=31)
    cheap = outcome_of(model, train, held_out).study
    monkeypatch.setattr(workload, "_COSTLY_CELLS", 0)
    costly = outcome_of(model, train, held_out).study
    assert costly.drop_design.refits < 0.7 * cheap.drop_design.refits
    for name in "abcdefg":
        alone, shared = evidence(cheap)[name], evidence(costly)[name]
        assert alone.verdict == shared.verdict == ("needed" if name in "ab" else "replaceable")
        assert (shared.refit or shared.together).high >= alone.refit.value


def test_a_short_refit_that_misses_the_model_is_lengthened_until_it_does_not(nothing_is_cheap):
    X, noise = normal([f"x{n}" for n in range(60)], rows=3000)
    train, held_out = halves(X, X.iloc[:, :12].sum(axis=1) + 0.1 * noise)
    model = fit(train, n_estimators=1500, learning_rate=0.005, colsample_bytree=0.02, num_leaves=4)
    subject, config = subject_of(model, train, held_out)
    settings = resolve(config, subject)
    found = reproduce(subject, settings, Runner())
    assert settings.refit.length.trees == 50 < found.summary.shortened.trees <= 750
    assert found.summary.score == pytest.approx(model.score(*held_out), abs=0.02)
