"""The reports under test, built as a user builds them. No two features have the same effect."""

import runpy
import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor

import reportgen

# The columns are in neither alphabetical order nor that of their importance.
NUMBERS = ["dust", "tenure", "age", "fog", "income", "debt"]
FEATURES = [*NUMBERS, "salary", "region", "flat"]
CLASSES = ["silver", "gold", "bronze"]
LEVELS = {"north": 0.0, "south": 1.0, "east": -1.0, "west": 2.0}
TRAINING_ROWS, HELD_OUT_ROWS = 600, 320

REFITTED = ("regression", "multiclass")
REVIEWS = (*REFITTED, "binary")
EXPERIMENTS = ("experiment", "grid")
# These have a baseline and a PDF. To stay quick, they leave out all sections but the changes.
REBUILT = ("retrained", "rerun")
COMPARISONS = ("review_comparison", "experiment_comparison")
REPORTS = (*REVIEWS, *EXPERIMENTS, *REBUILT, *COMPARISONS)
# The earlier and the later record.
COMPARED = {
    "retrained": ("regression", "retrained"),
    "rerun": ("experiment", "rerun"),
    "review_comparison": ("regression", "retrained"),
    "experiment_comparison": ("experiment", "rerun"),
}

REVIEW = {
    "report": {"top_features": 7},
    "shap": {"rows": 300, "background_rows": 40, "audit_rows": 4, "interaction_rows": 150},
    "permutation": {"repeats": 5},
    "stability": {"repeats": 2, "folds": 3},
}
# Charts of rows are not blurred, and two single rows are explained.
EXACT = {"privacy": {"min_level_rows": 1}, "cases": {"rows": [17, 204]}}
EXPERIMENT = {
    "experiment": {
        "rows": 400,
        "seeds": [4, 5, 7],
        "stages": True,
        "methods": ["tree_path_dependent", "interventional", "permutation", "drop_column", "gain"],
        "grid": {"rho": [0.2, 0.9]},
    },
    "model": {"params": {"n_estimators": 20, "learning_rate": 0.4, "min_child_samples": 9}},
    "shap": {"rows": 60, "background_rows": 30, "audit_rows": 0},
}
# Two axes, and two signals so close that the lead changes hands.
GRID = {
    "experiment": {
        "scenario": "formula",
        "formula": "x1 + 0.9 * x2",
        "features": ["x1", "x2", "x3", "z1"],
        "correlations": {"x1,x3": "rho"},
        "rows": 300,
        "seeds": [1, 2],
        "methods": ["interventional", "permutation", "gain"],
        "grid": {"rho": [0.3, 0.6, 0.95], "model.params.num_leaves": [3, 8]},
    },
    "model": {"params": {"n_estimators": 15, "learning_rate": 0.3, "min_child_samples": 9}},
    "shap": EXPERIMENT["shap"],
}


def build(name, root):
    """Writes one of `REPORTS` under `root`, where the records that it compares must be."""
    output = root / name
    options = {"output": output, "formats": ["html"], "n_jobs": 1, "cache": False}
    if name in REBUILT:
        options |= {"formats": ["html", "pdf"], "baseline": root / COMPARED[name][0]}
    page_one = {"report": {"sections": []}}
    match name:
        case "regression":
            _review(LGBMRegressor, lambda score: score, REVIEW, options, n_estimators=60)
        case "retrained":
            config = REVIEW | page_one | {"stability": {"repeats": 0}}
            _review(LGBMRegressor, lambda score: score, config, options, n_estimators=4)
        case "multiclass":
            _review(LGBMClassifier, _tiers, REVIEW | EXACT, options, n_estimators=12)
        case "binary":
            config = REVIEW | {
                "privacy": EXACT["privacy"] | {"show_values": True},
                "cases": EXACT["cases"],
            }
            _review(LGBMClassifier, _two_tiers, config, options, refits=False, n_estimators=25)
        case "experiment":
            reportgen.build(EXPERIMENT, **options)
        case "rerun":
            shorter = {"params": EXPERIMENT["model"]["params"] | {"n_estimators": 6}}
            reportgen.build(EXPERIMENT | page_one | {"model": shorter}, **options)
        case "grid":
            reportgen.build(GRID, **options)
        case _:
            output.mkdir()
            for file in ("report.html", "report.pdf"):
                _diff(*(root / side for side in COMPARED[name]), "--output", output / file)


def _customers():
    """With a near copy, a category, missing values, an interaction, noise and a constant."""
    generator, count = np.random.default_rng(0), TRAINING_ROWS + HELD_OUT_ROWS
    rows = pd.DataFrame(generator.normal(size=(count, len(NUMBERS))), columns=NUMBERS)
    rows["salary"] = rows.income + 0.1 * generator.normal(size=count)
    regions = pd.Series(generator.choice(list(LEVELS), count, p=[0.4, 0.3, 0.2, 0.1]))
    rows["region"], rows["flat"] = regions.astype("category"), 1.0
    score = 3 * rows.age + 2 * rows.income - 1.4 * rows.debt + 1.3 * rows.age * rows.tenure
    score += regions.map(LEVELS) + 1.2 * generator.normal(size=count)
    rows.loc[generator.random(count) < 0.12, "debt"] = np.nan
    return rows.round(3), score.rename("spend")


def _tiers(score):
    return pd.cut(score, [-np.inf, -2.5, 1, np.inf], labels=CLASSES).astype(str)


def _two_tiers(score):
    return _tiers(score).replace("gold", "silver")


def _review(estimator, target_of, config, options, *, refits=True, **params):
    rows, score = _customers()
    target = target_of(score)
    train = rows[:TRAINING_ROWS], target[:TRAINING_ROWS]
    model = estimator(num_leaves=8, learning_rate=0.55, verbose=-1, n_jobs=1, **params).fit(*train)
    held_out = rows[TRAINING_ROWS:], target[TRAINING_ROWS:]
    reportgen.review(model, *held_out, train=train if refits else None, config=config, **options)


def _diff(*arguments):
    """The command line, in this process, which has paid for the imports already."""
    command = ["reportgen", "diff", "--quiet", *map(str, arguments)]
    with patch.object(sys, "argv", command), pytest.raises(SystemExit) as ended:
        runpy.run_module("reportgen", run_name="__main__")
    assert ended.value.code == 1, "The results are meant to differ."
