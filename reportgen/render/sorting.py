"""The order of a column's cells. It is worked out here, where the unrounded values are known."""

import re

from reportgen.render.document import Cell, Number, Picture, TableColumn
from reportgen.render.numbers import ABSENT, MINUS
from reportgen.render.wording import plain

# A hyphen inside a name is no minus sign.
_NUMBER = re.compile(r"((?:(?<!\w)[-+])?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)")

Key = tuple[str | float, ...]  # text and numbers in turn, from text


def ranks_of(column: TableColumn) -> list[int | None]:
    """Each cell's place from the lowest. Equal cells share one, and an empty cell has none."""
    keys = [_key(cell, column.numeric) for cell in column.cells]
    places = {key: place for place, key in enumerate(sorted(set(filter(None, keys))))}
    return [places[key] if key else None for key in keys]


def _key(cell: Cell, numeric: bool) -> Key | None:
    if isinstance(cell, Number):
        return ("", cell.value, "")
    if isinstance(cell, Picture) or cell in ("", ABSENT):
        return None
    text = plain(cell if isinstance(cell, str) else cell.text).casefold().replace(MINUS, "-")
    parts = _NUMBER.split(text)
    key = tuple(float(p.replace(",", "")) if place % 2 else p for place, p in enumerate(parts))
    if numeric:
        return ("", *key[1:]) if len(key) > 1 else None
    return key
