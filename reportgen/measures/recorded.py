"""The model's predictions against those that the user's own system recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from reportgen.errors import DataError
from reportgen.inputs.cells.labels import through_levels
from reportgen.inputs.cells.numbers import checked, read_numbers
from reportgen.inputs.table import Cells, Indices, Mask, listed
from reportgen.measures.likely_column import Agrees
from reportgen.measures.predictions import Predicted, predict_raw, predicted_from
from reportgen.measures.reconciliation import against_the_odds, allowance, blame, magnified
from reportgen.models.base import Model
from reportgen.models.links import shifted
from reportgen.rows import Floats, Rows

_DIGITS = 12  # beyond these, a difference is arithmetic and not rounding
_MANY = 0.1  # of the rows


@dataclass(frozen=True)
class _Comparison:
    """One way to read the recorded column."""

    differences: Floats
    differs: Mask
    ours: np.ndarray
    is_telling: bool = True  # the rounding leaves something to compare
    agrees: Agrees | None = None


def match_recorded(
    model: Model, given: Rows, raw: Floats, cells: Cells, classes: Sequence[str]
) -> int:
    """The number of rows that have a recorded prediction. Raises unless all of them match."""
    values, are_classes = _read(cells, classes)
    rows = np.flatnonzero(~np.isnan(values))
    if not len(rows):
        raise DataError(
            f"{cells.origin.name}, column {cells.name!r}: no row has a recorded prediction. "
            "Fill it in, or remove data.prediction."
        )
    given, raw, values = given.take(rows), raw[rows], values[rows]
    if are_classes:
        found = [_as_classes(predicted_from(model, given, raw), values.astype(np.intp), classes)]
    else:
        found = list(_as_numbers(model, given, raw, values))
    if any(each.is_telling and not each.differs.any() for each in found):
        return len(rows)
    raise _mismatch(given.frame, cells.take(rows), found)


def _read(cells: Cells, classes: Sequence[str]) -> tuple[Floats, bool]:
    """The recorded numbers, or indices of classes, with NaN for none; and which they are."""
    if classes:
        codes = through_levels(cells.as_saved(), classes).codes
        if (codes < len(classes)).all():
            return np.where(codes < 0, np.nan, codes), True
    numbers = read_numbers(cells)
    if classes and (strange := numbers.unread & (codes >= len(classes))).any():
        row = int(strange.argmax())
        raise cells.fault(
            row,
            f"{cells.shown(row)} is neither a number nor one of the classes {listed(classes)}. "
            "Set data.prediction to the column of recorded predictions.",
        )
    values = checked(cells, numbers)
    return values, bool(np.isin(values[~np.isnan(values)], range(len(classes))).all())


def _outputs(model: Model, rows: Rows, raw: Floats) -> Iterator[Floats]:
    """What a system may record: a value, a class's probability or percentage, or a raw score."""
    linked = predicted_from(model, rows, raw).predictions
    shares = [linked] if model.task == "regression" else [*linked.T[::-1], linked.max(axis=1)]
    yield from shares
    curve = model.link_function.curve
    is_calibrated = curve == "custom" and model.task != "regression"
    if is_calibrated or curve in ("sigmoid", "softmax", "probability"):
        yield from (100 * share for share in shares)
    # A raw score would show nothing of a wrapper, nor a rate without it of the offset.
    if curve not in ("identity", "probability", "custom"):
        yield from shifted(raw, rows.offset).T


def _as_classes(found: Predicted, recorded: Indices, classes: Sequence[str]) -> _Comparison:
    probabilities = found.predictions
    differs = against_the_odds(probabilities, recorded)
    if found.threshold:  # It may give every row the less likely class.
        differs &= found.classes != recorded
    shortfall = 1 - probabilities[np.arange(len(recorded)), recorded]
    likeliest = np.array(classes, dtype=object)[found.classes]
    return _Comparison(np.where(differs, shortfall, 0), differs, likeliest)


def _as_numbers(model: Model, given: Rows, raw: Floats, recorded: Floats) -> Iterator[_Comparison]:
    step = _last_digits(recorded)
    steep = magnified(model, given.frame, raw, given.offset) if model.wrappers else 0.0

    def agrees(form: int, room: Floats, frame: pd.DataFrame, rows: Indices) -> Mask:
        changed = replace(given.take(rows), frame=frame)
        ours = next(islice(_outputs(model, changed, predict_raw(model, frame)), form, None))
        return np.abs(recorded[rows] - ours) <= room[rows]

    for form, ours in enumerate(_outputs(model, given, raw)):
        is_percent = model.task != "regression" and ours.max() > 1
        differences = recorded - ours
        slack = allowance(model, ours) + steep * (100 if is_percent else 1)
        room = step / 2 + slack
        is_rounded = np.abs(differences) <= room
        is_cut_off = (np.abs(recorded) <= np.abs(ours) + slack) & (
            np.abs(differences) <= step + slack
        )
        is_telling = len(ours) == 1 or bool(np.median(step) <= np.ptp(ours) + np.min(slack))
        differs = ~is_rounded & ~is_cut_off.all()
        yield _Comparison(differences, differs, ours, is_telling, partial(agrees, form, room))


def _last_digits(values: Floats) -> Floats:
    """The worth of each value's last digit, rounded to some decimals or to significant digits."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    if (narrow == values).all():  # 0.12 was stored as 0.119999997
        values = narrow.astype(str).astype(np.float64)
    is_sized = np.isfinite(values) & (values != 0)
    if not is_sized.any():
        return np.ones(len(values))
    sized = np.abs(values[is_sized])
    first = np.floor(np.log10(sized) + 1e-14)
    digits = np.full(len(sized), _DIGITS)
    for count in range(_DIGITS - 1, 0, -1):
        scaled = sized / 10 ** (first - count + 1)
        digits[np.abs(scaled - scaled.round()) <= 1e-14 * scaled] = count
    step = np.full(len(values), 10 ** (first - digits + 1).min())
    step[is_sized] = np.maximum(step[is_sized], 10 ** (first - digits.max() + 1))
    return step


def _nearest(found: Sequence[_Comparison]) -> _Comparison:
    """The reading that many rows match, or else the closest. The first is the usual one."""
    sizes = np.array([np.abs(each.differences).mean() for each in found])
    matched = np.array([each.is_telling * (~each.differs).mean() for each in found])
    if matched.max() >= _MANY:
        return found[int(matched.argmax())]
    sizes[0] /= 2
    return found[int(sizes.argmin())]


def _mismatch(frame: pd.DataFrame, cells: Cells, found: Sequence[_Comparison]) -> DataError:
    nearest = _nearest(found)
    if not nearest.differs.any():
        return DataError(
            f"{cells.origin.name}, column {cells.name!r}: the recorded predictions are rounded "
            "too far to tell one model from another. Record more digits."
        )
    row = int(np.where(nearest.differs, np.abs(nearest.differences), -1).argmax())
    ours = nearest.ours[row]
    column = blame(frame, nearest.differences, nearest.differs, nearest.agrees)
    return cells.fault(
        row,
        f"the recorded prediction is {cells.shown(row)}, and the model gives "
        f"{f'{ours:.6g}' if isinstance(ours, float) else repr(ours)}. This is the worst of "
        f"{nearest.differs.sum():,} rows in {len(frame):,} that differ by more than rounding. "
        + (
            f"{column}Check that its values, units and codes are those that your system uses."
            if column
            else "No one column accounts for that. Check that this model made these predictions."
        ),
    )
