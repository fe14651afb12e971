"""Averages of models, against the user's own predictions and against brute force."""

import pickle
import warnings
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.sparse import csr_matrix
from sklearn import ensemble as ens
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, r2_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import reportgen
from reportgen.errors import ModelError
from reportgen.inputs.align import align, encode_target
from reportgen.measures.shap import explain
from reportgen.models.base import copy_name
from reportgen.models.loading import from_object, load_model
from reportgen.rows import Rows
from reportgen.terms import MODES
from tests import oracle
from tests.models.zoo import assert_close, table, target_of

pytestmark = pytest.mark.filterwarnings("ignore")

LIGHT = {"n_estimators": 4, "num_leaves": 5, "verbose": -1, "n_jobs": 1, "min_data_per_group": 5}
SMALL = {"n_estimators": 3, "max_depth": 3, "n_jobs": 1, "random_state": 0}
DRAWN = {"n_estimators": 4, "random_state": 0}


def cat(**more):
    return CatBoostRegressor(
        iterations=3, depth=2, verbose=0, thread_count=1, allow_writing_files=False, **more
    )


def one_hot(final, **more):
    encoder = OneHotEncoder(handle_unknown="ignore")
    steps = make_column_transformer((encoder, ["kind"]), ("passthrough", ["a", "c"]), **more)
    return make_pipeline(steps, final)


def voting(*members, **more):
    named = [(f"m{at}", member) for at, member in enumerate(members)]
    if hasattr(members[0], "predict_proba") or "Classifier" in repr(members[0]):
        return ens.VotingClassifier(named, **{"voting": "soft"} | more)
    return ens.VotingRegressor(named, **more)


def cross_validated(objective, **more):
    def fit(X, y):
        params = {"objective": objective, "num_leaves": 5, "verbose": -1, "num_threads": 1} | more
        rows = lightgbm.Dataset(X, y)
        found = lightgbm.cv(
            params, rows, 30 if more else 4, nfold=3, stratified=False, return_cvbooster=True
        )
        return found["cvbooster"]

    return fit


def folds(*members):
    """Each lacks a third of the rows, and one label."""

    def fit(X, y):
        fitted = []
        for at, member in enumerate(members):
            kept = (np.arange(len(X)) % 3 != at) & (X["kind"] != f"L0{at}")
            rows = X[kept]
            if isinstance(rows["kind"].dtype, pd.CategoricalDtype):
                rows = rows.assign(kind=rows["kind"].cat.remove_unused_categories())
            fitted.append(clone(member).fit(rows, y[kept]))
        return fitted

    return fit


def on_other_columns(X, y):
    return [LGBMRegressor(**LIGHT).fit(X[own], y) for own in (["c", "a"], ["b", "kind", "a"])]


# Each kind: the form of its rows, its target, and its estimator or the function that fits it.
EXACT = {
    "cv": ("labels", "number", cross_validated("l2", early_stopping_round=2, learning_rate=0.8)),
    "cv-binary": ("labels", "two", cross_validated("binary")),
    "cv-poisson": ("gaps", "positive", cross_validated("poisson")),
    "folds-labels": ("labels", "words", folds(*[LGBMClassifier(**LIGHT)] * 3)),
    "folds-pipelines": ("filled", "two", folds(*[one_hot(XGBClassifier(**SMALL))] * 2)),
    "folds-libraries": (
        "gaps",
        "number",
        folds(LGBMRegressor(**LIGHT), XGBRegressor(**SMALL), cat()),
    ),
    "folds-columns": ("labels", "number", on_other_columns),
    "voting": (
        "plain",
        "number",
        voting(
            LGBMRegressor(**LIGHT),
            "drop",
            XGBRegressor(**SMALL, missing=0),
            ens.GradientBoostingRegressor(**DRAWN),
            weights=[1, 9, 2, 0.5],
        ),
    ),
    "voting-forests": (
        "plain",
        "words",
        voting(
            ens.RandomForestClassifier(**SMALL), ens.ExtraTreesClassifier(**SMALL), weights=[3, 1]
        ),
    ),
    "voting-boosters": (
        "gaps",
        "two",
        voting(LGBMClassifier(**LIGHT), XGBClassifier(**SMALL), weights=[1, 2]),
    ),
    "voting-pipelines": (
        "labels",
        "number",
        voting(one_hot(XGBRegressor(**SMALL)), LGBMRegressor(**LIGHT)),
    ),
    "voting-codes": (  # One reads `kind` as labels, and the other as numbers.
        "gaps",
        "number",
        voting(one_hot(LGBMRegressor(**LIGHT)), LGBMRegressor(**LIGHT)),
    ),
    "voting-after-sparse-steps": (
        "filled",
        "number",
        one_hot(voting(LGBMRegressor(**LIGHT), XGBRegressor(**SMALL)), sparse_threshold=1),
    ),
    "bagging": (
        "gaps",
        "number",
        ens.BaggingRegressor(DecisionTreeRegressor(max_depth=4), max_features=3, **DRAWN),
    ),
    "bagging-repeats": (
        "plain",
        "words",
        ens.BaggingClassifier(
            DecisionTreeClassifier(max_depth=4), bootstrap_features=True, **DRAWN
        ),
    ),
    "bagging-boosters": (
        "plain",
        "two",
        ens.BaggingClassifier(LGBMClassifier(**LIGHT), max_features=0.75, **DRAWN),
    ),
    "bagging-pipelines": (
        "plain",
        "number",
        ens.BaggingRegressor(
            make_pipeline(StandardScaler(), DecisionTreeRegressor(max_depth=3)), **DRAWN
        ),
    ),
    "adaboost": ("plain", "two", ens.AdaBoostClassifier(n_estimators=8, random_state=0)),
    "adaboost-classes": (
        "plain",
        "words",
        ens.AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), learning_rate=0.5, **DRAWN),
    ),
}
AFTER_THE_LINK = {"cv-binary", "cv-poisson", "folds-labels", "folds-pipelines"}
AFTER_THE_LINK |= {"voting-boosters", "bagging-boosters"}
NO_SUM_OF_TREES = {
    "hard-voting": (
        "plain",
        "two",
        voting(LGBMClassifier(**LIGHT), XGBClassifier(**SMALL), voting="hard"),
    ),
    "median": ("plain", "number", ens.AdaBoostRegressor(**DRAWN)),
    "voting-linear": ("plain", "number", voting(LGBMRegressor(**LIGHT), Ridge())),
    "voting-scales": (
        "plain",
        "two",
        voting(LGBMClassifier(**LIGHT), ens.RandomForestClassifier(**SMALL)),
    ),
    "folds-scales": (
        "plain",
        "two",
        folds(LGBMClassifier(**LIGHT), ens.RandomForestClassifier(**SMALL)),
    ),
    "folds-linear": ("plain", "number", folds(Ridge(), Ridge())),
    "adaboost-forests": (
        "plain",
        "two",
        ens.AdaBoostClassifier(ens.RandomForestClassifier(**SMALL), **DRAWN),
    ),
}


@dataclass
class Case:
    fitted: Any
    train: pd.DataFrame
    y: np.ndarray
    X: pd.DataFrame
    y_other: np.ndarray

    def __post_init__(self):
        self.model = from_object(self.fitted, data=self.X)
        self.names = [column.name for column in self.model.columns]
        self.model = self.model.for_rows(lambda at: self.X[self.names[at]])
        self.frame = align(self.X, self.model)

    @property
    def rows(self):
        return Rows(align(self.train, self.model), encode_target(self.y, self.model))


@cache
def case(name):
    form, target, maker = (EXACT | NO_SUM_OF_TREES)[name]
    (train, signal), (X, other) = table(form), table(form, seed=1)
    y = target_of(signal, target)
    with warnings.catch_warnings(action="ignore"):
        fitted = maker.fit(train, y) if hasattr(maker, "fit") else maker(train, y)
    return Case(fitted, train, y, X[:150], target_of(other, target)[:150])


def parts(fitted, X):
    """Each member of the user's object, with its weight and the rows that it takes."""
    if isinstance(fitted, lightgbm.CVBooster | list):
        for member in fitted if isinstance(fitted, list) else fitted.boosters:
            yield member, 1, X[member.feature_name_] if isinstance(member, LGBMRegressor) else X
    elif hasattr(fitted, "estimators_features_"):
        for member, own in zip(fitted.estimators_, fitted.estimators_features_, strict=True):
            yield member, 1, X.iloc[:, own].to_numpy()
    else:
        pairs = zip(fitted.estimators, fitted.weights or [1] * len(fitted.estimators), strict=True)
        for (name, member), weight in pairs:
            if member != "drop":
                yield fitted.named_estimators_[name], weight, X


def own_predictions(fitted, X):
    if isinstance(fitted, lightgbm.CVBooster):
        return np.mean(fitted.predict(X), axis=0)
    if isinstance(fitted, list):
        return np.mean([own_predictions(m, rows) for m, _, rows in parts(fitted, X)], axis=0)
    return fitted.predict_proba(X) if hasattr(fitted, "predict_proba") else fitted.predict(X)


def own_raw(fitted, X):
    """What is explained, from the libraries alone."""
    if isinstance(fitted, ens.AdaBoostClassifier):
        return fitted.decision_function(X) / (fitted.n_classes_ - 1)
    if isinstance(fitted, Pipeline):
        return own_raw(fitted[-1], fitted[:-1].transform(X))
    if isinstance(fitted, lightgbm.Booster | lightgbm.LGBMModel):
        return fitted.predict(X, raw_score=True)
    if isinstance(fitted, XGBClassifier):
        return fitted.predict(X, output_margin=True)
    if not type(fitted).__name__.startswith(("list", "CVBooster", "Voting", "Bagging")):
        return own_predictions(fitted, X)
    members, weights, rows = zip(*parts(fitted, X), strict=True)
    return np.average(list(map(own_raw, members, rows)), axis=0, weights=weights)


@pytest.mark.parametrize(
    "name", [name for name in EXACT | NO_SUM_OF_TREES if name != "hard-voting"]
)
def test_predictions_and_scores_are_the_users_own(name):
    found = case(name)
    model, expected = found.model, own_predictions(found.fitted, found.X)
    if model.task == "binary" and expected.ndim == 1:
        expected = np.column_stack([1 - expected, expected])
    assert_close(model.predict(found.frame), expected, model.tolerance)
    assert model.is_linked == (name not in AFTER_THE_LINK)
    if model.is_linked:
        assert_close(model.link(model.raw_predict(found.frame)), expected, model.tolerance)


@pytest.mark.parametrize("name", EXACT)
def test_shuffles_are_scored_by_the_users_own_predictions(name):
    found = case(name)
    is_number = found.model.task == "regression"

    def score(X):
        predictions = own_predictions(found.fitted, X)
        return (
            r2_score(found.y_other, predictions)
            if is_number
            else -log_loss(found.y_other, predictions)
        )

    random = np.random.RandomState(np.random.RandomState(0).randint(2**31))
    order = random.permutation(len(found.X))
    expected = [
        score(found.X) - score(found.X.assign(**{column: found.X[column].array.take(order)}))
        for column in found.X
    ]
    losses = reportgen.permutation_importance(
        found.fitted, found.X, found.y_other, 1, 0, "r2" if is_number else "neg_log_loss", n_jobs=1
    )
    assert_close(losses.importances_mean, expected, 10 * found.model.tolerance)


@pytest.mark.parametrize("name", EXACT)
def test_interventional_values_equal_brute_force_on_the_users_object(name):
    found = case(name)
    rows, background = found.X[:5], found.X[5:11]
    game = oracle.interventional_game(lambda X: own_raw(found.fitted, X), rows, background)
    values, base = oracle.shapley(game, 4)
    ours = reportgen.shap_values(
        found.fitted, rows, mode="interventional", background=background, n_jobs=1
    )
    assert found.model.has("forest") and not ours.is_estimate
    assert_close(ours.values.reshape(values.shape), values, found.model.tolerance)
    assert_close(ours.base_values[0], base, found.model.tolerance)


@pytest.mark.parametrize("name", EXACT)
def test_path_dependent_values_equal_brute_force(name):
    model, rows = case(name).model, case(name).frame[:8]
    values, base = oracle.brute_force(model, rows, "tree_path_dependent")
    ours = explain(model, rows, "tree_path_dependent")
    assert_close(ours.values, values, model.tolerance)
    assert_close(ours.base_values, base, model.tolerance)


@pytest.mark.parametrize("name", ["cv", "cv-binary", "folds-labels"])
def test_path_dependent_values_are_the_mean_of_lightgbms_own(name):
    found = case(name)
    each = [m.predict(X, pred_contrib=True) for m, _, X in parts(found.fitted, found.X[:20])]
    expected = np.mean(each, axis=0).reshape(20, -1, 5)[..., :4].transpose(0, 2, 1)
    assert_close(
        explain(found.model, found.frame[:20], "tree_path_dependent").values, expected, 1e-9
    )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["cv-poisson", "voting-forests", "bagging"])
def test_shap_audits_the_members(name, mode):
    model, rows, background = case(name).model, case(name).frame[:5], case(name).frame[5:25]
    expected = explain(model, rows, mode, background).values
    assert_close(model.audit(rows, mode, background), expected, 1e-5)


@pytest.mark.parametrize("name", NO_SUM_OF_TREES)
def test_what_is_no_sum_of_trees_is_explained_by_its_predictions(name):
    found = case(name)
    assert not found.model.has("forest")
    rows = found.X[:4]
    ours = reportgen.shap_values(found.fitted, rows, mode="interventional", background=found.X[4:8])
    expected = own_predictions(found.fitted, rows).reshape(4, -1)[:, -1]
    totals = (ours.values.sum(axis=1) + ours.base_values).reshape(4, -1)[:, -1]
    assert_close(totals, expected, 1e-5)


def test_trees_with_vector_leaves_join_those_without():
    (X, signal), deep = table("plain"), {"multi_strategy": "multi_output_tree"}
    members = LGBMClassifier(**LIGHT), XGBClassifier(**SMALL, **deep)
    fitted = voting(*members).fit(X, target_of(signal, "three"))
    if not (model := from_object(fitted)).has("forest"):
        pytest.skip("This XGBoost stores no covers for vector leaves.")
    assert_close(oracle.predict(model.forest, model.encode(X[:30])), own_raw(fitted, X[:30]), 1e-5)


def test_each_library_reads_a_sparse_matrix_in_its_own_way():
    X, y = table("plain")
    sparse = csr_matrix(X.to_numpy())
    members = [member.fit(sparse, y) for member in (LGBMRegressor(**LIGHT), XGBRegressor(**SMALL))]
    ours = reportgen.shap_values(members, sparse[:40], mode="tree_path_dependent")
    expected = np.mean([member.predict(sparse[:40]) for member in members], axis=0)
    assert_close(ours.values.sum(axis=1) + ours.base_values, expected, 1e-5)


@pytest.mark.parametrize("name", ["cv", "folds-libraries", "voting", "bagging", "adaboost"])
def test_a_pickled_average_is_the_same_model(name):
    model, frame = case(name).model, case(name).frame[:20]
    copy = pickle.loads(pickle.dumps(model))
    assert copy.fingerprint() == model.fingerprint()
    np.testing.assert_array_equal(copy.predict(frame), model.predict(frame))


def test_the_weights_are_part_of_the_fingerprint():
    other = pickle.loads(pickle.dumps(case("voting-forests").fitted)).set_params(weights=[1, 3])
    assert from_object(other).fingerprint() != case("voting-forests").model.fingerprint()


def test_folds_of_one_library_share_their_matrix():
    assert case("cv").model.forest.n_columns == 4


ENSEMBLES = [name for name in EXACT if name.startswith(("voting", "bagging", "adaboost"))]
ENSEMBLES.remove("bagging-pipelines")


@pytest.mark.parametrize("name", ENSEMBLES)
def test_a_refit_on_the_training_rows_is_the_same_ensemble(name):
    found = case(name)
    again = found.model.refit(found.rows)
    assert_close(again.predict(found.frame), found.model.predict(found.frame), 1e-5)


@pytest.mark.parametrize("name", ["voting-boosters", "bagging", "adaboost-classes"])
def test_a_refit_without_a_column_is_the_users_own_fit_without_it(name):
    found = case(name)
    own = clone(found.fitted).fit(found.train.drop(columns="a"), found.y)
    again = found.model.refit(found.rows.without([0]))
    expected = own_predictions(own, found.X.drop(columns="a"))
    assert_close(again.predict(found.frame.drop(columns="a")), expected, 1e-5)


@pytest.mark.parametrize("name", EXACT)
def test_a_copy_of_a_column_can_take_its_place_in_a_refit(name):
    found = case(name)
    rows, frame = found.rows, found.frame
    rows = replace(rows, frame=rows.frame.assign(**{"a": 0.0, copy_name("a"): rows.frame["a"]}))
    again = found.model.refit(rows, seed=1)
    frame = frame.assign(**{"a": 0.0, copy_name("a"): frame["a"]})[:30]
    sizes = np.abs(explain(again, frame, "tree_path_dependent").values).sum(axis=(0, 2))
    assert sizes[-1] > 0 == sizes[found.names.index("a")]


@pytest.mark.parametrize("groups", [None, np.arange(400) // 100])
def test_refitted_folds_each_leave_other_rows_out(groups):
    found = case("cv-poisson")
    again = found.model.refit(replace(found.rows, groups=groups))
    learned = sorted(member.forest.cover[0] for member in again.members)
    assert learned == ([266, 267, 267] if groups is None else [200, 300, 300])


def test_bagged_pipelines_are_each_refitted_on_a_draw_of_their_own():
    found = case("bagging-pipelines")
    again = found.model.refit(found.rows)
    assert len({member.fingerprint() for member in again.members}) == 4
    assert r2_score(found.model.predict(found.frame), again.predict(found.frame)) > 0.8


def test_a_member_with_no_column_left_is_left_out_of_a_refit():
    found = case("folds-columns")
    again = found.model.refit(found.rows.without([found.names.index(name) for name in "ac"]))
    assert [[column.name for column in m.columns] for m in again.members] == [["b", "kind"]]


def test_a_saved_cvbooster_predicts_as_it_does(tmp_path):
    found = case("cv")
    assert 0 < found.fitted.best_iteration < 30
    found.fitted.save_model(path := tmp_path / "folds.json")
    model = load_model(path)
    assert_close(model.predict(found.frame), own_predictions(found.fitted, found.X), 1e-9)
    assert model.rounds == found.fitted.best_iteration


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: text.replace("left_child=", "left_child=99 ", 1),
    ],
)
def test_a_damaged_cvbooster_file_is_refused(tmp_path, damage):
    (path := tmp_path / "folds.json").write_text(damage(case("cv").fitted.model_to_string()))
    with pytest.raises(ModelError, match=r"folds\.json"):
        load_model(path)


def test_models_that_cannot_be_averaged_are_refused():
    X, y = table("plain")
    number, array = (LGBMRegressor(**LIGHT).fit(rows, y) for rows in (X, X.to_numpy()))
    narrow = LGBMRegressor(**LIGHT).fit(X.to_numpy()[:, :2], y)
    two, other = (LGBMClassifier(**LIGHT).fit(X, np.where(y > 0, "a", b)) for b in "bc")
    for members, message in [
        ([], "empty"),
        ([number, two], "a number and 2 classes"),
        ([two, other], "same classes"),
        ([number, array], "some without"),
        ([array, narrow], "2 and 4 columns"),
        ([number, case("folds-columns").fitted[1]], "'kind' as labels"),
        ([number, LGBMRegressor()], "not been trained"),
        ([number, "model.txt"], "holds a path"),
        ([number, 3], "not a model"),
    ]:
        with pytest.raises(ModelError, match=message):
            from_object(members)


def test_a_fold_that_changes_after_it_is_read_is_noticed():
    X, y = table("plain")
    members = [LGBMRegressor(**LIGHT).fit(X, y) for _ in range(2)]
    snapshot = reportgen.read_model(members)
    members[1].fit(X, -y)
    with pytest.raises(ModelError, match="own predict differs"):
        reportgen.shap_values(snapshot, X, mode="tree_path_dependent")
