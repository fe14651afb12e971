"""Rankers, survival models and isolation forests, whose outputs only order rows."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import IsolationForest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import reportgen
from reportgen.models.loading import from_object, load_model
from tests import oracle

X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "c"])
TIME = np.exp(X.a + X.a * X.b / 2).to_numpy()
GRADE, QUERY = np.digitize(TIME, [0.5, 1, 2]), np.arange(300) // 30
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}


def lightgbm_ranker(objective):
    ranker = lightgbm.LGBMRanker(objective=objective, n_estimators=5, verbose=-1, n_jobs=1)
    model = ranker.fit(X, GRADE, group=[30] * 10)
    return model, model.predict


def xgboost_ranker():
    model = xgboost.XGBRanker(n_estimators=5, n_jobs=1).fit(X, GRADE, qid=QUERY)
    return model, model.predict


def xgboost_survival(objective):
    rows = xgboost.DMatrix(X, TIME, label_lower_bound=TIME, label_upper_bound=TIME)
    model = xgboost.train({"objective": objective, "nthread": 1, "max_depth": 3}, rows, 5)
    return model, lambda frame: model.inplace_predict(frame, predict_type="margin")


def catboost_ranker():
    model = catboost.CatBoostRanker(5, **QUIET).fit(X, GRADE, group_id=QUERY)
    return model, model.predict


def catboost_cox():
    model = catboost.CatBoostRegressor(5, loss_function="Cox", **QUIET).fit(X, TIME)
    return model, lambda frame: model.predict(frame, prediction_type="RawFormulaVal")


def outliers(*steps):
    forest = IsolationForest(n_estimators=5, random_state=0)
    model = (make_pipeline(*steps, forest) if steps else forest).fit(X)
    return model, lambda frame: -model.score_samples(frame)


KINDS = {
    "lambdarank": lambda: lightgbm_ranker("lambdarank"),
    "rank_xendcg": lambda: lightgbm_ranker("rank_xendcg"),
    "rank:ndcg": xgboost_ranker,
    "survival:cox": lambda: xgboost_survival("survival:cox"),
    "survival:aft": lambda: xgboost_survival("survival:aft"),
    "YetiRank": catboost_ranker,
    "Cox": catboost_cox,
    "isolation": outliers,
    "scaled_isolation": lambda: outliers(StandardScaler()),
}


@pytest.mark.parametrize("name", KINDS)
def test_values_are_those_of_brute_force_over_the_models_own_score(name):
    model, score = KINDS[name]()
    found = reportgen.shap_values(model, X[:4], mode="interventional", background=X[4:24])
    truth, _ = oracle.shapley(oracle.interventional_game(score, X[:4], X[4:24]), 3)
    np.testing.assert_allclose(found.values, truth[..., 0], atol=1e-5)
    assert found.unit == "score" and abs(truth).sum() > 0.01


@pytest.mark.parametrize("name", KINDS)
def test_nothing_is_scored_even_if_a_target_is_given(name):
    record = reportgen.review(KINDS[name]()[0], X, GRADE, train=(X[:99], GRADE[:99]), n_jobs=1)
    study = record.study
    assert not study.scores and study.skipped[0].reason == "not_scorable"
    assert "isolation" in name or study.evidence[0].name == "a"
    assert any("Nothing was scored" in finding for finding in record.findings)
    assert not {"additivity", "shap_audit"} & {check.code for check in record.warnings}


@pytest.mark.parametrize("name", ["lambdarank", "survival:cox"])
def test_a_file_is_read_as_its_object(name, tmp_path):
    model, score = KINDS[name]()
    getattr(model, "booster_", model).save_model(path := tmp_path / "model.json")
    read = load_model(path)
    assert not read.is_scorable and not from_object(model).is_scorable
    np.testing.assert_allclose(read.raw_predict(X)[:, 0], score(X), atol=1e-6)
