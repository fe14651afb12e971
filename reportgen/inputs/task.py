"""The task: what a target shows where there is no model, or where its objective leaves it open."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import ConfigError, DataError
from reportgen.inputs import limits
from reportgen.inputs.cells.labels import through_levels
from reportgen.inputs.cells.numbers import checked, read_numbers
from reportgen.inputs.features import as_numbers
from reportgen.inputs.table import Cells, listed
from reportgen.inputs.target import class_indices, regression_target, target_labels
from reportgen.models.base import Model
from reportgen.models.links import Link
from reportgen.rows import Rows
from reportgen.terms import Task

_MOST_NUMBERED_CLASSES = 10
_FEWEST_ROWS_A_CLASS = 5  # on average
_STRAY = "Correct the cell, empty it to leave the row out, or set data.task."
# Least squares on 0 and 1 strays a little past both. Log-odds go far beyond.
_NEAR_LABELS = (-0.25, 1.25)
_MOST_STRAYS = 0.1
_ROWS = 5000
_MAY_BE_CUSTOM = ("custom", "reg:squarederror")


def targets_to_fit(
    parts: Sequence[Cells], asked: Task | None, words: Collection[str]
) -> tuple[Task, list[str], list[NDArray[Any]]]:
    """The task and the classes that the first part shows, and every part's target.

    A row with no target is NaN in a regression, and otherwise -1.
    """
    first = parts[0]
    if asked == "regression" or (asked is None and is_quantity(first)):
        return "regression", [], [regression_target(cells) for cells in parts]
    labels = target_labels(first, words)
    classes = list(labels.categories)
    _require_classes(first, labels, asked)
    others = [class_indices(c, through_levels(c.as_saved(), classes), classes) for c in parts[1:]]
    task: Task = "binary" if len(classes) == 2 else "multiclass"
    return task, classes, [labels.codes.astype(np.intp), *others]


def is_quantity(cells: Cells) -> bool:
    """Numbers are classes only if there are two, or a few whole ones that recur."""
    if (numbers := as_numbers(cells)) is None:
        return False
    values = checked(cells, numbers, _STRAY)
    values = values[~np.isnan(values)]
    distinct = pd.unique(values)
    few = min(_MOST_NUMBERED_CLASSES, len(values) / _FEWEST_ROWS_A_CLASS)
    are_codes = len(distinct) <= few and (distinct == distinct.round()).all()
    return len(distinct) > 2 and not are_codes


def _require_classes(cells: Cells, labels: pd.Categorical, asked: Task | None) -> None:
    where, classes = f"{cells.origin.name}, column {cells.name!r}", list(labels.categories)
    remedy = "Choose another target, or group its labels."
    limits.require_within(where, len(classes), limits.CLASSES, "classes", remedy)
    if len(classes) < 2:
        held = f"every row has the target {classes[0]!r}" if classes else "no row has a target"
        raise DataError(f"{where}: {held}, so there is nothing to predict. Check data.target.")
    if len(classes) > max((labels.codes >= 0).sum() / 2, 2):
        raise DataError(f"{where}: most of its {len(classes):,} labels occur only once. {remedy}")
    counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(classes))
    rare = np.argsort(-counts, kind="stable")[2:]
    if asked != "multiclass" and 0 < counts[rare].sum() <= 1 + counts.sum() // 1000:
        row = int(np.isin(labels.codes, rare).argmax())
        raise cells.fault(
            row,
            f"{cells.shown(row)} is neither of the two labels that nearly every row has. Correct "
            'or empty the cell, or set data.task = "multiclass" if it is a class.',
        )
    if asked is not None and (asked == "binary") != (len(classes) == 2):
        raise DataError(
            f"{where}: data.task = {asked!r}, and the target has {len(classes)} classes: "
            f"{listed(classes)}. Correct the labels, or remove data.task."
        )


def for_target(model: Model, target: Cells, asked: Task | None) -> Model:
    """A logistic output is a class's probability if the target is labels, and else a rate."""
    if not model.task_is_open or asked == "multiclass":
        return model
    if model.link_function.curve == "sigmoid":
        asked = asked or _task_of(target, model.task)
    if asked in (None, model.task):
        return model
    return model.with_link(Link(asked, "sigmoid"))


def require_known_output(model: Model, rows: Rows, asked: Task | None) -> None:
    """Stop where a custom loss on labels may have left log-odds that pass for predictions."""
    if asked == "regression" or not model.task_is_open or model.objective not in _MAY_BE_CUSTOM:
        return
    if not np.isin(rows.target, (0, 1)).all():
        return
    raw = model.raw_predict(rows.frame[:: 1 + len(rows.target) // _ROWS])
    strays = np.mean((raw < _NEAR_LABELS[0]) | (raw > _NEAR_LABELS[1]))
    seems_custom = strays > _MOST_STRAYS or model.has_custom_loss
    if asked and not seems_custom:
        raise ConfigError(
            f"data.task = {asked!r}, and the model is a regression with the objective "
            f"{model.objective!r}. Remove data.task."
        )
    if seems_custom and not asked:
        raise ConfigError(
            "The target is 0 or 1, and the model seems to have a custom objective, which does not "
            'say what its output is. Set data.task = "binary" if that is log-odds, or '
            'data.task = "regression" if it predicts the target itself.'
        )


def _task_of(target: Cells, stated: Task) -> Task:
    numbers = read_numbers(target)
    values = numbers.values[~np.isnan(numbers.values)]
    if not len(values) and not numbers.unread.any():
        return stated
    if ((values > 0) & (values < 1)).any():
        return "regression" if ((values >= 0) & (values <= 1)).all() else stated
    return "binary" if len(np.unique(values)) <= 2 else stated
