"""Wrappers against their own predictions, brute force, and scikit-learn's own training."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, metrics, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline

import reportgen
from reportgen.errors import ModelError
from reportgen.inputs.align import align
from reportgen.inputs.table import Origin
from reportgen.measures.metrics import metric_for
from reportgen.measures.predictions import predict_raw, predicted
from reportgen.measures.reconciliation import reconcile
from reportgen.measures.shap import explain
from reportgen.models.base import copy_name
from reportgen.models.loading import from_object, load_model
from reportgen.rows import Rows
from reportgen.terms import MODES
from tests.oracle import brute_force, interventional_game, shapley

RNG, LEARNED = np.random.default_rng(0), 300
NUMBERS = pd.DataFrame(RNG.normal(size=(500, 3)), columns=["a", "b", "c"])
SHOPS = NUMBERS.assign(c=np.where(NUMBERS.c > 0.5, "x", np.where(NUMBERS.c > -0.5, "y", "z")))
SIGNAL = NUMBERS.a + NUMBERS.b * (NUMBERS.c > 0.5) + 0.6 * RNG.normal(size=500)
TWO = pd.Series(np.where(SIGNAL > 0.4, "yes", "no"), dtype=object)
THREE = pd.Series(np.digitize(SIGNAL, [-0.6, 0.6]))
PRICE = np.exp(11 + SIGNAL / 3)
SMALL = {"n_estimators": 8, "max_depth": 3, "random_state": 0}


def booster(kind=LGBMClassifier, **params):
    return kind(**SMALL, learning_rate=0.3, verbose=-1, n_jobs=1, **params)


def regressor(**params):
    return booster(LGBMRegressor, **params)


def forest():
    return ensemble.RandomForestClassifier(**SMALL)


def xgboost(kind="XGBClassifier"):
    return getattr(pytest.importorskip("xgboost"), kind)(**SMALL, n_jobs=1)


def catboost():
    library = pytest.importorskip("catboost")
    return library.CatBoostClassifier(**SMALL, verbose=0, thread_count=1, allow_writing_files=False)


def calibrated(inner, method="sigmoid", **params):
    if method == "temperature" and "temperature" not in CalibratedClassifierCV.__doc__:
        pytest.skip("This scikit-learn has no temperature scaling.")
    return CalibratedClassifierCV(inner, method=method, **{"cv": 3} | params)


def frozen(inner, rows=NUMBERS, target=TWO):
    return pytest.importorskip("sklearn.frozen").FrozenEstimator(
        inner.fit(rows[:200], target[:200])
    )


def prefit(inner):
    if "prefit" in str(CalibratedClassifierCV._parameter_constraints["cv"][-1]):
        return calibrated(inner.fit(NUMBERS[:200], TWO[:200]), "isotonic", cv="prefit")
    return calibrated(frozen(inner), "isotonic", ensemble=False)


def logged(inner):
    return TransformedTargetRegressor(inner, func=np.log, inverse_func=np.exp)


def transformed(transformer):
    return TransformedTargetRegressor(regressor(), transformer=transformer)


def encoded(*steps):
    encoder = preprocessing.OneHotEncoder(sparse_output=False)
    return make_pipeline(make_column_transformer((encoder, ["c"]), remainder="passthrough"), *steps)


def scaled(inner):
    return make_pipeline(preprocessing.StandardScaler(), inner)


def searched(inner, name):
    return GridSearchCV(inner, {name: [2, 3]}, cv=2)


def lightgbm_forest():
    return booster(boosting_type="rf", subsample=0.7, subsample_freq=1)


# A refit of these repeats scikit-learn's own training step by step.
RETRAINED = {
    "sigmoid": (lambda: calibrated(booster()), NUMBERS, TWO),
    "isotonic alone": (lambda: calibrated(booster(), "isotonic", ensemble=False), NUMBERS, TWO),
    "isotonic of three": (lambda: calibrated(booster(), "isotonic"), NUMBERS, THREE),
    "sigmoid of three": (lambda: calibrated(forest(), ensemble=False), NUMBERS, THREE),
    "temperature": (lambda: calibrated(booster(), "temperature"), NUMBERS, TWO),
    "temperature of votes": (lambda: calibrated(forest(), "temperature"), NUMBERS, TWO),
    "temperature of three": (lambda: calibrated(forest(), "temperature"), NUMBERS, THREE),
    "shuffled folds": (
        lambda: calibrated(forest(), cv=KFold(2, shuffle=True, random_state=4)),
        NUMBERS,
        TWO,
    ),
    "summed forest": (lambda: calibrated(lightgbm_forest(), ensemble=False), NUMBERS, TWO),
    "calibrated pipeline": (lambda: calibrated(encoded(booster())), SHOPS, TWO),
    "pipeline to calibrator": (lambda: encoded(calibrated(booster())), SHOPS, TWO),
    "pipelines on both sides": (lambda: encoded(calibrated(scaled(booster()))), SHOPS, TWO),
    "calibrated twice": (lambda: calibrated(calibrated(forest(), cv=2), cv=2), NUMBERS, TWO),
    "tuned": (lambda: TunedThresholdClassifierCV(booster(), cv=2), NUMBERS, TWO),
    "fixed": (lambda: encoded(FixedThresholdClassifier(forest(), threshold=0.2)), SHOPS, TWO),
    "fixed for the first class": (
        lambda: FixedThresholdClassifier(calibrated(booster()), threshold=0.8, pos_label="no"),
        NUMBERS,
        TWO,
    ),
    "fixed on scores": (
        lambda: FixedThresholdClassifier(
            ensemble.GradientBoostingClassifier(**SMALL),
            threshold=0.9,
            pos_label="no",
            response_method="decision_function",
        ),
        NUMBERS,
        TWO,
    ),
    "log": (lambda: logged(regressor()), NUMBERS, PRICE),
    "log of a pipeline": (lambda: logged(encoded(regressor())), SHOPS, PRICE),
    "pipeline to log": (lambda: encoded(logged(regressor())), SHOPS, PRICE),
    "box-cox": (lambda: transformed(preprocessing.PowerTransformer("box-cox")), NUMBERS, PRICE),
    "quantiles": (
        lambda: transformed(preprocessing.QuantileTransformer(n_quantiles=50)),
        NUMBERS,
        PRICE,
    ),
}
KINDS = RETRAINED | {
    "float32 steps": (lambda: calibrated(xgboost(), "isotonic"), NUMBERS, TWO == "yes"),
    "float32 log": (lambda: logged(xgboost("XGBRegressor")), NUMBERS, PRICE),
    "catboost": (lambda: calibrated(catboost(), "isotonic", cv=2), NUMBERS, TWO),
    "prefit": (lambda: prefit(booster()), NUMBERS, TWO),
    "frozen": (lambda: frozen(encoded(booster()), SHOPS), SHOPS, TWO),
    "frozen step": (
        lambda: make_pipeline(frozen(preprocessing.StandardScaler()), booster()),
        NUMBERS,
        TWO,
    ),
    "calibrated search": (lambda: calibrated(searched(booster(), "max_depth"), cv=2), NUMBERS, TWO),
    "searched log": (lambda: searched(logged(regressor()), "regressor__max_depth"), NUMBERS, PRICE),
    "calibrated vote": (
        lambda: calibrated(
            ensemble.VotingClassifier(
                [("a", booster()), ("b", booster(num_leaves=3))], voting="soft"
            ),
            ensemble=False,
        ),
        NUMBERS,
        TWO,
    ),
    "calibrated adaboost": (
        lambda: calibrated(ensemble.AdaBoostClassifier(n_estimators=6), ensemble=False),
        NUMBERS,
        THREE,
    ),
}


@cache
def read(kind):
    """The user's object, our model of it, and all rows as it takes them."""
    make, given, target = KINDS[kind]
    own = make().fit(given[:LEARNED], target[:LEARNED])
    model = from_object(own, data=given)
    truth = pd.Index(model.classes).get_indexer(target) if model.classes else target.to_numpy()
    return own, model, Rows(align(given, model), truth)


def own_predictions(own, given):
    return own.predict_proba(given) if hasattr(own, "predict_proba") else own.predict(given)


@pytest.mark.parametrize("kind", KINDS)
def test_it_predicts_what_the_whole_predicts(kind):
    (own, model, rows), (_, given, target) = read(kind), KINDS[kind]
    found = predicted(pickle.loads(pickle.dumps(model)), rows)
    tolerance = 2e-4 if kind.startswith("float32") else 1e-7
    np.testing.assert_allclose(
        found.predictions, own_predictions(own, given), rtol=tolerance, atol=tolerance
    )
    if model.classes:
        accuracy = metrics.accuracy_score(target, own.predict(given))
        assert found.score(metric_for(model.task, "accuracy")) == pytest.approx(accuracy)


@pytest.mark.parametrize("kind", KINDS)
def test_its_values_are_those_of_brute_force(kind):
    _, model, rows = read(kind)
    frame, background = rows.frame[:3], rows.frame[10:14]
    for mode in MODES:
        found = explain(model, frame, mode, background)
        values, base = brute_force(model, frame, mode, background)
        assert found.source == "engine"
        np.testing.assert_allclose(found.values, values, atol=20 * model.tolerance)
        np.testing.assert_allclose(found.base_values, base, atol=20 * model.tolerance)


@pytest.mark.parametrize(
    ("kind", "inside"),
    [
        ("log of a pipeline", lambda own, rows: np.log(own.predict(rows))),
        (
            "calibrated pipeline",
            lambda own, rows: np.mean(
                [p.estimator.predict(rows, raw_score=True) for p in own.calibrated_classifiers_], 0
            ),
        ),
    ],
)
def test_what_is_explained_is_the_output_of_the_users_own_trees(kind, inside):
    own = read(kind)[0]
    rows, background = SHOPS[:4], SHOPS[10:15]
    values, _ = shapley(interventional_game(lambda mixed: inside(own, mixed), rows, background), 3)
    found = reportgen.shap_values(own, rows, background=background, mode="interventional")
    np.testing.assert_allclose(found.values, values[..., 0], atol=1e-9)


@pytest.mark.parametrize("kind", RETRAINED)
def test_a_refit_on_the_same_rows_is_the_same_model(kind):
    _, model, rows = read(kind)
    refitted = model.refit(rows.take(slice(LEARNED)))
    np.testing.assert_allclose(
        refitted.predict(rows.frame), model.predict(rows.frame), rtol=1e-5, atol=1e-5
    )
    assert refitted.threshold == model.threshold


@pytest.mark.parametrize("kind", ["sigmoid", "isotonic alone", "box-cox"])
def test_a_refit_without_a_column_is_scikit_learns_own(kind):
    (_, model, rows), (make, given, target) = read(kind), KINDS[kind]
    given, fewer = given.drop(columns="a"), rows.without([0])
    expected = own_predictions(make().fit(given[100:], target[100:]), given)
    refitted = model.refit(fewer.take(slice(100, None)))
    np.testing.assert_allclose(refitted.predict(fewer.frame), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    "kind", ["pipelines on both sides", "calibrated pipeline", "prefit", "frozen step", "log"]
)
def test_a_refit_takes_a_shuffled_copy(kind):
    _, model, rows = read(kind)
    frame = rows.frame.assign(**{copy_name("a"): rows.frame.a.to_numpy()[::-1]})
    refitted = model.refit(Rows(frame, rows.target), seed=1)
    sizes = np.abs(explain(refitted, frame[:50], "tree_path_dependent").values).mean(axis=(0, 2))
    assert sizes[-1] < sizes[0] / 5


@pytest.mark.parametrize("kind", ["sigmoid", "isotonic alone", "fixed on scores", "log"])
def test_shuffles_are_scikit_learns_own(kind):
    (own, _, _), (_, given, target) = read(kind), KINDS[kind]
    scoring = {"log": "r2", "fixed on scores": "accuracy"}.get(kind, "roc_auc")
    options = {"scoring": scoring, "n_repeats": 2, "random_state": 3}
    expected = permutation_importance(own, given, target, **options).importances
    found = reportgen.permutation_importance(own, given, target, **options).importances
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_rounding_before_a_steep_step_is_no_disagreement():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(rng.normal(size=(30_000, 3)), columns=["a", "b", "c"])
    target = rows.sum(axis=1) + rng.normal(size=len(rows)) > 0
    inner = xgboost().set_params(n_estimators=30, max_depth=6, learning_rate=0.05)
    own = calibrated(inner, "isotonic", ensemble=False, cv=2).fit(rows[:15_000], target[:15_000])
    model = from_object(own)
    found = predicted(model, Rows(align(rows, model), target.to_numpy(int))).predictions
    assert np.abs(found - own.predict_proba(rows)).max() > 2 * model.tolerance

    def compare(model):
        return reconcile(model, rows, predict_raw(model, rows), [rows], Origin("X"), rows.index)

    assert compare(model) == "given"
    curve = own.calibrated_classifiers_[0].calibrators[0]
    curve.fit(curve.X_thresholds_, 0.999 * curve.y_thresholds_)
    with pytest.raises(ModelError, match="own predict differs"):
        compare(model)


def test_a_transform_that_reverses_the_order_is_explained_by_its_predictions():
    own = TransformedTargetRegressor(regressor(), func=np.negative, inverse_func=np.negative)
    own.fit(NUMBERS, PRICE)
    found = reportgen.shap_values(own, NUMBERS[:30], background=NUMBERS[:9], mode="interventional")
    assert np.corrcoef(found.values[:, 0], NUMBERS.a[:30])[0, 1] > 0.8


@pytest.mark.parametrize(
    ("func", "inverse", "unit"),
    [
        (np.log, np.exp, "log_target"),
        (lambda y: np.log(1 + y), np.expm1, "log1p_target"),
        (np.sqrt, np.square, "sqrt_target"),
        (np.log10, lambda y: 10**y, "transformed_target"),
        (None, None, "target"),
    ],
)
def test_the_unit_follows_from_what_the_function_does(func, inverse, unit):
    own = TransformedTargetRegressor(regressor(), func=func, inverse_func=inverse)
    assert from_object(own.fit(NUMBERS, PRICE)).unit == unit


def test_fingerprints_tell_wrappers_of_the_same_trees_apart():
    inner = booster().fit(NUMBERS, TWO)
    owns = [inner, *(FixedThresholdClassifier(inner, threshold=t) for t in (0.2, 0.3))]
    owns += [calibrated(booster(), m, ensemble=False) for m in ("sigmoid", "isotonic")]
    assert len({from_object(own.fit(NUMBERS, TWO)).fingerprint() for own in owns}) == len(owns)


@pytest.mark.parametrize("own", [CalibratedClassifierCV(forest()), logged(regressor())])
def test_an_untrained_wrapper_is_refused(own):
    with pytest.raises(ModelError, match="has not been trained"):
        from_object(own)


def test_a_skops_file_holds_it(tmp_path):
    own = TunedThresholdClassifierCV(calibrated(forest(), "isotonic", cv=2), cv=2).fit(NUMBERS, TWO)
    pytest.importorskip("skops.io").dump(own, tmp_path / "model.skops")
    loaded = load_model(tmp_path / "model.skops")
    np.testing.assert_allclose(loaded.predict(NUMBERS), own.predict_proba(NUMBERS), atol=1e-12)
    assert loaded.threshold.value == own.best_threshold_


def test_a_threshold_is_kept_where_there_are_no_trees():
    own = FixedThresholdClassifier(LogisticRegression(), threshold=0.2).fit(NUMBERS, TWO)
    found = predicted(from_object(own, data=NUMBERS), Rows(NUMBERS, (TWO == "yes").to_numpy(int)))
    assert found.score(metric_for("binary", "accuracy")) == own.score(NUMBERS, TWO)
