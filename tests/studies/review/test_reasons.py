"""Reasons, against brute-force Shapley values and the user's own decisions."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from lightgbm import LGBMClassifier
from pypdf import PdfReader
from sklearn.neural_network import MLPRegressor

import reportgen
from reportgen.cli import main
from reportgen.errors import ConfigError
from tests.oracle import interventional_game, shapley
from tests.studies.review.loans import FEATURES, QUICK, applicants, booster, reviewed, training
from tests.studies.review.planted import SMALL

FIRST_ROWS = {"shap": QUICK["shap"] | {"background_choice": "first"}}
BACKGROUND = QUICK["shap"]["background_rows"]


def true_values(predict, rows, background, players=None):
    game = interventional_game(lambda X: predict(X)[:, None], rows, background, players)
    return shapley(game, rows.shape[1] if players is None else max(players) + 1)[0][..., 0]


def assert_reasons(lines, rows, values, names, top, sign=1):
    expected = [
        (row + 1, rank, names[player], own[player])
        for row, own in zip(rows.index, values, strict=True)
        for rank, player in enumerate(np.argsort(-sign * own)[:top], 1)
        if sign * own[player] > 1e-12
    ]
    assert len(expected) > 20
    assert lines.iloc[:, :3].to_numpy().tolist() == [list(line[:3]) for line in expected]
    assert list(lines.contribution) == pytest.approx([line[3] for line in expected], abs=1e-7)


def log_odds(rows):
    return booster().predict(rows, raw_score=True)


@pytest.mark.parametrize(("adverse", "against"), [("high", "all"), ("low", "approved")])
def test_every_adverse_row_gets_the_brute_force_reasons(adverse, against):
    rows = applicants(150)[0][FEATURES]
    chances = booster().predict_proba(rows)[:, 1]
    cutoff = float(np.sort(chances)[80])  # one row lies exactly on it
    asked = {"cutoff": cutoff, "top": 2, "adverse": adverse, "background": against}
    record = reviewed({"reasons": asked, "shap": FIRST_ROWS["shap"] | {"rows": 20}}, rows)
    is_adverse = (chances >= cutoff) == (adverse == "high")
    background = (rows if against == "all" else rows[~is_adverse])[:BACKGROUND]
    values, sign = true_values(log_odds, rows[is_adverse], background), 1 - 2 * (adverse == "low")
    assert_reasons(record.reasons, rows[is_adverse], values, FEATURES, 2, sign)
    assert record.study.reasons.adverse_rows == is_adverse.sum()


def test_a_named_group_plays_as_one():
    rows = applicants(150)[0][FEATURES]
    config = {"reasons": {"cutoff": 0.4}, "groups": {"named": {"means": ["debt", "income"]}}}
    adverse = rows[booster().predict_proba(rows)[:, 1] >= 0.4]
    values = true_values(log_odds, adverse, rows[:BACKGROUND], np.array([0, 0, 1, 2]))
    lines = reviewed(config | FIRST_ROWS, rows).reasons
    assert_reasons(lines, adverse, values, ["means", "district", "plan"], 4)


def test_the_aggregates_count_the_file_and_the_librarys_own_other_mode():
    rows = applicants(400)[0][FEATURES]
    record = reviewed({"reasons": {"cutoff": 0.5}, "privacy": {"min_level_rows": 1}}, rows)
    lines, found = record.reasons, record.study.reasons
    first = lines[lines["rank"] == 1]
    assert {c.name: c.first for c in found.counts} == first.feature.value_counts().to_dict()
    assert all(c.listed == (lines.feature == c.name).sum() for c in found.counts)
    theirs = booster().predict(rows.iloc[first.row - 1], pred_contrib=True)[:, :-1].argmax(axis=1)
    assert 0 < found.mode_differs == np.mean(np.array(FEATURES)[theirs] != first.feature)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("columns", [4, 9])
def test_a_model_without_trees_gets_reasons_within_their_errors(columns):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60, columns))).add_prefix("x")
    model = MLPRegressor(hidden_layer_sizes=[8], max_iter=30, random_state=0)
    model.fit(rows, rows.x0 * rows.x1 + rows.x2)
    predictions, names = model.predict(rows), ["pair", *rows.columns[2:]]
    config = {
        "reasons": {"cutoff": float(np.median(predictions))},
        "groups": {"named": {"pair": ["x0", "x1"]}},
        "shap": FIRST_ROWS["shap"] | {"rows": 12, "background_rows": 50},
    }
    record, adverse = reviewed(config, rows, model=model), predictions > np.median(predictions)
    players = np.maximum(np.arange(columns) - 1, 0)
    values, lines = true_values(model.predict, rows[adverse], rows[:50], players), record.reasons
    assert record.study.reasons.is_estimated == ("standard_error" in lines) == (columns == 9)
    if columns == 4:
        assert_reasons(lines, rows[adverse], values, names, 4)
        return
    truth = pd.DataFrame(values, rows.index[adverse] + 1, names)
    true = [truth.loc[line.row, line.feature] for line in lines.itertuples()]
    assert (abs(lines.contribution - true) <= 5 * lines.standard_error + 1e-9).all()
    first = lines[lines["rank"] == 1].set_index("row").feature
    assert (first == truth.idxmax(axis=1)[first.index]).mean() > 0.9


def test_many_estimated_reasons_are_warned_of(monkeypatch):
    monkeypatch.setattr("reportgen.studies.review.analyses.reasons._SLOW", 0)
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
    model = MLPRegressor(hidden_layer_sizes=[2], solver="lbfgs", random_state=0).fit(rows, rows.a)
    with pytest.warns(UserWarning, match="the reasons of 40 rows will take far longer"):
        reviewed({"reasons": {"cutoff": -99.0}}, rows, model=model)


def test_a_fitted_model_gives_reasons_to_training_rows_and_rows_with_no_target():
    rows, target = applicants(300)
    config = QUICK | {"reasons": {"cutoff": 0.0}, "model": {"params": {"n_estimators": 5}}}
    record = reportgen.review(None, rows[FEATURES], target.mask(rows.index < 20), config=config)
    assert record.study.reasons.rows == record.study.reasons.adverse_rows == 300
    assert record.reasons.row.is_monotonic_increasing
    assert record.reasons.row.min() <= 20 and record.reasons.row.nunique() > 200


def test_refits_disagree_on_some_first_reasons():
    config = {"reasons": {"cutoff": 0.5}, "stability": {"repeats": 0}, "refit": {"max_features": 1}}
    rows, target = applicants(300)
    found = reviewed(config, rows[FEATURES], target, train=training()).study.reasons
    assert found.refits == 3
    assert 0 < found.refit_differs < 0.4


@pytest.mark.parametrize("count", [0, 3])
def test_few_adverse_rows_get_reasons_but_no_aggregates(count):
    rows = applicants(150)[0][FEATURES]
    chances = np.sort(booster().predict_proba(rows)[:, 1])
    record = reviewed({"reasons": {"cutoff": float(chances[-count]) if count else 1.0}}, rows)
    found = record.study.reasons
    assert record.reasons.row.nunique() == count
    assert (found.adverse_rows, found.counts) == (None if count else 0, [])
    assert (found.mode_differs, found.other_rows, found.compared_rows) == (None, 0, 0)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"reasons": {"cutoff": 50}}, "from 0 to 1"),
        ({"reasons": {"cutoff": 0, "background": "approved"}}, "approves none"),
        ({"groups": {"named": {"a": ["debt", "plan"], "b": ["debt", "income"]}}}, "only one"),
        ({"groups": {"named": {"plan": ["debt", "income"]}}}, "Rename the group"),
    ],
)
def test_a_config_that_can_give_no_true_reasons_is_refused(config, message):
    with pytest.raises(ConfigError, match=message):
        reviewed({"reasons": {"cutoff": 0.5}} | config, applicants(100)[0][FEATURES])


def test_three_classes_are_refused():
    rows = applicants(100)[0][FEATURES]
    model = LGBMClassifier(**SMALL).fit(rows, rows.index % 3)
    with pytest.raises(ConfigError, match="3 classes"):
        reviewed({"reasons": {"cutoff": 0.5}}, rows, model=model)


def test_the_file_holds_text_as_text_is_marked_and_is_embedded_nowhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = applicants(150)[0].assign(debt=lambda rows: rows.debt.mask(rows.index < 4, 3))
    rows.loc[:3, "person"] = ids = ["=cmd|SECRET", "007", 'a,"b"\nc', "NA-1"]
    rows.to_csv("rows.csv", index=False)
    booster().booster_.save_model("model.txt")
    (tmp_path / "c.toml").write_text(
        'model.path = "model.txt"\ndata = { path = "rows.csv", id = "person" }\n'
        'reasons.cutoff = 0.3\nreport = { sections = ["reasons"], labels.debt = "+負債" }\n',
        encoding="utf-8",
    )
    built = CliRunner().invoke(main, ["build", "--config", "c.toml", "--output", "o", "--jobs=1"])
    assert "not fit to forward" in built.output, built.output
    folder = tmp_path / "o"
    with (folder / "reasons.csv").open(encoding="utf-8", newline="") as file:
        lines = list(csv.DictReader(file))
    assert list(lines[0]) == ["row", "rank", "feature", "contribution", "label", "id"]
    assert (lines[0]["row"], lines[0]["feature"], lines[0]["label"]) == ("1", "debt", "'+負債")
    assert list(dict.fromkeys(line["id"] for line in lines))[:4] == [f"'{ids[0]}", *ids[1:]]
    assert list(reportgen.load(folder).reasons.id.unique()[:4]) == ids

    manifest = json.loads((folder / "manifest.json").read_bytes())
    assert "reasons.csv" in manifest["not_to_forward"]
    assert list(PdfReader(folder / "report.pdf").attachments) == ["record.json"]
    for name in manifest["files"].keys() - {"reasons.csv"}:
        content = (folder / name).read_bytes()
        assert b"SECRET" not in content and lines[0]["contribution"].encode() not in content, name

    reportgen.load(folder).save("copy", ["html"])
    assert (tmp_path / "copy/reasons.csv").read_bytes() == (folder / "reasons.csv").read_bytes()
