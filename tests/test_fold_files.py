"""Several model files on the command line, from the build to its verification."""

import json
import tomllib
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import reportgen
from tests import small
from tests.test_cli import run

FILES = "--model model.txt --model logged --data test.csv --target Churn"
BRIEF = """
report = { sections = [], formats = ["html"] }
shap = { audit_rows = 0, rows = 30, background_rows = 10 }
data = { metric = "log_loss" }
"""


def save_fold(leaves):
    train = pd.read_csv("train.csv", dtype={"Contract": "category"})[100:]
    model = lightgbm.LGBMClassifier(n_estimators=30, num_leaves=leaves, verbose=-1, n_jobs=1)
    model.fit(train.drop(columns="Churn"), train["Churn"]).booster_.save_model("logged/model.lgb")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.write_churn_files(tmp_path)
    Path("brief.toml").write_text(BRIEF)
    Path("logged").mkdir()
    Path("logged/MLmodel").write_text("flavors: {lightgbm: {data: model.lgb}}")
    save_fold(leaves=2)


def test_every_fold_is_scored_hashed_recomputed_and_compared():
    run(f"build --config brief.toml {FILES} --output old --jobs 1")
    record = json.loads(Path("old/record.json").read_text())
    assert record["config"]["model"]["path"] == ["model.txt", "logged"]
    assert "--model model.txt --model logged" in record["command"]

    test = pd.read_csv("test.csv", dtype={"Contract": "category"})
    boosters = [lightgbm.Booster(model_file=name) for name in ("model.txt", "logged/model.lgb")]
    mean = np.mean([booster.predict(test.drop(columns="Churn")) for booster in boosters], axis=0)
    score = reportgen.load("old").study.scores[0].held_out
    assert score == pytest.approx(log_loss(test["Churn"], mean), rel=1e-5)

    run("verify old --recompute --jobs 1")
    with Path("model.txt").open("a") as file:  # The first of the files, and only its bytes.
        file.write("\n")
    assert "model.txt" in run("verify old", 1)
    run(f"build --config brief.toml {FILES} --output new --jobs 1")
    changes = json.loads(run("diff old new --json"))["changes"]
    assert ("input_resaved", "model") in {(c["kind"], c["subject"]) for c in changes}


def test_init_lists_the_folds():
    run(f"init {FILES}")
    text = Path("reportgen.toml").read_text()
    assert tomllib.loads(text)["model"]["path"] == ["model.txt", "logged"]
    assert "2 × Booster" in text


def test_a_fold_that_is_given_twice_or_is_absent_is_named():
    rows = "--data test.csv --target Churn"
    assert "twice" in run(f"build --model model.txt --model ./model.txt {rows}", 2)
    assert "gone.txt: There is no" in run(f"build --model model.txt --model gone.txt {rows}", 2)
    Path("none.toml").write_text("[model]\npath = []")
    assert "empty list" in run(f"build --config none.toml {rows}", 2)
