import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import reportgen
from reportgen.models.base import Length
from reportgen.studies.review import shortening, workload
from reportgen.studies.review.analyses import fidelity
from reportgen.studies.review.analyses.fidelity import reproduce
from reportgen.studies.review.settings import resolve
from reportgen.studies.review.shortening import refit_length
from reportgen.tasks.runner import Runner
from tests.studies.review.planted import evidence, fit, halves, normal, outcome_of, subject_of


@pytest.fixture
def nothing_is_cheap(monkeypatch):
    monkeypatch.setattr(shortening, "_CHEAP_CELLS", 0)


@pytest.fixture
def all_is_costly(monkeypatch):
    monkeypatch.setattr(workload, "_COSTLY_CELLS", 0)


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


def reproduced(model, train, held_out, **config):
    subject, config = subject_of(model, train, held_out, **config)
    settings = resolve(config, subject)
    return settings.refit, reproduce(subject, settings, Runner())


def one_column_a_round(rounds, rate):
    """With one column of sixty on offer in each round, fifty rounds miss many of them."""
    X, noise = normal([f"x{n}" for n in range(60)], rows=3000)
    train, held_out = halves(X, X.iloc[:, :12].sum(axis=1) + 0.1 * noise)
    model = fit(train, n_estimators=rounds, learning_rate=rate, colsample_bytree=0.02, num_leaves=4)
    return model, train, held_out


def test_short_refits_are_given_up_if_they_do_not_reproduce_the_model(nothing_is_cheap):
    model, train, held_out = one_column_a_round(150, 0.05)
    asked, found = reproduced(model, train, held_out)
    assert asked.length == Length(50, 0.15)
    assert found.subject.model.refit_length is None and found.summary.shortened is None
    assert np.allclose(found.refitted.predictions, model.predict(held_out[0]))


def test_a_short_refit_that_misses_the_model_is_lengthened_until_it_does_not(nothing_is_cheap):
    model, train, held_out = one_column_a_round(1500, 0.005)
    asked, found = reproduced(model, train, held_out, refit={"levels": "all"})
    assert asked.length.trees == 50 < found.summary.shortened.trees <= 750
    assert found.summary.score == pytest.approx(model.score(*held_out), abs=0.02)


def test_a_model_trained_on_other_rows_is_stood_in_for_by_what_matches_a_full_refit(
    nothing_is_cheap,
):
    train, held_out = planted()
    model = fit((train[0], 2 * train[0].a), n_estimators=120, learning_rate=0.04)
    _, found = reproduced(model, train, held_out)
    assert found.summary.shortened.trees == 50
    assert found.summary.score > model.score(*held_out) + 0.1


def wide(fine=0.0):
    """Of twenty columns, `c` acts only through waves that are too short for 64 values."""
    X, noise = normal([*"abc", *(f"x{n}" for n in range(17))], rows=6000)
    waves = np.sign(np.sin(np.pi * 70 * X.c.rank(pct=True)))
    train, held_out = halves(X, 2 * X.a + X.b + fine * waves + 0.3 * noise)
    return fit(train, n_estimators=40, learning_rate=0.3, num_leaves=16), train, held_out


def test_a_wide_costly_models_refits_see_rounded_columns_and_say_so(all_is_costly):
    case = wide()
    short, full = (outcome_of(*case, refit={"levels": n}) for n in ("auto", "all"))
    assert (short.study.refit.levels, full.study.refit.levels) == (64, None)
    assert (short.used["refit.levels"], full.used["refit.levels"]) == (64, "all")
    assert full.study.refit.mean_difference < 1e-9 < short.study.refit.mean_difference
    for name, item in evidence(full.study).items():
        assert evidence(short.study)[name].verdict == item.verdict
        assert evidence(short.study)[name].shuffle == item.shuffle
    losses = [[evidence(o.study)[name].refit.value for name in "ab"] for o in (short, full)]
    assert losses[0] == pytest.approx(losses[1], abs=full.study.drop_design.margin)


def test_columns_are_not_rounded_if_the_model_relies_on_their_detail(all_is_costly, monkeypatch):
    monkeypatch.setattr(fidelity, "_MATERIAL_SKILL", 1)  # so that no refit's score gives it away
    case = wide(fine=1.0)
    asked, found = reproduced(*case)
    assert (asked.levels, found.summary.levels) == (64, None)
    assert reproduced(*case, refit={"levels": 64})[1].summary.levels == 64


def test_columns_are_rounded_only_for_a_costly_model_whose_trees_may_be_fewer(monkeypatch):
    case = wide()
    assert reproduced(*case)[0].levels is None
    monkeypatch.setattr(workload, "_COSTLY_CELLS", 0)
    assert reproduced(*case, refit={"trees": "all"})[0].levels is None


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
