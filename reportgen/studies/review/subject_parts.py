"""What a review is of: a model, and rows aligned with it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pydantic import JsonValue

from reportgen.models.base import Floats, Model
from reportgen.record.common import Input


@dataclass(frozen=True)
class Split:
    """Rows that have a target. The frame and the series are numbered from 0."""

    frame: pd.DataFrame
    target: NDArray[Any]
    weights: Floats | None
    positions: NDArray[np.intp]  # from 1, among the data rows of its file
    ids: pd.Series | None = None  # text
    fold_column: pd.Series | None = None  # stability.column: numbers (dates too), or text

    def __len__(self) -> int:
        return len(self.target)

    def take(self, indices: ArrayLike) -> "Split":
        rows = np.asarray(indices)

        def taken(values: Any) -> Any:
            return None if values is None else values.iloc[rows].reset_index(drop=True)

        return Split(
            frame=taken(self.frame),
            target=self.target[rows],
            weights=None if self.weights is None else self.weights[rows],
            positions=self.positions[rows],
            ids=taken(self.ids),
            fold_column=taken(self.fold_column),
        )


@dataclass(frozen=True)
class Subject:
    model: Model
    origin: Literal["submitted", "fitted"]
    held_out: Split
    train: Split | None  # its categories are those of `held_out`
    target_name: str
    classes: list[str]  # by class index; empty for regression
    positive: int | None  # a class index, for two classes
    rows_without_target: int
    ignored_columns: list[str]
    inputs: list[Input]
    used: dict[str, JsonValue]  # the data.* and model.* settings as used
