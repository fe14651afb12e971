"""What every scenario with a formula shares: its parameters, its noise columns and its target."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.errors import ConfigError
from reportgen.rows import Floats
from reportgen.studies.experiment.scenario import Parameter
from reportgen.terms import Task

MAX_NOISE_FEATURES = 10_000
UNSORTED = "none"
NOISE = Parameter(1.0, 0, 1e15)


def common_parameters(
    task: Task, features: Sequence[str], noise_features: int = 0
) -> dict[str, Parameter]:
    return {
        **({"noise": NOISE} if task == "regression" else {}),
        "noise_features": Parameter(noise_features, 0, MAX_NOISE_FEATURES),
        "sorted_by": Parameter(UNSORTED, choices=(UNSORTED, *features)),
    }


def equation_of(formula: str, task: Task, *, multiplied: bool = False) -> str:
    text = " ".join(formula.split())
    if task != "regression":
        return f"logit P(y = 1) = {text}"
    return f"y = ({text}) * exp(ε - var(ε)/2)" if multiplied else f"y = {text} + ε"


def noise_columns(
    rng: np.random.Generator, rows: int, count: int, taken: Collection[str] = ()
) -> dict[str, Floats]:
    block = rng.standard_normal((rows, count))
    columns = {f"z{index + 1}": block[:, index] for index in range(count)}
    if clash := sorted(columns.keys() & set(taken)):
        raise ConfigError(
            f"experiment.features: noise_features adds a column {clash[0]!r} too. Rename yours."
        )
    return columns


def target_of(
    signal: Floats, rng: np.random.Generator, noise: float | None, *, multiplied: bool = False
) -> NDArray[Any]:
    """With no `noise`, the signal is the log-odds of class 1. Otherwise it is the target's mean."""
    if noise is None:
        return signal + rng.logistic(size=len(signal)) > 0
    errors = noise * rng.standard_normal(len(signal))
    return signal * np.exp(errors - noise**2 / 2) if multiplied else signal + errors
