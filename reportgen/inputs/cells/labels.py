"""Labels: matching a column's with a model's, or settling them where there is no model."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.inputs.cells.dates import years_of, years_of_serials
from reportgen.inputs.cells.numbers import (
    MISSING_MARKS,
    MISSING_WORDS,
    TRUTH_WORDS,
    parse_numbers,
    read_numbers,
)
from reportgen.inputs.names import fold
from reportgen.inputs.table import Cells, Indices, cells_of, spell

_ZERO_PADDED = re.compile(r"0\d+")


def through_levels(cells: Cells, levels: Sequence[Any]) -> pd.Categorical:
    """The cells as the model's levels, followed by any labels that it never saw."""
    codes, values = cells.distinct()
    found = _match(cells, codes, values, levels)
    strangers = [i for i, level in enumerate(found) if level is None]
    labels = [None if level is None else levels[level] for level in found]
    for index, label in zip(strangers, _unseen(cells, strangers, values, levels), strict=True):
        labels[index] = label
    unseen = in_order({labels[index] for index in strangers} - {None} - set(levels))
    return categorical(codes, labels, [*levels, *unseen])


def own_labels(cells: Cells, missing_words: Collection[str] = ()) -> pd.Categorical:
    """The cells as text labels, with one spelling for each, in sorted order."""
    codes, values = cells.distinct()
    texts = [tidy(spell(value)) for value in values]
    has_gaps = (codes < 0).any() or "" in texts
    # A column that leaves its missing cells empty means something else by "NA" or "None".
    missing = MISSING_MARKS if has_gaps else MISSING_MARKS.union(missing_words)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    commonest: dict[str, str] = {}
    for index in np.argsort(-counts, kind="stable"):
        commonest.setdefault(_caseless(texts[index]), texts[index])
    labels = [None if text.lower() in missing else commonest[_caseless(text)] for text in texts]
    return categorical(codes, labels, in_order(set(labels) - {None}))


def categorical(codes: Indices, labels: Sequence[Any], levels: Sequence[Any]) -> pd.Categorical:
    """Rows whose `codes` index `labels`, each of which is one of `levels` or None."""
    position = {level: index for index, level in enumerate(levels)}
    recoded = np.array([position.get(label, -1) for label in labels] + [-1])
    return pd.Categorical.from_codes(recoded[codes], pd.Index(levels, tupleize_cols=False))


def in_order(labels: Iterable[Any]) -> list[Any]:
    """Sorted, with numbers as numbers, and text whatever its letter case."""

    def key(label: Any) -> tuple[float, str, str]:
        text = spell(label)
        is_number = re.fullmatch(r"-?\d+(\.\d+)?", text)
        return float(text) if is_number else np.inf, text.casefold(), text

    return sorted(labels, key=key)


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def is_missing(text: str) -> bool:
    word = text.strip().lower()
    return word in MISSING_MARKS or word in MISSING_WORDS


def is_zero_padded(text: str) -> bool:
    return _ZERO_PADDED.fullmatch(text.strip()) is not None


def _caseless(text: str) -> str:
    """Words are one label in any letter case. In codes and single letters, case may matter."""
    text = unicodedata.normalize("NFKC", text).removesuffix(".")
    return text if len(text) < 2 or any(map(str.isdigit, text)) else text.casefold()


def _loosely(text: str) -> str | None:
    return fold(tidy(text)).removesuffix(".") or None


def _match(
    cells: Cells, codes: Indices, values: list[Any], levels: Sequence[Any]
) -> list[int | None]:
    """Each value's level: the same value if there is one, or else the only one spelled alike."""
    exact = {level: index for index, level in enumerate(levels)}
    found = [exact.get(value) for value in values]
    if None not in found or not levels:
        return found
    ours, theirs = [spell(value) for value in values], [spell(level) for level in levels]
    _match_by(found, ours, theirs)
    if not cells.origin.saved:
        return found
    _match_by(found, [tidy(text) or None for text in ours], [tidy(text) for text in theirs])
    # Where a file has both "01" and "1", they are two codes and not two spellings.
    claimed = {level for level in found if level is not None and isinstance(levels[level], str)}
    _match_by(found, list(map(_loosely, ours)), list(map(_loosely, theirs)))
    if None in found:
        free = [None if i in claimed else key for i, key in enumerate(_meanings(theirs, "."))]
        _match_by(found, _meanings(ours, cells.origin.decimal), free)
    pending = any(at is None and not is_missing(text) for at, text in zip(found, ours, strict=True))
    if pending and (dates := _dates_of_levels(theirs)) is not None:
        firsts = np.unique(codes, return_index=True)[1][-len(values) :]
        if (years := years_of(cells.take(firsts))) is None:
            years = years_of_serials(read_numbers(cells.take(firsts)).values)
        _match_by(found, years.tolist(), dates)
    return found


def _match_by(
    found: list[int | None], ours: Sequence[Hashable], theirs: Sequence[Hashable]
) -> None:
    counts = Counter(theirs)
    only = {key: index for index, key in enumerate(theirs) if counts[key] == 1 and key is not None}
    for index, key in enumerate(ours):
        if found[index] is None:
            found[index] = only.get(key)


def _meanings(texts: list[str], decimal: str | None) -> list[float | None]:
    """The number or truth value that each text spells, where a float holds it exactly."""
    numbers = parse_numbers(pa.array(texts, pa.large_string()), decimal).values.tolist()
    return [
        number if abs(number) < 2**53 else TRUTH_WORDS.get(text.strip().lower())
        for text, number in zip(texts, numbers, strict=True)
    ]


def _dates_of_levels(texts: list[str]) -> list[float] | None:
    """Only of levels that put the year first, since the model cannot be asked about others."""
    if not all(re.match(r"\s*\d{4}[-/]", text) for text in texts):
        return None
    years = years_of(cells_of(texts, "its levels", "The model"))
    return None if years is None else years.tolist()


def _unseen(
    cells: Cells, strangers: list[int], values: list[Any], levels: Sequence[Any]
) -> list[Any]:
    """Values that match no level, as labels of the levels' own type; None for a missing one."""
    if not cells.origin.saved:
        return [values[index] for index in strangers]
    texts = [tidy(spell(values[index])) for index in strangers]
    labels: list[Any] = [None if is_missing(text) else text for text in texts]
    if texts and levels and not any(isinstance(level, str | bool) for level in levels):
        for index, number in enumerate(_meanings(texts, cells.origin.decimal)):
            if number is not None:
                labels[index] = int(number) if number.is_integer() else number
    return labels
