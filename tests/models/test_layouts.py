"""Fresh models, rewritten as other releases of their libraries stored them."""

import json
import pickle
import re

import numpy as np
import pytest
import xgboost

from reportgen.inputs.align import align
from reportgen.models.loading import from_object, load_model
from reportgen.models.xgboost.document import ModelJson
from reportgen.rows import Rows
from tests.models.zoo import LEVELS, assert_close, assert_reads, lgb, table, xgb

OLD_DEFAULTS = {"base_score": 0.5, "tree_method": "exact"}


def document_of(estimator):
    return json.loads(estimator.get_booster().save_raw("json"))


def written(document, folder):
    path = folder / "model.json"
    path.write_text(json.dumps(document))
    return path


def as_xgboost_1(estimator, minor, **wrapper):
    """It flagged an intercept that it never estimated; 1.5 had no count of parallel trees."""
    document = document_of(estimator) | {"version": [1, minor, 2]}
    learner = document["learner"]
    trees = learner["gradient_booster"]["model"]
    rounds = len(trees.pop("iteration_indptr")) - 1
    trees.pop("cats", None)
    parallel = int(trees["gbtree_model_param"]["num_parallel_tree"])
    learner["learner_model_param"] |= {"base_score": "5E-1", "boost_from_average": "1"}
    if minor < 6:
        del trees["gbtree_model_param"]["num_parallel_tree"]
    learner["attributes"] = {
        "best_iteration": str(rounds - 1),
        "best_ntree_limit": str(rounds * parallel),
        "scikit_learn": json.dumps({"n_estimators": rounds, "tree_method": None} | wrapper),
    }
    return document


def test_an_xgboost_1_file_gives_its_wrappers_missing_value_parameters_and_intercept(tmp_path):
    X, y = table("gaps")
    X, y = X.fillna(-999), y + 20 + 3 * X["a"].isna()
    asked = {"missing": -999, "max_depth": 4, "colsample_bytree": 0.75, "random_state": 3}
    estimator = xgb(**asked, **OLD_DEFAULTS).fit(X, y)
    model = load_model(written(as_xgboost_1(estimator, 7, **asked), tmp_path))
    assert_reads(model, X, estimator.predict(X))
    assert not model.assumes_defaults
    assert_close(model.refit(Rows(X, y)).predict(X), estimator.predict(X), 1e-5)


@pytest.mark.parametrize("classes", [None, ["high", "low", "mid"]])
def test_parallel_trees_from_before_xgboost_1_6_are_all_used(classes, tmp_path):
    X, y = table("plain")
    kind = xgboost.XGBClassifier if classes else xgboost.XGBRegressor
    estimator = xgb(kind, n_estimators=2, num_parallel_tree=3, subsample=0.7, **OLD_DEFAULTS)
    estimator.fit(X, np.digitize(y, [0, 1]) if classes else y)
    wrapper = {"_estimator_type": "classifier", "classes_": classes} if classes else {}
    path = written(as_xgboost_1(estimator, 5, **wrapper), tmp_path)
    assert load_model(path).classes == (classes and tuple(classes))
    for model in load_model(path), from_object(xgboost.Booster(model_file=path)):
        assert model.rounds == 2
        assert_reads(model, X, estimator.predict(X, output_margin=True))


@pytest.mark.parametrize(
    "lacking", [["feature_weights"], ["feature_weights", "device", "multi_strategy"]]
)
def test_a_wrapper_pickled_by_an_older_xgboost_is_read_with_its_parameters(lacking):
    """It lacks later attributes, and its Booster comes back with default parameters."""
    X, y = table("gaps")
    estimator = xgb(colsample_bytree=0.75, learning_rate=0.1, random_state=3).fit(X, y)
    old = pickle.loads(pickle.dumps(estimator))
    old._Booster = xgboost.Booster(model_file=estimator.get_booster().save_raw())
    for name in lacking:
        vars(old).pop(name, None)
    model = from_object(old)
    assert_reads(model, X, estimator.predict(X))
    assert_close(model.refit(Rows(X, y)).predict(X), estimator.predict(X), 1e-5)


@pytest.mark.parametrize("key", ["values", "utf8_bytes"])
def test_xgboost_labels_are_read_under_either_key(key):
    document = document_of(xgb().fit(*table("plain")))
    stored = {
        "offsets": list(range(0, 3 * len(LEVELS) + 1, 3)),
        key: list("".join(LEVELS).encode()),
    }
    document["learner"]["gradient_booster"]["model"]["cats"] = {"enc": [stored]}
    assert ModelJson(json.dumps(document).encode()).labels(0) == tuple(LEVELS)


def test_a_lightgbm_2_file_has_no_weights(tmp_path):
    X, y = table("labels")
    estimator = lgb().fit(X, y)
    later = r"^(leaf_weight|internal_weight|is_linear|tree_sizes)=.*\n"
    text = re.sub(later, "", estimator.booster_.model_to_string(), flags=re.MULTILINE)
    (path := tmp_path / "model.txt").write_text(text.replace("version=v4", "version=v2"))
    model = load_model(path)
    assert_reads(model, X, estimator.predict(X))
    frame = align(X, model)
    assert_close(model.refit(Rows(frame, y)).predict(frame), estimator.predict(X), 1e-9)


def test_a_file_of_vector_leaves_predicts_whether_or_not_it_has_covers(tmp_path):
    X, y = table("plain")
    estimator = xgb(xgboost.XGBClassifier, multi_strategy="multi_output_tree")
    estimator.fit(X, np.digitize(y, [0, 1])).save_model(tmp_path / "model.json")
    assert_close(load_model(tmp_path / "model.json").predict(X), estimator.predict_proba(X), 1e-6)
