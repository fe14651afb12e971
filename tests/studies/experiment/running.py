"""Small experiments for the tests."""

import pandas as pd

from reportgen.config.file import make_config
from reportgen.studies.experiment.run import run_experiment
from reportgen.tasks.runner import Runner

SMALL = {
    "experiment": {"rows": 400, "seeds": [0]},
    "model": {"params": {"n_estimators": 20}},
    "shap": {"rows": 50, "audit_rows": 0},
}


def run(overrides=None, *, scenario=None, runner=None):
    return run_experiment(make_config(SMALL, overrides), runner or Runner(), scenario)


def importance_table(study):
    return pd.DataFrame(
        study.conditions[trial.condition] | {"seed": trial.seed} | entry.model_dump()
        for trial in study.trials
        for entry in trial.importance
    )


def shares_of(trial, method):
    return {entry.feature: entry.share for entry in trial.importance if entry.method == method}


def truth_of(trial, method):
    return next(score for score in trial.truth if score.method == method)
