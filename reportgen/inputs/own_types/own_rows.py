"""Rows in the forms that the user's own `predict` may take, the least changed first."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.table import Indices, Table
from reportgen.models.base import Model


def untouched(data: Any, rows: Indices, indices: Sequence[int], model: Model) -> Iterator[Any]:
    """These `rows` of the user's own object, in which `indices` are the model's columns."""
    if hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if isinstance(data, pd.Series):
        yield data.iloc[rows]
    elif isinstance(data, pd.DataFrame):
        taken = data.iloc[rows]
        if list(indices) == list(range(data.shape[1])):
            yield _with_known_codes(taken, model)
            return
        # The user's own code may read columns that the trees never get.
        if model.has_steps and list(indices) == sorted(indices):
            yield taken
        yield _with_known_codes(taken.iloc[:, list(indices)], model)
    elif hasattr(data, "tocsr"):
        yield data.tocsr()[rows][:, list(indices)]
    elif isinstance(data, np.ndarray):
        yield data[np.ix_(rows, np.array(indices))]


def from_file(table: Table, indices: Sequence[int], model: Model, frame: pd.DataFrame) -> Any:
    """A Pipeline's rows as they were read, with labels spelled as the model knows them."""
    rows = model.as_given(frame)[0]
    if isinstance(rows, pd.DataFrame):
        for index, column in zip(indices, model.columns, strict=True):
            if column.kind != "category" and column.name in rows:
                rows[column.name] = table.fetch(index).reset_index(drop=True)
    return rows


def _with_known_codes(rows: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Before 3.1, XGBoost takes a Categorical's codes whichever labels they stand for."""
    if model.package != "xgboost" or model.has_steps:
        return rows
    rows = rows.copy(deep=False)
    for at, column in enumerate(model.columns):
        if column.levels and isinstance(rows.dtypes.iloc[at], pd.CategoricalDtype):
            rows.isetitem(at, rows.iloc[:, at].cat.set_categories(list(column.levels)))
    return rows
