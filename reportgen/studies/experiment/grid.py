"""The grid: which keys can vary, and the config of each condition."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from pydantic import JsonValue

from reportgen.config.file import flatten, make_config
from reportgen.config.schema import Config, ExperimentConfig
from reportgen.errors import ConfigError, suggestion
from reportgen.record.common import Importance
from reportgen.studies.experiment.population import READING_KEYS
from reportgen.terms import MODES

MAX_TRIALS = 10_000
PARAMETER = "experiment.params."

VERDICT_KEYS = (
    "verdicts.alpha",
    "verdicts.margin",
    "refit.max_features",
    "refit.rows",
    "refit.trees",
    "refit.levels",
    "groups.threshold",
)
_DATA_KEYS = [f"data.{key}" for key in READING_KEYS]

# Keys that can be axes, and the methods of which one must be measured for the key to matter.
AXES: Mapping[str, tuple[str, ...]] = {
    "experiment.scenario": (),
    "experiment.formula": (),
    "experiment.features": (),
    "experiment.rows": (),
    "experiment.test_size": (),
    "model.library": (),
    "shap.rows": (),
    "shap.background_pool": ("interventional",),
    "shap.background_rows": ("interventional",),
    "shap.background_choice": ("interventional",),
    "permutation.repeats": ("permutation", "verdicts"),
    "permutation.rows": ("permutation", "verdicts"),
    **dict.fromkeys(VERDICT_KEYS, ("verdicts",)),
}
_AXIS_TABLES = (PARAMETER, "experiment.correlations.", "model.params.")
# Keys that apply to an experiment but cannot vary, and what to do instead.
_FIXED = {
    "seed": "List the seeds in experiment.seeds",
    "experiment.seeds": "Every condition already runs once for each of experiment.seeds",
    "experiment.methods": "Every trial already takes each of experiment.methods",
    **dict.fromkeys(
        ["experiment.data", *_DATA_KEYS], "Conditions share one file; run an experiment for each"
    ),
    "experiment.stages": "Set it once, under [experiment]",
    "shap.audit_rows": "It changes no result; set it once, under [shap]",
    "data.task": "Conditions must share one metric; run an experiment for each task",
    "data.metric": "Conditions must share one metric; run an experiment for each metric",
}
_GIVEN_TABLES = (*_AXIS_TABLES, "experiment.grid.", "report.", "privacy.", "compare.")


def conditions_of(
    config: Config, experiment: ExperimentConfig
) -> list[tuple[dict[str, JsonValue], Config]]:
    """Each combination of the axes' values, the last axis varying fastest, with its config."""
    grid = experiment.grid
    tables = config.as_asked()
    tables["experiment"].pop("grid", None)
    _check_size(experiment)
    _check_settings(config.model_dump(exclude_defaults=True), experiment)
    keys = [_key_of(axis, experiment.methods) for axis in grid]
    _refuse_repeats("experiment.grid", [key.removeprefix(PARAMETER) for key in keys])
    for axis, values in grid.items():
        _refuse_repeats(f"experiment.grid.{axis}", values)
        if any(isinstance(value, dict) for value in values):
            raise ConfigError(
                f"experiment.grid.{axis} holds a table. Give each of its keys an axis of its own."
            )
    return [
        (
            dict(zip(grid, values, strict=True)),
            make_config(tables, dict(zip(keys, values, strict=True)), source="experiment.grid"),
        )
        for values in product(*grid.values())
    ]


def _check_size(experiment: ExperimentConfig) -> None:
    conditions = prod(len(values) for values in experiment.grid.values())
    if conditions * len(experiment.seeds) > MAX_TRIALS:
        raise ConfigError(
            f"experiment.grid: {conditions:,} conditions × {len(experiment.seeds):,} seeds is "
            f"more than the limit of {MAX_TRIALS:,} trials. Use fewer axes, values or seeds."
        )


def _check_settings(tables: dict[str, Any], experiment: ExperimentConfig) -> None:
    _refuse_repeats("experiment.seeds", experiment.seeds)
    _refuse_repeats("experiment.methods", experiment.methods)
    if experiment.stages and not set(MODES) & set(experiment.methods):
        raise ConfigError(
            f"experiment.stages follows SHAP values. Add {' or '.join(MODES)} to "
            "experiment.methods."
        )
    for key, value in flatten(tables).items():
        if key == "seed":
            raise ConfigError(f"seed applies only to a review. {_FIXED[key]}.")
        if key in _DATA_KEYS and experiment.data is None:
            raise ConfigError(
                f"{key} applies only to a review, or with experiment.data. Remove it."
            )
        if key in VERDICT_KEYS and "verdicts" not in experiment.methods:
            raise ConfigError(
                f'{key} applies only to a review, or with "verdicts" in experiment.methods. '
                "Remove it."
            )
        applies = key in AXES or key in _FIXED or key.startswith(_GIVEN_TABLES)
        if not applies and value != {}:
            raise ConfigError(f"{key} applies only to a review. Remove it from this experiment.")


def _key_of(axis: str, methods: Sequence[str]) -> str:
    """The config key that an axis sets."""
    problem = f"experiment.grid: {axis!r} cannot be an axis."
    if axis in _FIXED:
        raise ConfigError(f"{problem} {_FIXED[axis]}.")
    if axis in Importance.model_fields:
        raise ConfigError(f"{problem} The result tables have such a column. Rename the parameter.")
    if "." not in axis:
        return PARAMETER + axis
    if axis not in AXES and not axis.startswith(_AXIS_TABLES):
        hint = suggestion(axis, AXES) if axis.partition(".")[0] != "report" else ""
        raise ConfigError(
            f"{problem}{hint} An axis is a scenario parameter, model.params.NAME, "
            f"experiment.correlations.PAIR or one of {', '.join(AXES)}."
        )
    if (needs := AXES.get(axis)) and not set(needs) & set(methods):
        raise ConfigError(
            f"{problem} It would change nothing, since experiment.methods lacks {needs[0]!r}."
        )
    return axis


def _refuse_repeats(key: str, values: Sequence[JsonValue]) -> None:
    # Read back with integers as floats, so that 0 and 0.0 are one value.
    spellings = [repr(json.loads(json.dumps(value), parse_int=float)) for value in values]
    counts = Counter(spellings)
    for value, spelling in zip(values, spellings, strict=True):
        if counts[spelling] > 1:
            raise ConfigError(f"{key} lists {value!r} more than once. Keep one.")
