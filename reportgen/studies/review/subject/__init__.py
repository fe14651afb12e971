"""What a review is of: a model, and rows aligned with it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import pandas as pd
from numpy.typing import NDArray
from pydantic import JsonValue

from reportgen.config.schema import Config
from reportgen.errors import DataError
from reportgen.inputs.named import Named
from reportgen.inputs.source import Source
from reportgen.inputs.target import sample_weights
from reportgen.measures.shap import Outputs
from reportgen.models.base import Model
from reportgen.record.common import Check, Input
from reportgen.rows import Rows
from reportgen.studies.review.subject.structure import keys_of


@dataclass(frozen=True)
class Subject:
    model: Model
    origin: Literal["submitted", "fitted"]
    held_out: Rows
    train: Rows | None  # its categories are those of `held_out`
    target_name: str
    classes: list[str]  # by class index; empty for regression
    positive: int | None  # a class index, for two classes
    rows_without_target: int
    ignored_columns: list[str]
    inputs: list[Input]
    used: dict[str, JsonValue]  # the data.* and model.* settings as used
    checks: list[Check] = field(default_factory=list)  # those that need the tables as given
    group_column: str | None = None
    order_column: str | None = None
    date: Named | None = None
    named: dict[str, Named] = field(default_factory=dict)  # by their names in the config

    @cached_property
    def features(self) -> list[str]:
        return [column.name for column in self.model.columns]

    @property
    def known(self) -> Rows:
        """The training rows, or failing those the held-out ones."""
        return self.train or self.held_out

    @property
    def outputs(self) -> Outputs:
        return Outputs.for_model(self.model, self.positive)

    @property
    def output_names(self) -> list[str]:
        if self.positive is not None:
            return [self.classes[self.positive]]
        return self.classes or [self.target_name]


def rows_of(source: Source, frame: pd.DataFrame, target: NDArray[Any], config: Config) -> Rows:
    ids = source.named(config.data.id)
    return Rows(
        frame=frame,
        target=target,
        weights=None if source.weights is None else sample_weights(source.weights),
        positions=source.positions,
        ids=None if ids is None else keys_of(ids),
    )


def input_of(source: Source, side: Rows, classes: list[str]) -> Input:
    target = pd.Categorical.from_codes(side.target, classes) if classes else side.target
    return source.described(side.frame, target, side.weights)


def share_categories(first: pd.DataFrame, second: pd.DataFrame) -> None:
    """Give both frames the unseen labels of either, so that their rows can be joined."""
    for name in first.select_dtypes("category"):
        ours, theirs = first[name].cat.categories, second[name].cat.categories
        if not ours.equals(theirs):
            levels = ours.append(theirs[~theirs.isin(ours)])
            for frame in (first, second):
                frame[name] = frame[name].cat.set_categories(levels)


def require_variety(source: Source, held_out: Rows, classes: list[str]) -> None:
    """No score can be had from rows that all have one outcome."""
    if not held_out.varies:
        target = held_out.target[held_out.counted]
        only = f"is {classes[target[0]]!r}" if classes and len(target) else "has one value"
        raise DataError(
            f"{source.target.origin.name}, column {source.target.name!r}: the target {only} in "
            "all held-out rows, so no model can be scored. Give rows with different outcomes."
        )
