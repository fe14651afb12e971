"""From aligned frames to the matrices that libraries take."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.models.base import Column
from reportgen.models.codes import recoded
from reportgen.rows import Floats


def plain_labels(labels: Iterable[Any]) -> tuple[Any, ...]:
    """Labels as Python's own values in place of NumPy's."""
    return tuple(map(_plain, labels))


def _plain(label: Any) -> Any:
    if isinstance(label, np.datetime64 | np.timedelta64):  # Nanoseconds would become an integer.
        return pd.Index([label])[0]
    return label.item() if isinstance(label, np.generic) else label


def numbered_names(count: int) -> list[str]:
    """Names for the columns of a model that was trained on a bare array."""
    return [f"Column_{index}" for index in range(count)]


def columns_of(frame: pd.DataFrame, like: Sequence[Column] = ()) -> tuple[Column, ...]:
    """The columns of a model trained on `frame`. A column stays a `code` if `like` says so."""
    missing = frame.isna().to_numpy().any(axis=0).tolist()
    columns = []
    for index, (name, dtype) in enumerate(frame.dtypes.items()):
        if isinstance(dtype, pd.CategoricalDtype):
            levels = plain_labels(dtype.categories)
            columns.append(Column(str(name), "category", levels, missing[index]))
        else:
            is_code = bool(like) and like[index].kind == "code"
            columns.append(Column(str(name), "code" if is_code else "number", (), missing[index]))
    return tuple(columns)


def level_codes(values: pd.Series, levels: Sequence[Any], unseen: float = np.nan) -> Floats:
    """Each label's position in `levels`, with NaN for a missing value."""
    labels = values.array
    levels = levels or labels.categories  # With no stored labels, the data's order is all there is.
    positions = pd.Index(levels, dtype=object).get_indexer(labels.categories.astype(object))
    # A missing value has the code -1, and so picks the last entry.
    return np.append(np.where(positions < 0, unseen, positions), np.nan)[labels.codes]


def matrix_of(frame: pd.DataFrame, columns: Sequence[Column]) -> Floats:
    """A new matrix of numbers and level codes. An unseen label is NaN."""
    numbers = [index for index, column in enumerate(columns) if column.kind != "category"]
    if len(numbers) == len(columns):
        return frame.to_numpy(dtype=np.float64, copy=True)
    matrix = np.empty(frame.shape, order="F")
    for index, (column, (_, values)) in enumerate(zip(columns, frame.items(), strict=True)):
        is_category = column.kind == "category"
        matrix[:, index] = (
            recoded(level_codes(values, column.levels), column) if is_category else values
        )
    return matrix


def densified(sparse: Any, gap: float) -> np.ndarray:
    """A sparse matrix as an array, with `gap` where it has no entry."""
    matrix = sparse.toarray()
    if gap == 0:
        return matrix
    entries, is_stored = sparse.tocoo(), np.zeros(matrix.shape, dtype=np.bool_)
    is_stored[entries.row, entries.col] = True
    return np.where(is_stored, matrix, gap)


def rounded_to_float32(matrix: Floats) -> Floats:
    """Round in place, as a library that computes in float32 does. The result is never infinite."""
    largest = float(np.finfo(np.float32).max)
    matrix[...] = matrix.clip(-largest, largest, out=matrix).astype(np.float32)
    return matrix


def known_levels(categories: Iterable[Any]) -> tuple[Any, ...]:
    """A scikit-learn encoder's categories, without the None and NaN that end them."""
    return plain_labels(label for label in categories if not pd.isna(label))


def missing_label(categories: Iterable[Any]) -> float | None:
    """How training wrote a missing value. To an encoder, None is a label apart from NaN."""
    return None if any(label is None for label in categories) else np.nan


def labels_of(values: pd.Series, missing: Any = np.nan) -> np.ndarray:
    """A category column as Python objects."""
    labels = values.array
    table = np.append(labels.categories.to_numpy(dtype=object), np.array([missing], dtype=object))
    return table[labels.codes]


def following(groups: Iterable[Iterable[int]], sources: Sequence[int]) -> list[list[int]]:
    """Groups of a model's columns, as positions in a refit's frame. Emptied groups go."""
    moved = ([i for i, source in enumerate(sources) if source in set(g)] for g in groups)
    return [group for group in moved if group]
