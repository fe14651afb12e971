"""Running an experiment: every condition of the grid, once for each seed."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import JsonValue

from reportgen.config.schema import Config
from reportgen.record.experiment import Experiment, PopulationSummary, Trial
from reportgen.record.rows import MODE_GAP, POSITION
from reportgen.studies.experiment.exactness import merge_exactness
from reportgen.studies.experiment.plan import Condition, plan_experiment
from reportgen.studies.experiment.population import Population
from reportgen.studies.experiment.settings import (
    Recipe,
    ScenarioFunction,
    Supply,
    TrialSettings,
    experiment_of,
)
from reportgen.studies.experiment.trial import item_for, run_item
from reportgen.studies.experiment.used import merge_used, used_in_trial
from reportgen.studies.outcome import Outcome
from reportgen.studies.tolerances import coarse_check, coarse_exactness
from reportgen.tasks.runner import Result, Runner


def run_experiment(
    config: Config, runner: Runner, scenario: ScenarioFunction | None = None
) -> Outcome:
    """`scenario(rng, rows, **parameters)` returns a `Sample`, in place of the config's scenario."""
    plan, population = plan_experiment(config, scenario)
    seeds, audit_rows = experiment_of(config).seeds, config.shap.audit_rows
    cells = [(index, seed) for index in range(len(plan)) for seed in seeds]
    # Audits go first, so that importing shap overlaps the trials.
    audit_items = [item_for(one, seeds[0], audit_rows) for one in _audited(plan) if audit_rows]
    trial_items = [item_for(plan[index].settings, seed) for index, seed in cells]
    runner.begin("Running trials")
    finished = _run_distinct(runner, scenario, population, audit_items + trial_items)
    audits, results = finished[: len(audit_items)], finished[len(audit_items) :]

    trials = [
        Trial(condition=index, **result["trial"])
        for (index, _), result in zip(cells, results, strict=True)
    ]
    exactness, checks = merge_exactness(results, audits)
    if population:
        exactness, checks = [*map(coarse_exactness, exactness)], [*map(coarse_check, checks)]
    return Outcome(
        study=_study(plan, seeds, trials, population, is_function=scenario is not None),
        used=_used(config, plan, trials, results) | (population.used if population else {}),
        packages={result["package"] for result in results},
        exactness=exactness,
        checks=checks,
        rows=_gap_rows(results[:: len(seeds)], population),
        inputs=[population.input] if population else [],
    )


def _audited(plan: list[Condition]) -> list[TrialSettings]:
    """One condition for each library, scenario and choice by name; numbers only change sizes."""
    families: dict[str, TrialSettings] = {}
    for condition in plan:
        settings = condition.settings
        given = [*settings.params.items(), *settings.source.parameters.items()]
        choices = [(name, value) for name, value in given if isinstance(value, str | bool)]
        families.setdefault(repr((settings.library, settings.source.scenario, choices)), settings)
    return [settings for settings in families.values() if settings.modes]


def _run_distinct(
    runner: Runner,
    scenario: ScenarioFunction | None,
    population: Population | None,
    items: list[JsonValue],
) -> list[Result]:
    """Conditions repeat where an axis applies to only some of the libraries or scenarios."""
    keys = [json.dumps(item, sort_keys=True) for item in items]
    distinct = dict(zip(keys, items, strict=True))
    # What a function reads, in globals, closures or files, cannot be fingerprinted.
    fingerprint = "experiment" if scenario is None else None
    supply: Supply = scenario
    if population:
        supply, read = population.frame, population.input
        fingerprint = f"{read.sha256} {read.content_sha256}"
    results = runner.map(
        "Trials and audits", run_item, supply, list(distinct.values()), fingerprint=fingerprint
    )
    by_key = dict(zip(distinct, results, strict=True))
    return [by_key[key] for key in keys]


def _study(
    plan: list[Condition],
    seeds: list[int],
    trials: list[Trial],
    population: Population | None,
    *,
    is_function: bool,
) -> Experiment:
    first = plan[0].settings
    sources = [condition.settings.source for condition in plan]
    equations = set() if is_function else {source.equation for source in sources}
    return Experiment(
        scenario=", ".join(dict.fromkeys(source.scenario for source in sources)),
        formula=equations.pop() if len(equations) == 1 else None,
        metric=first.metric,
        axes=list(plan[0].values),
        conditions=[condition.values for condition in plan],
        seeds=seeds,
        methods=first.methods,
        stage_mode=first.stage_mode,
        population=population and _summary(population, sources),
        trials=trials,
    )


def _summary(population: Population, sources: list[Recipe]) -> PopulationSummary:
    used = {name for one in sources if one.planted for name in one.planted.columns.values()}
    gaps = population.frame[list(used)].select_dtypes("number").isna().sum()
    return PopulationSummary(
        rows=len(population.frame),
        fills_gaps=any(count and population.gate.allows(count) for count in gaps),
    )


def _used(
    config: Config, plan: list[Condition], trials: list[Trial], results: list[Result]
) -> dict[str, JsonValue]:
    by_library = len({condition.settings.library for condition in plan}) > 1
    used = merge_used(
        used_in_trial(plan[trial.condition], trial, result["params"], by_library=by_library)
        for trial, result in zip(trials, results, strict=True)
    )
    used["experiment.seeds"] = list(experiment_of(config).seeds)
    if plan[0].settings.modes:
        used["shap.audit_rows"] = min(config.shap.audit_rows, max(t.explained_rows for t in trials))
    return used


def _gap_rows(first_seed: Sequence[Result], population: Population | None) -> pd.DataFrame:
    """The gap between the modes in each explained row of each condition's first trial."""
    gaps = [result["mode_gaps"] for result in first_seed]
    if population:
        # These rows are people, whom the seed and a position would point to.
        blurred = (population.gate.blurred(np.sort(one)) for one in gaps)
        gaps = [np.empty(0) if one is None else one for one in blurred]
    return pd.DataFrame(
        {
            "condition": np.repeat(np.arange(len(gaps)), [len(one) for one in gaps]),
            POSITION: np.concatenate([np.arange(1, len(one) + 1) for one in gaps]),
            MODE_GAP: np.concatenate(gaps),
        }
    )
