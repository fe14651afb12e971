"""The settings of an experiment as they were used, by dotted key."""

import json
from collections.abc import Iterable, Mapping

from pydantic import JsonValue

from reportgen.config.file import flatten
from reportgen.record.experiment import Trial
from reportgen.studies.experiment.grid import PARAMETER, VERDICT_KEYS
from reportgen.studies.experiment.plan import Condition


def used_in_trial(
    condition: Condition, trial: Trial, model_params: Mapping[str, JsonValue], *, by_library: bool
) -> dict[str, JsonValue]:
    settings, source = condition.settings, condition.settings.source
    used: dict[str, JsonValue] = {
        "experiment.scenario": source.scenario,
        **_prefixed(PARAMETER, source.parameters),
        "experiment.rows": trial.training_rows + trial.held_out_rows,
        "experiment.test_size": settings.test_size,
        "experiment.methods": [*settings.methods, *(["verdicts"] if settings.review else [])],
        "experiment.stages": settings.stage_mode is not None,
        "data.task": source.task,
        "data.metric": settings.metric,
        "model.library": settings.library,
        **_training_params(condition, model_params, by_library),
        "shap.rows": trial.explained_rows,
    }
    if source.gaussian:
        used["experiment.formula"] = source.gaussian.formula
        used["experiment.features"] = list(source.gaussian.features)
        used |= _prefixed("experiment.correlations.", source.gaussian.correlations)
    if source.planted:
        used["experiment.formula"] = source.planted.formula
        used["experiment.features"] = list(source.planted.features)
    if settings.review:
        used |= {key: flatten(settings.review)[key] for key in VERDICT_KEYS}
    if "interventional" in settings.methods:
        used["shap.background_pool"] = trial.background_offered
        used["shap.background_rows"] = trial.background_used
        used["shap.background_choice"] = settings.background_choice
    if "permutation" in settings.methods or settings.review:
        used["permutation.repeats"] = settings.permutation_repeats
        used["permutation.rows"] = min(
            settings.permutation_rows or trial.held_out_rows, trial.held_out_rows
        )
    return used


def _training_params(
    condition: Condition, model_params: Mapping[str, JsonValue], by_library: bool
) -> dict[str, JsonValue]:
    """Those given keep the user's keys. The model states the rest, by library if that varies."""
    library, given = condition.settings.library, condition.settings.params
    own = condition.config.model.params.get(library)
    used = {}
    for name, value in {**given, **model_params}.items():
        is_own = isinstance(own, dict) and name in own if name in given else by_library
        used[f"model.params.{library}.{name}" if is_own else f"model.params.{name}"] = value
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
