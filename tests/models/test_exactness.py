"""Every kind of model, against its library's own predictions and against brute force."""

import pickle
from itertools import product

import numpy as np
import pytest
from sklearn.inspection import permutation_importance

import reportgen
from reportgen.measures.shap import explain
from reportgen.terms import MODES
from tests import oracle
from tests.models.zoo import NAMES, assert_close, case


@pytest.mark.parametrize("name", NAMES)
def test_predictions_are_the_librarys_own(name):
    found = case(name)
    expected = found.own_predictions(found.X)
    assert_close(found.model.predict(found.frame), expected, found.model.tolerance)


@pytest.mark.parametrize("name", NAMES)
def test_the_forest_gives_the_librarys_raw_output(name):
    model, frame = case(name).model, case(name).frame[:100]
    raw = oracle.predict(model.forest, model.encode(frame))
    assert_close(raw, model.raw_predict(frame), model.tolerance)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", NAMES)
def test_shap_values_equal_brute_force(name, mode):
    model, frame = case(name).model, case(name).frame
    rows, background = frame[:12], frame[12:24]
    values, base = oracle.brute_force(model, rows, mode, background)
    explanation = explain(model, rows, mode, background)
    assert explanation.source == "engine"
    assert_close(explanation.values, values, model.tolerance)
    assert_close(explanation.base_values, base, model.tolerance)


AUDITED = {"lightgbm", "lightgbm-never-missing", "xgboost", "xgboost-classes", "xgboost-missing"}
AUDITED |= {
    "catboost",
    "lightgbm-one-vs-all",
    "tree",
    "forest-binary",
    "boosting",
    "hist",
    "pipeline-scaled",
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", NAMES)
def test_shap_audits_only_where_it_is_right(name, mode):
    model, frame = case(name).model, case(name).frame
    rows, background = frame[:30], frame[30:160]  # More than the 100 that shap would keep.
    audit = model.audit(rows, mode, background)
    if audit is None:
        assert name not in AUDITED
    else:
        assert_close(audit, explain(model, rows, mode, background).values, 1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_pickled_model_is_the_same_model(name):
    model, frame = case(name).model, case(name).frame[:20]
    copy = pickle.loads(pickle.dumps(model))
    assert copy.fingerprint() == model.fingerprint()
    np.testing.assert_array_equal(copy.raw_predict(frame), model.raw_predict(frame))


@pytest.mark.parametrize("name", NAMES)
def test_gain_goes_to_the_columns_that_are_split(name):
    model = case(name).model
    is_split = [model.routes(index).treatment != "unused" for index in range(len(model.columns))]
    assert (model.gain() > 0).tolist() == is_split


SCORINGS = {
    "r2": "r2",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "log_loss": "neg_log_loss",
    "auc": "roc_auc",
    "accuracy": "accuracy",
}
SHUFFLED = [
    *product(["lightgbm-sets", "xgboost-poisson", "catboost", "tree"], ["r2", "rmse", "mae"]),
    *product(
        ["lightgbm-sigmoid", "xgboost-binary", "forest-binary"], ["log_loss", "auc", "accuracy"]
    ),
    *product(["catboost-classes", "boosting-classes", "hist-classes"], ["log_loss", "accuracy"]),
    ("pipeline-one-hot", "r2"),
    ("pipeline-by-dtype", "log_loss"),
]


@pytest.mark.parametrize(("name", "metric"), SHUFFLED)
def test_permutation_importance_is_scikit_learns(name, metric):
    found = case(name)
    arguments = found.estimator, found.X[:150], found.y_other[:150]
    options = {"n_repeats": 2, "random_state": 4, "scoring": SCORINGS[metric]}
    expected = permutation_importance(*arguments, **options).importances
    actual = reportgen.permutation_importance(*arguments, **options).importances
    assert_close(actual, expected, found.model.tolerance)
