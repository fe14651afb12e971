"""A header that goes on below its first row: units, or names under the name of a group."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.inputs.cells.labels import tidy
from reportgen.inputs.cells.numbers import parse_numbers
from reportgen.inputs.table import Indices

_MOST_ROWS = 3
_ROWS_BELOW = 100
_UNIT = re.compile(r"\(\D.*\)|\[.+\]|（.+）")


def further_rows(columns: list[pa.Array], rows: Indices, decimal: str | None) -> Indices:
    """Of the first `rows`, those that hold no number, and words above the columns of numbers."""
    count = 0
    while count < min(_MOST_ROWS, len(rows) - 2):
        below = rows[count + 1 :][:_ROWS_BELOW]
        if not _continues_header(columns, rows[count], below, decimal):
            break
        count += 1
    return rows[:count]


def joined_names(names: list[str], columns: list[pa.Array], rows: Indices) -> list[str]:
    """Names that are blank or shared take the words below them, as in "width mean"."""
    for row in rows:
        lower = [tidy(column[row].as_py()) for column in columns]
        # A spreadsheet writes a group's name above its first column only.
        upper = list(names)
        for index in range(1, len(upper)):
            if lower[index] and not upper[index]:
                upper[index] = upper[index - 1]
        counts = Counter(upper)
        names = [
            f"{name} {word}".strip() if (counts[name] > 1 or not name) and word != name else name
            for name, word in zip(upper, lower, strict=True)
        ]
    return names


def _continues_header(
    columns: list[pa.Array], row: int, below: Indices, decimal: str | None
) -> bool:
    cells = [column[row].as_py().strip() for column in columns]
    if set(cells) - {""} == {"-"}:  # no column has a unit
        return True
    own = parse_numbers(pa.array(cells, pa.large_string()), decimal)
    if not np.isnan(own.values).all():
        return False
    above_numbers = []
    for index in np.flatnonzero(own.unread):
        others = columns[index].take(below)
        numbers = parse_numbers(others, decimal)
        if np.isfinite(numbers.values).sum() > max(1, numbers.unread.sum() * 10):
            above_numbers.append(cells[index])
        elif pc.sum(pc.equal(pc.utf8_trim_whitespace(others), cells[index])).as_py() > _MOST_ROWS:
            return False  # a label that recurs is data
    # One word could be a slip in a row of data.
    return len(above_numbers) > 1 or any(map(_UNIT.fullmatch, above_numbers))
