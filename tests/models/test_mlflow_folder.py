"""Folders laid out as MLflow's `save_model` lays them out."""

import pickle

import pytest
from sklearn.tree import DecisionTreeRegressor

from reportgen.errors import ModelError
from reportgen.models.loading import load_model
from reportgen.models.mlflow_folder import model_file
from tests.models.zoo import assert_close, case, table


def folder_with(parent, flavour, setting):
    (folder := parent / "model").mkdir()
    (folder / "MLmodel").write_text(
        "flavors:\n"
        f"  python_function:\n    loader_module: mlflow.{flavour}\n"
        f"  {flavour}:\n    code: null\n    {setting}\n"
        "mlflow_version: 3.19.0\n"
    )
    return folder


@pytest.mark.parametrize(
    ("flavour", "name"),
    [("lightgbm", "model.lgb"), ("xgboost", "model.ubj"), ("catboost", "model.cb")],
)
def test_a_flavour_predicts_as_the_model_that_was_saved(tmp_path, flavour, name):
    found, folder = case(flavour), folder_with(tmp_path, flavour, f"data: {name}")
    getattr(found.estimator, "booster_", found.estimator).save_model(str(folder / name))
    model = load_model(folder)
    assert_close(model.predict(found.frame), found.own_predictions(found.X), model.tolerance)


def test_a_pickle_in_a_folder_needs_trust_whatever_the_folder_calls_it(tmp_path):
    X, y = table("plain")
    setting = "pickled_model: model.skops\n    serialization_format: skops"
    folder, tree = folder_with(tmp_path, "sklearn", setting), DecisionTreeRegressor().fit(X, y)
    (folder / "model.skops").write_bytes(pickle.dumps(tree))
    with pytest.raises(ModelError, match="--trust-pickle"):
        load_model(folder)
    assert_close(load_model(folder, trust_pickle=True).predict(X), tree.predict(X), 1e-9)


@pytest.mark.parametrize("name", ["../other.txt", "{parent}/other.txt"])
def test_a_file_outside_the_folder_is_refused(tmp_path, name):
    (tmp_path / "other.txt").write_text("tree\n")
    folder = folder_with(tmp_path, "lightgbm", f"data: {name.format(parent=tmp_path)}")
    with pytest.raises(ModelError, match="outside"):
        model_file(folder)


@pytest.mark.parametrize("link", ["MLmodel", "model.lgb", "notes.txt"])
def test_a_link_out_of_the_folder_is_refused(tmp_path, link):
    folder = folder_with(tmp_path, "lightgbm", "data: model.lgb")
    for name in ("model.lgb", "notes.txt"):
        (folder / name).write_text("tree\n")
    assert model_file(folder) == folder / "model.lgb"
    (folder / link).symlink_to((folder / link).rename(tmp_path / link))
    with pytest.raises(ModelError, match=f"{link} is a link"):
        model_file(folder)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "no MLmodel file"),
        (b"", "damaged"),
        (b"flavors: [", "damaged"),
        (b"\xff\xfe\x00", "damaged"),
        (b"flavors: 3", "damaged"),
        (b"flavors: {keras: {data: model}}", "flavours .'keras'."),
        (b"flavors: {lightgbm: {data: [1]}}", "names no file"),
        (b"flavors: {lightgbm: {data: gone.lgb}}", "'gone.lgb', which is no file"),
    ],
)
def test_a_folder_that_holds_no_model_says_why(tmp_path, text, message):
    if text is not None:
        (tmp_path / "MLmodel").write_bytes(text)
    with pytest.raises(ModelError, match=message):
        load_model(tmp_path)
