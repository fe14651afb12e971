"""Scenarios whose target is a formula of real columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ConfigError, suggestion
from reportgen.inputs.names import match_names
from reportgen.measures.splitting import Fold
from reportgen.record.experiment import RELATED
from reportgen.record.privacy import Gate
from reportgen.rows import Indices
from reportgen.studies.experiment.binding import Binding
from reportgen.studies.experiment.formula import Formula, parse_formula
from reportgen.studies.experiment.planting import (
    UNSORTED,
    common_parameters,
    equation_of,
    noise_columns,
    target_of,
)
from reportgen.studies.experiment.population import Population
from reportgen.studies.experiment.sample import CheckedSample, check_sample
from reportgen.studies.experiment.scenario import Parameter, Sample
from reportgen.terms import Task

_NOISE_KIND = Parameter("added", choices=("added", "multiplied"))
_APPLIED = ("noise", "noise_kind", "noise_features", "sorted_by")


@dataclass(frozen=True)
class Planted:
    formula: str
    columns: Mapping[str, str]  # the file's name for each name in the formula
    features: Sequence[str]
    proxies: Sequence[str]
    min_level_rows: int

    @classmethod
    def on(
        cls, population: Population, formula: str, listed: Sequence[str], given: Mapping[str, Any]
    ) -> "Planted":
        """`listed` are the columns to use, if not all, and `given` the parameters with a value."""
        chosen = dict.fromkeys(population.column(name, "experiment.features") for name in listed)
        features = list(chosen or population.frame)
        columns = _columns(population, parse_formula(formula, on_data=True).names, given)
        if not columns:
            raise ConfigError(f"The formula {formula!r} uses no column. Add one to it.")
        if absent := [name for name in columns.values() if name not in features]:
            raise ConfigError(
                f"The formula uses {absent[0]!r}, which experiment.features leaves out. Add it."
            )
        proxies = [
            name
            for name in features
            if any(population.association(name, c) >= RELATED for c in {*columns.values()} - {name})
        ]
        return cls(formula, columns, features, proxies, population.gate.minimum)

    def parameters(self, task: Task) -> dict[str, Parameter]:
        names = parse_formula(self.formula, on_data=True).names
        return {
            **{name: Parameter(0.0) for name in names if name not in self.columns},
            **common_parameters(task, self.features),
            **({"noise_kind": _NOISE_KIND} if task == "regression" else {}),
        }

    def equation(self, task: Task, given: Mapping[str, Any]) -> str:
        return equation_of(self.formula, task, multiplied=given.get("noise_kind") == "multiplied")

    def check(self, population: Population, given: Mapping[str, Any]) -> None:
        """Any row may be drawn, so the formula needs a value in all."""
        binding, formula = self._bound(population.frame, given)
        if (undefined := np.flatnonzero(~np.isfinite(binding.values(formula)))).size:
            table = population.table
            raise ConfigError(
                f"The formula is not a finite number in {len(undefined):,} rows of "
                f"{table.origin.name}, first in {table.origin.unit} {table.places[undefined[0]]}. "
                "Columns keep their own units, so guard against 0 and less, as in log(max(x, 1))."
            )

    def draw(
        self,
        frame: pd.DataFrame,
        task: Task,
        given: Mapping[str, Any],
        rng: np.random.Generator,
        rows: int,
        held_out: int,
    ) -> CheckedSample:
        origins = drawn_rows(rng, len(frame), rows, held_out)
        drawn = frame.take(origins)[list(self.features)]
        formula = self._bound(frame, given)[1]
        signal = formula.evaluate({name: drawn[name].to_numpy() for name in formula.names})
        # The noise comes first, so that an axis of noise columns leaves the target as it is.
        multiplied = given.get("noise_kind") == "multiplied"
        target = target_of(signal, rng, given.get("noise"), multiplied=multiplied)
        sample = Sample(
            dict(drawn.items()) | noise_columns(rng, rows, given["noise_features"], self.features),
            target,
            truth=formula.terms(self.features, {}),
            proxies=self.proxies,
            sorted_by=None if given["sorted_by"] == UNSORTED else given["sorted_by"],
        )
        split = Fold(np.arange(held_out, rows), np.arange(held_out))
        repeats = origins if rows > len(frame) else None
        return replace(check_sample(sample, task), split=split, origins=repeats)

    def _bound(self, frame: pd.DataFrame, given: Mapping[str, Any]) -> tuple[Binding, Formula]:
        binding = Binding(frame, self.columns, given, Gate(self.min_level_rows))
        return binding, binding.bound(parse_formula(self.formula, on_data=True))


def drawn_rows(rng: np.random.Generator, available: int, rows: int, held_out: int) -> Indices:
    """The held-out rows, then the training rows. No row of the file is on both sides.

    Where the file is too short it is split first, and each side goes through its own part again.
    """
    order = rng.choice(available, min(rows, available), replace=False)
    cut = int(np.clip(round(len(order) * held_out / rows), 1, len(order) - 1))
    sides = (np.resize(order[:cut], held_out), np.resize(order[cut:], rows - held_out))
    return np.concatenate(sides)


def _columns(population: Population, names: list[str], given: Mapping[str, Any]) -> dict[str, str]:
    """Of the formula's names, those that are not parameters."""
    own = [name for name in given if name not in _APPLIED]
    if clash := [name for name in names if name in own and name in population.frame]:
        raise ConfigError(f"{clash[0]!r} is both a column and a parameter. Rename the parameter.")
    names = [name for name in names if name not in own]
    for name in names:
        if match_names(population.table, [name]) == [None]:
            raise ConfigError(
                f"The formula uses {name!r}, which is not a column of "
                f"{population.table.origin.name}."
                f"{suggestion(name, [*population.frame, *own])} Put a name with spaces or signs "
                "between backticks, and a label between quotes. Set a parameter in "
                f"experiment.params or in the grid.{population.table.origin.encoding_hint}"
            )
    return {name: population.column(name, "The formula") for name in names}
