"""Model files: sound ones give the same model, and damaged ones a message."""

import codecs
import pickle
import re
import sys

import joblib
import numpy as np
import pytest
import skops.io
import xgboost
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from reportgen.errors import InputError, ModelError
from reportgen.inputs.align import align
from reportgen.models import loading, trees
from reportgen.models.loading import from_object, load_model
from reportgen.rows import Rows
from tests.models.zoo import NAMES, assert_close, case, cat, kinds, lgb, table, trained, xgb


@pytest.fixture
def no_trial(monkeypatch):
    """Skip the child process, which takes seconds, for files that cannot crash this one."""
    monkeypatch.setattr(loading, "check_in_sandbox", lambda path, reader: None)
    monkeypatch.setattr(loading, "library_complaint", lambda path, library: "refused")


def saved(estimator, folder, suffix):
    path = folder / f"model.{suffix}"
    if suffix == "txt":
        estimator.booster_.save_model(path)
    elif suffix == "skops":
        skops.io.dump(estimator, path)
    elif suffix == "joblib":
        joblib.dump(estimator, path, compress=3)
    elif suffix == "pkl":
        path.write_bytes(pickle.dumps(estimator))
    elif isinstance(estimator, xgboost.XGBModel):
        estimator.save_model(path)
    else:
        estimator.save_model(str(path), format=suffix)
    return path


NATIVE = {"lightgbm": ["txt"], "xgboost": ["json", "ubj"], "catboost": ["cbm", "json"]}
FILES = [(name, suffix) for name in NAMES for suffix in NATIVE.get(name.split("-")[0], [])]
FILES += [(name, "skops") for name in ("forest", "boosting-classes", "hist-sets", "xgboost")]
FILES += [("pipeline-by-dtype", "skops"), ("pipeline-target", "joblib"), ("extra", "pkl")]
# A file does not store a wrapper's class weights, and XGBoost's stores no parameters.
NOT_REPRODUCED = ("lightgbm-binary", "lightgbm-classes", "xgboost")


@pytest.mark.parametrize(("name", "suffix"), FILES)
def test_a_file_gives_the_model_that_was_saved(name, suffix, tmp_path, no_trial):
    found = case(name)
    missing = -1 if name == "xgboost-missing" else None
    model = load_model(saved(found.estimator, tmp_path, suffix), trust_pickle=True, missing=missing)
    assert model.columns == found.model.columns
    np.testing.assert_allclose(model.forest.value, found.model.forest.value, rtol=1e-12)
    np.testing.assert_array_equal(model.forest.threshold, found.model.forest.threshold)
    expected = found.model.predict(found.frame)
    assert_close(model.predict(found.frame), expected, 1e-12)
    refit = model.refit(Rows(found.train_frame, found.target, found.weights))
    if not name.startswith(NOT_REPRODUCED):
        assert_close(refit.predict(found.frame), expected, 1e-6)


@pytest.mark.parametrize(
    "params",
    [
        {"learning_rate": 0.0734123, "reg_lambda": 3.5, "reg_alpha": 0.7, "max_depth": 4},
        {"learning_rate": 0.2, "max_depth": 1},
        {"learning_rate": 0.1, "max_depth": 5, "min_child_weight": 12},
        {"learning_rate": 0.1, "max_depth": 0, "grow_policy": "lossguide", "max_leaves": 9},
    ],
    ids=["penalties", "stumps", "leaf-size", "lossguide"],
)
def test_xgboost_parameters_are_inferred_from_the_trees(params, tmp_path):
    X, y = table("gaps")
    estimator = xgb(n_estimators=30, **params).fit(X, y)
    path = saved(estimator, tmp_path, "json")
    for model in load_model(path), from_object(xgboost.Booster(model_file=path)):
        assert model.assumes_defaults
        assert model.params["learning_rate"] == pytest.approx(params["learning_rate"], rel=1e-5)
        assert_close(model.refit(Rows(X, y)).predict(X), estimator.predict(X), 1e-4)


def test_given_parameters_complete_an_xgboost_file(tmp_path):
    found = case("xgboost")
    path = saved(found.estimator, tmp_path, "ubj")
    model = load_model(path, params={"subsample": 0.8, "random_state": 2})
    refit = model.refit(Rows(found.train_frame, found.target, found.weights))
    assert_close(refit.predict(found.frame), found.model.predict(found.frame), 1e-5)


def test_lightgbm_text_loads_with_crlf_and_a_bom(tmp_path):
    found = case("lightgbm-sets")
    path = saved(found.estimator, tmp_path, "txt")
    clean = load_model(path).fingerprint()
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    model = load_model(path)
    assert model.fingerprint() == clean
    assert_close(model.predict(found.frame), found.own_predictions(found.X), 1e-12)


def test_a_lightgbm_file_with_linear_leaves_predicts(tmp_path):
    X, y = table("plain")
    estimator = lgb(linear_tree=True).fit(X, y)
    assert_close(
        load_model(saved(estimator, tmp_path, "txt")).predict(X), estimator.predict(X), 1e-9
    )


def test_a_lightgbm_number_past_the_range_of_a_float_is_refused(tmp_path, no_trial):
    path = saved(case("lightgbm").estimator, tmp_path, "txt")
    content = re.sub(rb"(threshold=)\S{8}", rb"\g<1>1e99999 ", path.read_bytes(), count=1)
    path.write_bytes(content)
    with pytest.raises(ModelError, match="out of range"):
        load_model(path)


CHECKED = [("lightgbm-sets", "txt"), ("xgboost-sets", "json"), ("xgboost-sets", "ubj")]


@pytest.mark.parametrize(
    ("name", "suffix"),
    [*CHECKED, ("catboost", "json"), ("catboost", "cbm"), ("forest", "skops"), ("forest", "pkl")],
)
def test_a_truncated_file_is_refused_by_name(name, suffix, tmp_path, no_trial):
    path = saved(case(name).estimator, tmp_path, suffix)
    content = path.read_bytes().rstrip()
    for end in [*np.linspace(0, len(content) - 1, 40).astype(int), len(content) - 30]:
        path.write_bytes(content[:end])
        with pytest.raises(ModelError, match=path.name):
            load_model(path, trust_pickle=True)


@pytest.mark.parametrize(("name", "suffix"), CHECKED)
def test_a_corrupted_file_is_refused_or_is_still_a_model(name, suffix, tmp_path, capfd, no_trial):
    path = saved(case(name).estimator, tmp_path, suffix)
    content, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(80):
        damaged = bytearray(content)
        damaged[random.integers(len(content) // 2)] = random.choice(list(b"019- \n\xff\x00"))
        path.write_bytes(damaged)
        try:
            model = load_model(path)
        except ModelError:
            refused += 1
        else:
            assert model.forest.n_trees == 5
    assert refused > 20
    assert capfd.readouterr() == ("", "")


def test_a_catboost_file_with_cut_category_tables_is_refused(tmp_path, no_trial):
    X, y = table("filled")
    estimator = cat(cat_features=["kind"]).fit(X, y)
    path = saved(estimator, tmp_path, "cbm")
    model, content = load_model(path), path.read_bytes()
    assert_close(model.predict(align(X, model)), estimator.predict(X), 1e-12)
    for lost in range(1, 1500, 7):
        path.write_bytes(content[:-lost])
        with pytest.raises(ModelError, match="cut short"):
            load_model(path)


def test_a_pickle_needs_trust_and_is_not_opened_without_it(tmp_path):
    witness = tmp_path / "opened"

    class Touch:
        def __reduce__(self):
            return witness.touch, ()

    for suffix in "pkl", "joblib":
        path = saved(Touch(), tmp_path, suffix).rename(tmp_path / "model.txt")
        with pytest.raises(ModelError, match="--trust-pickle"):
            load_model(path)
    assert not witness.exists()


def test_a_pickle_that_crashes_its_library_gets_a_message(tmp_path):
    found = case("lightgbm")
    path = saved(found.estimator, tmp_path, "pkl")
    assert_close(
        load_model(path, trust_pickle=True).predict(found.frame),
        found.own_predictions(found.X),
        1e-12,
    )
    path.write_bytes(path.read_bytes().replace(b"left_child=", b"left_chilx="))
    with pytest.raises(ModelError, match="crashes"):
        load_model(path, trust_pickle=True)


def shout(values):
    return values


def test_skops_loads_only_the_listed_types(tmp_path, no_trial):
    X, y = table("plain")
    estimator = make_pipeline(FunctionTransformer(shout), lgb()).fit(X, y)
    with pytest.raises(ModelError, match="shout"):
        load_model(saved(estimator, tmp_path, "skops"))


@pytest.mark.parametrize(
    ("field", "value"), [("left_child", 10**6), ("right_child", 0), ("feature", 4)]
)
def test_skops_node_indices_are_checked(field, value, tmp_path, no_trial):
    estimator = trained(kinds()["forest"]).estimator
    estimator.estimators_[1].tree_.__getstate__()["nodes"][field][0] = value
    with pytest.raises(ModelError, match="damaged"):
        load_model(saved(estimator, tmp_path, "skops"))


@pytest.mark.parametrize("field", ["left", "feature_idx", "bitset_idx"])
def test_skops_hist_node_indices_are_checked(field, tmp_path, no_trial):
    estimator = trained(kinds()["hist-sets"]).estimator
    for (predictor,) in estimator._predictors:
        predictor.nodes[field] = 999
    with pytest.raises(ModelError, match="damaged"):
        load_model(saved(estimator, tmp_path, "skops"))


@pytest.mark.parametrize(
    ("name", "suffix", "module"),
    [
        ("xgboost", "json", "xgboost"),
        ("catboost", "cbm", "catboost"),
        ("tree", "skops", "skops.io"),
        ("xgboost", "pkl", "xgboost.sklearn"),
    ],
)
def test_a_missing_extra_names_its_install_command(
    name, suffix, module, tmp_path, monkeypatch, no_trial
):
    path, extra = saved(case(name).estimator, tmp_path, suffix), module.partition(".")[0]
    for hidden in module, extra:
        monkeypatch.setitem(sys.modules, hidden, None)
    with pytest.raises(InputError, match=rf"pip install .*\[{extra}\]"):
        load_model(path, trust_pickle=True)


@pytest.mark.parametrize(("name", "suffix"), CHECKED)
def test_a_model_past_the_node_limit_is_refused(name, suffix, tmp_path, monkeypatch):
    path = saved(case(name).estimator, tmp_path, suffix)
    monkeypatch.setattr(trees, "MAX_NODES", 10)
    with pytest.raises(ModelError, match="tree nodes, and the limit is 10"):
        load_model(path)
