"""Long tables, for `tables/*.csv` and for Python."""

import json
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from reportgen.record.common import Part

Lines = Iterable[Part | dict[str, Any]]
CsvTables = dict[str, Lines]  # by the file's name; an empty one is not written
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")


def frame_of(lines: Lines) -> pd.DataFrame:
    dumped = (line.model_dump() if isinstance(line, Part) else line for line in lines)
    return pd.DataFrame({key: _scalar(value) for key, value in line.items()} for line in dumped)


def as_text(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def csv_of(table: pd.DataFrame) -> bytes:
    safe = table.rename(columns=as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(as_text)
    return safe.to_csv(index=False, lineterminator="\n").encode()


def _scalar(value: Any) -> Any:
    if not isinstance(value, list | dict):
        return value
    return json.dumps(value, ensure_ascii=False) if value else None
