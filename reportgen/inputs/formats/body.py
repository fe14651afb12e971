"""The rows under a header, without those that are not data: gaps, notes, totals."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.inputs.cells.numbers import parse_numbers
from reportgen.inputs.formats.header_rows import further_rows, joined_names
from reportgen.inputs.names import fold
from reportgen.inputs.table import Indices, Mask, Origin, Table, mask_of, text_series

_TOTAL = (
    r"(?i)^\s*((grand |sub-? ?)?totals?|sum|summe|gesamt(ergebnis|summe)?|totale|totaal|somme"
    r"|average|mean|合計|総計|小計|計|平均)\s*[:：]?\s*$"
)
_NOTE = re.compile(
    r"^\s*(#|//|\*|※|```|---|===|\(\d+ rows?|END$|EOF$)"
    r"|[^\W\d][ :：]|[^\x00-\x7f]{3}"  # words, with or without spaces between them
)
_LABEL_COLUMNS = 3  # the word "Total" stands in one of the first columns


def body_table(
    names: list[str],
    columns: list[pa.Array],
    places: Indices,
    origin: Origin,
    reading: dict[str, Any],
) -> Table:
    """The table of text `columns`. `reading` gains the lines that were left out."""
    rows = np.flatnonzero(~_empty_from(columns, 0))
    asides = _repeated_headers(names, columns) | _notes(columns, rows)
    rows = rows[~asides[rows]]
    if reading["header_line"] is not None:
        heading = further_rows(columns, rows, origin.decimal)
        names, rows = joined_names(names, columns, heading), rows[len(heading) :]
        asides[heading] = True
    totals = _totals(columns, rows, origin.decimal)
    reading = reading | {"decimal": origin.decimal}
    if skipped := [*reading.pop("skipped_lines", []), *places[asides].tolist()]:
        reading["skipped_lines"] = sorted(skipped)[:20]
    if len(totals):
        reading["totals_lines"] = places[totals].tolist()[:20]
        rows = np.setdiff1d(rows, totals)
    table = Table(names, lambda index: text_series(columns[index]), origin, places, reading)
    return table if len(rows) == len(places) else table.take(rows)


def is_note(text: str) -> bool:
    """Whether a lone cell under the table is a remark, and not what is left of a cut row."""
    return _NOTE.search(text) is not None


def is_total(text: str) -> bool:
    return re.match(_TOTAL, text) is not None


def _is_empty(text: pa.Array) -> Mask:
    return mask_of(pc.equal(pc.utf8_trim_whitespace(text), ""))


def _empty_from(columns: list[pa.Array], first: int) -> Mask:
    """The rows with nothing in the columns from `first` on."""
    empty = np.ones(len(columns[0]), dtype=bool)
    for column in columns[first:]:
        if not len(rows := np.flatnonzero(empty)):
            break
        empty[rows] = _is_empty(column.take(rows))
    return empty


def _repeated_headers(names: list[str], columns: list[pa.Array]) -> Mask:
    """Files joined end to end repeat their header."""
    repeated = np.zeros(len(columns[0]), dtype=bool)
    last = max((index for index, name in enumerate(names) if name), default=0)
    lowered = pc.utf8_lower(pc.utf8_trim_whitespace(columns[last]))
    for row in np.flatnonzero(mask_of(pc.equal(lowered, names[last].lower()))):
        repeated[row] = all(
            fold(column[row].as_py().lstrip("\ufeff")) == fold(name)
            for name, column in zip(names, columns, strict=True)
        )
    return repeated


def _notes(columns: list[pa.Array], rows: Indices) -> Mask:
    """Remarks in the first column alone: under the table, or anywhere after a `#`."""
    notes = np.zeros(len(columns[0]), dtype=bool)
    if len(columns) > 2:
        alone = _empty_from(columns, 1)
        notes = alone & mask_of(pc.starts_with(columns[0], "# "))
        for row in rows[::-1]:
            if not (alone[row] and is_note(columns[0][row].as_py())):
                break
            notes[row] = True
    return notes


def _totals(columns: list[pa.Array], rows: Indices, decimal: str | None) -> Indices:
    """Rows that summarise others. "Total" alone is no proof, since a category can be so named."""
    named = np.zeros(len(columns[0]), dtype=bool)
    for column in columns[:_LABEL_COLUMNS]:
        named |= mask_of(pc.match_substring_regex(column, _TOTAL))
    data = rows[~named[rows]]
    candidates = rows[named[rows]]
    if len(data) < 3:
        return rows[:0]
    if not len(candidates):
        return rows[-1:] if _sums(columns, rows[-1], rows[:-1], decimal) >= 2 else rows[:0]
    summary = np.zeros(len(candidates), dtype=bool)
    for column in columns:
        # A summary leaves empty what every real row fills in.
        if (gaps := _is_empty(column.take(candidates))).all():
            summary |= gaps & ~_is_empty(column.take(data)).any()
    if candidates[-1] > data[-1] and _sums(columns, candidates[-1], data, decimal):
        summary[candidates > data[-1]] = True
    return candidates[summary]


def _sums(columns: list[pa.Array], row: int, others: Indices, decimal: str | None) -> int:
    """In how many columns, up to two, the row holds the sum of the others."""
    found = 0
    last = pa.array([column[row].as_py() for column in columns], pa.large_string())
    totals = parse_numbers(last, decimal).values
    for index in np.flatnonzero(np.isfinite(totals) & (totals != 0))[:10]:
        head = parse_numbers(columns[index].take(others[:100]), decimal).values
        if (head <= totals[index]).any() and (head >= totals[index]).any():
            continue  # an ordinary value, which spares reading the column
        values = parse_numbers(columns[index].take(others), decimal).values
        adds_up = np.isclose(np.nansum(values), totals[index], rtol=1e-4, atol=0)
        found += bool(adds_up and np.count_nonzero(np.nan_to_num(values)) > 2)
        if found == 2:
            break
    return found
