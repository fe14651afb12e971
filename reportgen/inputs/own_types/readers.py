"""The ways in which pandas may have read a column of a text file. Each raises if it cannot."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from reportgen.inputs.cells.dates import years_of
from reportgen.inputs.cells.numbers import MISSING_TO_PANDAS, checked, read_numbers
from reportgen.inputs.table import Cells
from reportgen.models.base import Column
from reportgen.models.pipeline.forms import Form

Reader = Callable[[Cells], pd.Series]

_ISO_DATE = r"\d{4}-\d\d-\d\d"
_DURATION = r"-?\d+ days"


def floats(cells: Cells) -> pd.Series:
    """Numbers as people write them."""
    return pd.Series(checked(cells, read_numbers(cells), percent=False))


def numbers(cells: Cells) -> pd.Series:
    """Integers where each cell is written as one, and none is missing."""
    values = floats(cells)
    if not ((values % 1 == 0).all() and _written(cells).str.fullmatch(r"\s*[+-]?\d+\s*").all()):
        return values
    return pd.to_numeric(_written(cells))


def plain_numbers(cells: Cells) -> pd.Series:
    """To pandas, "$5" and "yes" are text."""
    written = text(cells).dropna().astype(object)
    pd.to_numeric(written.str.replace(",", ".") if cells.origin.decimal == "," else written)
    return numbers(cells)


def nullable_integers(cells: Cells) -> pd.Series:
    return floats(cells).astype("Int64")


def truths(cells: Cells) -> pd.Series:
    words = text(cells).astype(object).str.lower()
    values = words.map({"true": True, "false": False})
    if values.count() != words.count():
        raise ValueError("a cell is neither true nor false")
    return values


def nullable_truths(cells: Cells) -> pd.Series:
    return truths(cells).astype("boolean")


def text(cells: Cells) -> pd.Series:
    written = _written(cells)
    return written.mask(written.isin(MISSING_TO_PANDAS))


def literal_text(cells: Cells) -> pd.Series:
    """With "NA" and "None" as labels."""
    written = _written(cells)
    return written.mask(written == "")


def text_with_none(cells: Cells) -> pd.Series:
    values = text(cells).astype(object)
    return values.where(values.notna(), None)


def nullable_text(cells: Cells) -> pd.Series:
    return text(cells).astype("string")


def text_with_blanks(cells: Cells) -> pd.Series:
    return _written(cells)


def dates(cells: Cells) -> pd.Series:
    written = text(cells)
    if not written.dropna().str.match(_ISO_DATE).all():
        if (years := years_of(cells)) is None:
            raise ValueError("the cells are not dates")
        moments = Form(np.dtype("M8[ms]"), None, None)
        return moments.restored(pd.Series(years), Column(cells.name, holds="dates"))
    # A zone's name is lost in a file, so a summer and a winter offset would give other hours.
    moments_read = pd.to_datetime(written, format="ISO8601")
    if moments_read.dtype.kind != "M":
        raise ValueError("the dates have several offsets")
    return moments_read


def durations(cells: Cells) -> pd.Series:
    if not (written := text(cells)).dropna().str.match(_DURATION).all():
        raise ValueError("the cells are not durations")
    return pd.to_timedelta(written)


def number_categories(cells: Cells) -> pd.Series:
    values = floats(cells)
    is_whole = (values.dropna() % 1 == 0).all()
    labels = values.astype("Int64").astype(object) if is_whole else values
    return pd.Series(pd.Categorical(labels.where(values.notna(), None).tolist()))


def truth_categories(cells: Cells) -> pd.Series:
    return truths(cells).astype("category")


def text_categories(cells: Cells) -> pd.Series:
    return text(cells).astype("category")


def like_pandas(cells: Cells) -> pd.Series:
    for reader in (plain_numbers, truths):
        with suppress(ValueError):
            return reader(cells)
    return text(cells)


def _written(cells: Cells) -> pd.Series:
    return pd.Series(cells.text().fill_null("").to_numpy(zero_copy_only=False))


# The first that can read a column gives what `pandas.read_csv` gives.
READERS: tuple[Reader, ...] = (
    *(plain_numbers, truths, nullable_truths, truth_categories, text, dates, durations),
    *(floats, nullable_integers, number_categories, text_categories),
    *(literal_text, text_with_none, nullable_text, text_with_blanks),
)
