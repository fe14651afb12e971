"""The settings of an experiment as they were used, by dotted key."""

import json
from collections.abc import Iterable, Mapping

from pydantic import JsonValue

from reportgen.record.experiment import Trial
from reportgen.studies.experiment.grid import PARAMETER
from reportgen.studies.experiment.settings import Settings


def used_in_trial(
    settings: Settings, trial: Trial, model_params: Mapping[str, JsonValue], *, by_library: bool
) -> dict[str, JsonValue]:
    """With `by_library`, training parameters go under their library's name."""
    source = settings.source
    model_table = f"model.params.{settings.library}." if by_library else "model.params."
    used: dict[str, JsonValue] = {
        "experiment.scenario": source.scenario,
        **_prefixed(PARAMETER, source.parameters),
        "experiment.rows": trial.training_rows + trial.held_out_rows,
        "experiment.test_size": settings.test_size,
        "experiment.methods": list(settings.methods),
        "experiment.stages": settings.stage_mode is not None,
        "data.task": source.task,
        "data.metric": settings.metric,
        "model.library": settings.library,
        **_prefixed(model_table, {**settings.params, **model_params}),
        "shap.rows": trial.explained_rows,
    }
    if source.gaussian:
        used["experiment.formula"] = source.gaussian.formula
        used["experiment.features"] = list(source.gaussian.features)
        used |= _prefixed("experiment.correlations.", source.gaussian.correlations)
    if "interventional" in settings.methods:
        used["shap.background_pool"] = trial.background_offered
        used["shap.background_rows"] = trial.background_used
        used["shap.background_choice"] = settings.background_choice
    if "permutation" in settings.methods:
        used["permutation.repeats"] = settings.permutation_repeats
        used["permutation.rows"] = min(
            settings.permutation_rows or trial.held_out_rows, trial.held_out_rows
        )
    return used


def merge_used(trials: Iterable[Mapping[str, JsonValue]]) -> dict[str, JsonValue]:
    """One value for each key, or the list of its distinct values where it varies."""
    distinct: dict[str, dict[str, JsonValue]] = {}
    for used in trials:
        for key, value in used.items():
            distinct.setdefault(key, {})[json.dumps(value)] = value
    return {
        key: next(iter(values.values())) if len(values) == 1 else list(values.values())
        for key, values in distinct.items()
    }


def _prefixed(prefix: str, values: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    return {prefix + name: value for name, value in values.items()}
