"""What is explained must be what the user's own object predicts."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.errors import ModelError
from reportgen.inputs.table import Indices, Mask, Origin
from reportgen.measures.likely_column import Agrees, likely_column
from reportgen.measures.predictions import predictions_of
from reportgen.models.base import Model
from reportgen.models.links import shifted
from reportgen.models.own_predictions import overriding_class, own_labels, own_output
from reportgen.models.plumbing import first_line
from reportgen.rows import Floats

Agreement = Literal["given", "converted"]  # the rows on which the two were compared

_LEAST_TOLERANCE = 1e-6


def reconcile(
    model: Model,
    frame: pd.DataFrame,
    raw: Floats,
    given: Iterable[Any],
    origin: Origin,
    places: Indices,
) -> Agreement | None:
    """Raise unless the user's object agrees with `raw`; None if its library cannot run it.

    `given` are the rows of `frame` as the user has them, in each form that the object may take.
    """
    foreign = overriding_class(model.original, "predict", "predict_proba")
    errors: list[Exception] = []
    predictions = predictions_of(model, frame, raw)
    for agreement, rows in _attempts(model, frame, given):
        try:
            own = own_output(model, rows)
            labels = own_labels(model, rows) if foreign and _decides(model) else None
        except Exception as error:  # The user's own code may raise anything.
            errors.append(error)
            continue
        may_be_raw = not model.wrappers and (not foreign or model.task != "regression")
        ours = _counterpart(model, predictions, raw if may_be_raw else None, own)
        if own.shape != ours.shape:
            raise ModelError(
                f"The model's own predict gives an array of the shape {own.shape}, and its trees "
                f"give {ours.shape}. {_cause(model, foreign)}"
            )
        gaps = (np.abs(own - ours) - allowance(model, ours)).max(axis=1)
        differs = ~(gaps <= 0)
        if model.wrappers and len(rows := np.flatnonzero(differs)):
            differs[rows] = ~(gaps[rows] <= magnified(model, frame.iloc[rows], raw[rows]))
        if differs.any():
            raise ModelError(
                _mismatch(frame, own, ours, differs, origin, places) + _cause(model, foreign)
            )
        if labels is not None:
            _require_following(model, predictions, labels, foreign)
        return agreement
    if foreign:
        raise ModelError(
            f"The predict of {foreign} refuses the rows of {origin.name}: {first_line(errors[0])}. "
            "So nothing shows that it predicts what its trees do. Give rows that it takes."
        )
    return None


def allowance(model: Model, predictions: Floats) -> float:
    """How far the library's own arithmetic may move a prediction."""
    size = float(np.abs(predictions[np.isfinite(predictions)]).max(initial=0))
    # The predictions of a few rows may all be small differences of large leaves.
    if model.has("trees"):
        forest = model.trees
        size = max(size, np.abs(forest.offset).max(), forest.value.max(), -forest.value.min())
    else:
        size = max(size, 1.0)
    if model.task != "regression" or model.link_function.curve != "identity":
        size = min(size, float(np.abs(predictions).max()) + 1e-3 * size)
    return max(2 * model.tolerance, _LEAST_TOLERANCE) * size


def magnified(
    model: Model, frame: pd.DataFrame, raw: Floats, offset: Floats | None = None
) -> Floats:
    """What a wrapper makes of rounding in each row's raw output. An isotonic step may be steep."""
    moved, start = np.zeros(len(frame)), shifted(np.zeros_like(raw), offset)
    for step in 2 * model.tolerance * max(np.abs(raw).max(), 1) * np.eye(model.n_outputs):
        low, high = (predictions_of(model, frame, raw, start + sign * step) for sign in (-1, 1))
        moved += np.abs(high - low).reshape(len(frame), -1).max(axis=1)
    return moved


def against_the_odds(probabilities: Floats, classes: Indices) -> Mask:
    """The rows whose class is not the likeliest. Two classes may be parted at any threshold."""
    chosen = probabilities[np.arange(len(classes)), classes]
    unlikely = chosen < probabilities.max(axis=1) - 1e-5
    if probabilities.shape[1] == 2 and len(np.unique(classes)) == 2:
        second = probabilities[:, 1]
        order = np.argsort(second, kind="stable")
        # The threshold that fewest rows contradict.
        cut = second[order[np.cumsum(2 * classes[order] - 1).argmin()]]
        return np.where(classes == 1, second < cut - 1e-5, second > cut + 1e-5)
    return unlikely


def blame(
    frame: pd.DataFrame, differences: Floats, differs: Mask, agrees: Agrees | None = None
) -> str:
    """A sentence that names the likely column, with a trailing space; empty if there is none."""
    column = likely_column(frame, differences, differs, agrees)
    return f"The likely column is {column!r}. " if column else ""


def _attempts(
    model: Model, frame: pd.DataFrame, given: Iterable[Any]
) -> Iterator[tuple[Agreement, Any]]:
    yield from (("given", rows) for rows in given)
    yield from (("converted", rows) for rows in model.as_given(frame))


def _decides(model: Model) -> bool:
    """Whether a class of the user's chooses the labels."""
    has_both = model.classes is not None and hasattr(model.original, "predict_proba")
    return has_both and overriding_class(model.original, "predict") is not None


def _counterpart(model: Model, predictions: Floats, raw: Floats | None, own: Floats) -> Floats:
    """Our output in the form of theirs. Some objectives' `predict` gives the raw output."""
    linked = predictions.reshape(len(predictions), -1)
    forms = [linked, linked[:, 1:]] if model.task == "binary" else [linked]
    if raw is not None:
        forms += [raw, np.hstack([1 - raw, raw])]
    fitting = [form for form in forms if form.shape == own.shape]
    return min(fitting, key=lambda form: np.abs(form - own).mean(), default=linked)


def _require_following(
    model: Model, probabilities: Floats, labels: np.ndarray, foreign: str | None
) -> None:
    classes = pd.Index(model.classes or ()).get_indexer(pd.Index(labels))
    is_one_of_two = probabilities.shape[1] == 2 and len(set(classes)) == 1
    if (classes < 0).any() or is_one_of_two:  # Its own names, or a threshold beyond these rows.
        return
    if (differs := against_the_odds(probabilities, classes)).any():
        raise ModelError(
            f"The model's own predict gives classes that its probabilities contradict, in "
            f"{differs.sum():,} of {len(differs):,} rows. {_cause(model, foreign)}"
        )


def _mismatch(
    frame: pd.DataFrame, own: Floats, ours: Floats, differs: Mask, origin: Origin, places: Indices
) -> str:
    gaps = np.nan_to_num(np.abs(own - ours), nan=np.inf)
    row, output = np.unravel_index(gaps.argmax(), gaps.shape)
    return (
        f"The model's own predict differs from the trees that reportgen would explain, in "
        f"{differs.sum():,} of the {len(differs):,} rows compared. For {origin.name}, "
        f"{origin.unit} {places[row]}, it gives {own[row, output]:.6g} and the trees give "
        f"{ours[row, output]:.6g}. {blame(frame, (own - ours)[:, output], differs)}"
    )


def _cause(model: Model, foreign: str | None) -> str:
    if foreign:
        return (
            f"{foreign} has a predict of its own, which changes the rows or the result. Put that "
            "work in a Pipeline's step, or give the inner model with the rows that it gets."
        )
    if model.has_steps:
        return (
            "A step of the Pipeline may read the index, other rows or chance, or tell None from "
            "NaN. Give the Pipeline's last step alone, with the rows that it gets."
        )
    return (
        "Give each column the type, and the categories, that it had in training, and check "
        "model.missing. If the model was trained further after read_model, read it again."
    )
