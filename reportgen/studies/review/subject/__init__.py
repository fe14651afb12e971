"""What a review is of: a model, and rows aligned with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import JsonValue

from reportgen.config.schema import Config
from reportgen.errors import DataError
from reportgen.inputs.named import Named
from reportgen.inputs.source import Source
from reportgen.inputs.target import offsets, sample_weights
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
    target_name: str  # empty if none was named
    classes: list[str]  # by class index; empty for regression
    positive: int | None  # a class index, for two classes
    rows_without_target: int
    ignored_columns: list[str]
    inputs: list[Input]
    used: dict[str, JsonValue]  # the data.* and model.* settings as used
    checks: list[Check] = field(default_factory=list)  # those that need the tables as given
    group_column: str | None = None
    order_column: str | None = None
    others: Rows | None = None  # the data file's rows that are not held out, if reasons need them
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
    def labelled(self) -> Rows:
        """The same, passing over training rows that have no target."""
        return self.known if self.known.has_target else self.held_out

    @property
    def unscored(self) -> Literal["no_target", "not_scorable"] | None:
        """Why the review is of attribution alone."""
        if not self.model.is_scorable:
            return "not_scorable"
        return None if self.held_out.has_target else "no_target"

    @property
    def outputs(self) -> Outputs:
        return Outputs.for_model(self.model, self.positive)

    @property
    def output_names(self) -> list[str]:
        if self.positive is not None:
            return [self.classes[self.positive]]
        return self.classes or [self.target_name or "prediction"]


def with_targets(
    given: Sequence[Source], targets: Sequence[NDArray[Any]], has_classes: bool
) -> tuple[list[Source], list[NDArray[Any]]]:
    """Rows with no target are left out, unless no row of their table has one."""
    sources, kept = [], []
    for source, target in zip(given, targets, strict=True):
        known = target >= 0 if has_classes else ~np.isnan(target)
        sources.append(source.keep(known) if known.any() else source)
        kept.append(target[known] if known.any() else np.full(len(target), np.nan))
    return sources, kept


def rows_of(source: Source, frame: pd.DataFrame, target: NDArray[Any], config: Config) -> Rows:
    ids, offset = source.named(config.data.id), source.named(config.data.offset)
    return Rows(
        frame=frame,
        target=target,
        weights=None if source.weights is None else sample_weights(source.weights),
        positions=source.positions,
        ids=None if ids is None else keys_of(ids),
        offset=None if offset is None else offsets(offset),
    )


def input_of(source: Source, side: Rows, classes: list[str]) -> Input:
    if not side.has_target:
        return source.described(side, None)
    target = pd.Categorical.from_codes(side.target, classes) if classes else side.target
    return source.described(side, target)


def share_categories(*sides: Rows | None) -> None:
    """Give each side the unseen labels of all, so that their rows can be joined."""
    first, *rest = frames = [side.frame for side in sides if side is not None]
    for name in first.select_dtypes("category"):
        levels = first[name].cat.categories
        for theirs in (frame[name].cat.categories for frame in rest):
            levels = (
                levels if theirs.equals(levels) else levels.append(theirs[~theirs.isin(levels)])
            )
        for frame in frames:
            if not frame[name].cat.categories.equals(levels):
                frame[name] = frame[name].cat.set_categories(levels)


def require_variety(source: Source, held_out: Rows, classes: list[str]) -> None:
    """No score can be had from rows that all have one outcome."""
    if held_out.has_target and not held_out.varies:
        target = held_out.target[held_out.counted]
        only = f"is {classes[target[0]]!r}" if classes and len(target) else "has one value"
        raise DataError(
            f"{source.target.origin.name}, column {source.target.name!r}: the target {only} in "
            "all held-out rows, so no model can be scored. Give rows with different outcomes."
        )
