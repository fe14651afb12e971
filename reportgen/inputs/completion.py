"""What the data can tell about a model's columns that the model does not store."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import DataError
from reportgen.inputs.align import aligned
from reportgen.inputs.cells.labels import through_levels
from reportgen.inputs.cells.numbers import MISSING_TO_PANDAS, read_numbers
from reportgen.inputs.names import is_unnamed
from reportgen.inputs.table import Cells, Table, spell
from reportgen.models.base import Column, Model
from reportgen.models.codes import CodedColumn, with_column

Levels = tuple[Any, ...]

_TRUTHS = {"false", "true"}
_PROBED_ROWS = 500


def completed(model: Model, tables: Sequence[tuple[Table, list[int]]]) -> Model:
    """The model with the data's own names, and levels where it stores none.

    `tables` are the held-out table and then any training one, each with the model's columns in it.
    """
    (held_out, shown), (train, indices) = tables[0], tables[-1]
    columns = list(model.columns)
    for at, column in enumerate(columns):
        if held_out.has_names and not is_unnamed(name := held_out.names[shown[at]]):
            columns[at] = replace(column, name=_own_name(column, name) if model.has_names else name)
    unlabelled = [at for at, c in enumerate(columns) if c.kind == "category" and not c.levels]
    if unlabelled and model.package == "catboost":
        levels = _recognised_levels(model, train, indices, unlabelled)
    else:
        levels = [_sorted_levels(train.column(indices[at]), len(tables) > 1) for at in unlabelled]
    for at, labels in zip(unlabelled, levels, strict=True):
        columns[at] = replace(columns[at], levels=labels)
    model = model.for_columns(columns)
    return _with_recognised_codes(model, train, indices) if model.package == "catboost" else model


def _own_name(column: Column, in_data: str) -> str:
    """The model's spelling, with the spaces that LightGBM stored as `_`."""
    if len(column.name) != len(in_data):
        return column.name
    pairs = zip(column.name, in_data, strict=True)
    return "".join(theirs if (ours, theirs) == ("_", " ") else ours for ours, theirs in pairs)


def _sorted_levels(cells: Cells, is_training: bool) -> Levels:
    """The labels in the order that `pandas.read_csv` and `astype("category")` give them."""
    if isinstance(cells.values.dtype, pd.CategoricalDtype):
        return tuple(cells.values.cat.categories.tolist())
    if not is_training:
        raise DataError(
            f"{cells.origin.name}, column {cells.name!r}: the model does not store this column's "
            "labels, and held-out rows may lack some. Give the training rows, or list the labels "
            "in the model's order in model.categories."
        )
    return _as_numbers(cells) or _present(_as_written(cells))


def _recognised_levels(
    model: Model, table: Table, indices: list[int], unlabelled: list[int]
) -> list[Levels]:
    """CatBoost stores hashes of labels, so " Private" and "Private", or 007 and 7, differ to it.

    The spelling it was trained on is the one that it predicts differently from an unseen label.
    """
    rows = _probed_rows(table)
    frame = aligned(table.take(rows), indices, model)
    chosen = []
    for at in unlabelled:
        cells = table.column(indices[at])
        sample, spellings = cells.take(rows), _spellings(cells)
        moved = [recognised(model, frame, at, through_levels(sample, s)).sum() for s in spellings]
        chosen.append(spellings[int(np.argmax(moved))])
    return chosen


def _with_recognised_codes(model: Model, table: Table, indices: list[int]) -> Model:
    """Labels that a config lists for `cat_features` are CatBoost's own, or were coded first."""
    hashed = [at for at in model.listed_columns if at in getattr(model, "cat_features", ())]
    if not hashed:
        return model
    frame = aligned(table.take(_probed_rows(table)), indices, model)
    still_open = {*model.listed_columns} - {*hashed}
    for at in hashed:
        own = model.columns[at]
        codings = (tuple(range(first, first + len(own.levels))) for first in (0, 1))
        coded = (CodedColumn(own.name, own.kind, own.levels, None, codes) for codes in codings)
        models = [with_column(model, at, column) for column in (own, *coded)]
        labels = frame.iloc[:, at].array
        known = [labels[recognised(found, frame, at, labels)].unique().size for found in models]
        model = models[int(np.argmax(known))]
        if known[0] < known[1] == known[2]:  # The trees name only codes that both counts have.
            still_open.add(at)
    return model.with_listed_columns(sorted(still_open))


def _probed_rows(table: Table) -> np.ndarray:
    return np.arange(0, len(table), 1 + len(table) // _PROBED_ROWS)


def recognised(model: Model, frame: pd.DataFrame, at: int, labels: pd.Categorical) -> np.ndarray:
    """The rows whose predictions with these labels differ from those with an unseen one."""
    given, unseen = (
        model.raw_predict(frame.assign(**{frame.columns[at]: values}))
        for values in (labels, pd.Categorical(["never seen"] * len(frame)))
    )
    return np.asarray((given != unseen).any(axis=1))


def _spellings(cells: Cells) -> list[Levels]:
    """The ways in which a file's labels may have reached training, the tidiest first."""
    written = _as_written(cells)
    if not cells.origin.saved:
        return [written]
    stripped = tuple(sorted({spell(label).strip() for label in written} - {""}))
    padded = tuple(f" {label}" for label in stripped)
    truths = ("False", "True") if {label.lower() for label in stripped} <= _TRUTHS else ()
    spellings = (_present(stripped), stripped, _as_numbers(cells), written, padded, truths)
    return list(dict.fromkeys(filter(None, spellings))) or [()]


def _present(labels: Levels) -> Levels:
    return tuple(label for label in labels if label not in MISSING_TO_PANDAS)


def _as_written(cells: Cells) -> Levels:
    labels = [label for label in cells.distinct()[1] if label != "" or not cells.origin.saved]
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def _as_numbers(cells: Cells) -> Levels:
    """Empty unless a file's column holds only numbers."""
    if not cells.origin.saved or (numbers := read_numbers(cells)).unread.any():
        return ()
    values = np.unique(numbers.values[~np.isnan(numbers.values)]).tolist()
    return tuple(int(value) if value.is_integer() else value for value in values)
