"""Scenarios whose target is a formula of correlated standard normal features."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reportgen.errors import ConfigError, suggestion
from reportgen.rows import Floats
from reportgen.studies.experiment.formula import CONSTANTS, parse_formula
from reportgen.studies.experiment.planting import (
    UNSORTED,
    common_parameters,
    equation_of,
    noise_columns,
    target_of,
)
from reportgen.studies.experiment.scenario import Parameter, Sample, Scenario
from reportgen.terms import Task

MAX_NAMED_FEATURES = 200
_CORRELATION = Parameter(0.0, -1, 1)
# Keeps a correlation of 1 drawable.
_MIN_VARIANCE = 1e-12


@dataclass(frozen=True)
class Gaussian:
    formula: str
    features: Sequence[str]
    correlations: Mapping[str, float | str] = field(default_factory=dict)
    noise_features: int = 0
    defaults: Mapping[str, float] = field(default_factory=dict)  # of the coefficients

    def scenario(self, task: Task) -> Scenario:
        parameters = {
            **{name: Parameter(self.defaults.get(name, 0.0)) for name in self.coefficients},
            **{value: _CORRELATION for value in self._pairs().values() if isinstance(value, str)},
            **common_parameters(task, self.features, self.noise_features),
        }
        return Scenario(self._draw, parameters, equation_of(self.formula, task))

    @property
    def coefficients(self) -> list[str]:
        """The names in the formula that are not features."""
        return [name for name in parse_formula(self.formula).names if name not in self.features]

    def check(self, given: Collection[str]) -> None:
        """Refuse a user's scenario whose names do not add up, given these parameters."""
        if not 1 <= len(self.features) <= MAX_NAMED_FEATURES:
            raise ConfigError(
                f"experiment.features should name 1 to {MAX_NAMED_FEATURES} features, as in "
                'features = ["x1", "x2"]. The parameter noise_features adds columns of noise.'
            )
        for name, count in Counter([*self.features, *given, *CONSTANTS, UNSORTED]).items():
            if count > 1 and name in self.features:
                raise ConfigError(
                    f"experiment.features: the name {name!r} is already taken, by another "
                    "feature, a parameter or a constant. Rename the feature."
                )
        named = [value for value in self.correlations.values() if isinstance(value, str)]
        for name in (*self.coefficients, *named):
            if name in ("noise", "noise_features", "sorted_by"):
                raise ConfigError(
                    f"The formula and its correlations cannot use {name!r}, a parameter that "
                    "reportgen applies itself. Leave it out, or choose another name."
                )
            if name not in given:
                raise ConfigError(
                    f"The formula scenario uses {name!r}, which has no value."
                    f"{suggestion(name, [*self.features, *given])} List a feature in "
                    "experiment.features; set a parameter in experiment.params or in the grid."
                )
        if self.coefficients == parse_formula(self.formula).names:
            raise ConfigError(f"The formula {self.formula!r} uses no feature. Add one to it.")

    def _pairs(self) -> dict[frozenset[str], float | str]:
        pairs: dict[frozenset[str], float | str] = {}
        for key, value in self.correlations.items():
            names = [name.strip() for name in key.split(",")]
            for name in names:
                if name not in self.features:
                    raise ConfigError(
                        f"experiment.correlations: {name!r} is not in experiment.features."
                        f'{suggestion(name, self.features)} Write a pair as "x1,x2" = 0.8.'
                    )
            if len(names) != 2 or names[0] == names[1] or frozenset(names) in pairs:
                raise ConfigError(
                    f"experiment.correlations: {key!r} should name two different features, "
                    'and each pair only once, as in "x1,x2" = 0.8.'
                )
            pairs[frozenset(names)] = value
        return pairs

    def _mixing(self, parameters: Mapping[str, float]) -> Floats:
        """The Cholesky factor of the correlation matrix, which may be singular."""
        matrix = np.eye(len(self.features))
        for pair, value in self._pairs().items():
            i, j = (self.features.index(name) for name in pair)
            matrix[i, j] = matrix[j, i] = parameters[value] if isinstance(value, str) else value
        factor = np.zeros_like(matrix)
        for j in range(len(matrix)):
            rest = matrix[j:, j] - (factor[j:] * factor[j]).sum(axis=1)
            if rest[0] < -1e-9:
                raise ConfigError(
                    f"experiment.correlations: no data can have these correlations of "
                    f"{self.features[j]!r} with the features before it"
                    f"{''.join(f', at {k} = {v}' for k, v in parameters.items())}. Each lies in "
                    "-1 to 1, and a pair that is left out has 0. Weaken them, or add the pairs "
                    "that they imply."
                )
            factor[j, j] = np.sqrt(max(rest[0], _MIN_VARIANCE))
            factor[j + 1 :, j] = rest[1:] / factor[j, j]
        return factor

    def _draw(self, rng: np.random.Generator, rows: int, /, **given: Any) -> Sample:
        """Draws in a fixed order: each named feature, the block of noise features, the noise."""
        noise, sorted_by = given.pop("noise", None), given.pop("sorted_by")
        draws = rng.standard_normal((len(self.features), rows))
        idle = noise_columns(rng, rows, given.pop("noise_features"), self.features)
        columns = {
            name: sum(weights[j] * draws[j] for j in np.flatnonzero(weights))
            for name, weights in zip(self.features, self._mixing(given), strict=True)
        }
        formula = parse_formula(self.formula)
        signal = formula.evaluate(columns | given)
        if not np.isfinite(signal).all():
            raise ConfigError(
                f"The formula {self.formula!r} is not a finite number in every row. "
                "Features take any sign, so write log(abs(x)) or sqrt(abs(x))."
            )
        return Sample(
            columns | idle,
            target_of(signal, rng, noise),
            truth=formula.terms(self.features, given),
            proxies=self._linked_to(formula.names),
            sorted_by=None if sorted_by == UNSORTED else sorted_by,
        )

    def _linked_to(self, names: Collection[str]) -> list[str]:
        """By declaration, so that a proxy keeps its role where the grid sets a correlation to 0."""
        linked = {name for pair in self._pairs() if not pair.isdisjoint(names) for name in pair}
        return [name for name in self.features if name in linked]
