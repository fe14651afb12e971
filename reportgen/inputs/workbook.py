"""xlsx workbooks."""

import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.config import DataConfig
from reportgen.errors import DataError, ReportgenError, import_extra, suggestion
from reportgen.inputs import limits
from reportgen.inputs.body import body_table
from reportgen.inputs.header import ROWS_SEARCHED, find_header, require_header
from reportgen.inputs.numbers import decimal_mark
from reportgen.inputs.table import Origin, Table, listed, spell


def read_workbook(path: Path, source: str, settings: DataConfig, known: Collection[str]) -> Table:
    try:
        _require_workbook(path, source)
        # openpyxl warns of styles and extensions that have no bearing on values.
        with warnings.catch_warnings(action="ignore"):
            return _read(path, source, settings, known)
    except (ReportgenError, MemoryError):
        raise
    except Exception as error:  # zip, zlib and XML errors, and openpyxl's on odd content
        raise DataError(
            f"{source}: the workbook is damaged ({error}). Save it again, as xlsx or CSV."
        ) from None


def _require_workbook(path: Path, source: str) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if "xl/workbook.xml" not in archive.namelist():
            raise DataError(
                f"{source}: this is a zip archive, and not an xlsx workbook. "
                "Unpack it, or save the table as xlsx or CSV."
            )
    remedy = "Save the table as CSV or Parquet."
    limits.require_within(source, size, limits.WORKBOOK_BYTES, "bytes unpacked", remedy)


def _read(path: Path, source: str, settings: DataConfig, known: Collection[str]) -> Table:
    openpyxl = import_extra("openpyxl", "excel")
    with path.open("rb") as file:
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            sheet = _choose_sheet(book, source, settings, known)
            typed: set[str] = set()
            rows = list(_rows(sheet, typed))
        head = rows[:ROWS_SEARCHED]
        header = require_header(find_header(head, known, settings.names), head, source)
        names, rows = header.names, rows[header.start :]
        # A row of names gives every column its full length; cells beside the table are left out.
        cells = islice(zip_longest(names, *rows, fillvalue=""), len(names))
        columns = [pa.array(column[1:], pa.large_string()) for column in cells]
        decimal = settings.decimal or decimal_mark(pa.array(typed, pa.large_string()))
        origin = Origin(f"{source}, sheet {sheet.title!r}", "row", saved=True, decimal=decimal)
        reading = {
            "format": "xlsx",
            "sheet": sheet.title,
            "header_line": header.start if header.in_file else None,
        }
        places = np.arange(len(rows)) + header.start + 1
        table = body_table(names, columns, places, origin, reading)
        if _has_formulas_without_values(path):
            with closing(openpyxl.load_workbook(file, read_only=True)) as book:
                _refuse_uncomputed(list(_rows(book[sheet.title])), rows, header.start, table)
    return table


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


def _has_formulas_without_values(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        endings = (b"</f><v></v>", b"</f><v/>", b"</f><v />", b"</f></c>")
        return any(end in xml for xml in map(archive.read, sheets) for end in endings)


def _refuse_uncomputed(
    formulas: list[list[str]], values: list[list[str]], start: int, table: Table
) -> None:
    """A script can write formulas without their results, which would read as missing values."""
    for index in range(len(table.names)):
        rows = table.places - 1
        written = [row for row in rows if "".join(formulas[row][index : index + 1]).startswith("=")]
        if written and not any(values[row - start][index] for row in written):
            raise DataError(
                f"{table.origin.name}, row {written[0] + 1}, column {table.names[index]!r}: the "
                "formula has no stored result. Open the workbook in a spreadsheet and save it."
            )
