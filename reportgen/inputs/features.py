"""What each column is, where no model says: a number, a date, a label, or no feature at all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.errors import DataError
from reportgen.inputs import limits
from reportgen.inputs.align import Values
from reportgen.inputs.cells.dates import days_of, years_of
from reportgen.inputs.cells.labels import own_labels, through_levels
from reportgen.inputs.cells.numbers import (
    MISSING_WORDS,
    Numbers,
    checked,
    is_numeric,
    numbers_of,
    read_numbers,
)
from reportgen.inputs.names import is_unnamed
from reportgen.inputs.table import Cells, Table

Kind = Literal["number", "date", "duration", "category"]
Reason = Literal["unnamed", "empty", "identifier"]

_SAMPLE_ROWS = 2000
_FEW_LEVELS = 20
_LABEL = r"(?i)^\s*(0\d+|yes|no)\s*$"  # could be read as a number, but is meant as a label
_TEXT_AMONG_NUMBERS = (
    "Correct the cell, empty it if the value is missing, "
    "or list the column in data.categorical or data.exclude."
)


@dataclass(frozen=True)
class Feature:
    index: int  # of its column in the table
    kind: Kind
    values: Values


def infer_features(
    table: Table, candidates: Sequence[int], categorical: Collection[int], words: Collection[str]
) -> tuple[list[Feature], dict[int, Reason]]:
    """The columns that a model can be fitted on, and why each other one is left out."""
    features = []
    left_out: dict[int, Reason] = {}
    for index in candidates:
        if is_unnamed(table.names[index]):
            left_out[index] = "unnamed"
            continue
        cells = table.column(index)
        kind: Kind
        if index in categorical:
            kind, values = "category", own_labels(cells, words)
        else:
            kind, values = typed(cells, words)
        if pd.isna(values).all():
            left_out[index] = "empty"
        elif kind == "category" and index not in categorical and _is_identifier(values):
            left_out[index] = "identifier"
        else:
            features.append(Feature(index, kind, values))
    return features, left_out


def typed(cells: Cells, words: Collection[str]) -> tuple[Kind, Values]:
    """A column as what it holds. `words` are those that mean a missing value in its file."""
    if (numbers := as_numbers(cells)) is not None:
        values = checked(cells, numbers, _TEXT_AMONG_NUMBERS)
        where = f"{cells.origin.name}, column {cells.name!r}"
        limits.require_magnitude(where, values, limits.FEATURE)
        return "number", values
    if not _is_declared_category(cells) and (days := days_of(cells)) is not None:
        return "duration", days
    if (years := years_of(cells)) is not None:
        return "date", years
    return "category", own_labels(cells, words)


def typed_like(cells: Cells, feature: Feature) -> Values:
    """A held-out column, read as its namesake in the training rows was."""
    if isinstance(feature.values, pd.Categorical):
        return through_levels(cells.as_saved(), list(feature.values.categories))
    if feature.kind == "date" and (years := years_of(cells)) is not None:
        return years
    if feature.kind == "duration" and (days := days_of(cells)) is not None:
        return days
    return numbers_of(cells, limit=limits.FEATURE)


def as_numbers(cells: Cells) -> Numbers | None:
    """The cells as numbers if that is what they are meant to be, stray text or not."""
    if is_numeric(cells.values):
        return read_numbers(cells)
    if cells.values.dtype.kind in "Mm" or _is_declared_category(cells):
        return None
    sample = _sample(cells)
    numbers = read_numbers(sample)
    if numbers.unread.any() and np.isnan(numbers.values).all():
        return None
    if pc.any(pc.match_substring_regex(sample.text(), _LABEL)).as_py():
        return None
    if len(sample.values) < len(cells.values):
        numbers = read_numbers(cells)
    return numbers if _text_is_stray(cells, numbers) else None


def missing_words(table: Table) -> frozenset[str]:
    """Which of "NA", "None" and the like the table uses for a missing number."""
    if table.reading.get("format") not in ("text", "xlsx"):
        return frozenset()  # other tables have a missing value of their own
    words: set[str] = set()
    for index in range(len(table.names)):
        try:
            sample = _sample(table.column(index))
        except DataError:  # reported if the column is used
            continue
        lowered = pc.utf8_lower(pc.utf8_trim_whitespace(sample.text()))
        if found := MISSING_WORDS.intersection(pc.unique(lowered).to_pylist()) - words:
            numbers = read_numbers(sample)
            if not numbers.unread.any() and not np.isnan(numbers.values).all():
                words |= found
    return frozenset(words)


def _sample(cells: Cells) -> Cells:
    rows = len(cells.values)
    return cells.take(np.arange(0, rows, rows // _SAMPLE_ROWS)) if rows > _SAMPLE_ROWS else cells


def _is_declared_category(cells: Cells) -> bool:
    return isinstance(cells.values.dtype, pd.CategoricalDtype)


def _text_is_stray(cells: Cells, numbers: Numbers) -> bool:
    """Tells a slip among numbers from labels such as 1, 2, 3 and "4+"."""
    strays = int(numbers.unread.sum())
    if not strays:
        return True
    read = numbers.values[~np.isnan(numbers.values)]
    if len(read) > strays and strays <= max(1, 0.02 * len(read)):
        return True
    texts = pc.count_distinct(cells.text().filter(pa.array(numbers.unread))).as_py()
    return texts <= 5 and len(pd.unique(read)) > _FEW_LEVELS


def _is_identifier(labels: pd.Categorical) -> bool:
    """Names, ids and free text: most labels occur once or twice, so none can generalise."""
    levels, filled = len(labels.categories), int((labels.codes >= 0).sum())
    return levels > filled / 2 and (levels > _FEW_LEVELS or levels == len(labels))
