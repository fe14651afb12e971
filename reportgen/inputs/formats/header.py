"""Finding the header among the first rows of a text file or a worksheet."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reportgen.errors import DataError
from reportgen.inputs.cells.labels import tidy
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
    filled = [sum(bool(cell.replace("\0", "").strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    usual = _commonest([count for count in filled if count])
    # Titles and notes fill few cells.
    full = [index for index, count in enumerate(filled) if count > usual / 2]
    best, hits = _likeliest(rows, full, {name_key(name) for name in names or known} - {""})
    if names and hits <= len(names) / 2:
        fitting = [index for index in full if _fits(rows[index], len(names))]
        regular = len(fitting) if len(fitting) > len(full) / 2 else 0
        return Header(names, (fitting or full)[0], False, 0, regular)
    found = [tidy(cell) for cell in rows[best]]
    while not found[-1]:
        found.pop()
    regular = sum(_fits(rows[index], len(found)) for index in full if index > best)
    return Header(found, best + 1, True, hits, regular)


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


def _likeliest(rows: Rows, full: list[int], keys: set[str]) -> tuple[int, int]:
    """The first row with most of the known names, for preference one that heads rows like it."""
    merits = {}
    for index, below in zip(full, [*full[1:], full[-1]], strict=True):
        hits = len(keys.intersection(map(name_key, rows[index])))
        heads = _fits(rows[below], len(rows[index]))
        merits[index] = (hits, heads)
        if heads and hits >= len(keys) * 0.9:
            break
    best = max(merits, key=merits.__getitem__)
    return best, merits[best][0]


def _commonest(counts: list[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count] * count, count))


def _fits(row: Sequence[str], width: int) -> bool:
    return len(row) >= width and not "".join(row[width:]).strip()
