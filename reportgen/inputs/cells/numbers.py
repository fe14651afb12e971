"""Numbers as people write them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.inputs import limits
from reportgen.inputs.table import Cells, Mask, mask_of
from reportgen.rows import Floats

# In lower case. The first set never means anything else; a category can be named as the second.
MISSING_MARKS = frozenset(
    {"", "?", "nan", "-nan", "null", "<na>", "\\n", "n/a", "#n/a", "#na", "nat"}
    | {"#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
MISSING_WORDS = frozenset({"na", "n.a.", "none", "-", "--", "–", "—", "－", "."})
MISSING_TO_PANDAS = frozenset(  # as the documentation of `read_csv` lists them
    {"", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"}
    | {"<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"}
)
TRUTH_WORDS = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}

_MISSING = pa.array(sorted(MISSING_MARKS | MISSING_WORDS))
_CURRENCY = r"(?:\p{Sc}|円|\b(?:USD|EUR|GBP|JPY|CHF)\b)"
_REWRITES = (
    (r"^'|^=\"|\"$", ""),  # how spreadsheets keep a number as text
    (rf" ?{_CURRENCY} ?| ?%$", ""),
    (r"^[−–▲△]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    (r"[ '’](\d{3})\b", r"\1"),
    (r"^\+", ""),
)


@dataclass(frozen=True)
class Numbers:
    """What a column gives when read as numbers."""

    values: Floats  # NaN where missing or unread
    unread: Mask  # cells that hold something else
    undecided: Mask  # cells such as 1,234, when nothing says which mark is the decimal one
    percent: Mask


def numbers_of(
    cells: Cells, remedy: str = "", *, percent: bool = True, limit: float = limits.TARGET
) -> Floats:
    """A column that must hold numbers. `percent` allows 12% to be read as 0.12."""
    values = checked(cells, read_numbers(cells), remedy, percent=percent)
    limits.require_magnitude(f"{cells.origin.name}, column {cells.name!r}", values, limit)
    return values


def checked(cells: Cells, numbers: Numbers, remedy: str = "", *, percent: bool = True) -> Floats:
    if numbers.unread.any():
        row, others = int(numbers.unread.argmax()), int(numbers.unread.sum()) - 1
        more = f" (nor are {others:,} more cells of this column)" if others else ""
        remedy = remedy or "Correct the cell, or empty it if the value is missing."
        if cells.values.dtype.kind == "m":
            remedy = "It is a duration: save it as a number, in the unit that is meant."
        elif row == 0 and not others and cells.origin.saved:
            remedy += " If this row is a part of the header, such as units, remove it."
        raise cells.fault(row, f"{cells.shown(row)} is not a number{more}. {remedy}")
    if numbers.undecided.any():
        row = int(numbers.undecided.argmax())
        raise cells.fault(
            row,
            f"{cells.shown(row)} could have a decimal mark or a thousands separator. "
            'Set data.decimal to "." or ",", whichever is the decimal mark.',
        )
    if not percent and numbers.percent.any():
        row = int(numbers.percent.argmax())
        raise cells.fault(
            row,
            f"{cells.shown(row)} could be a fraction or a number of percent to the model. "
            "Save the column as the plain numbers that the model was trained on.",
        )
    return numbers.values


def lowered(cells: Cells) -> pa.Array:
    """The cells in lower case, without padding, and null where they spell a missing value."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells.text()))
    return pc.if_else(pc.is_in(text, _MISSING), None, text)


def is_numeric(values: pd.Series) -> bool:
    return values.dtype.kind in "fiub"


def read_numbers(cells: Cells) -> Numbers:
    if is_numeric(cells.values):
        return _all_read(cells.values.to_numpy(dtype=np.float64, na_value=np.nan))
    return parse_numbers(cells.text(), cells.origin.decimal)


def parse_numbers(text: pa.Array, decimal: str | None) -> Numbers:
    """The column's own spelling decides the decimal mark; `decimal` serves where it does not."""
    if (values := _plain(text, decimal)) is not None:
        return _all_read(values)
    text = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.is_in(pc.utf8_lower(text), _MISSING), None, text)
    if (values := _plain(text, decimal)) is not None:
        return _all_read(values)
    encoded = pc.dictionary_encode(text, null_encoding="encode")
    distinct, rows = _formatted(encoded.dictionary, decimal), encoded.indices.to_numpy()
    return Numbers(
        distinct.values[rows],
        distinct.unread[rows],
        distinct.undecided[rows],
        distinct.percent[rows],
    )


def decimal_mark(text: pa.Array) -> str | None:
    """The decimal mark that these cells show, if any does."""
    text = pc.utf8_trim_whitespace(text.filter(pc.match_substring_regex(text, "[.,．，]")))
    return _likelier_mark(*_readable(_undecorated(text)))


def _all_read(values: Floats) -> Numbers:
    none = np.zeros(len(values), dtype=bool)
    return Numbers(values, none, none, none)


def _plain(text: pa.Array, decimal: str | None) -> Floats | None:
    """The quick way, for cells with nothing but digits and the expected mark."""
    if decimal != "." and pc.any(pc.match_substring(text, ".")).as_py():
        return None
    if decimal == ",":
        text = pc.replace_substring(text, ",", ".")
    try:
        pc.cast(text[:500], pa.float64())  # a cast that fails is slow, so fail on a few
        return pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _formatted(text: pa.Array, decimal: str | None) -> Numbers:
    bare = _undecorated(text)
    with_point, with_comma = _readable(bare)
    mark = _likelier_mark(with_point, with_comma) or decimal
    readable = with_comma if mark == "," else with_point
    digits = pc.replace_substring(bare, "." if mark == "," else ",", "")
    digits = pc.if_else(readable, pc.replace_substring(digits, ",", "."), None)
    percent = mask_of(pc.match_substring_regex(text, "[%％]$")) & readable
    # Shifting the exponent rounds once, so that 12.3% is exactly the number 0.123.
    digits = pc.if_else(
        percent, pc.replace_substring_regex(digits, r"^([^eE]*\d)$", r"\1e-2"), digits
    )
    values = pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    unread = ~readable & mask_of(text.is_valid())
    words = pc.index_in(pc.utf8_lower(text), pa.array(list(TRUTH_WORDS)))
    if mask_of(words.is_valid())[unread].all() and not readable.any():
        values = pa.array(list(TRUTH_WORDS.values())).take(words).to_numpy(zero_copy_only=False)
        unread[:] = False
    undecided = readable & mask_of(pc.match_substring_regex(bare, "[.,]")) & (mark is None)
    return Numbers(values, unread, undecided, percent)


def _undecorated(text: pa.Array) -> pa.Array:
    text = pc.utf8_normalize(text, "NFKC")
    for pattern, replacement in _REWRITES:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _readable(text: pa.Array) -> tuple[Mask, Mask]:
    """Which cells are numbers with a decimal point, and which with a decimal comma."""

    def matches(mark: str, group: str) -> Mask:
        whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
        number = rf"(({whole})({mark}\d*)?|{mark}\d+)(e[+-]?\d+)?"
        return mask_of(pc.match_substring_regex(text, rf"(?i)^-?({number}|inf|infinity)$"))

    return matches(r"\.", ","), matches(",", r"\.")


def _likelier_mark(with_point: Mask, with_comma: Mask) -> str | None:
    points, commas = (with_point & ~with_comma).sum(), (with_comma & ~with_point).sum()
    if points == commas == 0:
        return None
    return "." if points >= commas else ","
