"""Where a model leaves its labels' codes open, the score is its own or the build stops."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from reportgen.config.schema import Config
from reportgen.errors import ConfigError, DataError, InputError, UnsupportedModelError
from reportgen.models import loading
from reportgen.rows import Rows
from reportgen.studies.review.subject.building import subject_from_files, subject_from_objects
from tests.models.zoo import assert_close, cat, lgb, xgb

GRADES = np.array(["none", "low", "mid", "high", "top"])
random = np.random.default_rng(0)
CODE = random.choice(5, 600, p=[0.3, 0.1, 0.25, 0.2, 0.15])
A = random.normal(size=600).round(3)
Y = np.array([0, 2, -1, 1, -2])[CODE] + A + 0.3 * random.normal(size=600)
LABEL = (Y > 0).astype(int)


def rows(grade):
    return pd.DataFrame({"grade": grade, "a": A})


def subject(fitted, X, y=Y, **config):
    return subject_from_objects(Config.model_validate(config), fitted, X, y, train=None)


def predictions(found):
    return found.model.predict(found.held_out.frame)


CODED_BY_HAND = {
    "lightgbm-set": lambda X: lgb().fit(X, Y, categorical_feature=["grade"]),
    "lightgbm": lambda X: lgb().fit(X, Y),
    "xgboost": lambda X: xgb().fit(X, Y),
    "catboost": lambda X: cat(iterations=20).fit(X, Y),
    "catboost-hashed": lambda X: cat(iterations=20, cat_features=["grade"]).fit(X, Y),
    "tree": lambda X: DecisionTreeRegressor(max_depth=5, random_state=0).fit(X, Y),
}


@pytest.mark.parametrize("name", CODED_BY_HAND)
@pytest.mark.parametrize("first", [0, 1])
def test_a_list_of_labels_starts_at_the_code_that_the_model_shows(name, first):
    estimator = CODED_BY_HAND[name](rows(CODE + first))
    found = subject(estimator, rows(GRADES[CODE]), model={"categories": {"grade": [*GRADES]}})
    assert_close(predictions(found), estimator.predict(rows(CODE + first)), 1e-5)


@pytest.mark.parametrize("name", CODED_BY_HAND)
def test_a_table_gives_any_codes_and_refits_keep_them(name):
    codes = np.array([30, 7, 12, 1, 20])
    estimator = CODED_BY_HAND[name](rows(codes[CODE]))
    table = dict(zip(GRADES.tolist(), codes.tolist(), strict=True))
    found = subject(estimator, rows(GRADES[CODE]), model={"categories": {"grade": table}})
    expected, frame = estimator.predict(rows(codes[CODE])), found.held_out.frame
    assert_close(predictions(found), expected, 1e-5)
    assert_close(found.model.refit(Rows(frame, Y)).predict(frame), expected, 1e-5)


@pytest.mark.parametrize("name", ["lightgbm-set", "lightgbm", "xgboost", "tree"])
def test_a_list_that_cannot_hold_the_models_codes_is_refused(name):
    estimator = CODED_BY_HAND[name](rows(10 * CODE))
    with pytest.raises(ConfigError, match=r"codes up to .*model\.categories"):
        subject(estimator, rows(GRADES[CODE]), model={"categories": {"grade": [*GRADES]}})


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_a_split_that_parts_missing_values_is_no_evidence_of_a_code(method):
    codes = np.where(CODE == 1, np.nan, np.arange(600) % 200)
    estimator = xgb(tree_method=method).fit(rows(codes), Y)
    names = [f"L{code}" for code in range(200)]
    labels = pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), names)
    found = subject(estimator, rows(labels), model={"categories": {"grade": names}})
    assert_close(predictions(found), estimator.predict(rows(codes)), 1e-5)


def test_the_rows_settle_the_first_code_where_the_trees_do_not():
    """Neither the code 0 nor the code 6 was in training."""
    estimator = CODED_BY_HAND["lightgbm-set"](rows(CODE + 1))
    for labels in [*GRADES, "absent"], ["absent", *GRADES]:
        found = subject(estimator, rows(GRADES[CODE]), model={"categories": {"grade": labels}})
        assert_close(predictions(found), estimator.predict(rows(CODE + 1)), 1e-9)


def test_a_table_for_the_target_is_read_by_its_codes():
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1}, lightgbm.Dataset(rows(CODE), LABEL), 3
    )
    target = pd.Series(np.array(["stay", "leave"])[LABEL], name="y")
    found = subject(
        booster, rows(CODE), target, model={"categories": {"y": {"leave": 1, "stay": 0}}}
    )
    assert found.classes == ["stay", "leave"]


def from_xgboost_2(folder, codes, labels, target=Y, weights=None, **params):
    """A review of a file that stores no labels, and the model's own predictions."""
    matrix = np.column_stack([codes, A])
    typed = {"feature_names": ["grade", "a"], "feature_types": ["c", "float"]}
    data = xgboost.DMatrix(matrix, target, weight=weights, enable_categorical=True, **typed)
    booster = xgboost.train({"max_depth": 3, "nthread": 1, **params}, data, 8)
    document = json.loads(booster.save_raw("json")) | {"version": [2, 1, 4]}
    (folder / "model.json").write_text(json.dumps(document))
    rows(labels).assign(y=target).to_csv(path := folder / "rows.csv", index=False)
    data_keys = {"path": str(path), "train": str(path), "target": "y"}
    config = Config.model_validate(
        {"data": data_keys, "model": {"path": str(folder / "model.json")}}
    )
    found = predictions(subject_from_files(config, trust_pickle=False))
    return found if found.ndim == 1 else found[:, 1], booster.predict(data)


RANK = np.argsort(np.argsort(GRADES))[CODE]
NUMBERS = np.array([1, 2, 10, 11, 20])
TRAININGS = {
    "plain": {},
    "sampled": {"subsample": 0.6},
    "weighted": {"weights": np.where(CODE == 0, 2, 1) / np.where(CODE == 0, 2, 1).mean()},
    "classes": {"target": LABEL, "objective": "binary:logistic", "scale_pos_weight": 4},
    "timid": {"learning_rate": 0.01, "subsample": 0.8},
}


@pytest.mark.parametrize("training", TRAININGS)
@pytest.mark.parametrize(
    ("codes", "labels"),
    [
        (RANK, GRADES[CODE]),
        (RANK + 1, GRADES[CODE]),
        (CODE, CODE + 1),
        (CODE + 1, CODE + 1),
        (NUMBERS[CODE], NUMBERS[CODE]),
        (np.argsort(np.argsort(NUMBERS.astype(str)))[CODE], NUMBERS[CODE]),
    ],
    ids=["sorted", "from-one", "ranks", "own-codes", "sparse-codes", "digits-as-text"],
)
def test_the_usual_codings_of_unstored_labels_are_found(codes, labels, training, tmp_path):
    assert_close(*from_xgboost_2(tmp_path, codes, labels, **TRAININGS[training]), 1e-5)


@pytest.mark.parametrize("training", TRAININGS)
@pytest.mark.parametrize("codes", [CODE, RANK + (RANK > 1)], ids=["own-order", "absent-label"])
def test_any_other_order_of_unstored_labels_stops_the_build(codes, training, tmp_path):
    with pytest.raises(InputError, match=r"'grade'.*model\.categories"):
        from_xgboost_2(tmp_path, codes, GRADES[CODE], **TRAININGS[training])


def test_covers_show_a_wrong_order_even_of_labels_that_have_no_effect(tmp_path):
    target = A + np.random.default_rng(1).normal(size=600)
    with pytest.raises(DataError, match="not trained with the order"):
        from_xgboost_2(tmp_path, CODE, GRADES[CODE], target, max_depth=5)


@pytest.mark.parametrize("form", ["bool", "category", "text", "number"])
@pytest.mark.parametrize("saved_as", [None, "True", "TRUE"])
def test_catboost_gets_truth_values_as_it_did_in_training(form, saved_as, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "check_in_sandbox", lambda *_: None)
    flag = pd.Series(CODE % 2 == 1)
    X = rows(flag.astype({"text": str, "number": int}.get(form, form)))
    estimator = cat(cat_features=["grade"]).fit(X, Y)
    if saved_as is None:
        found = subject(estimator, X)
    else:
        words = flag.astype(str).str.upper() if saved_as == "TRUE" else flag
        rows(words).assign(y=Y).to_csv(tmp_path / "rows.csv", index=False)
        estimator.save_model(str(tmp_path / "model.cbm"))
        data = {"path": str(tmp_path / "rows.csv"), "target": "y"}
        config = Config.model_validate(
            {"data": data, "model": {"path": str(tmp_path / "model.cbm")}}
        )
        found = subject_from_files(config, trust_pickle=False)
    assert_close(predictions(found), estimator.predict(X), 1e-9)


def logistic_booster(library, target):
    X = rows(CODE)
    if library == "lightgbm":
        params = {"objective": "cross_entropy", "verbose": -1, "num_threads": 1}
        booster = lightgbm.train(params, lightgbm.Dataset(X, target), 5)
        return booster, booster.predict(X)
    if library == "catboost":
        from catboost import CatBoost

        params = {"loss_function": "CrossEntropy", "iterations": 5, "thread_count": 1}
        booster = CatBoost(params | {"verbose": 0, "allow_writing_files": False}).fit(X, target)
        return booster, booster.predict(X, "Probability")[:, 1]
    booster = xgboost.train({"objective": library, "nthread": 1}, xgboost.DMatrix(X, target), 5)
    return booster, booster.inplace_predict(X)


@pytest.mark.parametrize("library", ["lightgbm", "catboost", "reg:logistic", "binary:logistic"])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_logistic_objective_is_a_classifier_on_labels_and_a_regression_on_rates(library, task):
    target = LABEL if task == "binary" else 1 / (1 + np.exp(-Y))
    booster, expected = logistic_booster(library, target)
    found = subject(booster, rows(CODE), target)
    frame = found.held_out.frame
    for model in found.model, found.model.refit(Rows(frame, found.held_out.target)):
        assert model.task == task
        assert_close(model.predict(frame).reshape(600, -1)[:, -1], expected, 1e-5)


def log_loss(margin, data):
    chance = 1 / (1 + np.exp(-margin))
    return chance - data.get_label(), chance * (1 - chance)


def flat_log_loss(margin, data):
    return log_loss(margin, data)[0], np.full(len(margin), 0.25)


@pytest.mark.parametrize(
    ("loss", "rate"), [(log_loss, 0.3), (log_loss, 0.01), (flat_log_loss, 0.3)]
)
def test_a_custom_loss_on_labels_needs_its_task(loss, rate):
    X = rows(CODE)
    booster = xgboost.train({"eta": rate, "nthread": 1}, xgboost.DMatrix(X, LABEL), 8, obj=loss)
    with pytest.raises(ConfigError, match=r"custom objective.*data\.task"):
        subject(booster, X, LABEL)
    found = subject(booster, X, LABEL, data={"task": "binary"})
    expected = roc_auc_score(LABEL, booster.inplace_predict(X))
    assert roc_auc_score(LABEL, predictions(found)[:, 1]) == pytest.approx(expected)
    with pytest.raises(UnsupportedModelError, match="custom objective"):
        found.model.refit(Rows(found.held_out.frame, LABEL), 0)


def test_least_squares_on_labels_stays_a_regression():
    X, weights = rows(CODE), np.exp(A / 3)
    data = xgboost.DMatrix(X, LABEL, weight=weights)
    booster = xgboost.train({"subsample": 0.7, "nthread": 1}, data, 30)
    expected = r2_score(LABEL, booster.inplace_predict(X))
    assert r2_score(LABEL, predictions(subject(booster, X, LABEL))) == pytest.approx(expected)
    with pytest.raises(ConfigError, match=r"Remove data\.task"):
        subject(booster, X, LABEL, data={"task": "binary"})


@pytest.mark.parametrize("make", [xgb, cat])
def test_two_level_column_names_are_found(make):
    X = rows(CODE).set_axis(pd.MultiIndex.from_tuples([("grade", "first"), ("a", "mean")]), axis=1)
    estimator = make().fit(X, Y)
    assert_close(predictions(subject(estimator, X.iloc[:, ::-1])), estimator.predict(X), 1e-5)
