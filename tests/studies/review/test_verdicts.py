import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.metrics import r2_score

from reportgen.errors import ConfigError
from reportgen.studies.review import workload
from tests.studies.review.planted import (
    NO_REFITS,
    evidence,
    fit,
    halves,
    importance,
    normal,
    outcome_of,
    review_of,
    skips,
)


@pytest.fixture(scope="module")
def table():
    X, noise = normal(["alone", "left", "right", "noise"])
    X["right"] = X.left + 0.02 * X.right
    X["constant"] = 1.0
    return X, 2 * X.alone + X.left + X.right + noise


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_each_planted_role_gets_its_verdict(table, task):
    X, y = table
    y = {"regression": y, "binary": y > 0, "multiclass": np.digitize(y, [-1, 1])}[task]
    found = evidence(review_of(X, y))
    assert {name: each.verdict for name, each in found.items() if "+" not in name} == {
        "alone": "needed",
        "left": "replaceable",
        "right": "replaceable",
        "noise": "no_evidence",
        "constant": "unused",
    }
    assert (found["left"].stand_ins, found["right"].stand_ins) == (["right"], ["left"])
    group = found[found["left"].group]
    assert (set(group.members), group.verdict) == ({"left", "right"}, "needed")


def test_losses_equal_those_of_plain_library_calls_with_weights(table):
    weights = np.random.default_rng(1).uniform(0.2, 3, len(table[0]))
    train, held_out = halves(*table, weights)
    X, y, w = held_out
    model = fit(train)
    review = outcome_of(model, train, held_out).study

    shuffled = permutation_importance(model, X, y, sample_weight=w, random_state=0)
    assert [*importance(review, "permutation").values()] == pytest.approx(shuffled.importances_mean)
    full = r2_score(y, model.predict(X), sample_weight=w)
    assert review.refit.score == pytest.approx(full)
    assert review.refit.largest_difference < 1e-9


@pytest.mark.parametrize("rescale", [lambda a: a, lambda a: 3 - 2 * a])
def test_exact_copies_are_never_needed_even_where_a_forest_would_miss_one(rescale):
    X, noise = normal(["a", *"cdefgh"])
    X["b"] = rescale(X.a)
    forest = RandomForestRegressor(40, max_features=1, max_depth=3, random_state=0)
    found = evidence(review_of(X, 3 * X.a + 0.3 * noise, forest, refit={"max_features": 2}))
    assert (found["a"].verdict, found["a"].stand_ins) == ("replaceable", ["b"])
    assert (found["b"].verdict, found["b"].stand_ins) == ("replaceable", ["a"])
    assert found[found["a"].group].verdict == "needed"


def test_a_stand_in_need_not_be_in_the_same_group():
    X, noise = normal("abcz")
    X["total"] = X.a + X.b + X.c
    found = evidence(review_of(X, X.total + 3 * noise, groups={"threshold": 0.9}))["total"]
    assert (found.verdict, found.group, set(found.stand_ins)) == ("undecided", None, set("abc"))


def test_a_label_and_the_number_it_bins_form_a_group():
    X, noise = normal(["size", "other"])
    X["band"] = pd.cut(X["size"], [-9, -1, 0, 1, 9], labels=list("smlx")).cat.as_unordered()
    [group] = review_of(X, X["size"] + noise, **NO_REFITS).groups
    assert set(group.members) == {"size", "band"}


def test_without_training_rows_a_useful_feature_is_only_relied_on(table):
    train, held_out = halves(*table)
    review = outcome_of(fit(train), None, held_out).study
    assert evidence(review)["alone"].verdict == "relied_on"
    assert review.attribution.background_source == "held_out"
    assert skips(review) == dict.fromkeys(
        ["drop_column", "selection", "noise_line", "stability"], "no_training_data"
    )


def test_a_bound_on_single_drops_leaves_no_feature_without_a_verdict(table):
    found = evidence(review_of(*table, refit={"max_features": 1}))
    left = found["left"]
    assert (found["alone"].verdict, left.verdict, left.refit) == ("needed", "undecided", None)
    assert left.together.features == 2


def test_a_costly_model_is_cross_validated_once_unless_asked(table, monkeypatch):
    monkeypatch.setattr(workload, "_COSTLY_LEAVES", 1)
    assert review_of(*table, stability={"folds": 2}).stability.refits == 2
    assert review_of(*table, stability={"folds": 2, "repeats": 3}).stability.refits == 6


def test_a_group_of_every_column_is_compared_with_a_constant(table):
    review = review_of(*table, groups={"named": {"all": list(table[0])}})
    group = evidence(review)["all"]
    assert (group.verdict, group.association) == ("needed", None)
    assert group.refit.value == pytest.approx(review.drop_design.gain)


def test_a_misspelt_group_member_is_refused_with_the_nearest_name(table):
    with pytest.raises(ConfigError, match=r"groups\.named\.g lists 'lefy'.*'left'"):
        review_of(*table, groups={"named": {"g": ["lefy"]}})


def test_accuracy_is_reported_but_does_not_hide_a_model_that_never_calls_the_rare_class():
    X, noise = normal("az", rows=3000)
    train, held_out = halves(X, X.a + noise > 2)
    model = fit(train, learning_rate=0.005)
    review = outcome_of(model, train, held_out, data={"metric": "accuracy"}).study
    assert (review.metric, review.verdict_metric) == ("accuracy", "auc")
    assert importance(review, "permutation")["a"] == 0
    assert evidence(review)["a"].verdict == "needed"


def test_fewer_rows_raise_the_detectable_effect(table):
    many, few = (
        evidence(review_of(*table, permutation={"rows": rows}, **NO_REFITS))["noise"].shuffle
        for rows in (600, 60)
    )
    assert few.detectable > 2 * many.detectable > 0


def test_the_noise_line_lies_near_what_real_noise_earns():
    X, noise = normal(["signal", "y", "z"])
    train, held_out = halves(X.rename(columns={"y": "x"}), 2 * X.signal + noise)
    review = outcome_of(fit(train, n_estimators=80), train, held_out).study
    share = {i.feature: i.share for i in review.importance if i.method == "interventional"}
    assert review.noise_line.mean_share == pytest.approx((share["x"] + share["z"]) / 2, rel=0.4)
    assert review.noise_line.mean_share <= review.noise_line.share < share["signal"] / 5
