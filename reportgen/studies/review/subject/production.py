"""What the config says is done with the trees' output: an offset added, a logarithm undone."""

from dataclasses import replace

from reportgen.config.schema import Config
from reportgen.errors import ConfigError, DataError
from reportgen.inputs.table import Cells
from reportgen.models.base import Model
from reportgen.models.wrappers.target import Logarithm, TransformedTarget
from reportgen.rows import Rows
from reportgen.terms import Task

_BOOSTERS = ("lightgbm", "xgboost", "catboost")
# A model that is read by its predictions has the method's name for its objective.
_METHODS = ("predict", "predict_proba", "decision_function")


def as_in_production(config: Config, model: Model) -> Model:
    if config.data.offset is not None:
        if why := _obstacle_to_offset(model):
            raise ConfigError(f"data.offset is added to a raw output, and {why}. Remove it.")
        model = model.for_offset()
    if config.model.target_transform is None:
        return model
    _require_regression(model.task)
    if model.wrappers:
        raise ConfigError(
            f"The {model.estimator} turns its predictions back by itself. "
            "Remove model.target_transform."
        )
    return TransformedTarget(model, None, Logarithm(config.model.target_transform))


def without_transform(config: Config, model: Model) -> Model:
    """The model as the user gave it, whose own predict knows of no `model.target_transform`."""
    is_ours = config.model.target_transform and isinstance(model, TransformedTarget)
    return model.inner if is_ours else model  # type: ignore[attr-defined]


def as_learned(config: Config, task: Task, rows: Rows, target: Cells) -> Rows:
    """The training rows as the trees that reportgen fits are to get them."""
    if rows.offset is not None and (task == "multiclass" or config.model.library not in _BOOSTERS):
        raise ConfigError(
            "reportgen fits a model with data.offset only for a number or two classes, and with "
            f"one of {', '.join(_BOOSTERS)}. Change model.library, or remove data.offset."
        )
    if config.model.target_transform is None:
        return rows
    _require_regression(task)
    logarithm = Logarithm(config.model.target_transform)
    if rows.target.min() <= logarithm.floor:
        raise DataError(
            f"{target.origin.name}, column {target.name!r}: model.target_transform = "
            f"{logarithm.name!r} needs every target to be above {logarithm.floor}. "
            + ('Use "log1p".' if rows.target.min() == 0 else "Remove it.")
        )
    return replace(rows, target=logarithm.forward(rows.target))


def _obstacle_to_offset(model: Model) -> str | None:
    if model.objective in _METHODS:
        return f"the {model.estimator} gives only its final predictions"
    if model.task != "regression" and model.wrappers:
        return "a calibrator never sees one"
    if model.n_outputs > 1:
        return f"the {model.estimator} has one for each class"
    return None


def _require_regression(task: Task) -> None:
    if task != "regression":
        raise ConfigError(
            "model.target_transform is for a model that predicts a number, and this one predicts "
            "classes. Remove it."
        )
