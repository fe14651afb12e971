"""Findings follow the numbers: plant another result, and the sentence changes."""

import re

import pytest

import reportgen
from reportgen.record.review import Effect
from tests import small


def said(record):
    return " ".join(record.findings)


def test_a_grid_in_which_the_proxy_wins_says_so(small_experiment):
    record = small_experiment.model_copy(deep=True)
    for trial in record.study.trials[1:]:
        for item in trial.importance:
            item.feature = {"x1": "x2", "x2": "x1"}.get(item.feature, item.feature)
    assert "x1 came first in 12 of 12" in said(small_experiment)
    assert (
        "x2 came first in 9 of 12 measurements. x1 came first in 3. "
        "The true contribution of x2 is zero."
    ) in said(record)


def test_modes_that_name_different_leaders_are_counted(small_experiment):
    record = small_experiment.model_copy(deep=True)
    for item in record.study.trials[0].importance:
        if (item.method, item.feature) == ("interventional", "z1"):
            item.share = 2.0
    assert "changed the leading feature in 1 of 4 trials" in said(record)


def test_one_method_and_one_condition_are_enough_for_a_report(tmp_path):
    config = small.EXPERIMENT | {"experiment": {"rows": 200, "seeds": [3], "methods": ["gain"]}}
    record = reportgen.build(config, tmp_path, formats=["html"])
    assert "x1 came first in 1 of 1" in record.findings[0]
    assert "SHAP" not in " ".join(record.findings)


@pytest.fixture
def review(awkward_review):
    return awkward_review.model_copy(deep=True)


def test_replaceable_features_are_never_said_to_go_together(review):
    review.study.selection.confirmed = False
    for item in review.study.evidence[:2]:
        item.verdict = "replaceable"
    assert "does not mean that they can all go at once" in said(review)


@pytest.mark.parametrize(
    ("loss", "high", "phrase"),
    [
        (0.25, 0.31, r"cost 0\.250* in log loss, and at most 0\.31"),
        (-0.25, 0.31, r"showed no loss; any loss is at most 0\.31"),
        (-0.25, -0.2, r"improved log loss by 0\.25"),
    ],
)
def test_no_evidence_comes_with_what_a_refit_without_them_all_loses(review, loss, high, phrase):
    last, effect = review.study.evidence[-1], Effect(value=loss, low=-1, high=high, detectable=1)
    last.verdict = "no_evidence"
    review.study.no_evidence = last.model_copy(update={"members": ["a", "b"], "refit": effect})
    assert re.search(phrase, said(review))


@pytest.mark.parametrize(
    ("experiment", "task", "library"),
    [
        ({"formula": "a*x", "features": ["x", "z"], "stages": True}, "regression", "lightgbm"),
        ({"formula": "x + a*z", "features": ["x", "z"]}, "binary", "random_forest"),
    ],
    ids=["no true effect", "probabilities against true log-odds"],
)
def test_an_undefined_per_row_error_is_left_out(experiment, task, library, tmp_path):
    config = {
        "experiment": experiment | {"rows": 200, "seeds": [0], "grid": {"a": [0.0, 1.0]}},
        "data": {"task": task},
        "model": {"library": library, "params": {"n_estimators": 5}},
        "shap": {"audit_rows": 0},
    }
    record = reportgen.build(config, tmp_path, formats=["html"])
    assert "per-row" not in " ".join(record.findings)
    assert not re.search("nan%|\N{EN DASH}%", (tmp_path / "report.html").read_text("utf-8"))


def test_an_axis_that_moves_either_error_is_not_said_to_move_none(small_experiment):
    record = small_experiment.model_copy(deep=True)
    for trial in record.study.trials:
        for truth in trial.features:
            truth.role = "signal"
        for score in trial.truth:
            score.share_error = (0.01, 0.014)[trial.condition]
            score.row_error = (0.3, 0.35)[trial.condition]
    assert re.search(r"Moving rho from 0 to 0.9 raised .* from 1\.0*% to 1\.40*%", said(record))


def test_nothing_comes_first_in_a_model_without_splits():
    rows, target = small.awkward_rows(200)
    config = small.QUICK_REVIEW | {"model": {"params": {"min_child_samples": 500}}}
    findings = reportgen.review(None, rows, target, config=config).findings
    assert findings[0] == "No feature has any importance in this model."
    assert "first" not in " ".join(findings)
