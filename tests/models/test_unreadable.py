"""A model that cannot be read gets its true cause: its format, a version, a library or damage."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import struct
import sys
import zipfile
from types import SimpleNamespace

import pandas as pd
import pytest
import sklearn
import xgboost
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import make_pipeline
from sklearn.tree._tree import Tree

from reportgen.errors import ConfigError, InputError, ModelError
from reportgen.models import file_formats, loading
from reportgen.models.loading import from_object, load_model
from reportgen.models.plumbing import library_errors
from reportgen.models.xgboost import model as xgboost_model
from tests.models.test_files import saved
from tests.models.zoo import assert_close, case, kinds, trained


@pytest.fixture(autouse=True)
def no_trial(monkeypatch):
    monkeypatch.setattr(loading, "check_in_sandbox", lambda path, reader: None)


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(name):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(name, "x")

    return written(write)


def sized(text):
    return struct.pack("<Q", len(text)) + text


ROWS = pd.DataFrame({"x": [1.0]})
LEGACY = struct.pack("<fI", 0.5, 4) + bytes(128) + sized(b"reg:squarederror") + sized(b"gbtree")
OTHER_FILES = [
    (b"", "empty"),
    (None, "no such"),
    (b"x,y\n1,2\n", "known format"),
    (b"x^2,y\n1,2\n", "known format"),  # It starts as zlib does.
    (b'{"name": "tree"}', "dump"),
    (b'\n{\n  "learner": {\n    "generic_param": {}}}', "configuration"),
    (b'{\n  "version": "1", "weights": [1]\n}', "JSON, but no model"),
    (LEGACY, "legacy binary.*save_model"),
    (b"binf" + LEGACY, "legacy binary"),
    (b'<?xml version="1.0"?>\n<PMML version="4.4">', "PMML.*LightGBM text"),
    (b"\x08\x08\x12\x08skl2onnx", "ONNX.*LightGBM text"),
    (written(lambda to: ROWS.to_stata(to, version=114)), "Stata"),
    (written(lambda to: ROWS.to_stata(to, version=118)), "Stata"),
    (bytes(12) + b"\xc2\xea\x81\x60\xb3\x14", "SAS"),
    (b"HEADER RECORD*******LIBRARY HEADER RECORD", "SAS"),
    (written(ROWS.to_parquet), "Parquet.*swapped"),
    (written(lambda to: ROWS.to_excel(to, engine="openpyxl")), "Excel"),
    (gzip.compress(b"X\n\x00\x00\x00\x03\x00\x04"), "saved by R"),
    (gzip.compress(b"tree\n" * 99)[:-12], "ends early"),
    (zipped("model.ini"), "MOJO"),
    (zipped("model.txt"), "zip archive"),
]


@pytest.mark.parametrize(("content", "cause"), OTHER_FILES, ids=[c for _, c in OTHER_FILES])
def test_other_files_are_named_for_what_they_are(content, cause, tmp_path):
    path = tmp_path / "model.bin"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ModelError, match=f"model.bin: .*{cause}"):
        load_model(path)


FORMS = {
    "indented": lambda text: b"\n  " + json.dumps(json.loads(text), indent=4).encode(),
    "reversed": lambda text: json.dumps(dict(reversed(json.loads(text).items()))).encode(),
    "utf-16": lambda text: text.decode().encode("utf-16"),
    "gzip": lambda text: gzip.compress(text[:99]) + gzip.compress(text[99:]),
    "bz2": bz2.compress,
    "xz": lzma.compress,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["xgboost", "catboost"])
def test_json_is_read_however_it_was_passed_on(name, form, tmp_path):
    found = case(name)
    path = saved(found.estimator, tmp_path, "json")
    path.write_bytes(FORMS[form](path.read_bytes()))
    assert_close(load_model(path).predict(found.frame), found.own_predictions(found.X), 1e-6)


def test_a_small_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(file_formats, "MAX_FILE_BYTES", 10_000)
    (path := tmp_path / "model.gz").write_bytes(gzip.compress(bytes(20_000)))
    with pytest.raises(ModelError, match="over the limit"):
        load_model(path)


def test_only_what_its_library_refuses_is_damaged(tmp_path, monkeypatch):
    def renamed_key(*_, **__):
        raise KeyError("values")

    estimator = case("xgboost").estimator
    path = saved(estimator, tmp_path, "json")
    monkeypatch.setattr(xgboost_model.ModelJson, "__init__", renamed_key)
    found, model = case("xgboost"), load_model(path)
    assert not model.has("forest")
    assert_close(model.predict(found.frame), found.own_predictions(found.X), 1e-6)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ModelError, match="damaged"):
        load_model(path)
    monkeypatch.setattr(
        xgboost_model, "from_object", lambda *_: xgboost_model.ModelJson.labels(0, 0)
    )
    assert not from_object(estimator).has("forest")
    monkeypatch.setattr(type(estimator), "predict", renamed_key)
    with pytest.raises(ModelError, match=f"xgboost {xgboost.__version__} loads this model"):
        from_object(estimator)


def test_a_file_from_a_later_xgboost_names_both_versions(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "library_complaint", lambda path, library: "refused")
    path = tmp_path / "model.json"
    path.write_text('{"learner": {"new": 1}, "version": [9, 1, 0]}')
    with pytest.raises(ModelError, match=f"xgboost 9.1.0.*{xgboost.__version__}.*xgboost==9.1.0"):
        load_model(path)


def test_an_xgboost_that_would_lose_the_intercept_is_not_given_the_file(tmp_path, monkeypatch):
    (path := tmp_path / "model.json").write_text('{"learner": {}, "version": [3, 1, 0]}')
    monkeypatch.setattr(xgboost, "__version__", "3.0.5")
    with pytest.raises(ModelError, match=r"intercept.*3\.1\.0.*3\.0\.5"):
        load_model(path)


def saved_by(version, estimator, folder, suffix, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", version)
        return saved(estimator, folder, suffix)


class OtherNodes:
    """Pickles as a Tree whose nodes have other fields, as those of other releases do."""

    def __init__(self, tree):
        self.tree = tree

    def __reduce__(self):
        _, arguments, state = self.tree.__reduce__()
        return Tree, arguments, state | {"nodes": state["nodes"][["left_child"]].copy()}


BOTH = f"scikit-learn 1.7.77.*{sklearn.__version__} is installed.*scikit-learn==1.7.77"


@pytest.mark.parametrize("suffix", ["pkl", "joblib"])
def test_a_forest_that_another_release_laid_out_names_both(suffix, tmp_path, monkeypatch):
    forest = trained(kinds()["forest"]).estimator
    forest.estimators_[0].tree_ = OtherNodes(forest.estimators_[0].tree_)
    with pytest.raises(ModelError, match=BOTH) as refusal:
        load_model(saved_by("1.7.77", forest, tmp_path, suffix, monkeypatch), trust_pickle=True)
    assert "damaged" not in str(refusal.value)


@pytest.mark.parametrize("suffix", ["pkl", "skops"])
def test_an_object_that_lacks_a_later_attribute_names_both(suffix, tmp_path, monkeypatch):
    forest = trained(kinds()["forest"]).estimator
    del forest.max_samples
    with pytest.raises(ModelError, match=BOTH):
        load_model(saved_by("1.7.77", forest, tmp_path, suffix, monkeypatch), trust_pickle=True)


@pytest.mark.parametrize("suffix", ["pkl", "joblib", "skops"])
def test_a_working_model_of_another_release_warns_once(suffix, tmp_path, monkeypatch):
    found = case("forest")
    path = saved_by("1.7.77", found.estimator, tmp_path, suffix, monkeypatch)
    with pytest.warns(InconsistentVersionWarning, match="1.7.77") as caught:
        model = load_model(path, trust_pickle=True)
    assert len(caught) == 1
    assert_close(model.predict(found.frame), found.own_predictions(found.X), 1e-12)


@pytest.mark.parametrize("name", ["forest-binary", "tree-classes"])
def test_trees_that_hold_counts_are_refused(name, tmp_path):
    estimator = trained(kinds()[name]).estimator
    for member in getattr(estimator, "estimators_", [estimator]):
        member.tree_.value[:] *= member.tree_.weighted_n_node_samples[:, None, None]
    (path := tmp_path / "model.pkl").write_bytes(pickle.dumps(estimator))
    for read in (
        lambda: from_object(estimator),
        lambda: from_object(make_pipeline(estimator)),
        lambda: load_model(path, trust_pickle=True),
    ):
        with pytest.raises(ModelError, match=r"1\.3 or earlier.*Train it again"):
            read()


NO_OPENMP = {
    "darwin": ("dlopen(lib.dylib): Library not loaded: @rpath/libomp.dylib", "brew install libomp"),
    "linux": ("libgomp.so.1: cannot open shared object file", "install libgomp1"),
}


@pytest.mark.parametrize("platform", NO_OPENMP)
@pytest.mark.parametrize(
    ("name", "suffix"), [("lightgbm", "txt"), ("xgboost", "json"), ("lightgbm", "pkl")]
)
def test_without_openmp_the_install_command_is_named(name, suffix, platform, tmp_path, monkeypatch):
    path = saved(case(name).estimator, tmp_path, suffix)
    complaint, command = NO_OPENMP[platform]
    (tmp_path / f"{name}.py").write_text(f"raise OSError({complaint!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("reportgen.errors.sys", SimpleNamespace(platform=platform))
    for module in name, f"{name}.sklearn":
        monkeypatch.delitem(sys.modules, module)
    with pytest.raises(InputError, match=command):
        load_model(path, trust_pickle=True)
    with pytest.raises(InputError, match=command), library_errors(ConfigError, "No fit", ""):
        __import__(name)
