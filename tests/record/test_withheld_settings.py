"""A setting that names a rare label stays out of the record, which can still be recomputed."""

import json
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.record.identity import id_of
from tests.record.commands import run

RARE = "Only-one-person"
LABELS = ["north", "south", RARE]
CONFIG = f"""
report.sections = []
model = {{ path = "model.txt", categories.region = {json.dumps(LABELS)} }}
data = {{ path = "test.csv", target = "y" }}
shap = {{ audit_rows = 0, interaction_rows = 0 }}
"""


@pytest.fixture
def record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generator = np.random.default_rng(0)
    codes, x = np.append(generator.integers(2, size=199), 2), generator.normal(size=200)
    y = codes + x
    rows = lightgbm.Dataset(
        np.c_[codes, x], y, feature_name=["region", "x"], categorical_feature=["region"]
    )
    lightgbm.train({"verbose": -1, "num_threads": 1}, rows, 5).save_model("model.txt")
    pd.DataFrame({"region": np.take(LABELS, codes), "x": x, "y": y}).to_csv("test.csv", index=False)
    Path("review.toml").write_text(CONFIG)
    return reportgen.build("review.toml", "out", formats=["html"], n_jobs=1)


def test_recompute_takes_it_from_the_config_file(record):
    assert RARE not in Path("out/record.json").read_text("utf-8")
    assert "The results agree" in run("verify", "out", "--recompute")
    Path("review.toml").unlink()
    assert "Put review.toml in the inputs folder" in run("verify", "out", "--recompute", code=2)


def test_a_baseline_of_format_1_does_not_bring_it_back(record):
    old = json.loads(record.to_json()) | {"format_version": 1}
    (setting,) = [s for s in old["settings"] if s["key"] == "model.categories"]
    setting["asked"] = setting["used"] = {"region": LABELS}
    Path("old.json").write_text(json.dumps(old | {"id": id_of(old)}))
    assert RARE not in reportgen.compare("old.json", record).model_dump_json()
