"""A formula read against real columns: their spelling, their labels, their gaps and their scale."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ConfigError, suggestion
from reportgen.inputs.cells.labels import through_levels
from reportgen.inputs.table import cells_of, listed, spell
from reportgen.record.privacy import Gate
from reportgen.studies.experiment.formula import Formula, HasLabel, quoted, standard


@dataclass(frozen=True)
class Binding:
    frame: pd.DataFrame
    columns: Mapping[str, str]  # by the name that the formula writes
    parameters: Mapping[str, Any]
    gate: Gate

    def bound(self, formula: Formula) -> Formula:
        """The same function of the frame's own columns, with a value in every row."""
        head, operands = formula.head, formula.operands
        if isinstance(head, str):
            is_column = head in self.columns
            return self._number(self.columns[head]) if is_column else Formula(self.parameters[head])
        if not callable(head):
            return formula
        if head is pd.isna:
            return Formula(head, (Formula(self._column(operands[0], "missing() takes")),))
        if isinstance(head, HasLabel):
            return self._label_test(head, self._column(operands[0], "a label is compared with"))
        if head in (np.equal, np.not_equal) and (test := self._as_label_test(formula)):
            return self.bound(test)
        inner = tuple(map(self.bound, operands))
        return self._standardised(inner[0]) if head is standard else Formula(head, inner)

    def values(self, bound: Formula) -> Any:
        """In every row of the frame."""
        return bound.evaluate({name: self.frame[name].to_numpy() for name in bound.names})

    def _column(self, operand: Formula, use: str) -> str:
        if operand.head not in self.columns:
            raise ConfigError(f"In the formula, {use} a column's name, and nothing else.")
        return self.columns[str(operand.head)]

    def _number(self, name: str) -> Formula:
        values = self.frame[name]
        if values.dtype == "category":
            label = next(iter(self.gate.common(values)), "label")
            raise ConfigError(
                f"The formula calculates with {name!r}, which holds labels. "
                f"Test for one, as in ({quoted(name)} == {label!r}), which is 1 or 0."
            )
        if not values.hasnans:
            return Formula(name)
        return Formula(partial(_filled, values.median()), (Formula(name),))

    def _as_label_test(self, comparison: Formula) -> Formula | None:
        """`grade == 3`, where the grades are labels."""
        for name, number in (comparison.operands, comparison.operands[::-1]):
            column = self.columns.get(str(name.head))
            if column and self.frame[column].dtype == "category" and isinstance(number.head, float):
                test = HasLabel((number.head,), negated=comparison.head is np.not_equal)
                return Formula(test, (name,))
        return None

    def _label_test(self, test: HasLabel, name: str) -> Formula:
        values = self.frame[name]
        if values.dtype == "category":
            labels = tuple(self._level(name, spell(label)) for label in test.labels)
            return Formula(HasLabel(labels, test.negated), (Formula(name),))
        if text := [label for label in test.labels if isinstance(label, str)]:
            raise ConfigError(
                f"The formula compares {name!r} with the label {text[0]!r}, but that column holds "
                "numbers. Compare it with a number, or list it in data.categorical."
            )
        return Formula(test, (self._number(name),))

    def _level(self, name: str, label: str) -> str:
        """The report prints the formula, so the label must be one that it may name."""
        values = self.frame[name]
        levels, common = list(values.cat.categories), self.gate.common(values)
        level = through_levels(cells_of([label], name, "The formula").as_saved(), levels)[0]
        if level not in levels:
            raise ConfigError(
                f"The formula tests {name!r} for {label!r}, which no row holds."
                f"{suggestion(label, common)} Its commonest labels are {listed(common)}."
            )
        if level not in common:
            raise ConfigError(
                f"The formula tests {name!r} for {label!r}, which fewer than {self.gate.minimum} "
                "rows hold, and the report would print it. Test a commoner label, or lower "
                "privacy.min_level_rows."
            )
        return str(level)

    def _standardised(self, inner: Formula) -> Formula:
        values = np.broadcast_to(self.values(inner), len(self.frame))
        finite = values[np.isfinite(values)]  # the others are refused with the whole formula
        if not len(finite) or not np.ptp(finite):
            raise ConfigError(
                "In the formula, standard() is given something that does not vary between rows. "
                "Remove it."
            )
        centred = Formula(np.subtract, (inner, Formula(float(finite.mean()))))
        return Formula(np.divide, (centred, Formula(float(finite.std()))))


def _filled(median: float, values: Any) -> Any:
    return np.where(np.isnan(values), median, values)
