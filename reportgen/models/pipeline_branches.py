"""From an aligned frame, through a Pipeline's steps, to an aligned frame for its final model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, issparse
from sklearn.pipeline import Pipeline

from reportgen.models.base import Column
from reportgen.models.columns import densified, labels_of, missing_label


@dataclass(frozen=True)
class Inlet:
    """One input of the steps. Without a `column` of the model to feed it, it gets a constant."""

    name: Any
    column: int | None
    labels: Any = None  # an encoder's categories, if one reads this input
    dtype: str | None = None  # the user's own, if it makes the steps compute in float32


@dataclass(frozen=True)
class Branch:
    """Fitted steps, what feeds them, and which of their outputs reach the trees."""

    steps: Pipeline
    inlets: tuple[Inlet, ...]
    kept: Sequence[int]
    is_sparse: bool = False  # the steps take a sparse matrix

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
                table[inlet.name] = pd.Series(_narrowed(values.to_numpy(), inlet.dtype))
        return pd.DataFrame(table)

    def input(self, frame: pd.DataFrame) -> Any:
        table = self.table(frame)
        if self.is_sparse:
            return csr_matrix(table.infer_objects().to_numpy())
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


def narrow_dtypes(rows: Any, names: Sequence[Any]) -> dict[int, str]:
    """The inputs that the user holds in float32, or in a type that joins float32 unwidened.

    A scaler computes in the precision that it is given. XGBoost's thresholds are values of the
    training rows, so a difference in the last digit sends a row down the other branch.
    """
    dtypes = [getattr(rows, "dtype", None)] * len(names)
    if isinstance(rows, pd.DataFrame):
        keys = map(str, rows.columns) if isinstance(names[0], str) else range(rows.shape[1])
        dtypes = list(map(dict(zip(keys, rows.dtypes, strict=True)).get, names))
    narrow = {
        index: dtype.name
        for index, dtype in enumerate(dtypes)
        if isinstance(dtype, np.dtype) and np.can_cast(dtype, np.float32)
    }
    return narrow if "float32" in narrow.values() else {}


def _narrowed(values: np.ndarray, dtype: str | None) -> np.ndarray:
    """The values in `dtype`, if it holds them exactly."""
    if dtype is None:
        return values
    with np.errstate(all="ignore"):
        narrow = values.astype(dtype)
    return narrow if np.array_equal(narrow, values, equal_nan=True) else values


def _categorical(values: pd.Series, column: Column) -> pd.Categorical:
    known = set(column.levels)
    unseen = sorted((label for label in values.dropna().unique() if label not in known), key=str)
    return pd.Categorical(values.astype(object), pd.Index([*column.levels, *unseen], dtype=object))


def _dense(output: Any, gap: float) -> pd.DataFrame:
    if isinstance(output, pd.DataFrame):
        return output.reset_index(drop=True)
    matrix = densified(output, gap) if issparse(output) else np.asarray(output)
    return pd.DataFrame(matrix, copy=False)
