"""Reviews of models whose predictions are more than their trees' output."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor

from reportgen.config.schema import Config
from reportgen.errors import ConfigError, DataError
from reportgen.measures.metrics import metric_for
from reportgen.studies.review.analyses import performance
from reportgen.studies.review.analyses.performance import measure_performance
from reportgen.studies.review.checks.model import model_checks
from reportgen.studies.review.settings import resolve
from reportgen.studies.review.subject.building import subject_from_files, subject_from_objects

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(900, 2)), columns=["a", "b"])
SIGNAL = X.a + 0.4 * RNG.normal(size=900)
PRICE = np.exp(11 + SIGNAL / 3).rename("price")
EXPOSURE = RNG.uniform(0.4, 12, 900)
CLAIMS = pd.Series(RNG.poisson(EXPOSURE * np.exp(X.a / 2)), name="claims")
EXPOSED = X.assign(exposure=np.log(EXPOSURE))
R2 = metric_for("regression", "r2")
LOG, OFFSET = {"model": {"target_transform": "log"}}, {"data": {"offset": "exposure"}}


def trees(kind=LGBMRegressor, **params):
    return kind(n_estimators=15, num_leaves=6, learning_rate=0.3, verbose=-1, n_jobs=1, **params)


def rates(rows=X):
    return trees(objective="poisson").fit(rows, CLAIMS, init_score=np.log(EXPOSURE))


def subject_of(model, rows, target, config=None, train=None):
    return subject_from_objects(Config(**config or {}), model, rows, target, train=train)


def score_of(subject):
    return measure_performance(subject, None, 1).held_out.score(R2)


def warnings_of(subject):
    performance = measure_performance(subject, None, 1)
    checks = model_checks(subject, resolve(Config(), subject), performance, None, None)
    return {check.code: check.facts for check in checks if check.status == "warning"}


@pytest.mark.parametrize(("name", "back"), [("log", np.exp), ("log1p", np.expm1)])
def test_a_file_of_trees_on_logs_is_scored_in_the_targets_unit(name, back, tmp_path):
    target = PRICE / 30_000
    model = trees().fit(X, getattr(np, name)(target))
    model.booster_.save_model(tmp_path / "model.txt")
    recorded = back(model.predict(X))
    X.assign(price=target, quoted=recorded.round(4)).to_csv(tmp_path / "rows.csv", index=False)
    config = Config(
        model={"path": str(tmp_path / "model.txt"), "target_transform": name},
        data={"path": str(tmp_path / "rows.csv"), "target": "price", "prediction": "quoted"},
    )
    subject = subject_from_files(config, trust_pickle=False)
    assert score_of(subject) == pytest.approx(metrics.r2_score(target, recorded))
    assert subject.checks[0].code == "reconciled_recorded"
    refitted = subject.model.refit(subject.held_out)
    np.testing.assert_allclose(refitted.predict(subject.held_out.frame), recorded, rtol=1e-6)


@pytest.mark.parametrize(("name", "target"), [("log", PRICE), ("log1p", CLAIMS)])
def test_predictions_that_are_logs_get_the_setting_suggested(name, target):
    model = trees().fit(X, getattr(np, name)(target))
    found = warnings_of(subject_of(model, X, target))
    assert found["log_predictions"]["transform"] == name
    assert found["weak_model"]["cause"] == "log_predictions"
    assert not warnings_of(subject_of(model, X, target, {"model": {"target_transform": name}}))


@pytest.mark.parametrize("objective", ["l2", "l1", "poisson"])
@pytest.mark.parametrize("target", [PRICE, CLAIMS, CLAIMS // 8])
def test_predictions_of_the_target_itself_do_not(objective, target):
    model = trees(objective=objective).fit(X, target)
    assert "log_predictions" not in warnings_of(subject_of(model, X, target))


def test_a_rate_without_its_offset_is_asked_for_it():
    assert warnings_of(subject_of(rates(), EXPOSED, CLAIMS))["weak_model"]["cause"] == "offset"
    assert not warnings_of(subject_of(rates(), EXPOSED, CLAIMS, OFFSET))


@pytest.mark.parametrize("rows", [X, X.to_numpy()])
def test_the_offset_may_be_among_the_columns_of_x(rows):
    model = rates(rows)
    subject = subject_of(model, EXPOSED[["exposure", "a", "b"]], CLAIMS, OFFSET)
    expected = metrics.r2_score(CLAIMS, model.predict(rows) * EXPOSURE)
    assert score_of(subject) == pytest.approx(expected)
    assert (subject.features, subject.ignored_columns) == (["a", "b"], [])
    assert subject.checks[0].facts["by"] == "trees"


def test_recorded_predictions_must_include_the_offset():
    model, config = rates(), {"data": {"offset": "exposure", "prediction": "quoted"}}
    quoted = EXPOSED.assign(quoted=model.predict(X) * EXPOSURE)
    assert subject_of(model, quoted, CLAIMS, config).checks[1].code == "reconciled_recorded"
    with pytest.raises(DataError, match="the recorded prediction is"):
        subject_of(model, EXPOSED.assign(quoted=model.predict(X)), CLAIMS, config)


def test_recorded_predictions_must_be_the_calibrated_ones():
    target, config = SIGNAL > 0, {"data": {"prediction": "quoted"}}
    model = CalibratedClassifierCV(trees(LGBMClassifier), method="isotonic", cv=2).fit(X, target)
    percent = (100 * model.predict_proba(X)[:, 1]).round(1)
    subject = subject_of(model, X.assign(quoted=percent), target, config)
    assert [check.code for check in subject.checks[:2]] == ["reconciled", "reconciled_recorded"]
    inner = model.calibrated_classifiers_[0].estimator.predict_proba(X)[:, 1]
    with pytest.raises(DataError, match="the recorded prediction is"):
        subject_of(model, X.assign(quoted=inner), target, config)


@pytest.mark.parametrize(
    ("library", "loss"),
    [("lightgbm", "poisson"), ("xgboost", "count:poisson"), ("catboost", "Poisson")],
)
def test_a_fitted_model_learns_beside_the_offset(library, loss):
    pytest.importorskip(library)
    params = {"objective": loss, "n_estimators": 60, "learning_rate": 0.2, "max_depth": 2}
    config = OFFSET | {"model": {"library": library, "params": params}}
    subject = subject_of(None, EXPOSED, CLAIMS, config)
    rows = subject.held_out
    truth = np.exp(rows.offset + rows.frame.a / 2)
    assert subject.features == ["a", "b"]
    assert score_of(subject) > metrics.r2_score(rows.target, truth) - 0.1


def test_a_fitted_model_learns_the_logs():
    subject = subject_of(None, X, PRICE, LOG)
    assert subject.model.raw_predict(subject.held_out.frame).mean() == pytest.approx(11, abs=0.1)
    assert score_of(subject) > 0.7


def twice_logged():
    return TransformedTargetRegressor(trees(), func=np.log, inverse_func=np.exp).fit(X, PRICE)


@pytest.mark.parametrize(
    ("make", "target", "config", "message"),
    [
        (lambda: trees(LGBMClassifier).fit(X, X.a > 0), X.a > 0, LOG, "predicts classes"),
        (twice_logged, PRICE, LOG, "back by itself"),
        (lambda: None, CLAIMS, LOG, 'above 0. Use "log1p"'),
        (lambda: linear_model.PoissonRegressor().fit(X, CLAIMS), CLAIMS, OFFSET, "only its final"),
        (
            lambda: ensemble.RandomForestClassifier(2).fit(X, X.a > 0),
            X.a > 0,
            OFFSET,
            "one for each class",
        ),
        (
            lambda: CalibratedClassifierCV(trees(LGBMClassifier), cv=2).fit(X, X.a > 0),
            X.a > 0,
            OFFSET,
            "calibrator never sees",
        ),
        (lambda: None, CLAIMS, OFFSET | {"model": {"library": "random_forest"}}, "model.library"),
        (rates, CLAIMS, {"data": {"offset": "exposed"}}, "data.offset"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(make, target, config, message):
    with pytest.raises((ConfigError, DataError), match=message):
        subject_of(make(), EXPOSED, target.rename("y"), config)


def test_every_row_needs_a_finite_offset_in_training_too():
    gap = EXPOSED.assign(exposure=EXPOSED.exposure.mask(X.index == 4))
    with pytest.raises(DataError, match="is not an offset"):
        subject_of(rates(), gap, CLAIMS, OFFSET)
    with pytest.raises((ConfigError, DataError), match=r"train X.*exposure"):
        subject_of(rates(), EXPOSED, CLAIMS, OFFSET, train=(X, CLAIMS))


def test_very_many_rows_scored_by_the_engine_have_the_models_own_auc(monkeypatch):
    model = trees(LGBMClassifier).fit(X, SIGNAL > 0)
    subject = subject_of(model, X, (SIGNAL > 0).rename("y"))
    monkeypatch.setattr(performance, "_MANY_ROWS", 100)
    monkeypatch.delattr(performance, "library_raw")
    found = measure_performance(subject, None, 1).held_out.score(metric_for("binary", "auc"))
    expected = metrics.roc_auc_score(SIGNAL > 0, model.predict_proba(X)[:, 1])
    assert found == pytest.approx(expected, abs=1e-12)
