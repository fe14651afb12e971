"""Columns that the config names for an analysis, whether or not the model reads them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reportgen.inputs.align import Values
from reportgen.inputs.cells.dates import moments_of, years_of, years_of_periods
from reportgen.inputs.cells.labels import own_labels
from reportgen.inputs.cells.numbers import lowered
from reportgen.inputs.features import Feature, typed, typed_like
from reportgen.inputs.table import Cells, mask_of, text_series
from reportgen.rows import Floats, Rows

Kind = Literal["number", "date", "label"]

_ZONE = r"(?i)(\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?) ?(?:utc|gmt)?[+-]\d\d:?(?:\d\d)?\s*$"


@dataclass(frozen=True)
class Named:
    """Its values ride in `Rows.named`, so that they follow every sample and split."""

    name: str  # as the data spells it
    kind: Kind
    place: int  # in `Rows.named`, which holds dates as years and labels as their indices
    labels: tuple[str, ...] = ()
    feature: int | None = None  # among the model's columns, if it is one

    def of(self, rows: Rows) -> pd.Series:
        """Floats, dates with no zone, or a Categorical of text."""
        assert rows.named is not None
        values = rows.named[:, self.place]
        if self.kind == "label":
            codes = np.nan_to_num(values, nan=-1).astype(np.intp)
            return pd.Series(pd.Categorical.from_codes(codes, self.labels), name=self.name)
        return pd.Series(moments_of(values) if self.kind == "date" else values, name=self.name)


def read_named(
    parts: Sequence[Cells], place: int, asked: Kind | None, words: frozenset[str]
) -> tuple[Named, list[Floats]]:
    """A column and its values in each table. Unless it is `asked`, the first says what it holds."""
    if asked == "date":
        return Named(parts[0].name, "date", place), [_dates(cells) for cells in parts]
    first, *others = parts if asked == "label" else map(_without_zone, parts)
    if asked == "label" or _are_truths(first):
        feature = Feature(place, "category", own_labels(first, words))
    else:
        feature = Feature(place, *typed(first, words))
    sides = [feature.values, *(typed_like(cells, feature) for cells in others)]
    last = sides[-1]  # whose labels include the first's
    if isinstance(last, pd.Categorical):
        labels = tuple(map(str, last.categories))
        return Named(first.name, "label", place, labels), list(map(_indices, sides))
    kind: Kind = "date" if feature.kind == "date" else "number"
    return Named(first.name, kind, place), list(map(np.asarray, sides))


def _dates(cells: Cells) -> Floats:
    cells = _without_zone(cells)
    if (years := years_of(cells)) is not None:
        return years
    years = years_of_periods(cells)
    if (unread := np.isnan(years) & mask_of(lowered(cells).is_valid())).any():
        row = int(unread.argmax())
        raise cells.fault(
            row,
            f"{cells.shown(row)} is not a date. Give data.date a column of dates, such as "
            "2024-01-31, or of periods, such as 2024-01 or 2024Q1.",
        )
    return years


def _without_zone(cells: Cells) -> Cells:
    """A day belongs to the month that the local clock showed."""
    if cells.values.dtype.kind == "M":
        return replace(cells, values=pd.Series(pd.DatetimeIndex(cells.values).tz_localize(None)))
    if cells.values.dtype.kind not in "OU":
        return cells
    text = cells.text()
    if not pc.any(pc.match_substring_regex(text, _ZONE)).as_py():
        return cells
    return replace(cells, values=text_series(pc.replace_substring_regex(text, _ZONE, r"\1")))


def _are_truths(cells: Cells) -> bool:
    if cells.values.dtype.kind not in "bOU":
        return False
    return set(pc.unique(lowered(cells).drop_null())[:3].to_pylist()) <= {"true", "false"}


def _indices(labels: Values) -> Floats:
    codes = pd.Categorical(labels).codes
    return np.where(codes < 0, np.nan, codes)
