import lightgbm
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import reportgen
from reportgen.cli import main
from tests.small import awkward_rows, pdf_text, write_churn_files

FILES = ["--model", "model.txt", "--format", "html", "--jobs", "1"]
NEED_A_TARGET = {"scores", "class_scores", "verdicts", "groups", "selection", "calibration"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_churn_files(folder := tmp_path_factory.mktemp("churn"))
    pd.read_csv(folder / "test.csv").drop(columns="Churn").to_csv(folder / "new.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def churn(folder):
    rows = pd.read_csv(folder / "churn.csv").astype({"Contract": "category"})
    return lightgbm.Booster(model_file=folder / "model.txt"), rows[:300], rows[300:]


def reviewed(*given, **options):
    return reportgen.review(*given, n_jobs=1, **options)


def test_attribution_is_the_same_with_and_without_a_target(churn):
    model, train, rows = churn
    config = {"refit": {"enabled": False}, "cases": {"rows": [3]}}
    scored = reviewed(model, rows, "Churn", train=train, config=config)
    alone = reviewed(model, rows.drop(columns="Churn"), train=train, config=config)
    ours, theirs = alone.study, scored.study
    assert ours.importance == [row for row in theirs.importance if row.method != "permutation"]
    assert ours.interactions == theirs.interactions and len(ours.cases) == len(theirs.cases)
    assert ours.cases[-1].prediction == pytest.approx(theirs.cases[-1].prediction)
    assert [e.name for e in ours.evidence] == [e.name for e in theirs.evidence]
    assert {(e.verdict, e.shuffle) for e in ours.evidence} == {("untested", None)}
    assert {skipped.reason for skipped in ours.skipped} == {"no_target"}
    assert {"importance", "directions", "drift"} <= set(alone.tables)
    assert not NEED_A_TARGET & set(alone.tables) and not alone.warnings
    assert alone.tables["directions"].set_index("feature").direction["tenure"] == "decreasing"


def test_training_rows_with_no_target_give_a_background_and_no_refits(churn):
    model, train, rows = churn
    study = reviewed(model, rows, "Churn", train=train.drop(columns="Churn")).study
    assert study.attribution.background_source == "train" and study.scores[0].training is None
    assert {skipped.reason for skipped in study.skipped} == {"no_training_target"}


def test_the_japanese_pdf_says_that_nothing_was_scored(tmp_path):
    rows, labels = awkward_rows(400)
    rows.columns = [*"abcde", "Łódź"]
    model = lightgbm.LGBMClassifier(n_estimators=5, num_leaves=4, verbose=-1, n_jobs=1)
    config = {"report": {"sections": [], "language": "ja"}}
    reviewed(model.fit(rows, labels), rows, output=tmp_path, formats=["pdf"], config=config)
    first = pdf_text((tmp_path / "report.pdf").read_bytes())[0]
    assert "スコアを算出していない" in first.replace(" ", "") and "untested" not in first


def test_a_class_that_few_rows_are_expected_to_have_is_not_named():
    rows = pd.DataFrame({"x": np.arange(300.0)})
    labels = np.select([rows.x < 4, rows.x < 150], ["Mrs-Ito", "a"], "b")
    model = lightgbm.LGBMClassifier(n_estimators=30, min_child_samples=2, verbose=-1, n_jobs=1)
    record = reviewed(model.fit(rows, labels), rows)
    assert "Mrs-Ito" not in record.model_dump_json() and "a" in record.study.data.classes


def test_the_command_line_builds_and_compares(folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(*arguments):
        return CliRunner().invoke(main, arguments)

    late = run("build", *FILES, "--data", "new.csv", "--output", "late")
    assert late.exit_code == 0 and "Nothing was scored" in late.output
    assert run("verify", "late", "--recompute").exit_code == 0
    known = run("build", *FILES, "--data", "test.csv", "--target", "Churn", "--output", "known")
    assert known.exit_code == 0 and "Nothing was scored" not in known.output
    for pair in (("known", "late"), ("late", "known")):
        compared = run("diff", *pair)
        assert compared.exit_code == 0 and "untested" not in compared.output
    misspelt = run("build", *FILES, "--data", "test.csv", "--target", "Chrun")
    assert misspelt.exit_code == 2 and "Did you mean 'Churn'" in misspelt.output
