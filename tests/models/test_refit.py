"""Refits use a model's own parameters, and those follow their columns."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xgboost
from packaging.version import Version

from reportgen.models.base import copy_name
from reportgen.models.loading import from_object, load_model
from reportgen.rows import Rows
from tests import oracle
from tests.models.zoo import NAMES, case, kinds, lgb, table, trained


@pytest.mark.parametrize("name", NAMES)
def test_a_full_refit_reproduces_the_model(name):
    found = case(name)
    refit = found.model.refit(Rows(found.train_frame, found.target, found.weights))
    assert not found.model.assumes_defaults
    assert json.dumps(found.model.params, allow_nan=False)
    np.testing.assert_allclose(
        refit.predict(found.frame), found.model.predict(found.frame), atol=1e-6
    )


def with_copies(frame):
    """Without the first column, and with shuffled copies of the last two."""
    order = np.random.default_rng(0).permutation(len(frame))
    copies = {copy_name(name): frame[name].array.take(order) for name in frame.columns[-2:]}
    return frame.iloc[:, 1:].assign(**copies)


@pytest.mark.parametrize("name", NAMES)
def test_a_refit_takes_dropped_and_copied_columns(name):
    found = case(name)
    train, frame = with_copies(found.train_frame), with_copies(found.frame[:30])
    refit = found.model.refit(Rows(train, found.target, found.weights), 7)
    assert [column.name for column in refit.columns] == list(train.columns)
    assert (refit.task, refit.classes) == (found.model.task, found.model.classes)
    assert [c.kind for c in refit.columns[-2:]] == [c.kind for c in found.model.columns[-2:]]
    if name == "xgboost-vectors" and Version(xgboost.__version__) < Version("3.2"):
        pytest.skip("This XGBoost stores no covers for vector leaves, so there is no forest.")
    raw = oracle.predict(refit.forest, refit.encode(frame))
    np.testing.assert_allclose(raw, refit.raw_predict(frame), atol=1e-5)


@pytest.mark.parametrize(
    "name",
    ["lightgbm-constrained", "catboost-constrained", "forest-never-missing", "pipeline-scaled"],
)
def test_a_monotone_constraint_follows_its_column_and_its_copy(name):
    found = case(name)
    train = with_copies(found.train_frame)
    # The target rises with both, against the constraint that makes predictions fall.
    target = (train["b"] + train["c"] + train[copy_name("c")]).to_numpy()
    refit = found.model.refit(Rows(train, target), 0)
    change = {
        c: refit.predict(train.assign(**{c: train[c] + 1})) - refit.predict(train)
        for c in ("b", "c", copy_name("c"))
    }
    assert change["b"].max() > 0.05
    assert change["c"].max() <= 1e-7
    assert change[copy_name("c")].max() <= 1e-7


@pytest.mark.parametrize("name", ["lightgbm-constrained", "xgboost-constrained", "hist"])
def test_interaction_constraints_follow_their_columns(name):
    found = case(name)
    train = found.train_frame.drop(columns="a")
    refit = found.model.refit(Rows(train, (train["b"] * train["c"] + train["b"]).to_numpy()), 0)

    def effect_of_b(c):
        return refit.predict(train.assign(b=1.0, c=c)) - refit.predict(train.assign(b=-1.0, c=c))

    assert np.abs(effect_of_b(1.0)).min() > 0.05
    np.testing.assert_allclose(effect_of_b(1.0), effect_of_b(-1.0), atol=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        "lightgbm-classes",
        "xgboost-classes",
        "catboost-classes",
        "extra",
        "boosting-classes",
        "hist-classes",
    ],
)
def test_a_refit_keeps_the_output_of_a_class_that_its_rows_lack(name):
    found = case(name)
    kept = found.target != 1
    refit = found.model.refit(Rows(found.train_frame[kept], found.target[kept]), 0)
    chances = refit.predict(found.frame)
    assert chances.shape == (len(found.frame), 3)
    assert chances.mean(axis=0).argmin() == 1


@pytest.mark.parametrize("name", ["lightgbm-sets", "xgboost", "catboost", "forest"])
def test_a_seed_decides_a_refit_in_any_thread(name):
    found = case(name)

    def predictions(seed):
        refit = found.model.refit(Rows(found.train_frame, found.target), seed)
        return refit.predict(found.frame).tolist(), refit.fingerprint()

    with ThreadPoolExecutor(2) as pool:
        first, again, other = pool.map(predictions, [11, 11, 12])
    assert first == again == predictions(11)
    assert first[0] != other[0] and first[1] != other[1]


@pytest.mark.parametrize(
    "name", ["lightgbm-sets", "xgboost", "catboost", "forest", "hist-sets", "pipeline-by-dtype"]
)
def test_the_users_model_is_never_changed(name):
    found = trained(kinds()[name])
    estimator = found.estimator
    found.own_predictions(found.X)
    before = pickle.dumps(estimator)
    model = from_object(estimator)
    model.predict(found.frame)
    model.audit(found.frame[:2], "tree_path_dependent", None)
    model.refit(Rows(with_copies(found.train_frame), found.target), 1)
    model.fingerprint(), model.gain(), model.params
    assert pickle.dumps(estimator) == before


@pytest.mark.parametrize(
    "aliases",
    [
        {"l2_regularization": 200},
        {"lambda_l2": 200},
        {"eta": 0.5, "l1_regularization": 9.87654321},
        {"min_samples_leaf": 60, "min_data": 30},
        {"sub_feature": 0.5, "max_leaves": 3, "random_seed": 4, "random_state": 5},
    ],
    ids=lambda aliases: next(iter(aliases)),
)
def test_of_lightgbms_aliases_a_refit_takes_the_one_that_training_took(aliases):
    X, y = table("plain")
    estimator = lgb(**aliases).fit(X, y)
    refit = from_object(estimator).refit(Rows(X, y))
    np.testing.assert_allclose(refit.predict(X), estimator.predict(X), atol=1e-9)


def test_a_lightgbm_refit_gets_the_rounds_that_were_discarded_for_want_of_gain(tmp_path):
    X, y = table("plain")
    estimator = lgb(n_estimators=120, min_split_gain=8, colsample_bytree=0.25).fit(X, y)
    estimator.booster_.save_model(tmp_path / "model.txt")
    assert estimator.booster_.num_trees() < 100
    for model in from_object(estimator), load_model(tmp_path / "model.txt"):
        refit = model.refit(Rows(X, y)).refit(Rows(X, y))
        assert refit.rounds == estimator.booster_.num_trees()
        np.testing.assert_allclose(refit.predict(X), estimator.predict(X), atol=1e-9)
