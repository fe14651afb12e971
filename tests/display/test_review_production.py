"""Reviews of wrapped models: what is said to be explained, and cases in the final unit."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import FixedThresholdClassifier

import reportgen
from tests.display.pages import Report, text_of
from tests.display.reading import decimal_of, shows

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 2)), columns=["age", "debt"])
SIGNAL = X.age - X.debt / 2 + 0.7 * RNG.normal(size=400)
TREES = {"n_estimators": 12, "num_leaves": 5, "learning_rate": 0.3, "verbose": -1, "n_jobs": 1}


def reviewed(folder, model, target, config, rows=X):
    quick = {
        "report": {"sections": ["cases"]},
        "shap": {"audit_rows": 0, "interaction_rows": 0, "background_rows": 30},
    }
    options = {"output": folder / "out", "formats": ["html"], "n_jobs": 1, "cache": False}
    reportgen.review(model, rows, target, config=quick | config, **options)
    return Report(folder / "out")


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    price = np.exp(11 + SIGNAL / 3).rename("price")
    model = LGBMRegressor(**TREES).fit(X, np.log(price))
    folder, settings = tmp_path_factory.mktemp("log"), {"target_transform": "log"}
    return reviewed(folder, model, price, {"model": settings}), np.exp


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    """The first class is the explained one, so the trees' sign is turned."""
    target = pd.Series(np.where(SIGNAL > 0.3, "left", "stayed"), name="status", dtype=object)
    inner = CalibratedClassifierCV(LGBMClassifier(**TREES), cv=2, ensemble=False)
    model = FixedThresholdClassifier(inner, threshold=0.3, pos_label="left").fit(X, target)
    pair = model.estimator_.calibrated_classifiers_[0]
    on_scores = hasattr(pair.estimator, "decision_function")

    def final(raw):
        response = -np.array([raw]) if on_scores else 1 / (1 + np.exp([raw]))
        return 1 - pair.calibrators[0].predict(response)[0]

    folder = tmp_path_factory.mktemp("calibrated")
    return reviewed(folder, model, target, {"data": {"positive_class": "left"}}), final


def waterfalls(report):
    """Of the leading mode."""
    figures = report.sections["cases"].figures[:-1:2]
    return zip(figures, report.record.study.cases, strict=True)


@pytest.mark.parametrize("kind", ["logged", "calibrated"])
def test_an_axis_shows_what_the_users_own_model_predicts_there(kind, request):
    report, final = request.getfixturevalue(kind)
    base = report.record.study.attribution.base_values["interventional"][0]
    for figure, case in waterfalls(report):
        (panel,), step = figure.panels, case.contributions[0]["values"]["interventional"]
        # The first bar tells where each raw output lies on the page.
        corners = min(panel.marks("area"), key=lambda corners: corners[:, 1].min())[:, 0]
        start, end = corners[0], max(corners, key=lambda x: abs(x - corners[0]))
        raws = [base + step * (place - start) / (end - start) for place in panel.x_ticks]
        shown = [decimal_of(text.replace("k", "e3")) for text in panel.x_ticks.values()]
        assert len(shown) >= 2
        assert list(map(float, shown)) == pytest.approx(list(map(final, raws)), rel=1e-3)
        assert float(decimal_of(panel.title.split()[-1])) == pytest.approx(final(base), rel=5e-3)


def test_steps_in_logs_are_shown_as_factors(logged):
    for figure, case in waterfalls(logged[0]):
        factors = [text.text[1:] for text in figure.panels[0].texts if text.text.startswith("×")]
        steps = [part["values"]["interventional"] for part in case.contributions]
        assert all(shows(text, np.exp(step)) for text, step in zip(factors, steps, strict=True))
        assert "axis: price" in figure.stamp


def test_page_one_says_what_is_explained(logged, calibrated):
    first, second = (text_of(each[0].sections["front"].element) for each in (logged, calibrated))
    assert "explain the trees’ output (log of the target)" in first
    assert "explain the trees’ output (log-odds) before calibration" in second
    assert "chooses left from a probability of 30.0%" in second


def test_bands_follow_the_rate_and_not_the_exposure(tmp_path):
    exposure = np.exp(-2 * X.age)  # The highest rates have the lowest predictions.
    claims = pd.Series(np.random.default_rng(1).poisson(exposure * np.exp(X.age)), name="claims")
    model = LGBMRegressor(objective="poisson", **TREES).fit(X, claims, init_score=np.log(exposure))
    rows, config = X.assign(cover=np.log(exposure)), {"data": {"offset": "cover"}}
    report = reviewed(tmp_path, model, claims, config, rows)
    highest, *_, lowest = report.record.study.cases
    assert highest.raw > lowest.raw
    assert highest.prediction < lowest.prediction
    assert "captions include it" in report.sections["cases"].paragraphs[0]
    assert "includes the offset cover" in text_of(report.sections["front"].element)
