"""Whether the numbers of a text file were float32 when a Pipeline was trained.

Steps compute in the precision that they are given, and a last digit can decide a split. Each
threshold is a training value or lies midway between two, so the right precision reproduces more.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np
import pandas as pd

from reportgen.engine.forest import Forest
from reportgen.errors import DataError, InputError
from reportgen.inputs.own_types.readings import bound
from reportgen.models.base import Model
from reportgen.rows import Floats

Types = frozenset[tuple[int, str]]

_ROWS = 2000
_MARGIN = 2  # thresholds; one more or less may be chance
_COLUMNS_TRIED_ALONE = 40
_NEIGHBOURS = np.arange(3)  # on each side of a threshold, since training may have lacked some
_TELLING_DIGITS = 7  # shorter decimals are written the same from either precision


def narrow_types(model: Model, rows: pd.DataFrame, source: str) -> dict[int, str]:
    """The narrower type of each column that had one. `rows` hold just the model's columns."""
    sample = rows.iloc[:: 1 + len(rows) // _ROWS]
    columns = {at: sample.iloc[:, at] for at, c in enumerate(model.columns) if c.kind != "category"}
    floats = {at: "float32" for at, values in columns.items() if _may_be_float32(values)}
    if not floats:
        return {}
    small = {at: "int16" for at, values in columns.items() if _may_be_int16(values)}
    shown = {at: "float32" for at in floats if _has_many_digits(columns[at])}

    @cache
    def merit(types: Types) -> int:
        return _merit(model, narrowed(sample, dict(types)))

    trials = [frozenset(types.items()) for types in (shown, {}, floats, floats | small)]
    best = max(trials, key=merit)
    for at in floats if len(floats) <= _COLUMNS_TRIED_ALONE else ():
        trials.append(best ^ {(at, "float32")})
        best = max(best, trials[-1], key=merit)
    for rival in dict.fromkeys(trials):
        # Many digits that float32 accounts for are evidence of their own.
        if rival != best and rival >= shown.items() and merit(rival) + _MARGIN > merit(best) >= 0:
            _require_alike(model, sample, best, rival, source)
    return dict(best)


def _require_alike(
    model: Model, rows: pd.DataFrame, best: Types, rival: Types, source: str
) -> None:
    first, second = (_predicted(model, narrowed(rows, dict(types))) for types in (best, rival))
    if not np.array_equal(first, second):
        name = rows.columns[min(best ^ rival)[0]]
        raise DataError(
            f"{source}, column {name!r}: its numbers could be float32 or float64, and the "
            "Pipeline's predictions depend on it. Save the rows as Parquet, which stores the type."
        )


def _predicted(model: Model, rows: pd.DataFrame) -> Floats:
    model, frame = bound(model, rows)
    return model.raw_predict(frame)


def narrowed(rows: pd.DataFrame, types: Mapping[int, str]) -> pd.DataFrame:
    """Training rows may have gaps, or large values, where the held-out ones are small integers."""
    fitting = (at for at in types if types[at] == "float32" or _may_be_int16(rows.iloc[:, at]))
    return rows.astype({rows.columns[at]: types[at] for at in fitting})


def _may_be_float32(values: pd.Series) -> bool:
    """Whether each is a float32, written in full or with the fewest digits that tell which."""
    if values.dtype != np.float64 or values.isna().all():
        return False
    wide = values.dropna().to_numpy()
    with np.errstate(over="ignore"):
        narrow = wide.astype(np.float32)
    return bool(((narrow == wide) | (narrow.astype(str).astype(np.float64) == wide)).all())


def _may_be_int16(values: pd.Series) -> bool:
    return values.dtype == np.int64 and bool(values.abs().max() < 2**15)


def _has_many_digits(values: pd.Series) -> bool:
    return any(float(f"{value:.{_TELLING_DIGITS}g}") != value for value in values.dropna())


def _merit(model: Model, rows: pd.DataFrame) -> int:
    try:
        model, frame = bound(model, rows)
        return _reproduced(model.trees, model.encode(frame))
    except InputError:
        return -1


def _reproduced(forest: Forest, encoded: Floats) -> int:
    """How many distinct thresholds these rows account for."""
    count = 0
    nodes = pd.DataFrame({"column": forest.column, "threshold": forest.threshold})
    for column, own in nodes[forest.column >= 0].drop_duplicates().groupby("column"):
        values = np.unique(encoded[:, column])
        if not len(values := values[np.isfinite(values)]):
            continue
        cuts = own["threshold"].to_numpy()[:, None]
        after = np.searchsorted(values, cuts, side="right")
        above = values.take(after + _NEIGHBOURS, mode="clip")
        below = values.take(after - 1 - _NEIGHBOURS, mode="clip")
        middles = ((below[:, :, None] + above[:, None, :]) / 2).reshape(len(cuts), -1)
        with np.errstate(over="ignore"):
            just_below = np.nextafter(above[:, :1].astype(np.float32), np.float32(-np.inf))
            made = np.hstack([middles, middles.astype(np.float32), just_below])
        count += int(np.isclose(made, cuts, rtol=1e-13, atol=0).any(axis=1).sum())
    return count
