"""Models saved under one set of libraries and read under another. `make test-versions` runs it.

`python -m tests.versions.exchange FOLDER` saves them, each with its rows and its own predictions.
pytest then reads the folder that SAVED_MODELS names.
"""

import json
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reportgen.errors import ModelError
from reportgen.inputs.align import align
from reportgen.measures.shap import explain
from reportgen.models import loading
from reportgen.versions import MODEL_PACKAGES, versions_of
from tests.models.test_files import NATIVE, saved
from tests.models.zoo import LEVELS, assert_close, case

BOOSTERS = [
    *("lightgbm", "lightgbm-sets", "lightgbm-classes", "lightgbm-poisson"),
    *("xgboost", "xgboost-sets", "xgboost-binary", "xgboost-classes", "xgboost-dart"),
    *("xgboost-poisson", "catboost", "catboost-classes"),
]
OBJECTS = [
    *("lightgbm-classes", "xgboost", "xgboost-binary", "tree-classes", "forest", "forest-binary"),
    *("boosting", "boosting-classes", "hist", "hist-classes"),
    *("pipeline-one-hot", "pipeline-by-dtype", "pipeline-scaled", "pipeline-selected"),
]
FILES = [(name, suffix) for name in BOOSTERS for suffix in NATIVE[name.split("-")[0]]]
FILES += [(name, suffix) for name in OBJECTS for suffix in ("pkl", "skops")]
FILES += [("catboost", "pkl"), ("forest", "joblib"), ("hist", "joblib")]


def save_all(root):
    for name, suffix in FILES:
        found, folder = case(name), root / name
        folder.mkdir(parents=True, exist_ok=True)
        saved(found.estimator, folder, suffix)
        found.X.to_parquet(folder / "rows.parquet")
        np.save(folder / "predicted.npy", found.own_predictions(found.X))
    (root / "versions.json").write_text(json.dumps(versions := versions_of(MODEL_PACKAGES)))
    print(", ".join(f"{package} {version}" for package, version in versions.items()))


def may_refuse(name, suffix, theirs, ours):
    """The packages whose versions a refusal may name. A library promises to read its own past."""
    if suffix in ("pkl", "joblib", "skops"):
        return ["scikit-learn", "xgboost", "numpy"]
    is_newer = theirs["xgboost"].split(".") > ours["xgboost"].split(".")
    return ["xgboost"] if name.startswith("xgboost") and is_newer else []


@pytest.mark.parametrize(("name", "suffix"), FILES)
def test_a_model_predicts_as_it_did_or_both_versions_are_named(name, suffix, monkeypatch):
    root = Path(os.environ["SAVED_MODELS"])
    theirs, ours = json.loads((root / "versions.json").read_text()), versions_of(MODEL_PACKAGES)
    monkeypatch.setattr(loading, "check_in_sandbox", lambda path, reader: None)
    labels = {"kind": LEVELS} if name == "xgboost-sets" else None  # XGBoost 2.1 stores none.
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            path = root / name / f"model.{suffix}"
            model = loading.load_model(path, trust_pickle=True, categories=labels)
    except ModelError as error:
        message, packages = str(error), may_refuse(name, suffix, theirs, ours)
        theirs["numpy"] = "2.*"  # A pickle tells no more than that.
        assert any(f"{p} {theirs[p]}" in message and ours[p] in message for p in packages), message
        assert "damaged" not in message
        return
    frame = align(pd.read_parquet(root / name / "rows.parquet"), model)
    expected = np.load(root / name / "predicted.npy")
    assert_close(model.predict(frame), expected, 1e-5)
    found = explain(model, frame, "tree_path_dependent")
    assert_close(model.link(found.base_values + found.values.sum(axis=1)), expected, 1e-5)
    if not name.startswith(MODEL_PACKAGES):
        assert any(theirs["scikit-learn"] in str(warning.message) for warning in caught)


if __name__ == "__main__":
    save_all(Path(sys.argv[1]))
