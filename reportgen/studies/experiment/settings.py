"""Everything that a trial's result depends on, but for its seed. It is the cache's key."""

from collections.abc import Callable, Mapping
from functools import partial
from math import ceil
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from pydantic import BaseModel, JsonValue

from reportgen.config.schema import Config, ExperimentConfig
from reportgen.errors import ConfigError
from reportgen.measures.metrics import metric_for
from reportgen.studies.experiment.catalog import built_in
from reportgen.studies.experiment.gaussian import Gaussian
from reportgen.studies.experiment.planted import Planted
from reportgen.studies.experiment.population import Population
from reportgen.studies.experiment.sample import CheckedSample, check_sample
from reportgen.studies.experiment.scenario import Sample, Scenario, function_arguments, resolved
from reportgen.terms import MODES, Library, Method, MetricName, Mode, Task

ScenarioFunction = Callable[..., Sample]
# What trials draw from that no setting holds: the user's function, or the columns of a file.
Supply: TypeAlias = ScenarioFunction | pd.DataFrame | None

MIN_SPLIT_ROWS = 4
ROWS = 6000
EXPLAINED_ROWS = 500
BACKGROUND_ROWS = 100
LIBRARIES: tuple[Library, ...] = get_args(Library)
# The libraries that do not boost, and the shared parameters that mean nothing to them.
UNBOOSTED: Mapping[Library, tuple[str, ...]] = {
    "random_forest": ("learning_rate",),
    "extra_trees": ("learning_rate",),
    "decision_tree": ("learning_rate", "n_estimators"),
}


class Recipe(BaseModel):
    """Where the rows come from."""

    scenario: str
    gaussian: Gaussian | None = None  # the user's formula, of generated features
    planted: Planted | None = None  # or of a file's columns
    parameters: dict[str, JsonValue]
    task: Task

    def definition(self) -> Scenario:
        if self.gaussian:
            return self.gaussian.scenario(self.task)
        return built_in(self.scenario, self.task)

    @property
    def equation(self) -> str:
        if self.planted:
            return self.planted.equation(self.task, self.parameters)
        return self.definition().equation

    def draw(self, supply: Supply, seed: int, rows: int, test_size: float) -> CheckedSample:
        rng = np.random.default_rng(seed)
        if self.planted:
            held_out = held_out_count(rows, test_size)
            return self.planted.draw(supply, self.task, self.parameters, rng, rows, held_out)
        draw = supply or self.definition().draw
        return check_sample(draw(rng, rows, **self.parameters), self.task)


class TrialSettings(BaseModel):
    """A count of None means all rows."""

    source: Recipe
    rows: int
    test_size: float
    library: Library
    params: dict[str, JsonValue]
    metric: MetricName
    methods: list[Method]
    stage_mode: Mode | None
    explained_rows: int | None
    background_pool: int | None
    background_rows: int | None
    background_choice: Literal["random", "first"]
    permutation_repeats: int
    permutation_rows: int | None
    review: dict[str, Any] | None  # the config of the review that gives verdicts, if any are wanted

    @property
    def modes(self) -> list[Mode]:
        return [mode for mode in MODES if mode in self.methods]


def experiment_of(config: Config) -> ExperimentConfig:
    if config.experiment is None:
        raise ConfigError("The config describes no experiment. Add an [experiment] table.")
    return config.experiment


def held_out_count(rows: int, test_size: float) -> int:
    """Refuses a split that leaves either side too small."""
    held_out = ceil(test_size * rows)
    if min(held_out, rows - held_out) < MIN_SPLIT_ROWS:
        raise ConfigError(
            f"experiment.test_size = {test_size} holds out {held_out} of {rows} rows, "
            f"but each side needs {MIN_SPLIT_ROWS}. Change it or add rows."
        )
    return held_out


def settings_of(
    config: Config, function: ScenarioFunction | None, population: Population | None = None
) -> TrialSettings:
    """The settings of one condition, from the config that the grid made for it."""
    experiment = experiment_of(config)
    task = config.data.task or "regression"
    if task == "multiclass":
        raise ConfigError('An experiment has one true function: set data.task = "binary".')
    modes = [mode for mode in MODES if mode in experiment.methods]
    # Verdicts rest on shuffles, so a trial that asks for nothing else reports those.
    methods = [method for method in experiment.methods if method != "verdicts"] or ["permutation"]
    usual_rows = min(ROWS, len(population.frame)) if population else ROWS
    return TrialSettings(
        source=_planted(experiment, task, population)
        if population
        else _source(experiment, task, function),
        rows=usual_rows if experiment.rows == "auto" else experiment.rows,
        test_size=experiment.test_size,
        library=config.model.library,
        params=_library_params(config.model.params, config.model.library),
        metric=metric_for(task, config.data.metric).name,
        methods=methods,
        stage_mode=modes[-1] if experiment.stages else None,
        explained_rows=_count(config.shap.rows, EXPLAINED_ROWS),
        background_pool=_count(config.shap.background_pool),
        background_rows=_count(config.shap.background_rows, BACKGROUND_ROWS),
        background_choice=config.shap.background_choice,
        permutation_repeats=config.permutation.repeats,
        permutation_rows=_count(config.permutation.rows),
        review=_review(config) if "verdicts" in experiment.methods else None,
    )


def _review(config: Config) -> dict[str, Any]:
    tables = config.model_dump(mode="json", include={"verdicts", "refit", "groups", "permutation"})
    return tables | {"data": {"metric": config.data.metric}}


def _planted(experiment: ExperimentConfig, task: Task, population: Population) -> Recipe:
    planted = Planted.on(
        population, experiment.formula or "", experiment.features, experiment.params
    )
    parameters = resolved(planted.parameters(task), experiment.params)
    planted.check(population, parameters)
    return Recipe(scenario="formula", planted=planted, parameters=parameters, task=task)


def _count(rows: int | Literal["all", "auto"], usual: int | None = None) -> int | None:
    return None if rows == "all" else usual if rows == "auto" else rows


def _source(experiment: ExperimentConfig, task: Task, function: ScenarioFunction | None) -> Recipe:
    if function is not None:
        named = function.func if isinstance(function, partial) else function
        return Recipe(
            scenario=getattr(named, "__name__", type(named).__name__),
            parameters=function_arguments(function, experiment.params),
            task=task,
        )
    name, gaussian = experiment.scenario, None
    if name == "auto":
        name = "linear" if experiment.formula is None else "formula"
    if name == "formula":
        if experiment.formula is None:
            raise ConfigError('The formula scenario needs experiment.formula, such as "3*x1".')
        gaussian = Gaussian(experiment.formula, experiment.features, experiment.correlations)
        gaussian.check(experiment.params)
    source = Recipe(scenario=name, gaussian=gaussian, parameters={}, task=task)
    source.parameters = resolved(source.definition().parameters, experiment.params)
    return source


def _library_params(params: Mapping[str, JsonValue], library: Library) -> dict[str, JsonValue]:
    """The parameters for every library, and over them those of `[model.params.LIBRARY]`."""
    own = params.get(library, {})
    if not isinstance(own, dict):
        raise ConfigError(f"model.params.{library} should be a table of that library's parameters.")
    skipped = (*LIBRARIES, *UNBOOSTED.get(library, ()))
    return {name: value for name, value in params.items() if name not in skipped} | own
