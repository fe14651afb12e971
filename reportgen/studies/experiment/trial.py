"""The task that a worker runs: one trial, or the audit of one."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import JsonValue

from reportgen.measures.shares import importance_rows
from reportgen.models.base import Floats
from reportgen.record.experiment import Trial
from reportgen.studies.experiment.fitted import Fitted, fit_trial, mean_absolute
from reportgen.studies.experiment.methods import MEASURES
from reportgen.studies.experiment.sample import CheckedSample
from reportgen.studies.experiment.settings import ScenarioFunction, Settings
from reportgen.studies.experiment.stages import measure_stages
from reportgen.studies.experiment.truth import (
    feature_truths,
    score_against_truth,
    true_contributions,
)
from reportgen.tasks.runner import Result
from reportgen.terms import MODES, Method

# Rows of a trial whose gaps between the modes are kept one by one.
GAP_ROWS = 500


def item_for(settings: Settings, seed: int, audit_rows: int = 0) -> JsonValue:
    """It holds nothing of the rest of the grid, so that a result outlives changes to that."""
    return {"settings": settings.model_dump(mode="json"), "seed": seed, "audit_rows": audit_rows}


def run_item(function: ScenarioFunction | None, item: Any) -> Result:
    settings = Settings.model_validate(item["settings"])
    sample = settings.source.draw(function, item["seed"], settings.rows)
    fitted = fit_trial(sample, settings, item["seed"])
    return _audit(fitted, item["audit_rows"]) if item["audit_rows"] else _measure(fitted, sample)


def _audit(fitted: Fitted, rows: int) -> Result:
    few = replace(fitted, explained=fitted.explained.iloc[:rows])
    return {"exactness": [few.shap(mode, rows)[1].model_dump() for mode in few.settings.modes]}


def _measure(fitted: Fitted, sample: CheckedSample) -> Result:
    settings, split, model = fitted.settings, fitted.split, fitted.model
    names = list(sample.features)
    truth = true_contributions(sample.terms, sample.features, split.explained, split.reference)
    checked = {mode: fitted.shap(mode) for mode in settings.modes}
    shap: dict[Method, Floats] = {mode: values for mode, (values, _) in checked.items()}
    others = {name: MEASURES[name](fitted) for name in settings.methods if name not in shap}
    values = {mode: mean_absolute(per_row) for mode, per_row in shap.items()}
    values |= {name: np.maximum(measured.values, 0.0) for name, measured in others.items()}
    scores = [one.held_out_score for one in others.values() if one.held_out_score is not None]
    gaps = _mode_gaps(list(shap.values()))
    uses_background = "interventional" in shap
    trial = Trial(
        condition=0,
        seed=fitted.seed,
        training_rows=len(split.training),
        held_out_rows=len(split.held_out),
        explained_rows=len(split.explained),
        background_offered=len(split.offered) if uses_background else 0,
        background_used=len(split.background) if uses_background else 0,
        unit=model.unit,
        training_score=fitted.score(fitted.training),
        held_out_score=scores[0] if scores else fitted.score(fitted.held_out),
        baseline_score=fitted.baseline_score(),
        features=feature_truths(names, truth, sample.proxies),
        importance=[
            row for name in settings.methods for row in importance_rows(name, names, values[name])
        ],
        truth=[
            score_against_truth(name, values[name], truth, fitted.in_true_unit(shap.get(name)))
            for name in settings.methods
        ],
        row_gap=gaps.mean() if len(gaps) else None,
    )
    if settings.stage_mode and model.rounds:
        trial.best_round, trial.stages = measure_stages(
            fitted, settings.stage_mode, model.rounds, truth
        )
    return {
        "trial": trial.model_dump(mode="json", exclude={"condition"}),
        "exactness": [exactness.model_dump() for _, exactness in checked.values()],
        "mode_gaps": gaps[:GAP_ROWS],
        "package": model.package,
        "params": model.params,
    }


def _mode_gaps(shap: list[Floats]) -> Floats:
    """Each row's Σ|difference between the modes| over the mean Σ|value|; empty without both."""
    if len(shap) < len(MODES):
        return np.empty(0)
    both = np.stack([values[..., -1] for values in shap])
    gaps = np.abs(both[0] - both[1]).sum(axis=1)
    return gaps / (np.abs(both).sum(axis=2).mean() or 1.0)
