"""What the data can tell about a model's columns that the model does not store."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import DataError
from reportgen.inputs.names import fold, is_unnamed
from reportgen.inputs.numbers import read_numbers
from reportgen.inputs.table import Cells, Table
from reportgen.models.base import Column, Model


def completed(model: Model, tables: Sequence[tuple[Table, list[int]]]) -> Model:
    """The model with the data's own names, and levels where it stores none.

    `tables` are the held-out table and then any training one, each with the model's columns in it.
    """
    (held_out, shown), (train, indices) = tables[0], tables[-1]
    columns = []
    for column, at, index in zip(model.columns, shown, indices, strict=True):
        if held_out.has_names and not is_unnamed(name := held_out.names[at]):
            column = replace(column, name=_own_name(column, name) if model.has_names else name)
        if column.kind == "category" and not column.levels:
            column = replace(column, levels=_levels(train.column(index), model, len(tables) > 1))
        columns.append(column)
    return model.for_columns(columns)


def _own_name(column: Column, in_data: str) -> str:
    """The model's spelling, with the spaces that LightGBM stored as `_`."""
    if len(column.name) != len(in_data) or fold(column.name) == fold(in_data):
        return column.name
    pairs = zip(column.name, in_data, strict=True)
    return "".join(theirs if (ours, theirs) == ("_", " ") else ours for ours, theirs in pairs)


def _levels(cells: Cells, model: Model, is_training: bool) -> tuple[Any, ...]:
    """The labels as `pandas.read_csv` and `astype("category")` give them."""
    if isinstance(cells.values.dtype, pd.CategoricalDtype):
        return tuple(cells.values.cat.categories.tolist())
    if not is_training and model.package != "catboost":
        raise DataError(
            f"{cells.origin.name}, column {cells.name!r}: the model does not store this column's "
            "labels, and held-out rows may lack some. Give the training rows, or list the labels "
            "in the model's order in model.categories."
        )
    if cells.origin.saved and not (numbers := read_numbers(cells)).unread.any():
        values = np.unique(numbers.values[~np.isnan(numbers.values)]).tolist()
        return tuple(int(value) if value.is_integer() else value for value in values)
    return tuple(sorted((value for value in cells.distinct()[1] if value != ""), key=str))
