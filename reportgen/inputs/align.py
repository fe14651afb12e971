"""From a table to the frame that a model takes: its columns, in its order, with its levels."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import DataError, suggestion
from reportgen.inputs.cells.labels import through_levels
from reportgen.inputs.cells.numbers import checked, read_numbers
from reportgen.inputs.names import is_unnamed, match_names, require_distinct, underscored
from reportgen.inputs.table import Cells, Table, cells_of, listed, table_of
from reportgen.inputs.target import class_indices, classes_for, labelled, regression_target
from reportgen.models.base import Column, Model
from reportgen.models.pipeline.forms import time_as_numbers
from reportgen.rows import Floats

Values: TypeAlias = Floats | pd.Categorical


def align(data: pd.DataFrame | np.ndarray, model: Model, *, source: str = "X") -> pd.DataFrame:
    """An aligned frame, as `reportgen.models.base` defines it, with rows numbered from 0."""
    table = table_of(data, source, model.sparse_gap)
    names = [column.name for column in model.columns]
    indices = locate_features(table, model, range(len(table.names)))
    _require_orders(table, indices, model)
    if (matrix := _numbers_at_once(data, indices, model)) is not None:
        return pd.DataFrame(matrix, columns=names, copy=False)
    return aligned(table, indices, model)


def _require_orders(table: Table, indices: Sequence[int], model: Model) -> None:
    """A Pipeline may hand a column on to an XGBoost model that stores only its codes."""
    if not model.has_steps or "xgboost" not in model.packages:
        return
    for index, column in zip(indices, model.columns, strict=True):
        is_open = column.kind == "category" and not column.levels
        if is_open and not isinstance(table.fetch(index).dtype, pd.CategoricalDtype):
            raise DataError(
                f"{table.origin.name}: the model does not store the labels of {column.name!r}. "
                "Give that column as a Categorical with the categories that it had in training."
            )


def for_table(model: Model, table: Table, candidates: Sequence[int]) -> Model:
    """A Pipeline that does not record its inputs takes all the `candidates`."""
    names = [table.names[index] for index in candidates if not is_unnamed(table.names[index])]
    return model.for_inputs(names if table.has_names else range(len(names))) if names else model


def encode_target(values: Any, model: Model) -> NDArray[Any]:
    """float64 for a regression, or else the index of each row's class."""
    cells = cells_of(values, str(getattr(values, "name", None) or "y"), "y")
    target: NDArray[Any]
    if model.task == "regression":
        target = regression_target(cells)
        absent = np.isnan(target)
    else:
        labels = labelled(cells, model)
        target = class_indices(cells, labels, classes_for(model, [labels], "y").labels)
        absent = target < 0
    if absent.any():
        raise cells.fault(int(absent.argmax()), "there is no value. Leave such rows out.")
    return target


def locate_features(table: Table, model: Model, candidates: Sequence[int]) -> list[int]:
    """The table's column for each of the model's: by name, or by position among `candidates`."""
    names = [column.name for column in model.columns]
    if table.names == names:
        return list(range(len(names)))
    if not (model.has_names and table.has_names):
        return _by_position(table, model, candidates)
    found = match_names(table, names)
    if absent := [name for name, index in zip(names, found, strict=True) if index is None]:
        spare = [table.names[index] for index in set(candidates).difference(found)]
        raise DataError(
            f"{table.origin.name}: the model needs {listed(absent)}, but no column is named so."
            f"{suggestion(absent[0], spare)} Give the data as the model saw it in training, "
            f"with any derived columns.{table.origin.encoding_hint}"
        )
    indices = [index for index in found if index is not None]
    if model.package == "lightgbm" and not any(" " in name for name in names):
        stored = set(names)
        alike = [index for index in candidates if underscored(table.names[index]) in stored]
        require_distinct(table, alike, underscored)
    return indices


def aligned(table: Table, indices: Sequence[int], model: Model) -> pd.DataFrame:
    pairs = zip(indices, model.columns, strict=True)
    values = (_values(table.column(index), column) for index, column in pairs)
    return assemble([column.name for column in model.columns], values, len(table))


def assemble(names: Sequence[str], columns: Iterable[Values], rows: int) -> pd.DataFrame:
    """A frame whose numbers share one block, filled as the columns arrive."""
    block = np.empty((len(names), rows))  # pages that are never written take no memory
    numbers: list[str] = []
    categories = {}
    for name, values in zip(names, columns, strict=True):
        if isinstance(values, pd.Categorical):
            categories[name] = values
        else:
            block[len(numbers)] = values
            numbers.append(name)
    frame = pd.DataFrame(block[: len(numbers)].T, columns=numbers, copy=False)
    if categories:
        frame = pd.concat([frame, pd.DataFrame(categories)], axis=1)[list(names)]
    return frame


def _by_position(table: Table, model: Model, candidates: Sequence[int]) -> list[int]:
    wanted = len(model.columns)
    named = [index for index in candidates if not is_unnamed(table.names[index])]
    for indices in (named, list(candidates)):
        if len(indices) == wanted:
            return indices
    nameless = "The data has" if model.has_names else "The model was trained with"
    raise DataError(
        f"{table.origin.name}: the model takes {wanted:,} columns, and there are {len(named):,}. "
        f"{nameless} no column names, so columns match by position. Give exactly the model's "
        "columns in its order; data.exclude leaves others out."
    )


def _numbers_at_once(data: Any, indices: list[int], model: Model) -> Floats | None:
    """Plain numbers need no look at each column, and float64 ones no copy."""
    if any(column.kind in ("category", "text") or column.holds for column in model.columns):
        return None
    in_place = indices == list(range(np.shape(data)[1]))
    if isinstance(data, pd.DataFrame):
        data = data if in_place else data.iloc[:, indices]
        if all(isinstance(t, np.dtype) and t.kind in "fiub" for t in set(data.dtypes)):
            return data.to_numpy(dtype=np.float64)
    elif isinstance(data, np.ndarray) and data.dtype.kind in "fiub" and in_place:
        return np.asarray(data, dtype=np.float64)
    return None


def _times(cells: Cells, holds: str) -> Floats:
    if cells.values.dtype.kind != ("M" if holds == "dates" else "m"):
        raise DataError(
            f"{cells.origin.name}, column {cells.name!r}: its type is {cells.values.dtype}, and "
            f"the other rows have {holds} here. Give the column one type in all rows."
        )
    return time_as_numbers(cells.values)


def _values(cells: Cells, column: Column) -> Values:
    if column.kind == "text":
        codes, values = cells.distinct()
        return pd.Categorical.from_codes(codes, pd.Index(values, object, tupleize_cols=False))
    if column.holds:
        return _times(cells, column.holds)
    if column.kind == "category":
        if not column.levels and isinstance(cells.values.dtype, pd.CategoricalDtype):
            return cells.values.array  # its order is all that says which code each label has
        return through_levels(cells, column.levels)
    numbers = read_numbers(cells)
    remedy = ""
    if np.isnan(numbers.values).all():
        remedy = (
            "The model takes numbers here. Give the column as it was in training or, if its "
            "labels were coded 0, 1, 2 and so on, list them in that order in model.categories."
        )
    return checked(cells, numbers, remedy, percent=False)
