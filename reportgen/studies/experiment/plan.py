"""From a config to the settings of each condition, refusing a bad one before any work."""

from collections.abc import Collection
from dataclasses import dataclass

from pydantic import JsonValue

from reportgen.config.schema import Config, ExperimentConfig
from reportgen.errors import ConfigError, suggestion
from reportgen.models.fitting import check_params
from reportgen.studies.experiment.formula import parse_formula
from reportgen.studies.experiment.grid import AXES, conditions_of
from reportgen.studies.experiment.population import Population, read_population
from reportgen.studies.experiment.sample import CheckedSample
from reportgen.studies.experiment.settings import (
    LIBRARIES,
    UNBOOSTED,
    ScenarioFunction,
    TrialSettings,
    experiment_of,
    held_out_count,
    settings_of,
)
from reportgen.studies.experiment.truth import cost_of

MAX_CELLS = 500_000_000
MAX_REFITS = 100_000
MAX_IMPORTANCES = 2_000_000
MAX_TRUTH_EVALUATIONS = 100_000_000_000
_PROBE_ROWS = 100


@dataclass(frozen=True)
class Condition:
    values: dict[str, JsonValue]  # by axis
    config: Config
    settings: TrialSettings


def plan_experiment(
    config: Config, function: ScenarioFunction | None
) -> tuple[list[Condition], Population | None]:
    experiment = experiment_of(config)
    grid = conditions_of(config, experiment)
    population = _population(config, [experiment_of(varied) for _, varied in grid], function)
    plan = [
        Condition(values, varied, settings_of(varied, function, population))
        for values, varied in grid
    ]
    settings = [condition.settings for condition in plan]
    # Every condition sets the same keys, so one config tells which were given.
    given = plan[0].config
    _check_scenario_keys(experiment_of(given), settings, function)
    _check_models(given, settings, experiment.grid)
    if function is None:
        _check_work(settings, len(experiment.seeds), population)
    return plan, population


def _population(
    config: Config, conditions: list[ExperimentConfig], function: ScenarioFunction | None
) -> Population | None:
    if (given := conditions[0].data) is None:
        return None
    if function is not None:
        raise ConfigError("The scenario is given as a function. Remove experiment.data.")
    known: list[str] = []
    for one in conditions:
        if one.formula is None or one.scenario not in ("auto", "formula"):
            raise ConfigError(
                "experiment.data needs experiment.formula, and no other scenario. Write the target "
                "in terms of the file's columns, or let `reportgen init --experiment` do so."
            )
        if one.correlations:
            raise ConfigError(
                "The columns of experiment.data keep their own correlations. "
                "Remove experiment.correlations."
            )
        known += [*parse_formula(one.formula, on_data=True).names, *one.features]
    known = list(dict.fromkeys(known))
    wanted = known if all(one.features for one in conditions) else None
    return read_population(config, given, known, wanted)


def _check_scenario_keys(
    experiment: ExperimentConfig, settings: list[TrialSettings], function: ScenarioFunction | None
) -> None:
    """A key may apply to some of the grid's scenarios only, but not to none."""
    scenarios = " or ".join(dict.fromkeys(repr(one.source.scenario) for one in settings))
    known = list(dict.fromkeys(name for one in settings for name in one.source.parameters))
    for name in experiment.params:
        if name not in known:
            raise ConfigError(
                f"The scenario {scenarios} has no parameter {name!r}."
                f"{_dotted_hint(name) or suggestion(name, known)} "
                f"Its parameters: {', '.join(known) or 'none'}."
            )
    if function is not None and experiment.scenario != "auto":
        raise ConfigError("The scenario is given as a function. Remove experiment.scenario.")
    has_formula = any(one.source.gaussian or one.source.planted for one in settings)
    for key in ("formula", "features", "correlations"):
        if getattr(experiment, key) and not has_formula:
            raise ConfigError(
                f"experiment.{key} does not apply to the scenario {scenarios}. "
                'Remove it, or set experiment.scenario = "formula".'
            )


def _dotted_hint(name: str) -> str:
    keys = [repr(key) for key in AXES if key.endswith(f".{name}")]
    return f" For a config key as an axis, write {' or '.join(keys)}." if keys else ""


def _check_models(config: Config, settings: list[TrialSettings], axes: Collection[str]) -> None:
    libraries = {one.library for one in settings}
    for name in config.model.params:
        if name in LIBRARIES and name not in libraries:
            raise ConfigError(
                f"model.params.{name} applies to no condition. Remove it, or add {name!r} to "
                "model.library."
            )
        if f"model.params.{name}" in axes and not any(name in one.params for one in settings):
            raise ConfigError(
                f"experiment.grid: model.params.{name} would change nothing for "
                f"{' or '.join(sorted(libraries))}. Remove the axis."
            )
    if settings[0].stage_mode and libraries <= set(UNBOOSTED):
        raise ConfigError(
            "experiment.stages follows boosting rounds, and this model.library has none. "
            "Remove it, or choose a boosted library."
        )
    for one in {repr((one.library, one.params)): one for one in settings}.values():
        check_params(one.library, one.source.task, one.params)


def _check_work(settings: list[TrialSettings], seeds: int, population: Population | None) -> None:
    """A small draw from each source shows its faults, and how large its trials will be."""
    by_source: dict[str, list[TrialSettings]] = {}
    for one in settings:
        by_source.setdefault(repr(one.source), []).append(one)
    methods, features = settings[0].methods, 0
    for alike in by_source.values():
        probe = alike[0].source.draw(population and population.frame, 0, _PROBE_ROWS, 0.5)
        for one in alike:
            _check_trial(one, probe)
            if population:
                _check_privacy(one, population)
        features += seeds * len(alike) * probe.features.shape[1]
        remedy = "conditions, seeds or features"
        _refuse_above(MAX_IMPORTANCES, features * len(methods), "importance values", remedy)
        if "drop_column" in methods or settings[0].review:
            _refuse_above(MAX_REFITS, features, "refits for drop_column or verdicts", remedy)


def _check_trial(settings: TrialSettings, probe: CheckedSample) -> None:
    cells = settings.rows * probe.features.shape[1]
    _refuse_above(MAX_CELLS, cells, "cells in one trial", "rows or features")
    held_out = held_out_count(settings.rows, settings.test_size)
    explained = min(settings.explained_rows or held_out, held_out)
    _refuse_above(
        MAX_TRUTH_EVALUATIONS,
        cost_of(probe.terms, explained, settings.rows - held_out),
        "evaluations for one trial's true contributions",
        "shap.rows, or fewer features in a term",
    )


def _check_privacy(settings: TrialSettings, population: Population) -> None:
    """A trial's figures are means over rows of the file, so each needs enough of those."""
    held_out = held_out_count(settings.rows, settings.test_size)
    part = min(len(population.frame) / settings.rows, 1)
    counts = {
        "experiment.rows and experiment.test_size": round(
            part * min(held_out, settings.rows - held_out)
        ),
        "shap.rows": settings.explained_rows,
        "permutation.rows": settings.permutation_rows,
    }
    if "interventional" in settings.methods:
        counts["shap.background_pool"] = settings.background_pool
        counts["shap.background_rows"] = settings.background_rows
    for keys, count in counts.items():
        if count is not None and not population.gate.allows(count):
            raise ConfigError(
                f"With this {keys}, a trial's figures would rest on {count} rows of "
                f"{population.table.origin.name}, and privacy.min_level_rows is "
                f"{population.gate.minimum}. Use more rows, or lower that."
            )


def _refuse_above(limit: int, count: int, what: str, remedy: str) -> None:
    if count > limit:
        raise ConfigError(
            f"The experiment needs at least {count:,} {what}, and the limit is {limit:,}. "
            f"Use fewer {remedy}."
        )
