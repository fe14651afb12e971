"""Everything that a trial's result depends on, but for its seed. It is the cache's key."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal, get_args

import numpy as np
from pydantic import BaseModel, JsonValue

from reportgen.config.schema import Config, ExperimentConfig
from reportgen.errors import ConfigError
from reportgen.measures.metrics import metric_for
from reportgen.studies.experiment.catalog import built_in
from reportgen.studies.experiment.gaussian import Gaussian
from reportgen.studies.experiment.sample import CheckedSample, check_sample
from reportgen.studies.experiment.scenario import Sample, Scenario, function_arguments
from reportgen.terms import MODES, Library, Method, MetricName, Mode, Task

ScenarioFunction = Callable[..., Sample]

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
    gaussian: Gaussian | None  # the user's formula
    parameters: dict[str, JsonValue]
    task: Task

    def definition(self) -> Scenario:
        if self.gaussian:
            return self.gaussian.scenario(self.task)
        return built_in(self.scenario, self.task)

    def draw(self, function: ScenarioFunction | None, seed: int, rows: int) -> CheckedSample:
        draw = function or self.definition().draw
        return check_sample(draw(np.random.default_rng(seed), rows, **self.parameters), self.task)


class Settings(BaseModel):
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

    @property
    def modes(self) -> list[Mode]:
        return [mode for mode in MODES if mode in self.methods]


def experiment_of(config: Config) -> ExperimentConfig:
    if config.experiment is None:
        raise ConfigError("The config describes no experiment. Add an [experiment] table.")
    return config.experiment


def settings_of(config: Config, function: ScenarioFunction | None) -> Settings:
    """The settings of one condition, from the config that the grid made for it."""
    experiment = experiment_of(config)
    task = config.data.task or "regression"
    if task == "multiclass":
        raise ConfigError('An experiment has one true function: set data.task = "binary".')
    modes = [mode for mode in MODES if mode in experiment.methods]
    return Settings(
        source=_source(experiment, task, function),
        rows=ROWS if experiment.rows == "auto" else experiment.rows,
        test_size=experiment.test_size,
        library=config.model.library,
        params=_library_params(config.model.params, config.model.library),
        metric=metric_for(task, config.data.metric).name,
        methods=experiment.methods,
        stage_mode=modes[-1] if experiment.stages else None,
        explained_rows=_count(config.shap.rows, EXPLAINED_ROWS),
        background_pool=_count(config.shap.background_pool),
        background_rows=_count(config.shap.background_rows, BACKGROUND_ROWS),
        background_choice=config.shap.background_choice,
        permutation_repeats=config.permutation.repeats,
        permutation_rows=_count(config.permutation.rows),
    )


def _count(rows: int | Literal["all", "auto"], usual: int | None = None) -> int | None:
    return None if rows == "all" else usual if rows == "auto" else rows


def _source(experiment: ExperimentConfig, task: Task, function: ScenarioFunction | None) -> Recipe:
    if function is not None:
        named = function.func if isinstance(function, partial) else function
        return Recipe(
            scenario=getattr(named, "__name__", type(named).__name__),
            gaussian=None,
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
    source.parameters = source.definition().resolve(experiment.params)
    return source


def _library_params(params: Mapping[str, JsonValue], library: Library) -> dict[str, JsonValue]:
    """The parameters for every library, and over them those of `[model.params.LIBRARY]`."""
    own = params.get(library, {})
    if not isinstance(own, dict):
        raise ConfigError(f"model.params.{library} should be a table of that library's parameters.")
    skipped = (*LIBRARIES, *UNBOOSTED.get(library, ()))
    return {name: value for name, value in params.items() if name not in skipped} | own
