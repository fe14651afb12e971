"""What may be said of a column's values without describing one individual."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.measures.weighted import quantiles
from reportgen.models.base import Floats
from reportgen.record.review import Band
from reportgen.record.rows import RARE_LABEL
from reportgen.studies.review.context import Context

_BANDS: tuple[Band, ...] = ("bottom_10", "low", "middle", "high", "top_10")
_BAND_EDGES = (0.1, 0.35, 0.65, 0.9)
_QUARTILE_DIGITS = 4


def text_of(value: object) -> str:
    """A cell as the user wrote it: codes and counts are floats only in our frames."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


@dataclass(frozen=True)
class Profile:
    """One column of the held-out rows."""

    values: pd.Series
    weights: Floats | None
    is_label: bool
    min_level_rows: int

    @classmethod
    def of(cls, context: Context, column: int) -> "Profile":
        held_out = context.subject.held_out
        return cls(
            held_out.frame.iloc[:, column],
            held_out.weights,
            context.model.columns[column].kind != "number",
            context.config.privacy.min_level_rows,
        )

    @cached_property
    def common(self) -> dict[object, str]:
        """The labels that may be printed, the commonest first."""
        counts = self.values.value_counts(sort=False).sort_values(ascending=False, kind="stable")
        return {level: text_of(level) for level in counts.index[counts >= self.min_level_rows]}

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
        """Rounded, since an exact quantile is one row's value."""
        if self.is_label:
            return None
        numbers, weights = self._present()
        if len(numbers) < self.min_level_rows:
            return None
        exact = quantiles(numbers, (0.25, 0.5, 0.75), weights)
        return [float(f"{value:.{_QUARTILE_DIGITS}g}") for value in exact]

    def _present(self) -> tuple[Floats, Floats | None]:
        numbers = self.values.to_numpy()
        present = np.isfinite(numbers)
        if self.weights is None:
            return numbers[present], None
        present &= self.weights > 0
        return numbers[present], self.weights[present]
