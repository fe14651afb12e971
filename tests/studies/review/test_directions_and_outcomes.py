"""Expected directions and calibration, in reviews of planted effects."""

import lightgbm
import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor

from reportgen.errors import ConfigError
from reportgen.render.messages import remedy_of
from reportgen.render.wording import Words
from tests.studies.review.planted import NO_REFITS, SMALL, fit, halves, normal, outcome_of

X, NOISE = normal(["income", "debt", "age", "dust"], rows=2400)
X["shop"] = (X.dust.rank() % 3).map({0: "east", 1: "west", 2: "north"}).astype("category")
SCORE = (
    X.income - X.debt + X.age.abs() + X.shop.map({"east": -1, "west": 1, "north": 0}).astype(int)
)
DEFAULTS = np.where(SCORE + 1.5 * NOISE > 4, "default", "repaid")
QUICK = NO_REFITS | {"shap": {"background_rows": 30, "interaction_rows": 0}}


def reviewed(target, model=None, weights=None, **settings):
    train, held_out = halves(X, target, weights)
    return outcome_of(fit(train, model), train, held_out, **QUICK | settings)


def checks(outcome, code):
    return [check for check in outcome.checks if check.code == code]


@pytest.fixture(scope="module")
def regression():
    expect = {
        "income": "decreasing",
        "debt": "decreasing",
        "age": "increasing",
        "dust": "increasing",
    }
    return reviewed(SCORE + NOISE, expect=expect)


def test_every_feature_gets_the_direction_that_was_planted(regression):
    found = {each.feature: each for each in regression.study.directions}
    assert {name: each.direction for name, each in found.items()} == {
        "income": "increasing",
        "debt": "decreasing",
        "age": "mixed",
        "dust": "flat",
        "shop": "levels",
    }
    assert found["shop"].levels == ["west", "north", "east"]
    assert found["shop"].effects == pytest.approx([1, 0, -1], abs=0.3)


def test_an_unmet_expectation_warns_with_the_range(regression):
    warned = {check.feature: check.facts for check in checks(regression, "unexpected_direction")}
    assert warned.keys() == {"income", "age"}
    assert warned["income"]["low"] < -1 and warned["income"]["high"] > 1
    assert warned["age"]["low"] < -1 and warned["age"]["high"] == pytest.approx(0, abs=0.5)


def test_the_direction_is_that_of_the_explained_class():
    for label, way in (("default", "increasing"), ("repaid", "decreasing")):
        outcome = reviewed(DEFAULTS, data={"positive_class": label}, expect={"income": way})
        assert outcome.study.directions[0].direction == way
        assert [check.status for check in checks(outcome, "unexpected_direction")] == ["passed"]
        (total,) = outcome.study.outcomes.totals
        assert (total.label, total.events) == (label, (DEFAULTS[1200:] == label).sum())
        assert [check.status for check in checks(outcome, "miscalibrated")] == ["passed"]


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        (SCORE, {"expect": {"incme": "increasing"}}, "not an input.*income"),
        (SCORE, {"expect": {"shop": "increasing"}}, "a category"),
        (SCORE, {"report": {"labels": {"dbt": "Debt"}}}, "not a column.*debt"),
        (X.shop.astype(str), {"expect": {"age": "increasing"}}, "3 classes"),
    ],
)
def test_a_setting_that_could_have_no_effect_is_refused(target, settings, message):
    with pytest.raises(ConfigError, match=message):
        reviewed(target, **settings)


def test_class_weights_warn_with_the_models_own_mean_prediction():
    model = lightgbm.LGBMClassifier(class_weight="balanced", **SMALL | {"n_estimators": 10})
    outcome = reviewed(DEFAULTS, model, data={"positive_class": "default"})
    (check,) = checks(outcome, "miscalibrated")
    assert (check.status, check.facts["label"], check.facts["column"]) == (
        "warning",
        "default",
        "y",
    )
    chance = model.predict_proba(X[1200:])[:, 0]
    assert check.facts["predicted"] == pytest.approx(chance.mean(), abs=1e-3)
    assert check.facts["observed"] == pytest.approx((DEFAULTS[1200:] == "default").mean())


def test_the_bands_and_residuals_are_those_of_the_models_own_predictions():
    model, weights = lightgbm.LGBMRegressor(**SMALL), np.tile([1.0, 3.0], 1200)
    found = reviewed(SCORE + NOISE, model, weights).study.outcomes
    predicted, observed = model.predict(X[1200:]), (SCORE + NOISE)[1200:].to_numpy()
    ends = np.cumsum([band.rows for band in found.bins])
    assert len(ends) == 10 and ends[-1] == 1200
    for band, rows in zip(found.bins, np.split(predicted.argsort(), ends[:-1]), strict=True):
        means = [np.average(v[rows], weights=weights[1200:][rows]) for v in (predicted, observed)]
        assert [band.predicted, band.observed] == pytest.approx(means, abs=0.01)
        assert band.low < band.observed < band.high
    residuals = np.repeat(observed - predicted, weights[1200:].astype(int))
    expected = {level: np.quantile(residuals, float(level)) for level in found.residuals}
    assert len(expected) == 5 and found.residuals == pytest.approx(expected, abs=0.1)


def test_a_model_of_a_quantile_is_not_expected_to_give_the_mean():
    model = lightgbm.LGBMRegressor(objective="quantile", alpha=0.9, **SMALL)
    (check,) = checks(reviewed(SCORE + NOISE, model), "miscalibrated")
    assert (check.status, check.reason) == ("skipped", "not_applicable")


def test_a_model_of_logarithms_is_told_why_it_predicts_too_little():
    trees = lightgbm.LGBMRegressor(**SMALL)
    model = TransformedTargetRegressor(trees, func=np.log, inverse_func=np.exp)
    (check,) = checks(reviewed(np.exp(0.2 * SCORE + NOISE), model), "miscalibrated")
    assert "below the mean" in remedy_of(check, Words("en"))
