"""From an aligned frame, through a Pipeline's steps, to an aligned frame for its final model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline

from reportgen.models.base import Column
from reportgen.models.columns import densified, labels_of, missing_label


@dataclass(frozen=True)
class Inlet:
    """One input of the steps. Without a `column` of the model to feed it, it gets a constant."""

    name: Any
    column: int | None
    labels: Any = None  # an encoder's categories, if one reads this input


@dataclass(frozen=True)
class Branch:
    """Fitted steps, what feeds them, and which of their outputs reach the trees."""

    steps: Pipeline
    inlets: tuple[Inlet, ...]
    kept: Sequence[int]

    def table(self, frame: pd.DataFrame) -> pd.DataFrame:
        table = {}
        for inlet in self.inlets:
            if inlet.column is None:
                constant = 1.0 if inlet.labels is None else inlet.labels[0]
                table[inlet.name] = pd.Series(constant, index=range(len(frame)))
                continue
            values = frame.iloc[:, inlet.column]
            if isinstance(values.dtype, pd.CategoricalDtype):
                missing = np.nan if inlet.labels is None else missing_label(inlet.labels)
                table[inlet.name] = pd.Series(labels_of(values, missing), dtype=object)
            else:
                table[inlet.name] = pd.Series(values.to_numpy())
        return pd.DataFrame(table)

    def input(self, frame: pd.DataFrame) -> Any:
        table = self.table(frame)
        return table if isinstance(self.inlets[0].name, str) else table.to_numpy()


def final_frame(
    outputs: Sequence[Any], branches: Sequence[Branch], columns: Sequence[Column], gap: float
) -> pd.DataFrame:
    """What the steps gave, as an aligned frame for the final model."""
    tables = [
        _dense(out, gap).iloc[:, list(b.kept)] for out, b in zip(outputs, branches, strict=True)
    ]
    table = pd.concat(tables, axis=1).set_axis([column.name for column in columns], axis=1)
    if all(column.kind != "category" for column in columns):
        return table.astype(np.float64)
    return pd.DataFrame(
        {
            column.name: _categorical(values, column)
            if column.kind == "category"
            else values.astype(float)
            for column, (_, values) in zip(columns, table.items(), strict=True)
        }
    )


def _categorical(values: pd.Series, column: Column) -> pd.Categorical:
    known = set(column.levels)
    unseen = sorted((label for label in values.dropna().unique() if label not in known), key=str)
    return pd.Categorical(values.astype(object), pd.Index([*column.levels, *unseen], dtype=object))


def _dense(output: Any, gap: float) -> pd.DataFrame:
    if isinstance(output, pd.DataFrame):
        return output.reset_index(drop=True)
    matrix = densified(output, gap) if issparse(output) else np.asarray(output)
    return pd.DataFrame(matrix, copy=False)
