"""The task that a worker runs: one trial, or the audit of one."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import JsonValue

from reportgen.measures.drop_column import refit_without
from reportgen.measures.permutation import shuffle_losses
from reportgen.measures.predictions import constant, predicted
from reportgen.measures.shap import importance, row_gaps
from reportgen.measures.shares import importance_rows
from reportgen.measures.stages import explain_stages, staged_scores
from reportgen.record.experiment import Trial, TrialStage
from reportgen.rows import Floats
from reportgen.studies.experiment.fitted import Fitted, fit_trial
from reportgen.studies.experiment.sample import CheckedSample
from reportgen.studies.experiment.settings import Supply, TrialSettings
from reportgen.studies.experiment.truth import feature_truths, score_against_truth
from reportgen.tasks.runner import Result
from reportgen.terms import MODES, Method, Mode

# Rows of a trial whose gaps between the modes are kept one by one.
GAP_ROWS = 500
# Evenly spread on a logarithmic axis, and the same in every trial so that they can be averaged.
_CHECKPOINTS = sorted(
    {step * 10**power // 10 for step in (10, 15, 20, 30, 50, 70) for power in range(7)}
)


def item_for(settings: TrialSettings, seed: int, audit_rows: int = 0) -> JsonValue:
    """It holds nothing of the rest of the grid, so that a result outlives changes to that."""
    return {"settings": settings.model_dump(mode="json"), "seed": seed, "audit_rows": audit_rows}


def run_item(supply: Supply, item: Any) -> Result:
    settings, audit_rows = TrialSettings.model_validate(item["settings"]), item["audit_rows"]
    sample = settings.source.draw(supply, item["seed"], settings.rows, settings.test_size)
    fitted = fit_trial(sample, settings, item["seed"])
    if not audit_rows:
        return _measure(fitted, sample)
    few = replace(fitted, explained=fitted.explained.take(slice(audit_rows)))
    return {"exactness": [few.shap(mode, audit_rows)[1].model_dump() for mode in settings.modes]}


def _permutation(fitted: Fitted) -> Floats:
    rows = fitted.held_out.take(slice(fitted.settings.permutation_rows))
    repeats = fitted.settings.permutation_repeats
    found = shuffle_losses(fitted.model, rows, fitted.metric, repeats=repeats, seed=fitted.seed)
    return found.losses.mean(axis=1)


def _drop_column(fitted: Fitted) -> Floats:
    model, full = fitted.model, predicted(fitted.model, fitted.held_out)
    refits = (
        refit_without(model, fitted.training, fitted.held_out, [column])[0]
        for column in range(len(model.columns))
    )
    return np.array([without.loss_against(full, fitted.metric)[0] for without in refits])


# The methods other than SHAP, each of which gives one value for each feature.
_MEASURES: Mapping[Method, Callable[[Fitted], Floats]] = {
    "permutation": _permutation,
    "drop_column": _drop_column,
    "gain": lambda fitted: fitted.model.gain(),
}


def _measure(fitted: Fitted, sample: CheckedSample) -> Result:
    settings, model, metric, truth = fitted.settings, fitted.model, fitted.metric, fitted.truth
    names = list(sample.features)
    checked = {mode: fitted.shap(mode) for mode in settings.modes}
    shap: dict[Method, Floats] = {mode: values for mode, (values, _) in checked.items()}
    values = {
        name: importance(shap[name], None) if name in shap else _MEASURES[name](fitted).clip(0)
        for name in settings.methods
    }
    gaps = np.empty(0)
    if len(shap) == len(MODES):
        gaps = row_gaps([*shap.values()], np.mean([values[m].sum() for m in MODES]))
    uses_background = "interventional" in shap
    trial = Trial(
        condition=0,
        seed=fitted.seed,
        training_rows=len(fitted.training),
        held_out_rows=len(fitted.held_out),
        explained_rows=len(fitted.explained),
        background_offered=fitted.offered if uses_background else 0,
        background_used=len(fitted.background) if uses_background else 0,
        unit=model.unit,
        training_score=predicted(model, fitted.training).score(metric),
        held_out_score=predicted(model, fitted.held_out).score(metric),
        baseline_score=constant(fitted.training, fitted.held_out, model.n_classes).score(metric),
        features=feature_truths(names, truth, sample.proxies),
        importance=[row for name in values for row in importance_rows(name, names, values[name])],
        truth=[
            score_against_truth(name, values[name], truth, fitted.in_true_unit(shap.get(name)))
            for name in values
        ],
        row_gap=gaps.mean() if len(gaps) else None,
    )
    if settings.stage_mode and model.rounds:
        trial.best_round, trial.stages = _stages(fitted, settings.stage_mode, model.rounds)
    if settings.review:
        from reportgen.studies.experiment.verdicts import trial_verdicts  # imports all of a review

        leading = values[(settings.modes or settings.methods)[-1]]
        trial.verdicts = trial_verdicts(fitted, np.argsort(-leading, kind="stable").tolist())
    return {
        "trial": trial.model_dump(mode="json", exclude={"condition"}),
        "exactness": [exactness.model_dump() for _, exactness in checked.values()],
        "mode_gaps": gaps[:GAP_ROWS],
        "package": model.package,
        "params": model.params,
    }


def _stages(fitted: Fitted, mode: Mode, last: int) -> tuple[int, list[TrialStage]]:
    """The round with the best held-out score, and the checkpoints, which include it."""
    model, metric = fitted.model, fitted.metric
    held_out = staged_scores(model, fitted.held_out, metric, range(1, last + 1))
    best = 1 + int(np.argmin([metric.loss_of(held_out[0], score) for score in held_out]))
    rounds = sorted({best, last, *(count for count in _CHECKPOINTS if count < last)})
    training = staged_scores(model, fitted.training, metric, rounds)
    found = explain_stages(model, fitted.explained.frame, mode, fitted.background, rounds)
    shap = (fitted.outputs.of(explanation.values) for explanation in found)
    return best, [
        TrialStage(
            round=count,
            training_score=score,
            held_out_score=held_out[count - 1],
            truth=score_against_truth(
                mode, importance(values, None), fitted.truth, fitted.in_true_unit(values)
            ),
        )
        for count, score, values in zip(rounds, training, shap, strict=True)
    ]
