"""The ways in which each library routes, scales and stores things differently."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostClassifier
from packaging.version import Version
from sklearn import ensemble as ens
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeRegressor

import reportgen
from reportgen.errors import ConfigError, DataError, InputError, ModelError, UnsupportedModelError
from reportgen.inputs.align import align, encode_target
from reportgen.measures.shap import explain
from reportgen.models.base import Column
from reportgen.models.loading import from_object
from reportgen.rows import Rows
from reportgen.terms import MODES
from tests import oracle
from tests.models.zoo import (
    LEVELS,
    NAMES,
    assert_close,
    assert_reads,
    case,
    cat,
    lgb,
    skl,
    table,
    xgb,
)

STORES_LABELS = Version(xgboost.__version__) >= Version("3.1")
REGRESSORS = {
    "lightgbm": lambda: lgb(min_data_in_bin=1),
    "xgboost": xgb,
    "catboost": cat,
    "forest": lambda: skl(ens.RandomForestRegressor),
    "boosting": lambda: skl(ens.GradientBoostingRegressor),
    "hist": lambda: skl(ens.HistGradientBoostingRegressor),
}


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost", "hist"])
def test_columns_are_matched_by_name(name):
    found = case(name)
    X = found.X[["c", "kind", "a", "b"]].assign(extra="text")
    assert_reads(found.model, X, found.own_predictions(found.X))


@pytest.mark.parametrize("name", ["lightgbm-sets", "xgboost-sets", "hist-sets"])
def test_labels_go_through_the_stored_ones_and_unseen_ones_go_with_missing(name):
    found = case(name)
    recoded = found.X["kind"].cat.rename_categories({"L03": "new"}).astype(object)
    X = found.X.assign(kind=pd.Categorical(recoded, sorted(recoded.dropna().unique())[::-1]))
    as_missing = found.X.assign(kind=found.X["kind"].mask(found.X["kind"] == "L03"))
    model = from_object(found.estimator, data=found.train)
    assert model.columns[2].levels == (tuple(LEVELS) if STORES_LABELS or "xgb" not in name else ())
    assert_reads(model, X, found.own_predictions(as_missing))


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith(("sets", "codes"))])
def test_sets_are_longer_than_one_word(name):
    assert np.diff(case(name).model.forest.category_start).max() > 1


@pytest.mark.parametrize("library", REGRESSORS)
@pytest.mark.parametrize(("origin", "spread"), [(0, 1), (1.7e9, 300)], ids=["small", "timestamps"])
def test_values_on_and_beside_a_threshold_take_the_librarys_side(library, origin, spread):
    noise = np.random.default_rng(0).normal(size=(300, 1))
    estimator = REGRESSORS[library]().fit(origin + spread * noise, np.sin(3 * noise[:, 0]))
    model = from_object(estimator)
    edges = np.unique(model.forest.threshold[model.forest.left >= 0])
    beside = [
        np.nextafter(edges.astype(kind), end) for kind in ("f4", "f8") for end in (-np.inf, np.inf)
    ]
    X = np.concatenate([edges, *beside])[:, None]
    assert_reads(model, X, estimator.predict(X))
    frame = align(X, model)
    audit = model.audit(frame, "interventional", frame[:5])
    if audit is not None:
        assert_close(audit, explain(model, frame, "interventional", frame[:5]).values, 1e-5)


def test_a_tree_deeper_than_60_is_exact_and_not_audited_along_paths():
    X = np.column_stack([np.arange(100.0), np.arange(100) % 7])
    estimator = DecisionTreeRegressor(random_state=0).fit(
        X, np.arange(100) % 2, 1.2 ** np.arange(100)
    )
    model = from_object(estimator)
    frame = align(X, model)[::9]
    assert estimator.get_depth() > 60
    for mode in MODES:
        expected, _ = oracle.brute_force(model, frame, mode, frame)
        assert_close(explain(model, frame, mode, frame).values, expected, 1e-9)
    assert model.audit(frame, "tree_path_dependent", None) is None


def test_a_tree_of_more_than_32767_nodes_is_exact_and_not_audited_with_a_background():
    X = np.random.default_rng(0).normal(size=(17_000, 2))
    model = from_object(DecisionTreeRegressor(random_state=0).fit(X, X.sum(axis=1)))
    frame = align(X[:8], model)
    assert model.forest.tree_start[1] > 32_767
    expected, _ = oracle.brute_force(model, frame, "interventional", frame)
    assert_close(explain(model, frame, "interventional", frame).values, expected, 1e-9)
    assert model.audit(frame, "interventional", frame) is None


@pytest.mark.parametrize(
    ("name", "cover"),
    [("lightgbm", "rows"), ("hist", "rows"), ("tree", "weight"), ("catboost", "weight")],
)
def test_covers_are_named_for_what_they_count(name, cover):
    found = case(name)
    assert found.model.cover == cover
    total = len(found.train) if cover == "rows" else found.weights.sum()
    assert found.model.forest.cover[0] == pytest.approx(total, rel=1e-6)


def test_xgboost_covers_are_hessians():
    found = case("xgboost-binary")
    assert found.model.cover == "hessian"
    assert found.model.forest.cover[0] == pytest.approx(len(found.train) * 0.2 * 0.8, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        *[("lightgbm-binary", "log_odds"), ("lightgbm-sigmoid", "score")],
        *[("lightgbm-sqrt", "sqrt_target"), ("xgboost-poisson", "log_target")],
        *[("forest-binary", "probability"), ("boosting-exponential", "score"), ("hist", "target")],
    ],
)
def test_the_unit_of_the_raw_output_is_named(name, unit):
    assert case(name).model.unit == unit


@pytest.mark.parametrize(
    ("name", "column", "routes"),
    [
        ("lightgbm", 0, ("number", "learned", None)),
        ("lightgbm-never-missing", 0, ("number", "as_zero", None)),
        ("lightgbm-sets", 2, ("set", "with_rest", "with_rest")),
        ("lightgbm-no-split", 0, ("unused", "unused", None)),
        ("xgboost-sets", 2, ("set", "learned", "as_missing")),
        ("boosting", 0, ("number", "refused", None)),
        ("pipeline-one-hot", 0, ("number", "imputed", None)),
        ("pipeline-one-hot", 2, ("one_hot", "learned", "with_rest")),
        ("pipeline-ordinal", 2, ("set", "learned", "refused")),
    ],
)
def test_routes_say_how_a_column_is_split(name, column, routes):
    assert case(name).model.routes(column) == routes


def test_lightgbm_knows_which_columns_had_missing_values():
    assert [column.saw_missing for column in case("lightgbm").model.columns[:2]] == [True, False]


def test_lightgbm_reads_tiny_values_as_zero_and_odd_codes_as_the_rest():
    found = case("lightgbm-codes")
    odd = np.array([0, -0.5, -1, 0.9, 3.5, 33, 1e6, np.nan])
    X = found.X[:8].assign(kind=odd, b=[0, 1e-36, -1e-36, -1.0000000180025095e-35] * 2)
    assert found.model.columns[2].kind == "code"
    assert_reads(found.model, X, found.own_predictions(X))


def test_lightgbm_ordered_categoricals_keep_their_labels():
    X, y = table("labels")
    grade = pd.cut(X["c"], [-9, -1, 0, 9], labels=[30, 20, 10])
    X = X.assign(b=X["b"].clip(0, 1), c=grade)
    estimator = lgb(num_leaves=20).fit(X, y + grade.cat.codes)
    model = from_object(estimator)
    assert [c.kind for c in model.columns] == ["number", "number", "category", "category"]
    assert model.routes(3).treatment == "ordered_codes"
    assert_reads(model, X.astype({"c": int}), estimator.predict(X))


def test_lightgbm_labels_that_fit_two_columns_are_refused_until_one_is_named():
    flags = np.random.default_rng(0).integers(2, size=(2, 200))
    X = pd.DataFrame(
        {"flag": flags[0], "size": pd.Categorical.from_codes(flags[1], [5, 1], ordered=True)}
    )
    estimator = lgb().fit(X, flags[0] + 2 * flags[1])
    with pytest.raises(ModelError, match=r"'flag' or to 'size'.*model.categories"):
        from_object(estimator)
    for hint in ({"categories": {"size": [1, 5]}}, {"data": X}):
        assert_reads(from_object(estimator, **hint), X, estimator.predict(X))


def test_lightgbm_names_have_underscores_for_spaces_and_collisions_are_refused():
    X, y = table("plain")
    X.columns = ["net income", "年　齢", "kind", "c"]
    estimator = lgb().fit(X, y)
    model = from_object(estimator)
    assert [column.name for column in model.columns[:2]] == ["net_income", "年　齢"]
    assert_reads(model, X.iloc[:, ::-1], estimator.predict(X))
    with pytest.raises(InputError, match="net"):
        align(X.assign(net_income=0.0), model)


def stopped_early(library):
    (X, y), (held_out, truth) = table("gaps"), table("gaps", seed=1)
    if library == "xgboost":
        estimator = xgb(n_estimators=60, learning_rate=1, early_stopping_rounds=3)
        booster = estimator.fit(X, y, eval_set=[(held_out, truth)], verbose=False).get_booster()
        return booster, X, estimator.predict(X), booster.inplace_predict(X)
    params = {"objective": "l2", "learning_rate": 1, "early_stopping_round": 3, "verbose": -1}
    rows, others = lightgbm.Dataset(X, y), [lightgbm.Dataset(held_out, truth)]
    booster = lightgbm.train(params, rows, valid_sets=others, keep_training_booster=True)
    return booster, X, booster.predict(X), booster.predict(X, num_iteration=-1)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_the_best_round_is_used_and_later_trees_are_counted(library):
    booster, X, best, last = stopped_early(library)
    model = from_object(booster)
    assert model.rounds_stored == model.rounds + 3
    assert_reads(model, X, best)
    assert_reads(model.all_rounds(), X, last)
    assert_reads(model, X, best)
    frame = align(X[:20], model)
    assert model.gain().sum() < model.all_rounds().gain().sum()
    assert model.refit(Rows(align(X, model), best), 0).rounds == model.rounds
    for mode in MODES:
        assert_close(
            model.audit(frame, mode, frame), explain(model, frame, mode, frame).values, 1e-5
        )


def test_xgboost_takes_missing_from_the_user_where_only_a_booster_is_left():
    found = case("xgboost-missing")
    booster, expected = found.estimator.get_booster(), found.own_predictions(found.X)
    assert_reads(from_object(booster, missing=-1), found.X, expected)
    assert np.abs(from_object(booster).predict(found.frame) - expected).max() > 0.1
    with pytest.raises(ConfigError, match="only for XGBoost"):
        from_object(case("lightgbm").estimator, missing=-1)


def test_xgboost_japanese_labels_are_read_whole_or_taken_from_the_user():
    labels = ["東京", "大阪府", "札幌", "那覇市役所"]
    codes = np.arange(200) % 4
    X = pd.DataFrame({"都市": pd.Categorical.from_codes(codes, labels)})
    estimator = xgb(enable_categorical=True).fit(X, codes**2)
    expected = estimator.get_booster().inplace_predict(codes[:, None], validate_features=False)
    model = from_object(estimator)
    assert_reads(from_object(estimator, categories={"都市": labels}), X.astype(str), expected)
    assert_reads(from_object(estimator, data=X), X.astype(str), expected)
    if not STORES_LABELS:
        with pytest.raises(DataError, match="does not store the labels"):
            from_object(estimator, data=X.astype(str)).predict(X)
        return
    if model.columns[0].levels:
        assert model.columns[0].levels == tuple(labels)
        return
    with pytest.raises(ModelError, match="cut short"):
        model.predict(X)
    with pytest.raises(ModelError, match="do not fit"):
        model.for_columns([Column("都市", "category", tuple(labels[::-1]))])


def test_labels_that_were_coded_by_hand_come_from_the_user():
    found = case("forest")
    model = from_object(found.estimator, categories={"kind": LEVELS})
    X = found.X.assign(kind=np.array(LEVELS)[found.X["kind"].astype(int)])
    assert_reads(model, X, found.own_predictions(found.X))
    with pytest.raises(ConfigError, match="Did you mean 'kind'"):
        from_object(found.estimator, categories={"kinds": LEVELS})


def test_gradient_boosting_refuses_missing_values_by_column():
    model = case("boosting").model
    with pytest.raises(DataError, match="'a' has missing values"):
        model.encode(case("lightgbm").frame)


def test_none_is_a_missing_label_to_hist_gradient_boosting():
    X, y = table("text")
    X["kind"] = pd.Series(np.where(X["kind"].isna(), None, X["kind"]), dtype=object)
    estimator = skl(ens.HistGradientBoostingRegressor, categorical_features=["kind"])
    estimator.fit(X, y + 5 * X["kind"].isna())
    assert_reads(from_object(estimator), X, estimator.predict(X))


def test_catboost_scale_and_bias_are_applied():
    X, y = table("gaps")
    estimator = cat().fit(X, y)
    gain = estimator.get_feature_importance()
    estimator.set_scale_and_bias(0.5, 3.0)
    model = from_object(estimator)
    assert_close(model.gain(), gain, 1e-9)
    assert_reads(model, X, estimator.predict(X))
    frame = align(X[:10], model)
    for mode in MODES:
        if (audit := model.audit(frame, mode, frame)) is not None:
            assert_close(audit, explain(model, frame, mode, frame).values, 1e-5)


@pytest.mark.parametrize("classes", [1, 2, 3])
def test_catboost_with_cat_features_is_explained_by_its_predictions(classes):
    X, y = table("filled")
    estimator = cat(CatBoostClassifier) if classes > 1 else cat()
    labels = np.array(["p", "q", "r"])[np.digitize(y, [0, 1][: classes - 1])]
    estimator.set_params(cat_features=["kind"], max_ctr_complexity=1)
    estimator.fit(X, labels if classes > 1 else y)
    model = from_object(estimator)
    frame = align(X, model)
    rows, background = frame[:4], frame[4:24]
    raw = estimator.predict(X[:4], prediction_type="RawFormulaVal").reshape(4, -1)
    values = explain(model, rows, "interventional", background).values
    assert_close(values, oracle.brute_force(model, rows, "interventional", background)[0], 1e-9)
    refit = model.refit(Rows(frame, encode_target(labels if classes > 1 else y, model)))
    assert_close(refit.raw_predict(rows), raw, 1e-9)


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (lgb(linear_tree=True), "linear_tree"),
        (skl(ens.GradientBoostingRegressor, init=Ridge()), "Ridge"),
        (cat(cat_features=["kind"], grow_policy="Depthwise"), "cat_features"),
    ],
    ids=["linear-leaves", "init", "catboost-depthwise-labels"],
)
def test_treeshap_is_declined_with_the_reason_and_permutation_still_applies(estimator, reason):
    X, y = table("filled" if reason == "cat_features" else "plain")
    estimator.fit(X, y)
    with pytest.raises(UnsupportedModelError, match=reason):
        reportgen.shap_values(estimator, X, mode="tree_path_dependent")
    options = {"n_repeats": 1, "random_state": 0}
    actual = reportgen.permutation_importance(estimator, X, y, **options).importances
    assert_close(actual, permutation_importance(estimator, X, y, **options).importances, 1e-9)


def unsupported():
    X, y = table("plain")
    pair = np.column_stack([y, -y])
    return {
        "binary:hinge": lambda: xgb(objective="binary:hinge").fit(X, y > 0),
        "XGBoost model predicts several": lambda: xgb().fit(X, pair),
        "CatBoost model predicts several": lambda: cat(loss_function="MultiRMSE").fit(X, pair),
        "scikit-learn model predicts several": lambda: skl(ens.ExtraTreesRegressor).fit(X, pair),
        "dict is not a model": dict,
    }


@pytest.mark.parametrize("reason", unsupported())
def test_what_is_unsupported_is_declined_with_the_reason(reason):
    with pytest.raises(UnsupportedModelError, match=reason):
        from_object(unsupported()[reason]())


@pytest.mark.parametrize("library", REGRESSORS)
def test_an_untrained_model_is_refused(library):
    with pytest.raises(ModelError, match="has not been trained"):
        from_object(REGRESSORS[library]())


def test_a_parameter_search_is_read_as_its_best_estimator():
    X, y = table("plain")
    search = GridSearchCV(DecisionTreeRegressor(), {"max_depth": [1, 3]}, cv=2).fit(X, y)
    assert_reads(from_object(search), X, search.predict(X))


def squared_error(truth, raw):
    return raw - truth, np.ones_like(raw)


@pytest.mark.parametrize("make", [lgb, xgb])
def test_a_regressor_with_a_custom_objective_is_explained_but_not_refitted(make):
    X, y = table("plain")
    estimator = make(objective=squared_error).fit(X, y)
    model = from_object(estimator)
    assert_reads(model, X, estimator.predict(X))
    with pytest.raises(UnsupportedModelError, match="custom objective"):
        model.refit(Rows(X, y), 0)


def test_the_folder_of_a_file_of_forced_splits_is_not_among_the_parameters(tmp_path):
    path = tmp_path / "forced.json"
    path.write_text('{"feature": 0, "threshold": 50}')
    rows = lightgbm.Dataset(np.arange(100.0)[:, None], np.arange(100.0))
    booster = lightgbm.train({"forcedsplits_filename": str(path), "verbose": -1}, rows, 2)
    assert from_object(booster).params["forcedsplits_filename"] == "forced.json"


@pytest.mark.parametrize("metric", ["l2 max_bin=3", ["l1", "l2\tmax_bin=3"], [["l2\nmax_bin=3"]]])
def test_one_lightgbm_parameter_cannot_hold_another(metric):
    with pytest.raises(ConfigError, match="single word"):
        from_object(case("lightgbm").estimator, params={"metric": metric})
