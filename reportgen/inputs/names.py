"""Finding a column by a name that may be spelled a little differently."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

from reportgen.errors import DataError, suggestion
from reportgen.inputs.table import Table, listed

_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__")
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|no)\.?$)|[a-z]I[Dd]$|ID$|番号$")


def fold(text: str) -> str:
    """Text without its letter case, character widths and padding."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """What two spellings of a column's name share. NumPy puts `# ` before a header."""
    if name.startswith("(") and name.endswith(")"):  # XGBoost joins a MultiIndex's levels.
        name = re.sub(r"""[(),'"]""", "", name)
    return re.sub(r"^# |[\s_\-\ufeff\u200b]+", "", fold(name))


def underscored(name: str) -> str:
    """A name as LightGBM stores it."""
    return name.replace(" ", "_")


def is_unnamed(name: str) -> bool:
    """Whether a column has no header, as the row numbers that pandas and R write have none."""
    return _UNNAMED.fullmatch(name) is not None


_FROM_STRICT_TO_LOOSE: tuple[Callable[[str], str], ...] = (
    str,
    underscored,
    lambda name: fold(name.replace("_", " ")),
    name_key,
)


def match_names(table: Table, wanted: Sequence[str]) -> list[int | None]:
    """Each name's column, or None. A closer spelling wins, and no column serves two names."""
    found: dict[str, int] = {}
    for key in _FROM_STRICT_TO_LOOSE:
        if not (pending := [name for name in wanted if name not in found]):
            break
        taken = set(found.values())
        free = defaultdict(list)
        for index, name in enumerate(table.names):
            if index not in taken:
                # pandas gives this name to a column with no header, and models learn it.
                free[key(name or f"Unnamed: {index}")].append(index)
        for name in pending:
            if indices := free.pop(key(name), None):
                _refuse_twins(table, indices)
                found[name] = indices[0]
    return [found.get(name) for name in wanted]


def find_column(table: Table, name: str, setting: str) -> int:
    """The column that a setting names."""
    (index,) = match_names(table, [name])
    if index is None:
        raise DataError(
            f"{table.origin.name}: there is no column {name!r}, which {setting} names."
            f"{suggestion(name, table.names)} The columns are {listed(table.names, 30)}."
            f"{table.origin.encoding_hint}"
        )
    return index


def require_distinct(table: Table, indices: Sequence[int], key: Callable[[str], str] = str) -> None:
    by_name = defaultdict(list)
    for index in indices:
        by_name[key(table.names[index])].append(index)
    for twins in by_name.values():
        _refuse_twins(table, twins)


def _refuse_twins(table: Table, indices: list[int]) -> None:
    if len(indices) > 1:
        header = table.reading.get("header_line")
        place = f", {table.origin.unit} {header}" if header else ""
        raise DataError(
            f"{table.origin.name}{place}: columns {indices[0] + 1} and {indices[1] + 1} are both "
            f"named {table.names[indices[0]]!r}. Rename or remove the duplicate."
            + " If the header has several rows, join them into one."
            * bool(header)
        )
