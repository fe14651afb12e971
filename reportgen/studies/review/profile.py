"""What may be said of a column's values without describing one individual."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.table import spell
from reportgen.models.base import Column
from reportgen.record.privacy import Gate, rounded
from reportgen.record.review import Band
from reportgen.record.rows import RARE_LABEL
from reportgen.rows import Floats, Rows

_BANDS: tuple[Band, ...] = ("bottom_10", "low", "middle", "high", "top_10")
_BAND_EDGES = (0.1, 0.35, 0.65, 0.9)
_DIGITS = 4
text_of = spell


@dataclass(frozen=True)
class Profile:
    """One column of some rows."""

    values: pd.Series
    weights: Floats | None
    is_label: bool
    gate: Gate

    @classmethod
    def of(cls, rows: Rows, column: Column, gate: Gate) -> "Profile":
        return cls(rows.frame[column.name], rows.weights, column.kind != "number", gate)

    @cached_property
    def common(self) -> dict[object, str]:
        """The labels that may be printed, the commonest first."""
        return {level: spell(level) for level in self.gate.common(self.values)}

    def pooled(self, values: pd.Series) -> pd.Series:
        """Labels as text, the rare ones replaced; numbers as they are."""
        if not self.is_label:
            return values.astype(float)
        labels = [None if pd.isna(v) else self.common.get(v, RARE_LABEL) for v in values]
        return pd.Series(labels, index=values.index, dtype="str").mask(values.isna())

    def band(self, value: Any) -> Band:
        if pd.isna(value):
            return "missing"
        if self.is_label:
            return "common_level" if value in self.common else "rare_level"
        numbers, weights = self._present()
        if not len(numbers):
            return "middle"
        below, up_to = (np.average(n, weights=weights) for n in (numbers < value, numbers <= value))
        return _BANDS[np.searchsorted(_BAND_EDGES, (below + up_to) / 2)]

    def quartiles(self) -> list[float] | None:
        """Only if each quarter has enough people: of a few, they would be the extremes."""
        if self.is_label or not self.gate.allows(len(self._present()[0]) / 4):
            return None
        return self._quantiles(0.25, 0.5, 0.75)

    def median(self) -> float | None:
        return next(iter(self._quantiles(0.5)), None)

    def commonest(self) -> tuple[str, float] | None:
        """The label that may be printed and has the most weight, and its part of the weight."""
        if not self.common:
            return None
        weights = pd.Series(self._tempered, index=self.values.index)
        sums = weights.groupby(self.values, observed=True).sum().to_dict()
        label = max(self.common, key=sums.__getitem__)
        return self.common[label], round(sums[label] / weights.sum(), 2)

    def missing(self) -> float | None:
        """The part of the weight that has no value, if enough people have none."""
        absent = self.values.isna().to_numpy()
        if not self.gate.allows(absent.sum()):
            return None
        return round(float(np.average(absent, weights=self._tempered)), 2)

    @cached_property
    def _tempered(self) -> Floats:
        weights = self.gate.tempered(self.weights)
        return np.ones(len(self.values)) if weights is None else weights

    def _quantiles(self, *levels: float) -> list[float]:
        found = self.gate.quantiles(self.values.to_numpy(float), levels, self.weights)
        return [rounded(value, _DIGITS) for value in found or ()]

    def _present(self) -> tuple[Floats, Floats | None]:
        numbers = self.values.to_numpy()
        present = np.isfinite(numbers)
        if self.weights is None:
            return numbers[present], None
        present &= self.weights > 0
        return numbers[present], self.weights[present]
