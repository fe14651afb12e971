"""What a scenario is: parameters, and a function that draws rows whose truth is known."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike
from pydantic import JsonValue

from reportgen.errors import ConfigError, suggestion


@dataclass(frozen=True)
class Sample:
    """The rows of one trial, as a scenario function returns them.

    >>> def product(rng, rows, noise=1.0):
    ...     a, b, z = rng.standard_normal((3, rows))
    ...     y = 2 * a + a * b + noise * rng.standard_normal(rows)
    ...     return Sample({"a": a, "b": b, "z": z}, y, truth="2*a + a*b")
    """

    features: pd.DataFrame | Mapping[str, ArrayLike]
    """The columns. Text and pandas Categoricals are categories; NaN is missing."""
    target: ArrayLike
    """Numbers; 0 and 1 if `data.task` is "binary"."""
    truth: str | Mapping[Any, ArrayLike | Callable[..., ArrayLike]]
    """The noiseless target (its log-odds, if binary): a formula, or the terms that add up to it.

    A term's key is a feature, or a tuple of features. Its value is an elementwise function of
    those columns or, for one feature, simply its effect in every row:
    `{"a": 2 * a, ("a", "b"): lambda a, b: a * b}`. A feature in no term contributes nothing.
    """
    proxies: Sequence[str] = ()
    """Features that contribute nothing but carry information. Other such features are noise."""
    scored_as: Mapping[str, ArrayLike] | None = None
    """Columns that read differently once the model is trained. Held-out rows take these."""
    sorted_by: str | None = None
    """A feature by which the training rows are sorted. By default they are in random order."""


@dataclass(frozen=True)
class Parameter:
    """A scenario's parameter, which takes values of its default's type."""

    default: float | int | str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()

    def checked(self, name: str, value: JsonValue) -> JsonValue:
        problem = f"The scenario parameter {name} = {value!r} is not valid: it should be"
        if self.choices:
            if value not in self.choices:
                hint = suggestion(str(value), self.choices)
                raise ConfigError(f"{problem} one of {', '.join(self.choices)}.{hint}")
            return value
        is_whole = isinstance(self.default, int)
        if (
            isinstance(value, bool)
            or not isinstance(value, int if is_whole else int | float)
            or not (self.low <= value <= self.high and math.isfinite(value))
        ):
            bounds = f" from {self.low:g} to {self.high:g}" if math.isfinite(self.high) else ""
            raise ConfigError(f"{problem} a {'whole ' * is_whole}number{bounds}.")
        return value if is_whole else float(value)


@dataclass(frozen=True)
class Scenario:
    draw: Callable[..., Sample]  # (rng, rows, **parameters)
    parameters: Mapping[str, Parameter]
    equation: str  # how the target is made, in symbols


def resolved(
    parameters: Mapping[str, Parameter], given: Mapping[str, JsonValue]
) -> dict[str, JsonValue]:
    """A value for each of the parameters, and for no other."""
    return {
        name: parameter.checked(name, given.get(name, parameter.default))
        for name, parameter in parameters.items()
    }


def function_arguments(
    function: Callable[..., Sample], given: Mapping[str, JsonValue]
) -> dict[str, JsonValue]:
    """Those of `given` that a user's function takes, with its defaults that a record can hold."""
    signature = inspect.signature(function)
    try:
        generated = signature.bind_partial("rng", "rows").arguments
    except TypeError:
        raise ConfigError(
            "A scenario function takes a NumPy Generator and the number of rows, then its "
            "parameters: def scenario(rng, rows, rho=0.5)."
        ) from None
    arguments: dict[str, JsonValue] = {}
    for name, parameter in signature.parameters.items():
        if name in generated or parameter.kind is parameter.VAR_POSITIONAL:
            continue
        if parameter.kind is parameter.VAR_KEYWORD:
            arguments |= {key: value for key, value in given.items() if key not in generated}
        elif name in given:
            arguments[name] = given[name]
        elif parameter.default is parameter.empty:
            raise ConfigError(
                f"The scenario function needs {name!r}. Set it under [experiment.params] or "
                "[experiment.grid], or give it a default."
            )
        elif _is_plain(parameter.default):
            arguments[name] = parameter.default
    return arguments


def _is_plain(value: object) -> bool:
    return (
        value is None
        or type(value) in (str, int, bool)
        or (type(value) is float and math.isfinite(value))
    )
