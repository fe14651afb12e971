"""What a review is of: a model, and rows aligned with it."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray
from pydantic import JsonValue

from reportgen.config import Config
from reportgen.errors import DataError
from reportgen.inputs.features import typed
from reportgen.inputs.labels import own_labels
from reportgen.inputs.numbers import is_numeric
from reportgen.inputs.source import Source
from reportgen.inputs.table import Cells
from reportgen.inputs.target import sample_weights
from reportgen.models.base import Floats, Model
from reportgen.record.common import Check, Input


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
    checks: list[Check] = field(default_factory=list)  # what the predictions were reconciled with


def split_of(source: Source, frame: pd.DataFrame, target: NDArray[Any], config: Config) -> Split:
    ids, folds = source.named(config.data.id), source.named(config.stability.column)
    return Split(
        frame=frame,
        target=target,
        weights=None if source.weights is None else sample_weights(source.weights),
        positions=source.positions,
        ids=ids and pd.Series(pc.utf8_trim_whitespace(ids.text()), dtype="string"),
        fold_column=folds and _fold_column(folds, config.stability.split == "time"),
    )


def input_of(source: Source, split: Split, classes: list[str]) -> Input:
    target = pd.Categorical.from_codes(split.target, classes) if classes else split.target
    return source.described(split.frame, target, split.weights)


def share_categories(first: pd.DataFrame, second: pd.DataFrame) -> None:
    """Give both frames the unseen labels of either, so that their rows can be joined."""
    for name in first.select_dtypes("category"):
        ours, theirs = first[name].cat.categories, second[name].cat.categories
        if not ours.equals(theirs):
            levels = ours.append(theirs[~theirs.isin(ours)])
            for frame in (first, second):
                frame[name] = frame[name].cat.set_categories(levels)


def require_variety(source: Source, held_out: Split, classes: list[str]) -> None:
    """No score can be had from rows that all have one outcome."""
    target = held_out.target if held_out.weights is None else held_out.target[held_out.weights > 0]
    if len(np.unique(target)) < 2:
        only = f"is {classes[target[0]]!r}" if classes and len(target) else "has one value"
        raise DataError(
            f"{source.target.origin.name}, column {source.target.name!r}: the target {only} in "
            "all held-out rows, so no model can be scored. Give rows with different outcomes."
        )


def _fold_column(cells: Cells, is_order: bool) -> pd.Series:
    """An order must be read as numbers or dates; of groups, only sameness matters."""
    values = typed(cells, ())[1] if is_order or is_numeric(cells.values) else own_labels(cells)
    if (absent := pd.isna(values)).any():
        raise cells.fault(
            int(absent.argmax()), "there is no value. stability.column needs one in every row."
        )
    if is_order and isinstance(values, pd.Categorical):
        # Text that starts with a year, such as 2024-03 or 2024Q1, sorts in order of time.
        if not values.categories.str.fullmatch(r"\d{4}\D{0,2}\d\d?\D?").all():
            raise cells.fault(
                0, f"{cells.shown(0)} has no order in time. Give stability.column dates or numbers."
            )
        by_parts = sorted(values.categories, key=lambda x: [int(n) for n in re.findall(r"\d+", x)])
        values = values.reorder_categories(by_parts).codes.astype(np.float64)
    return pd.Series(values, dtype=object if isinstance(values, pd.Categorical) else None)
