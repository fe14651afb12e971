"""The model's predictions against those that the user's own system recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.errors import DataError
from reportgen.inputs.labels import through_levels
from reportgen.inputs.numbers import checked, read_numbers
from reportgen.inputs.table import Cells, Indices, Mask, listed
from reportgen.measures.reconciliation import against_the_odds, allowance, blame
from reportgen.models.base import Floats, Model

_DIGITS = 12  # beyond these, a difference is arithmetic and not rounding
_LOOSEST = 0.5  # of the predictions' range, for the rounding to leave something to compare


@dataclass(frozen=True)
class _Comparison:
    """One way to read the recorded column."""

    differences: Floats
    differs: Mask
    ours: Sequence[object]  # for a message
    is_telling: bool = True


def match_recorded(
    model: Model, frame: pd.DataFrame, raw: Floats, cells: Cells, classes: Sequence[str]
) -> int:
    """The number of rows that have a recorded prediction. Raises unless all of them match."""
    numbers = read_numbers(cells)
    labels = through_levels(cells.as_saved(), classes).codes if classes else None
    is_label = labels is not None and bool((labels < len(classes)).all())
    if labels is not None and not is_label and numbers.unread.any():
        row = int((numbers.unread & (labels >= len(classes))).argmax())
        raise cells.fault(
            row,
            f"{cells.shown(row)} is neither a number nor one of the classes {listed(classes)}. "
            "Set data.prediction to the column of recorded predictions.",
        )
    values = numbers.values if is_label else checked(cells, numbers)
    rows = np.flatnonzero(labels >= 0 if labels is not None and is_label else ~np.isnan(values))
    if not len(rows):
        raise DataError(
            f"{cells.origin.name}, column {cells.name!r}: no row has a recorded prediction. "
            "Fill it in, or remove data.prediction."
        )
    raw, values = raw[rows], values[rows]
    found = (
        list(_as_classes(model, raw, labels[rows], classes))
        if labels is not None and is_label
        else []
    )
    if classes and np.isin(values, range(len(classes))).all() and not found:
        found += _as_classes(model, raw, values.astype(np.intp), classes)
    if not found:
        found += (_as_numbers(model, ours, values) for ours in _outputs(model, raw))
    if any(each.is_telling and not each.differs.any() for each in found):
        return len(rows)
    raise _mismatch(frame.iloc[rows], cells.take(rows), found)


def _outputs(model: Model, raw: Floats) -> Iterator[Floats]:
    """What a system may record: a value, a class's probability or percentage, or a raw score."""
    linked = model.link(raw)
    shares = [linked] if model.task == "regression" else [*linked.T[::-1], linked.max(axis=1)]
    yield from shares
    if model.link_function.curve in ("sigmoid", "softmax", "probability"):
        yield from (100 * share for share in shares)
    if model.link_function.curve not in ("identity", "probability"):
        yield from raw.T


def _as_classes(
    model: Model, raw: Floats, recorded: Indices, classes: Sequence[str]
) -> Iterator[_Comparison]:
    probabilities = model.link(raw)
    recorded = recorded.astype(np.intp)
    differs = against_the_odds(probabilities, recorded)
    shortfall = 1 - probabilities[np.arange(len(recorded)), recorded]
    likeliest = np.array(classes, dtype=object)[probabilities.argmax(axis=1)]
    yield _Comparison(np.where(differs, shortfall, 0), differs, likeliest.tolist())


def _as_numbers(model: Model, ours: Floats, recorded: Floats) -> _Comparison:
    step, slack = _last_digits(recorded), allowance(model, ours)
    differences = recorded - ours
    rounded = ~(np.abs(differences) <= step / 2 + slack)
    cut_off = np.abs(ours) - np.abs(recorded)  # as by a cast to an integer
    is_cut = (cut_off >= -slack) & (np.abs(differences) <= step + slack)
    is_telling = len(ours) == 1 or bool(np.median(step) / 2 <= _LOOSEST * np.ptp(ours) + slack)
    return _Comparison(differences, rounded & ~is_cut.all(), ours.tolist(), is_telling)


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


def _mismatch(frame: pd.DataFrame, cells: Cells, found: Sequence[_Comparison]) -> DataError:
    nearest = min(found, key=lambda each: float(np.abs(each.differences).mean()))
    if not nearest.differs.any():
        return DataError(
            f"{cells.origin.name}, column {cells.name!r}: the recorded predictions are rounded "
            "too far to tell one model from another. Record more digits."
        )
    row = int(np.where(nearest.differs, np.abs(nearest.differences), -1).argmax())
    ours = nearest.ours[row]
    column = blame(frame, nearest.differences, nearest.differs)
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
