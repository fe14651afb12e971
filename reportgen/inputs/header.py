"""Finding the header among the first rows of a text file or a worksheet."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reportgen.errors import DataError
from reportgen.inputs.labels import tidy
from reportgen.inputs.names import name_key
from reportgen.inputs.table import listed

ROWS_SEARCHED = 200
Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    names: list[str]
    start: int  # the index of the first row of data
    in_file: bool
    known: int  # how many of the known names it has
    regular: int  # how many rows below are as wide as it is

    @property
    def merit(self) -> tuple[bool, int, int]:
        """What decides between separators, and between worksheets."""
        return len(self.names) > 1, self.known, self.regular


def find_header(rows: Rows, known: Collection[str], names: list[str] | None) -> Header | None:
    """The row with most of the `known` names, or where data starts if the config has `names`."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    usual = _commonest([count for count in filled if count])
    # Titles and notes fill few cells.
    full = [index for index, count in enumerate(filled) if count > usual / 2]
    keys = {name_key(name) for name in names or known} - {""}
    hits = {index: len(keys.intersection(map(name_key, rows[index]))) for index in full}
    best = max(full, key=lambda i: (hits[i], hits[i] > 0 and _as_wide_as_next(rows, i, full)))
    if names and hits[best] <= len(names) / 2:
        fitting = [index for index in full if _fits(rows[index], len(names))]
        return Header(names, (fitting or full)[0], False, 0, len(fitting))
    if not hits[best]:
        best = next((index for index in full if _as_wide_as_next(rows, index, full)), best)
    found = [tidy(cell) for cell in rows[best]]
    while not found[-1]:
        found.pop()
    regular = sum(_fits(rows[index], len(found)) for index in full if index > best)
    return Header(found, best + 1, True, hits[best], regular)


def require_header(header: Header | None, rows: Rows, source: str) -> Header:
    if header is None:
        raise DataError(f"{source}: the file is empty. Give a table with a header and rows.")
    if not header.in_file and not header.regular:
        row = rows[header.start]
        raise DataError(
            f"{source}: data.names has {len(header.names)} names, and the rows have {len(row)} "
            f"cells, such as {listed(row, 3)}. Give one name for each column."
        )
    return header


def usual_width(rows: Rows) -> int:
    return _commonest([len(row) for row in rows if any(map(str.strip, row))] or [0])


def _commonest(counts: list[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count] * count, count))


def _fits(row: Sequence[str], width: int) -> bool:
    return len(row) >= width and not "".join(row[width:]).strip()


def _as_wide_as_next(rows: Rows, index: int, full: list[int]) -> bool:
    below = next((other for other in full if other > index), index)
    return _fits(rows[below], len(rows[index]))
