"""xlsx workbooks."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice, zip_longest
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.config.schema import DataConfig
from reportgen.errors import DataError, ReportgenError, import_extra, suggestion
from reportgen.inputs import limits
from reportgen.inputs.cells.numbers import decimal_mark
from reportgen.inputs.formats.body import body_table, is_total
from reportgen.inputs.formats.header import ROWS_SEARCHED, find_header, require_header
from reportgen.inputs.table import Origin, Table, listed, spell

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NO_RESULT = re.compile(rb"</f>\s*(<v></v>|<v ?/>|</c>)")
_ZERO_RESULT = re.compile(rb"</f>\s*<v>0</v>")
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')


def read_workbook(
    file: IO[bytes], source: str, settings: DataConfig, known: Collection[str]
) -> Table:
    try:
        # openpyxl warns of styles and extensions that have no bearing on values.
        with zipfile.ZipFile(file) as archive, warnings.catch_warnings(action="ignore"):
            size = sum(member.file_size for member in archive.infolist())
            remedy = "Save the table as CSV or Parquet."
            limits.require_within(source, size, limits.WORKBOOK_BYTES, "bytes unpacked", remedy)
            return _read(file, archive, source, settings, known)
    except (ReportgenError, MemoryError):
        raise
    except Exception as error:  # zip, zlib and XML errors, and openpyxl's on odd content
        raise DataError(
            f"{source}: the workbook is damaged ({error}). Save it again, as xlsx or CSV."
        ) from None


def _read(
    file: IO[bytes],
    archive: zipfile.ZipFile,
    source: str,
    settings: DataConfig,
    known: Collection[str],
) -> Table:
    openpyxl = import_extra("openpyxl", "excel")
    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
        sheet = _choose_sheet(book, source, settings, known)
        typed: set[str] = set()
        rows = list(_rows(sheet, typed))
    # openpyxl's quick reader tells of neither merged cells nor formulas.
    xml = archive.read(sheet._worksheet_path)
    spans = (openpyxl.utils.range_boundaries(cells.decode()) for cells in _MERGED.findall(xml))
    for span in sorted(spans):
        _fill_merged(rows, *span)
    decimal = settings.decimal or decimal_mark(pa.array(typed, pa.large_string()))
    origin = Origin(f"{source}, sheet {sheet.title!r}", "row", saved=True, decimal=decimal)
    table = _table(rows, sheet.title, origin, settings, known)
    if placeholders := _placeholders(xml, archive.read("xl/workbook.xml")):
        with closing(openpyxl.load_workbook(file, read_only=True)) as book:
            return _refusing_uncomputed(table, book[sheet.title], rows, placeholders)
    return table


def _table(
    rows: list[list[str]], title: str, origin: Origin, settings: DataConfig, known: Collection[str]
) -> Table:
    head = rows[:ROWS_SEARCHED]
    header = require_header(find_header(head, known, settings.names), head, origin.name)
    names, rows = header.names, rows[header.start :]
    # A row of names gives every column its full length; cells beside the table are left out.
    cells = islice(zip_longest(names, *rows, fillvalue=""), len(names))
    columns = [pa.array(column[1:], pa.large_string()) for column in cells]
    reading = {
        "format": "xlsx",
        "sheet": title,
        "header_line": header.start if header.in_file else None,
    }
    return body_table(names, columns, np.arange(len(rows)) + header.start + 1, origin, reading)


def _fill_merged(rows: list[list[str]], left: int, top: int, right: int, bottom: int) -> None:
    """Merged cells store their value once, and mean it for each. Bounds count from 1."""
    first = rows[top - 1] if top <= len(rows) else []
    if not (value := "".join(first[left - 1 : left])):
        return
    if is_total(value) or sum(map(bool, first)) == 1:  # a caption, which spans columns for room
        right = left
    for row in rows[top - 1 : bottom]:
        row += [""] * (right - len(row))
        row[left - 1 : right] = [value] * (right - left + 1)


def _rows(sheet: Any, typed: set[str] | None = None) -> Iterator[list[str]]:
    """Each row as text. `typed` collects the cells that were text in the sheet."""
    sheet.reset_dimensions()  # some writers state them wrongly, which would cut the table short
    for row in sheet.iter_rows(values_only=True):
        if typed is not None:
            typed.update(cell for cell in row if isinstance(cell, str))
        yield ["" if cell is None else _spelled(cell) for cell in row]


def _spelled(cell: Any) -> str:
    text = spell(cell)
    # A stored 1.234 becomes 1.2340, in which the point cannot be a thousands separator.
    return (
        text + "0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text
    )


def _choose_sheet(book: Any, source: str, settings: DataConfig, known: Collection[str]) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if settings.sheet is not None:
        for title, sheet in sheets.items():
            if title.casefold() == settings.sheet.casefold():
                return sheet
        raise DataError(
            f"{source}: there is no sheet {settings.sheet!r}.{suggestion(settings.sheet, sheets)} "
            f"Set data.sheet to one of {listed(list(sheets), 20)}."
        )
    merits = {}
    for title, sheet in sheets.items():
        header = find_header(list(islice(_rows(sheet), ROWS_SEARCHED)), known, settings.names)
        if header and header.regular:
            merits[title] = (header.merit[:2], sheet.sheet_state == "visible")
    best = [title for title, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        raise DataError(
            f"{source}: the sheets {listed(best)} could each be the table. Name one in data.sheet."
        )
    return sheets[best[0]] if best else book.worksheets[0]


def _placeholders(sheet_xml: bytes, book_xml: bytes) -> set[str]:
    """What a script may have stored for formulas that it cannot compute: nothing, or 0."""
    if _NEVER_CALCULATED.search(book_xml) and _ZERO_RESULT.search(sheet_xml):
        return {"", "0"}
    return {""} if _NO_RESULT.search(sheet_xml) else set()


def _refusing_uncomputed(
    table: Table, formulas: Any, values: list[list[str]], placeholders: set[str]
) -> Table:
    """The table, of which a column cannot be fetched if none of its formulas has a result."""
    formulas.reset_dimensions()
    in_table = set(table.places.tolist())
    first: dict[int, int] = {}
    computed = set()
    for place, row in enumerate(formulas.iter_rows(), 1):
        for index, cell in enumerate(row if place in in_table else ()):
            if cell.data_type == "f":
                first.setdefault(index, place)
                if values[place - 1][index] not in placeholders:
                    computed.add(index)

    def fetch(index: int) -> pd.Series:
        if index in first and index not in computed:
            raise DataError(
                f"{table.origin.name}, row {first[index]}, column {table.names[index]!r}: the "
                "formula has no stored result. Open the workbook in a spreadsheet, recalculate "
                "all formulas and save it, or write values in their place."
            )
        return table.fetch(index)

    return replace(table, fetch=fetch)
