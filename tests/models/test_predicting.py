"""Models that are read by their predictions alone, against their own predict and brute force."""

import pickle
from dataclasses import replace

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, metrics
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import reportgen
from reportgen.errors import ModelError, ReportgenError, UnsupportedModelError
from reportgen.inputs.align import align
from reportgen.models.base import copy_name
from reportgen.models.loading import from_object, load_model
from reportgen.rows import Rows
from tests import oracle

rng = np.random.default_rng(0)
NUMBERS = pd.DataFrame(rng.normal(size=(500, 8))).add_prefix("x")
FOUR = NUMBERS.iloc[:, :4]
SHOP = rng.choice(["north", "south", "web"], 500)
MIXED = NUMBERS.iloc[:, :3].assign(shop=SHOP, visits=rng.integers(5, size=500))
TYPED = MIXED.astype({"shop": "category"})
Y = NUMBERS.x0 * (1 + (SHOP == "web")) + NUMBERS.x0 * NUMBERS.x1 * NUMBERS.x2 + NUMBERS.x1
YES, THREE = np.where(Y > 0, "yes", "no"), np.digitize(Y, [-0.7, 0.7])
QUICK = {
    "shap": {"rows": 30, "background_rows": 15},
    "stability": {"repeats": 1, "folds": 2},
    "permutation": {"repeats": 2},
}
WORDS = {
    "dictionaries": [{"dictionary_id": "Word", "occurrence_lower_bound": "1"}],
    "feature_calcers": ["BoW"],
}
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}


def trees(kind=lightgbm.LGBMRegressor, **params):
    return kind(n_estimators=8, num_leaves=8, verbose=-1, n_jobs=1, **params)


def encoded(last):
    numbers = StandardScaler(), ["x0", "x1", "x2"]
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["shop"]), numbers), last)


def stack(*members):
    return ensemble.StackingRegressor([*zip("ab", members, strict=True)], cv=2)


class Floored(lightgbm.LGBMRegressor):
    def predict(self, X):
        return np.maximum(super().predict(X), -0.2)


class Deriving(lightgbm.LGBMRegressor):
    def fit(self, X, y):
        return super().fit(X[["x0"]].assign(both=X.x1 * X.x2), y)

    def predict(self, X):
        return super().predict(X[["x0"]].assign(both=X.x1 * X.x2))


class Rules:
    def fit(self, X, y):
        return self

    def predict(self, X):
        return X["x0"] * X["x1"] * X["visits"] + (X["shop"] == "web")


def forest(**params):
    return ensemble.RandomForestRegressor(2, max_depth=4, **params)


KINDS = {
    "stack": (lambda: stack(trees(), forest()), NUMBERS, Y),
    "stack_of_arrays": (lambda: stack(trees(), Ridge()), NUMBERS.to_numpy()[:, :4], Y),
    "stack_of_pipelines": (lambda: stack(encoded(Ridge()), trees()), TYPED, Y),
    "pca": (lambda: make_pipeline(PCA(3), trees()), FOUR, Y),
    "linear_trees": (lambda: trees(linear_tree=True), FOUR, Y),
    "catboost": (lambda: catboost.CatBoostRegressor(20, cat_features=["shop"], **QUIET), MIXED, Y),
    "logistic": (lambda: encoded(LogisticRegression()), MIXED, YES),
    "threshold": (lambda: FixedThresholdClassifier(LogisticRegression(), threshold=0.7), FOUR, YES),
    "three_logistic": (LogisticRegression, FOUR, THREE),
    "neighbours": (KNeighborsClassifier, NUMBERS.iloc[:, :3], THREE),
    "svm": (SVC, NUMBERS.iloc[:, :3], YES),
    "subclass": (lambda: trees(Floored), FOUR, Y),
    "deriving_subclass": (lambda: trees(Deriving), FOUR, Y),
    "gblinear": (lambda: xgboost.XGBRegressor(booster="gblinear", n_estimators=9), FOUR, Y),
    "catboost_text": (
        lambda: catboost.CatBoostRegressor(10, text_features=["shop"], **WORDS, **QUIET),
        MIXED,
        Y,
    ),
    "rules": (Rules, MIXED, Y),
}


def fitted(name):
    make, X, y = KINDS[name]
    return make().fit(X[:300], y[:300]), X, y


def score_of(record, metric):
    return next(score.held_out for score in record.study.scores if score.metric == metric)


@pytest.mark.parametrize("name", KINDS)
def test_values_are_those_of_brute_force_over_the_models_own_output(name):
    model, X, _ = fitted(name)
    result = reportgen.shap_values(model, X[-4:], mode="interventional", background=X[:40])
    methods = {"target": "predict", "probability": "predict_proba"}
    own = getattr(model, methods.get(result.unit, "decision_function"))
    truth, base = oracle.shapley(oracle.interventional_game(own, X[-4:], X[:40]), X.shape[1])
    misses = abs(result.values.reshape(truth.shape) - truth)
    assert result.is_estimate == (name == "stack")
    assert misses.sum() / abs(truth).sum() <= min(result.error or 1e-6, 0.02)
    np.testing.assert_allclose(result.base_values[0], base, atol=1e-6)


@pytest.mark.parametrize("name", KINDS)
def test_a_review_scores_as_the_model_predicts(name):
    model, X, y = fitted(name)
    record = reportgen.review(model, X[300:], y[300:], config=QUICK)
    metric, own = ("r2", metrics.r2_score) if y is Y else ("accuracy", metrics.accuracy_score)
    assert score_of(record, metric) == pytest.approx(
        own(y[300:], model.predict(X[300:])),
        abs=1e-6 if name == "gblinear" else 1e-12,  # float32
    )
    assert record.study.evidence[0].name in ("x0", "x1", "Column_0", "Column_1")
    assert record.study.mode_gap is None


def test_a_challenger_gets_every_analysis_that_refits():
    model, train = fitted("three_logistic")[0], (FOUR[:300], THREE[:300])
    study = reportgen.review(model, FOUR[300:], THREE[300:], train=train, config=QUICK).study
    assert study.stability and study.noise_line and study.refit.largest_difference < 1e-6
    assert {item.name for item in study.evidence if item.verdict == "needed"} == {"x0", "x1"}


def test_python_results_say_that_they_are_estimates():
    model, X, _ = fitted("stack")
    found = reportgen.shap_values(model, X[-3:], mode="interventional", background=X[:40])
    assert f"error={found.error}" in repr(found) and found.margins.any()
    np.testing.assert_allclose(2 * found.to_shap().error_std, found.margins)
    assert (found.importance() <= abs(found.values).mean(axis=0)).all()
    assert from_object(model).packages == {"scikit-learn", "lightgbm"}


def test_a_file_gives_what_the_object_does(tmp_path):
    model, X, y = fitted("stack_of_pipelines")
    joblib.dump(model, tmp_path / "model.joblib")
    X.assign(y=y)[300:].to_csv(tmp_path / "rows.csv", index=False)
    files = {
        "model": {"path": str(tmp_path / "model.joblib")},
        "data": {"path": str(tmp_path / "rows.csv"), "target": "y"},
    }
    read = reportgen.build(QUICK | files, trust_pickle=True).tables["importance"]
    given = reportgen.review(model, X[300:], y[300:], config=QUICK).tables["importance"]
    pd.testing.assert_frame_equal(read, given, atol=1e-9)


def read(name):
    model, X, y = fitted(name)
    ours = from_object(model, data=X)
    ours = ours.for_rows(lambda at: X[ours.columns[at].name])
    target = np.asarray(y) if y is Y else np.searchsorted(model.classes_, y)
    return model, ours, Rows(align(X, ours), target), X, y


def test_a_refit_is_a_clone_with_the_weights_and_without_the_dropped_column():
    model, ours, rows, X, y = read("logistic")
    weights = rng.uniform(1, 3, len(X))
    again = ours.refit(replace(rows, weights=weights).without([0]))
    theirs = clone(model).fit(X.assign(x0=0.0), y, logisticregression__sample_weight=weights)
    predicted = again.predict(rows.without([0]).frame)
    np.testing.assert_allclose(predicted, theirs.predict_proba(X.assign(x0=0.0)), atol=1e-9)
    assert [column.name for column in ours.columns] == ["x0", "x1", "x2", "shop"]


def test_copies_are_refused_where_they_would_be_dropped_unseen():
    _, ours, rows, *_ = read("logistic")
    with pytest.raises(UnsupportedModelError, match="picks its columns"):
        ours.refit(replace(rows, frame=rows.frame.assign(**{copy_name("x0"): 1.0})))


def test_refits_of_an_unseeded_model_repeat_and_leave_it_alone():
    model = stack(trees(), forest(n_jobs=2)).fit(NUMBERS, Y)
    ours, rows = from_object(model), Rows(NUMBERS, Y.to_numpy())
    first, second = (ours.refit(rows).predict(rows.frame) for _ in range(2))
    assert np.array_equal(first, second)
    assert model.estimators_[1].n_jobs == 2 and model.estimators[1][1].random_state is None


def test_the_fingerprint_follows_the_trees_and_survives_a_pickle():
    model, other = fitted("stack")[0], fitted("stack")[0]
    other.final_estimator_ = model.final_estimator_
    prints = [
        from_object(m).fingerprint() for m in (model, pickle.loads(pickle.dumps(model)), other)
    ]
    assert prints[0] == prints[1] != prints[2]


BOOSTERS = {
    "lightgbm": (trees(lightgbm.LGBMClassifier), lambda m, path: m.booster_.save_model(path)),
    "xgboost": (
        xgboost.XGBClassifier(n_estimators=3, n_jobs=1),
        lambda m, path: m.save_model(path),
    ),
}


@pytest.mark.parametrize("target", [Y > 0, THREE], ids=["two", "three"])
@pytest.mark.parametrize("library", BOOSTERS)
def test_a_layout_that_only_its_library_reads(library, target, tmp_path, monkeypatch):
    def lost(*_):
        raise KeyError("moved")

    model, save = BOOSTERS[library]
    save(model := clone(model).fit(NUMBERS, target), path := tmp_path / "model.json")
    monkeypatch.setattr(f"reportgen.models.{library}.model.from_object", lost)
    monkeypatch.setattr(f"reportgen.models.{library}.model.from_bytes", lost)
    monkeypatch.setattr("reportgen.models.loading.library_complaint", lambda *_: None)
    for ours in (from_object(model), load_model(path)):
        np.testing.assert_allclose(ours.predict(NUMBERS), model.predict_proba(NUMBERS), atol=1e-6)
        assert ours.package == library and not ours.has("forest")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: stack(trees(), Ridge()), "has not been trained"),
        (lambda: make_pipeline(StandardScaler(), Ridge()), "has not been trained"),
        (lambda: StandardScaler().fit(NUMBERS), "predict"),
        (lambda: KMeans(2, n_init=1).fit(NUMBERS), "clusters"),
        (lambda: Ridge().fit(NUMBERS, NUMBERS[["x0", "x1"]]), "several targets"),
    ],
)
def test_what_predicts_no_single_target_gets_a_clear_error(model, message):
    with pytest.raises(ModelError, match=message):
        reportgen.review(model(), NUMBERS, Y)


def test_a_damaged_model_is_not_taken_for_an_unknown_one():
    model = forest().fit(NUMBERS, Y)
    del model.estimators_[0].tree_
    with pytest.raises(ReportgenError):
        reportgen.review(model, NUMBERS, Y, config=QUICK)


def test_a_forest_whose_layout_is_new_is_reviewed_by_its_predictions(monkeypatch):
    monkeypatch.setattr("reportgen.models.sklearn.model.classic_forest", None)
    record = reportgen.review(forest().fit(FOUR, Y), FOUR, Y, config=QUICK)
    assert record.study.attribution.source == "enumeration"


def test_a_bare_linear_booster_is_asked_through_its_library():
    rows = xgboost.DMatrix(FOUR, Y > 0)
    booster = xgboost.train({"booster": "gblinear", "objective": "binary:logistic"}, rows, 5)
    found = reportgen.shap_values(booster, FOUR, mode="interventional", background=FOUR[:3])
    totals = found.values.sum(axis=1) + found.base_values
    np.testing.assert_allclose(totals[:, 1], booster.predict(rows), atol=1e-6)


def test_the_other_mode_and_interactions_name_the_way_out():
    model, X, _ = fitted("stack")
    with pytest.raises(UnsupportedModelError, match="Use mode='interventional'"):
        reportgen.shap_values(model, X, mode="tree_path_dependent")
    with pytest.raises(UnsupportedModelError, match="shap_values"):
        reportgen.shap_interaction_values(model, X, mode="interventional", background=X)
