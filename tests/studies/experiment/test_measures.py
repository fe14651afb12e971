from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.model_selection import train_test_split

from reportgen.errors import BuildError
from reportgen.studies.experiment import fitted
from reportgen.studies.experiment.scenario import Sample
from reportgen.terms import METHODS, Library
from tests.studies.experiment.running import run, shares_of, truth_of


def values_of(trial, method):
    return [entry.value for entry in trial.importance if entry.method == method]


def test_drop_column_gain_and_scores_equal_plain_fits():
    x = np.random.default_rng(5).standard_normal((400, 3))
    y = 2 * x[:, 0] + x[:, 1]
    sample = Sample(dict(zip("abc", x.T, strict=True)), y, "2*a + b")
    outcome = run({"experiment.methods": ["drop_column", "gain"]}, scenario=lambda *_: sample)
    trial = outcome.study.trials[0]

    train, test, y_train, y_test = train_test_split(x, y, test_size=0.3, random_state=0)

    def fit(columns):
        model = LGBMRegressor(n_estimators=20, random_state=0, n_jobs=1, verbose=-1)
        return model.fit(train[:, columns], y_train)

    def score(columns):
        return fit(columns).score(test[:, columns], y_test)

    losses = [max(score([0, 1, 2]) - score(kept), 0) for kept in ([1, 2], [0, 2], [0, 1])]
    full = fit([0, 1, 2])
    np.testing.assert_allclose(values_of(trial, "drop_column"), losses, atol=1e-9)
    np.testing.assert_allclose(
        values_of(trial, "gain"), full.booster_.feature_importance("gain"), rtol=1e-4
    )
    assert trial.held_out_score == pytest.approx(full.score(test, y_test))
    assert trial.training_score == pytest.approx(full.score(train, y_train))
    assert trial.baseline_score == pytest.approx(
        1 - np.mean((y_test - y_train.mean()) ** 2) / y_test.var()
    )
    assert outcome.exactness == []


def test_the_held_out_score_covers_all_rows_however_few_are_shuffled():
    few, full = run({"experiment.grid": {"permutation.rows": [10, "all"]}}).study.trials
    assert few.held_out_score == pytest.approx(full.held_out_score)
    assert values_of(few, "permutation") != values_of(full, "permutation")


def test_dropping_the_only_feature_leaves_the_baseline():
    single = {"experiment.formula": "a", "experiment.features": ["a"]}
    trial = run(single | {"experiment.methods": ["drop_column"]}).study.trials[0]
    assert values_of(trial, "drop_column") == [trial.held_out_score - trial.baseline_score]


@pytest.mark.parametrize("metric", ["r2", "rmse"])
def test_each_stage_equals_a_model_trained_for_that_many_rounds(metric):
    settings = {"model.params": {"n_estimators": 14, "learning_rate": 0.6}, "data.metric": metric}
    staged = run(settings | {"experiment.stages": True}).study.trials[0]
    grid = {"experiment.grid": {"model.params.n_estimators": list(range(1, 15))}}
    trials = run(settings | grid | {"experiment.methods": ["interventional"]}).study.trials
    scores = [trial.held_out_score for trial in trials]
    best = 1 + scores.index(max(scores) if metric == "r2" else min(scores))
    assert staged.best_round == best < 14
    assert [stage.round for stage in staged.stages] == sorted({1, 2, 3, 5, 7, 10, 14, best})
    for stage in staged.stages:
        trial = trials[stage.round - 1]
        assert stage.held_out_score == pytest.approx(trial.held_out_score)
        assert stage.training_score == pytest.approx(trial.training_score)
        assert stage.truth.model_dump() == pytest.approx(trial.truth[0].model_dump())


@pytest.mark.parametrize("task", ["regression", "binary"])
@pytest.mark.parametrize("library", get_args(Library))
def test_every_library_and_method_finds_the_planted_feature(library, task):
    if library in ("xgboost", "catboost"):
        pytest.importorskip(library)
    size = "max_iter" if library == "hist_gradient_boosting" else "n_estimators"
    params = {"max_depth": 3} | ({} if library == "decision_tree" else {size: 10})
    settings = {"model.library": library, "model.params": params, "data.task": task}
    settings |= {"experiment.methods": list(METHODS), "experiment.params.noise_features": 1}
    trial = run(settings).study.trials[0]
    for method in METHODS:
        assert shares_of(trial, method)["x1"] > 0.5
    # A classifying forest's values are probabilities, and the truth is in log-odds.
    assert (truth_of(trial, "interventional").row_error is None) == (trial.unit == "probability")


def test_the_first_rows_of_a_sorted_file_are_a_worse_background_than_random_ones():
    settings = {"experiment.params.sorted_by": "x1", "shap.background_rows": 50}
    grid = {"experiment.grid": {"shap.background_choice": ["random", "first"]}}
    random, first = run(settings | grid).study.trials
    assert first.features == random.features
    assert truth_of(first, "tree_path_dependent") == truth_of(random, "tree_path_dependent")
    assert truth_of(first, "interventional").row_error > (
        3 * truth_of(random, "interventional").row_error
    )


def test_every_trial_is_checked_and_each_library_is_audited_once():
    grid = {"model.library": ["lightgbm", "extra_trees"], "model.params.max_depth": [2, 3]}
    outcome = run({"experiment.grid": grid, "experiment.seeds": [0, 1], "shap.audit_rows": 4})
    assert [(one.rows, one.audit_rows) for one in outcome.exactness] == [(8 * 50, 2 * 4)] * 2
    assert [check.status for check in outcome.checks] == ["passed", "passed"]


def test_values_that_do_not_add_up_stop_the_experiment(monkeypatch):
    explain = fitted.explain

    def wrong(*arguments):
        explanation = explain(*arguments)
        return replace(explanation, values=explanation.values * 1.001)

    monkeypatch.setattr(fitted, "explain", wrong)
    with pytest.raises(BuildError):
        run()


def test_the_rows_table_holds_the_gaps_that_the_first_seeds_trials_average():
    outcome = run({"experiment.grid": {"rho": [0.0, 0.9]}, "experiment.seeds": [4, 2]})
    gaps = [trial.row_gap for trial in outcome.study.trials if trial.seed == 4]
    assert all(0 < gap < 1 for gap in gaps)
    np.testing.assert_allclose(outcome.rows.groupby("condition")["mode_gap"].mean(), gaps)
