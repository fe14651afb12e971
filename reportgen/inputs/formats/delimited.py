"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from reportgen.config.schema import DataConfig
from reportgen.errors import ConfigError, DataError
from reportgen.inputs import limits
from reportgen.inputs.cells.numbers import decimal_mark
from reportgen.inputs.formats.body import body_table, is_note
from reportgen.inputs.formats.decoding import LEGACY_ENCODINGS, as_utf8
from reportgen.inputs.formats.header import (
    ROWS_SEARCHED,
    Header,
    find_header,
    require_header,
    usual_width,
)
from reportgen.inputs.table import Indices, Origin, Table, mask_of

_SEPARATORS = "\t;|,"  # a tie goes to the earlier, which is less likely to be part of a cell
_HEAD_BYTES = 2**22
_BLOCK_BYTES = 2**25  # no row may be longer
_SAMPLED_CELLS = 50_000


@dataclass(frozen=True)
class _Head:
    """The first rows, as one separator splits them."""

    separator: str
    rows: list[list[str]]
    ends: list[int]  # how many lines come before each row, and after the last
    header: Header | None


def read_delimited(raw: bytes, source: str, settings: DataConfig, known: Collection[str]) -> Table:
    text, encoding = as_utf8(raw, source, settings.encoding)
    del raw
    lines = text[:_HEAD_BYTES].splitlines(keepends=True)[: 2 * ROWS_SEARCHED]
    heads = [_head(lines, mark, settings, known) for mark in _separators(settings, lines)]
    head = max(heads, key=lambda head: head.header.merit if head.header else (False, -1, 0))
    header = require_header(head.header, head.rows, source)
    width = _width(head, header)
    limits.require_shape(source, 0, width)
    skipped = head.ends[header.start]
    body = _unpadded(text, sum(map(len, lines[:skipped])), head.separator)
    del text
    columns, places, notes = _parse(body, head.separator, width, skipped + 1, source)
    del body
    names = header.names + [""] * (width - len(header.names))
    headed = len(head.rows[header.start - 1] if header.in_file else header.names)
    _refuse_overflow(columns[headed:], places, headed, source)
    reading = {
        "format": "text",
        "encoding": encoding,
        "separator": head.separator,
        "header_line": head.ends[header.start - 1] + 1 if header.in_file else None,
        "skipped_lines": notes,
    }
    # Where commas separate cells, a decimal comma is rare enough to need evidence.
    decimal = settings.decimal or _decimal_of(columns) or ("." if head.separator in ", " else None)
    guessed = encoding if settings.encoding is None and encoding in LEGACY_ENCODINGS else None
    origin = Origin(source, "line", saved=True, decimal=decimal, guessed=guessed)
    return body_table(names, columns, places, origin, reading)


def _decimal_of(columns: list[pa.Array]) -> str | None:
    """The decimal mark that the file's numbers show, taken from rows spread through it."""
    rows = len(columns[0])
    picked = np.arange(0, rows, max(1, rows * len(columns) // _SAMPLED_CELLS))
    return decimal_mark(pa.concat_arrays([column.take(picked) for column in columns]))


def _separators(settings: DataConfig, lines: list[bytes]) -> list[str]:
    if settings.separator is None:
        counts = {mark: sum(mark.encode() in line for line in lines) for mark in _SEPARATORS}
        present = [mark for mark, count in counts.items() if count]
        # Spaces separate cells only where nothing else does.
        return present if max(counts.values()) > len(lines) / 2 else [*present, " "]
    separator = "\t" if settings.separator in ("tab", "\\t") else settings.separator
    if len(separator.encode()) != 1 or separator in '"\r\n\0':
        raise ConfigError(
            f"data.separator = {separator!r} is not valid. "
            'Give one ASCII character, such as ",", ";" or "\\t".'
        )
    return [separator]


def _head(
    lines: list[bytes], separator: str, settings: DataConfig, known: Collection[str]
) -> _Head:
    texts = (line.decode(errors="ignore") for line in lines)  # the last may be cut short
    reader = csv.reader(
        map(str.strip, texts) if separator == " " else texts,
        delimiter=separator,
        skipinitialspace=True,
    )
    rows, ends = [], [0]
    with suppress(csv.Error):  # the wrong separator makes one over-long cell of a wide row
        for row in islice(reader, ROWS_SEARCHED):
            rows.append(row)
            ends.append(reader.line_num)
    return _Head(separator, rows, ends, find_header(rows, known, settings.names))


def _width(head: _Head, header: Header) -> int:
    """The header's, or more if every row ends in a separator."""
    return max(usual_width(head.rows[header.start :]), len(header.names))


def _unpadded(text: bytes, start: int, separator: str) -> pa.Buffer:
    """The text from `start`, without the spaces that would hide a quote or split a cell."""
    quoted, mark = rb'("(?:[^"]|"")*+")', re.escape(separator.encode())
    if separator == " ":
        text = re.sub(rb"(?m)^ +|(?<! ) ++(?=\r?$)", b"", text[start:])
        return pa.py_buffer(re.sub(quoted + rb"|( ) +", rb"\1\2", text))
    if text.find(b'"', start) >= 0 and re.search(rb'(?m) "(?<![^ \n' + mark + rb'] ")', text):
        return pa.py_buffer(re.sub(rb"(?m)(^|" + mark + rb") *" + quoted, rb"\1\2", text[start:]))
    return pa.py_buffer(text)[start:]


def _parse(
    body: pa.Buffer, separator: str, width: int, first_line: int, source: str
) -> tuple[list[pa.Array], Indices, list[int]]:
    """The columns as text, the line of each row, and the lines of remarks that were skipped."""
    odd: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    keys = [str(index) for index in range(width)]
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(body) if len(body) else io.BytesIO(b"\n"),
            arrow_csv.ReadOptions(column_names=keys, use_threads=False, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.large_string()), check_utf8=False
            ),
        ).columns
    except pa.ArrowInvalid:
        raise DataError(
            f'{source}: a quote (") is never closed, or a row exceeds 32 MB. Close the quote.'
        ) from None
    for index, column in enumerate(columns):
        columns[index] = column.combine_chunks()
    places, odd_places = _lines(columns, odd, first_line)
    _refuse_open_quotes(columns, places, separator, source)
    notes = _notes(columns, places, dict(zip(odd_places, odd, strict=True)), separator, source)
    return columns, places, notes


def _lines(
    columns: list[pa.Array], odd: list[arrow_csv.InvalidRow], first_line: int
) -> tuple[Indices, list[int]]:
    """The line on which each regular row starts, and each odd one. A cell can span lines."""
    is_odd = np.zeros(len(columns[0]) + len(odd), dtype=bool)
    is_odd[[row.number - 1 for row in odd]] = True
    spans = np.ones(len(is_odd), dtype=np.intp)
    spans[is_odd] += np.array([row.text.count("\n") for row in odd], dtype=np.intp)
    for column in filter(_has_line_breaks, columns):
        spans[~is_odd] += pc.count_substring(column, "\n").to_numpy()
    starts = first_line + np.cumsum(spans) - spans
    return starts[~is_odd], starts[is_odd].tolist()


def _has_line_breaks(column: pa.Array) -> bool:
    return bool((np.frombuffer(column.buffers()[2] or b"", np.uint8) == ord("\n")).any())


def _refuse_open_quotes(
    columns: list[pa.Array], places: Indices, separator: str, source: str
) -> None:
    """A stray quote swallows the rows below it into one cell."""
    mark = rf"\x{ord(separator):02x}"
    whole_row = rf"\n([^\n]*{mark}){{{min(max(len(columns) - 1, 1), 200)}}}"
    for index, column in enumerate(columns):
        if _has_line_breaks(column):
            swallowed = mask_of(pc.match_substring_regex(column, whole_row))
            # Prose has commas too, but spaces after them, and other cells that span lines.
            swallowed &= mask_of(pc.match_substring_regex(column, rf"{mark}\S"))
            broken = mask_of(pc.match_substring(column, "\n"))
            if swallowed.any() and (swallowed == broken).all():
                raise DataError(
                    f"{source}, line {places[swallowed.argmax()]}, column {index + 1}: a quote "
                    '(") is not closed, so the cell takes in the rows below. Close or remove it.'
                )


def _notes(
    columns: list[pa.Array],
    places: Indices,
    odd: dict[int, arrow_csv.InvalidRow],
    separator: str,
    source: str,
) -> list[int]:
    """The lines of another width that are remarks. Any other, unless empty, is a mistake."""
    notes: list[int] = []
    if not odd:
        return notes
    filled = np.logical_or.reduce([mask_of(pc.not_equal(c, "")) for c in columns[:20]])
    last = places[filled].max(initial=0)
    for line, row in odd.items():
        if not row.text.strip(f'{separator} \t"\x1a\0\xa0\u3000'):
            continue
        is_short = row.actual_columns <= max(len(columns) / 2, 1) and "\n" not in row.text
        is_footer = line > last and is_short and is_note(row.text.split(separator)[0])
        if not (is_footer or row.text.lstrip().startswith("# ")):
            raise _ragged(source, line, row.actual_columns, len(columns), row.text)
        notes.append(line)
    return notes


def _refuse_overflow(extra: list[pa.Array], places: Indices, width: int, source: str) -> None:
    for column in extra:
        if (filled := mask_of(pc.not_equal(pc.utf8_trim_whitespace(column), ""))).any():
            raise _ragged(source, places[filled.argmax()], width + len(extra), width, "")


def _ragged(source: str, line: int, cells: int, width: int, text: str) -> DataError:
    if "\n" in text:
        remedy = 'A quote (") on this line may not be closed.'
    elif cells > width:
        remedy = "Put quotes around a cell that holds the separator, or name every column."
    else:
        remedy = "Complete or remove the row; if it is the last, the file may have been cut short."
    return DataError(
        f"{source}, line {line}, column {min(cells, width) + 1}: the row has {cells} "
        f"cell{'s' * (cells != 1)}, and the table has {width} columns. {remedy}"
    )
