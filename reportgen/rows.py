"""The one type for rows: what models learn from, and what every measure is taken on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Rows:
    """Each field but the frame is an array with one value for each row, or None."""

    frame: pd.DataFrame  # aligned, as `models.base` defines it, and numbered from 0
    target: NDArray[Any]  # numbers, or the index of each row's class
    weights: Floats | None = None
    positions: Indices | None = None  # from 1, among the data rows of its file
    ids: NDArray[np.object_] | None = None  # text
    groups: Indices | None = None  # from 0, and equal where rows belong together
    times: Floats | None = None  # only their order matters
    offset: Floats | None = None  # added to the model's raw output
    named: Floats | None = None  # (rows, columns) that the config names; see `inputs.named`

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Indices | slice) -> "Rows":
        arrays = {name: values[rows] for name, values in self._arrays().items()}
        return Rows(self.frame.iloc[rows].reset_index(drop=True), **arrays)

    def without(self, columns: Sequence[int]) -> "Rows":
        kept = np.setdiff1d(np.arange(self.frame.shape[1]), columns)
        return replace(self, frame=self.frame.iloc[:, kept])

    def joined(self, later: "Rows") -> "Rows":
        """These rows and then others with the same categories, without what only one side has."""
        ours, theirs = self._arrays(), later._arrays()
        if "weights" in ours or "weights" in theirs:
            ours["weights"], theirs["weights"] = self.full_weights, later.full_weights
        arrays = {name: np.concatenate([ours[name], theirs[name]]) for name in ours.keys() & theirs}
        return Rows(pd.concat([self.frame, later.frame], ignore_index=True), **arrays)

    def thinned(self, most: int) -> "Rows":
        """Evenly spaced rows, for a look that need not see them all."""
        return self.take(slice(None, None, 1 + len(self) // most))

    @property
    def places(self) -> Indices:
        return np.arange(1, len(self) + 1) if self.positions is None else self.positions

    @property
    def counted(self) -> Indices:
        """The rows that carry weight."""
        return np.arange(len(self)) if self.weights is None else np.flatnonzero(self.weights)

    @property
    def full_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def has_target(self) -> bool:
        """Rows whose outcomes are not known have NaN for each; no rows are mixed."""
        return bool(len(self)) and not np.isnan(self.target[0])

    @property
    def varies(self) -> bool:
        """No score can be had from rows that all have one outcome."""
        target = self.target[self.counted]
        return len(target) > 1 and bool(np.ptp(target) > 0)

    def _arrays(self) -> dict[str, Any]:
        given = ((field.name, getattr(self, field.name)) for field in fields(self)[1:])
        return {name: values for name, values in given if values is not None}
