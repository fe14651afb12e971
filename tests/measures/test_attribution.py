from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from reportgen.errors import BuildError, UnsupportedModelError
from reportgen.measures.exactness import check_exactness, exactness_checks
from reportgen.measures.metrics import metric_for
from reportgen.measures.permutation import shuffle_losses
from reportgen.measures.predictions import predict_raw
from reportgen.measures.shap import explain
from reportgen.measures.stages import explain_stages, staged_scores
from reportgen.models.loading import from_object
from reportgen.rows import Rows
from reportgen.terms import MODES

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 3)), columns=["a", "b", "c"])
Y = (X.a * X.b + X.c + RNG.normal(size=300)).to_numpy()
QUICK = {"n_estimators": 8, "n_jobs": 1, "verbose": -1}


@pytest.fixture(scope="module")
def model():
    return from_object(LGBMRegressor(**QUICK).fit(X, Y))


@pytest.mark.parametrize("mode", MODES)
def test_each_stage_is_the_model_trained_for_that_many_rounds(mode):
    classes = np.digitize(Y, [-1, 1])

    def trained(rounds):
        settings = QUICK | {"n_estimators": rounds}
        return from_object(LGBMClassifier(**settings).fit(X, classes))

    rounds, full = [1, 3, 8], trained(8)
    stages = list(explain_stages(full, X, mode, X[:20], rounds))
    scores = staged_scores(full, Rows(X, classes), metric_for("multiclass", None), rounds)
    for count, stage, score in zip(rounds, stages, scores, strict=True):
        shorter = trained(count)
        assert_allclose(stage.values, explain(shorter, X, mode, X[:20]).values, atol=1e-12)
        assert_allclose(
            stage.values.sum(axis=1) + stage.base_values, shorter.raw_predict(X), atol=1e-12
        )
        assert score == pytest.approx(log_loss(classes, shorter.predict(X)), abs=1e-12)


def test_a_model_with_no_forest_is_predicted_but_not_explained(model):
    linear = from_object(LGBMRegressor(**QUICK, linear_tree=True).fit(X, Y))
    for each in (model, linear):
        assert_allclose(predict_raw(each, X), each.raw_predict(X), atol=1e-12)
    with pytest.raises(UnsupportedModelError, match="linear"):
        explain(linear, X, "tree_path_dependent")


def statuses(model, mode, explanation, audit_rows, background):
    result = check_exactness(model, X, mode, background, explanation, audit_rows)
    return {check.code: check.reason or check.status for check in exactness_checks([result])}


@pytest.mark.parametrize("mode", MODES)
def test_the_checks_pass_right_values_and_catch_wrong_ones(model, mode):
    right = explain(model, X, mode, X[:50])
    assert statuses(model, mode, right, 5, X[:50]) == {
        "additivity": "passed",
        "shap_audit": "passed",
    }
    assert statuses(model, mode, right, 0, X[:50])["shap_audit"] == "disabled"

    swapped = replace(right, values=right.values[:, ::-1])
    assert statuses(model, mode, swapped, 5, X[:50])["shap_audit"] == "warning"
    for shift in (1e-6, np.nan):
        with pytest.raises(BuildError, match=r"add up to .* predicts"):
            statuses(model, mode, replace(right, values=right.values + shift), 0, X[:50])


def test_a_large_background_is_audited_like_for_like(model):
    explanation = explain(model, X, "interventional", X)
    assert statuses(model, "interventional", explanation, 5, X)["shap_audit"] == "passed"


def test_overlapping_sets_and_their_errors_equal_a_plain_calculation(model):
    sets, repeats, metric = [[0, 1], [1], [2], [0, 2]], 9, metric_for("regression", "mae")
    found = shuffle_losses(
        model, Rows(X, Y), metric, repeats=repeats, seed=3, sets=sets, with_errors=True
    )
    for members, losses, error in zip(sets, found.losses, found.standard_errors, strict=True):
        random = np.random.RandomState(np.random.RandomState(3).randint(2**31))
        shuffled, index, by_row = X.copy(), np.arange(len(X)), []
        for _ in range(repeats):
            random.shuffle(index)
            shuffled.iloc[:, members] = shuffled.to_numpy()[index][:, members]
            by_row.append(abs(Y - model.predict(shuffled)) - abs(Y - model.predict(X)))
        assert_allclose(losses, np.mean(by_row, axis=1), atol=1e-12)
        assert error == pytest.approx(np.mean(by_row, axis=0).std(ddof=1) / len(X) ** 0.5)
