"""The type in which the user holds a column, and the way back to it from an aligned frame."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.models.base import Column
from reportgen.models.columns import labels_of
from reportgen.rows import Floats

_SECONDS_IN_A_DAY = 86_400
_SECONDS_IN_A_YEAR = 365.2425 * _SECONDS_IN_A_DAY
_EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Form:
    dtype: Any
    missing: Any  # how a column of objects writes a missing value
    example: Any  # stands in for the column in a refit that drops it

    @classmethod
    def of(cls, values: pd.Series, missing: Any = np.nan) -> "Form":
        """`missing` serves if the values have no gap to show theirs."""
        gaps = values.isna().to_numpy()
        if values.dtype == object and gaps.any():
            missing = values.iloc[gaps.argmax()]
        return cls(values.dtype, missing, missing if gaps.all() else values.iloc[gaps.argmin()])

    def constant(self, rows: int) -> pd.Series:
        return pd.Series([self.example] * rows, dtype=self.dtype)

    def restored(self, values: pd.Series, column: Column) -> pd.Series:
        """An aligned column in this form. Values that the form cannot hold stay as they are."""
        if isinstance(values.dtype, pd.CategoricalDtype):
            return self._labels(values)
        numbers = values.to_numpy()
        if column.holds == "dates":
            return self._dates(numbers)
        if column.holds == "durations":
            return pd.Series(_spans(numbers * _SECONDS_IN_A_DAY)).astype(self.dtype)
        if pd.api.types.is_object_dtype(self.dtype):
            return pd.Series(np.where(np.isnan(numbers), self.missing, numbers), dtype=object)
        plain = pd.Series(numbers)
        return _cast(plain, self.dtype) if self.dtype.kind in "fiub" else plain

    def _labels(self, values: pd.Series) -> pd.Series:
        if isinstance(self.dtype, pd.CategoricalDtype):
            known, used = self.dtype.categories, values.cat.remove_unused_categories()
            others = used.cat.categories[~used.cat.categories.isin(known)]
            levels = known.append(others) if len(others) else known
            return pd.Series(used.array.set_categories(levels, ordered=self.dtype.ordered))
        labels = pd.Series(labels_of(values, self.missing), dtype=object)
        return _cast(labels, self.dtype)

    def _dates(self, years: Floats) -> pd.Series:
        moments = pd.Series(np.datetime64(0, "ms") + _spans((years - 1970) * _SECONDS_IN_A_YEAR))
        unit = getattr(self.dtype, "pyarrow_dtype", self.dtype)
        if getattr(unit, "tz", None) is not None:
            moments = moments.dt.tz_localize("UTC")
        return moments.astype(self.dtype)


def column_for(column: Column, values: pd.Series) -> Column:
    """A column about which the steps say nothing, as what the user holds in it."""
    if values.dtype.kind in "Mm":
        return replace(column, holds="dates" if values.dtype.kind == "M" else "durations")
    if values.dtype.kind in "iu":
        is_number = not (values.astype(np.float64).abs() >= _EXACT_INTEGERS).any()
    elif values.dtype == object:
        is_number = pd.api.types.infer_dtype(values) in ("floating", "mixed-integer-float")
    else:
        is_number = values.dtype.kind in "fb"
    return column if is_number else replace(column, kind="text")


def time_as_numbers(values: pd.Series) -> Floats:
    """Dates in years, such as 2024.5, and durations in days."""
    if values.dtype.kind == "m":
        return pd.TimedeltaIndex(values).to_numpy() / np.timedelta64(1, "D")
    moments = pd.DatetimeIndex(pd.to_datetime(values, utc=True)).tz_localize(None).as_unit("ms")
    seconds = (moments.to_numpy() - np.datetime64(0, "ms")) / np.timedelta64(1, "s")
    return 1970 + seconds / _SECONDS_IN_A_YEAR


def _spans(seconds: Floats) -> np.ndarray:
    """To the millisecond, which a number of years holds exactly."""
    return (seconds * 1000).round().astype("m8[ms]")


def _cast(values: pd.Series, dtype: Any) -> pd.Series:
    """The values in `dtype`, if it holds them exactly."""
    try:
        with np.errstate(all="ignore"):
            cast = values.astype(dtype)
    except (TypeError, ValueError):
        return values
    gaps = values.isna().to_numpy()
    if (cast.isna().to_numpy() != gaps).any():
        return values
    return cast if (cast[~gaps].to_numpy() == values[~gaps].to_numpy()).all() else values
