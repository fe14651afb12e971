"""Real builds, each with one change, which the comparison must name for what it is."""

from pathlib import Path

import lightgbm
import pandas as pd
import pytest

import reportgen
from tests import small


def build(**shap):
    return reportgen.build(
        {
            "model": {"path": "model.txt"},
            "data": {"path": "test.csv", "target": "Churn"},
            "shap": {"audit_rows": 0, "interaction_rows": 0, **shap},
        }
    )


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.write_churn_files(tmp_path)
    return build()


def named(comparison):
    return [(change.kind, change.subject) for change in comparison.changes]


def test_a_changed_background_size(earlier):
    found = reportgen.compare(earlier, build(background_rows=3))
    assert found.causes == ["settings"] and not found.agree
    assert {subject for _, subject in named(found)} == {"shap.background_rows"}
    assert {movement.method for movement in found.movements} <= {"interventional", None}


def test_one_edited_cell(earlier):
    rows = pd.read_csv("test.csv")
    rows.loc[7, "charges"] += 0.01
    rows.to_csv("test.csv", index=False)
    found = reportgen.compare(earlier, build())
    assert found.causes == ["data"] and named(found) == [("input", "data")]


def test_a_retrained_model(earlier):
    rows = pd.read_csv("train.csv", dtype={"Contract": "category"})
    model = lightgbm.LGBMClassifier(n_estimators=20, num_leaves=8, verbose=-1, n_jobs=1)
    model.fit(rows.drop(columns="Churn"), rows["Churn"]).booster_.save_model("model.txt")
    found = reportgen.compare(earlier, build())
    assert found.causes == ["model"] and named(found) == [("input", "model")] and not found.agree


def test_a_file_that_was_only_saved_again(earlier):
    path = Path("test.csv")
    path.write_text(path.read_text(), encoding="utf-16", newline="\r\n")
    found = reportgen.compare(earlier, build())
    assert named(found) == [("input_resaved", "data")]
    assert found.causes == [] and found.movements == []
