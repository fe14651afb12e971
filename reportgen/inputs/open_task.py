"""Whether a model is a classifier, where its objective serves labels and numbers alike."""

import numpy as np

from reportgen.errors import ConfigError
from reportgen.inputs.cells.numbers import read_numbers
from reportgen.inputs.table import Cells
from reportgen.models.base import Model
from reportgen.models.links import Link
from reportgen.rows import Rows
from reportgen.terms import Task

# Least squares on 0 and 1 strays a little past both. Log-odds go far beyond.
_NEAR_LABELS = (-0.25, 1.25)
_MOST_STRAYS = 0.1
_ROWS = 5000
_MAY_BE_CUSTOM = ("custom", "reg:squarederror")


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
    if ((values > 0) & (values < 1)).any():
        return "regression" if ((values >= 0) & (values <= 1)).all() else stated
    return "binary" if len(np.unique(values)) <= 2 else stated
