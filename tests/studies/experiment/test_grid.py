from pathlib import Path

import pytest

from reportgen.config.file import read_config
from reportgen.errors import ConfigError
from reportgen.studies.experiment.plan import plan_experiment
from reportgen.tasks.runner import Runner
from tests.studies.experiment.running import run

FORMULA = {"experiment.formula": "a + b", "experiment.features": ["a", "b", "c"]}
WIDE = {"experiment.params.noise_features": 200}
EXAMPLES = sorted((Path(__file__).resolve().parents[3] / "examples").glob("*.toml"))


class NoWork(Runner):
    def map(self, *args, **kwargs):
        pytest.fail("work began")


class Remembering(Runner):
    """Notes what the cache would be asked for."""

    def map(self, label, task, shared, items, *, fingerprint):
        self.keys = [repr((fingerprint, item)) for item in items]
        self.fingerprint = fingerprint
        return super().map(label, task, shared, items, fingerprint=fingerprint)


def grid(**axes):
    return {"experiment.grid": {key.replace("__", "."): values for key, values in axes.items()}}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (grid(rh0=[0.1]), "no parameter 'rh0'. Did you mean 'rho'"),
        (grid(library=["lightgbm"]), "write 'model.library'"),
        (grid(shap__backgrond_rows=[5]), "Did you mean 'shap.background_rows'"),
        (grid(report__title=["a"]), "cannot be an axis"),
        (grid(seed=[1, 2]), "experiment.seeds"),
        (grid(data__metric=["r2"]), "share one metric"),
        (grid(rho=[0, 0.5, 0.0]), "lists 0 more than once"),
        (grid(rho=[0.1], experiment__params__rho=[0.2]), "lists 'rho' more than once"),
        (grid(rho=[0.5, 1.5]), "rho = 1.5 is not valid: it should be a number from -1 to 1"),
        (grid(rho=["high"]), "rho = 'high' is not valid"),
        (grid(noise_features=[2.5]), "whole number"),
        (grid(shap__rows=[10, 0]), "shap.rows = 0 is not valid"),
        (grid(model__library=["lightgbm", "lightgmb"]), "Did you mean 'lightgbm'"),
        (grid(model__params__num_leafs=[4]), "num_leafs"),
        (grid(model__params__xgboost__gamma=[1]), "applies to no condition"),
        (grid(model__params__learning_rate=[1]) | {"model.library": "extra_trees"}, "nothing for"),
        (grid(share=[1]), "tables have such a column"),
        (grid(model__params__x=[{"a": 1}]), "holds a table"),
        (grid(noise=list(range(1000)), noise_features=list(range(1000))), "limit of 10,000"),
        (grid(permutation__repeats=[1]) | {"experiment.methods": ["gain"]}, "change nothing"),
        ({"experiment.seeds": [1, 2, 1]}, "seeds lists 1 more than once"),
        ({"experiment.methods": ["gain", "gain"]}, "methods lists 'gain' more than once"),
        ({"experiment.scenario": "liner"}, "Did you mean 'linear'"),
        ({"experiment.params": {"sorted_by": "x9"}}, "one of none, x1, x2"),
        ({"experiment.test_size": 0.999}, "each side needs"),
        ({"experiment.rows": 10**7, "experiment.params.noise_features": 500}, "cells"),
        (WIDE | {"experiment.seeds": list(range(5000))}, "importance values"),
        (
            WIDE | {"experiment.seeds": list(range(900)), "experiment.methods": ["drop_column"]},
            "refits",
        ),
        ({"experiment.stages": True, "model.library": "random_forest"}, "boosting rounds"),
        ({"experiment.stages": True, "experiment.methods": ["gain"]}, "follows SHAP values"),
        ({"refit.max_features": 3}, "applies only to a review"),
        ({"seed": 3}, "experiment.seeds"),
        ({"data.metric": "auc"}, "auc"),
        ({"experiment.scenario": "formula"}, "needs experiment.formula"),
        (FORMULA | {"experiment.scenario": "linear"}, "does not apply to the scenario 'linear'"),
        (FORMULA | {"experiment.features": []}, "should name 1 to"),
        (FORMULA | {"experiment.features": ["a", "b", "a"]}, "'a' is already taken"),
        (FORMULA | {"experiment.formula": "a + bb"}, "'bb', which has no value. Did you mean 'b'"),
        (FORMULA | {"experiment.formula": "a + noise"}, "applies itself"),
        (FORMULA | {"experiment.formula": "log(a)"}, "not a finite number"),
        (FORMULA | {"experiment.formula": "exp(50*a)"}, "Scale it down"),
        (
            FORMULA | {"experiment.formula": "a*b*c", "experiment.rows": 10**7, "shap.rows": "all"},
            "true contributions",
        ),
        (FORMULA | {"experiment.formula": "3"}, "uses no feature"),
        (FORMULA | {"experiment.correlations": {"a,d": 0.5}}, "'d' is not in"),
        (FORMULA | {"experiment.correlations": {"a,b": 0.5, "b, a": 0.1}}, "only once"),
        (FORMULA | {"experiment.correlations": {"a,b": 0.9, "a,c": 0.9}}, "no data can have"),
        (FORMULA | {"experiment.correlations": {"a,b": 1.2}}, "no data can have"),
        (
            {"experiment.formula": "*".join("abcdefghi"), "experiment.features": list("abcdefghi")},
            "joins 9 features",
        ),
    ],
)
def test_a_bad_experiment_is_refused_before_any_work(overrides, message):
    with pytest.raises(ConfigError, match=message):
        run(overrides, runner=NoWork())


def test_each_condition_equals_the_experiment_with_those_settings_alone():
    axes = grid(
        rho=[0.0, 0.9],
        model__library=["lightgbm", "random_forest"],
        model__params__max_depth=[6, 2],
    )
    outcome = run(axes | {"model.params.random_forest.n_estimators": 3})
    condition = {"rho": 0.9, "model.library": "random_forest", "model.params.max_depth": 6}
    alone = run(
        {
            "experiment.params.rho": 0.9,
            "model.library": "random_forest",
            "model.params": {"max_depth": 6, "n_estimators": 3},
        }
    )
    trials = outcome.study.trials
    assert len(trials) == 8
    assert trials[outcome.study.conditions.index(condition)].importance == (
        alone.study.trials[0].importance
    )
    assert outcome.packages == {"lightgbm", "scikit-learn"}
    assert outcome.used["experiment.params.rho"] == [0.0, 0.9]
    assert outcome.used["model.params.max_depth"] == [6, 2]
    assert outcome.used["model.params.n_estimators"] == 20
    assert outcome.used["model.params.random_forest.n_estimators"] == 3


def test_used_settings_give_the_counts_that_the_rows_allowed():
    used = run(grid(shap__background_rows=[10, 5000, "all"]) | {"report.title": "T"}).used
    assert used["shap.background_rows"] == [10, 280]
    assert used["shap.background_pool"] == 280
    assert used["permutation.rows"] == 120
    assert not any(key.startswith("report.") for key in used)


def test_a_wider_grid_and_a_new_title_keep_every_earlier_cache_key():
    before, after = Remembering(), Remembering()
    run(grid(rho=[0.0, 0.5]) | {"experiment.seeds": [1]}, runner=before)
    wider = grid(rho=[0.2, 0, 0.5]) | {"experiment.seeds": [0, 1], "report.title": "New"}
    run(wider, runner=after)
    assert before.fingerprint is not None
    assert set(before.keys) < set(after.keys)
    assert len(set(after.keys)) == 6


def test_conditions_that_an_axis_does_not_reach_are_run_once():
    runner = Remembering()
    axes = grid(
        model__library=["lightgbm", "extra_trees"], model__params__lightgbm__num_leaves=[2, 8]
    )
    assert len(run(axes, runner=runner).study.trials) == 4
    assert len(runner.keys) == 3


def test_results_do_not_depend_on_the_number_of_jobs():
    settings = grid(rho=[0.0, 0.9]) | {"experiment.seeds": [0, 1]}
    assert run(settings, runner=Runner(jobs=2)).study == run(settings).study


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_is_a_valid_grid_that_asks_a_question(path):
    config = read_config(path)
    if config.experiment is None:
        pytest.skip("a review")
    assert len(plan_experiment(config, None)) > 1
    assert config.report.title.endswith("?")
