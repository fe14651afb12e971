"""Recognising the 0/1 columns that one column of labels was turned into before training."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from operator import or_
from os.path import commonprefix

import numpy as np
import pandas as pd

from reportgen.models.dummies import Dummies

_MARK = r"(?:\[T\.|[_=.:\[ -])"  # between a column's name and a label
_WORD = re.compile(rf".+?{_MARK}(?=.)")
_PREFIX = re.compile(rf"(?s).*[^_=.:\[ -]{_MARK}+")
_NO_NAME = re.compile(rf"(?i)(.*__)?(is|has|had|was|flag|flg){_MARK}+")
# Independent flags pass for dummies less than once in e ** 7, or about 1,100, tries.
_DECISIVE = 7.0
_MOST_SETS = 50  # under one prefix; more are looked at word by word


@dataclass(frozen=True)
class _Flag:
    column: int
    name: str
    ones: int  # a bit for each row


@dataclass
class _Set:
    """Flags of which no row has two."""

    prefix: str
    ones: int = 0
    flags: list[_Flag] = field(default_factory=list)


def find_dummies(frames: Sequence[pd.DataFrame]) -> list[Dummies]:
    """In aligned frames, of which every row must agree."""
    rows, names = sum(map(len, frames)), list(frames[0].columns)
    by_head = defaultdict(list)
    for column, name in enumerate(names):
        if (word := _WORD.match(name)) and (ones := _ones(frames, column)) is not None:
            by_head[word[0]].append(_Flag(column, name, ones))
    taken, found = set(names), []
    for head, flags in by_head.items():
        for each in _convincing(flags, head, rows):
            stem = _stem(each.prefix)
            if name := next((n for n in (stem, f"{each.prefix}*") if n not in taken), None):
                taken.add(name)
                found.append(_described(name, each, rows))
    return sorted(found, key=lambda each: each.columns)


def _ones(frames: Sequence[pd.DataFrame], column: int) -> int | None:
    """None unless the column holds only 0 and 1."""
    parts = [frame.iloc[:, column] for frame in frames]
    if parts[0].dtype.kind != "f" or not np.isin(parts[0][:100], (0, 1)).all():
        return None
    values = np.concatenate(parts)
    is_flag = ((values == 0) | (values == 1)).all()
    return int.from_bytes(np.packbits(values == 1).tobytes()) if is_flag else None


def _convincing(flags: list[_Flag], head: str, rows: int) -> Iterator[_Set]:
    """The sets whose flags avoid each other beyond chance, however many sets could be picked."""
    if (sets := _exclusive_sets(flags, rows)) is None:
        by_word = defaultdict(list)
        for flag in flags:
            if word := _WORD.match(flag.name[len(head) :]):
                by_word[head + word[0]].append(flag)
        for longer, some in by_word.items():
            yield from _convincing(some, longer, rows)
        return
    left = {flag.name for flag in flags}
    for each in sorted(sets, key=lambda each: -len(each.prefix)):
        alike = sum(name.startswith(each.prefix) for name in left)
        strays = alike - len(each.flags)
        if _evidence(each.flags, rows) >= _DECISIVE + strays * np.log(alike):
            left -= {flag.name for flag in each.flags}
            yield each


def _exclusive_sets(flags: list[_Flag], rows: int) -> list[_Set] | None:
    """The commonest flags first, each put with the best-named set that it never meets."""

    @cache
    def is_mixed(prefix: str) -> bool:
        ones = [flag.ones for flag in flags if flag.name.startswith(prefix)]
        return reduce(or_, ones).bit_count() < sum(map(int.bit_count, ones))

    sets: list[_Set] = []
    for flag in sorted(flags, key=lambda flag: -flag.ones.bit_count()):
        free = (each for each in sets if not each.ones & flag.ones)
        options = [(_shared(each, flag, rows, is_mixed), each) for each in free]
        prefix, home = max(options, key=lambda o: (len(o[0]), len(o[1].flags)), default=("", None))
        if not prefix or home is None:
            if len(sets) == _MOST_SETS:
                return None
            sets.append(home := _Set(prefix := flag.name))
        home.prefix, home.ones = prefix, home.ones | flag.ones
        home.flags.append(flag)
    return [each for each in sets if len(each.flags) > 1]


def _shared(each: _Set, flag: _Flag, rows: int, is_mixed: Callable[[str], bool]) -> str:
    """The prefix that the set would have with the flag; empty if the flag does not belong."""
    common = commonprefix([each.prefix, flag.name[:-1], each.flags[0].name[:-1]])  # noqa: RUF071
    if not (found := _PREFIX.match(common)) or _NO_NAME.fullmatch(prefix := found[0]):
        return ""
    # A ColumnTransformer puts `step__` before all its columns; a rare flag avoids any set.
    meetings = each.ones.bit_count() * flag.ones.bit_count() / rows  # if they were independent
    is_doubtful = len(each.flags) > 1 and prefix != each.prefix and meetings < _DECISIVE
    return "" if (is_doubtful or prefix.endswith("__")) and is_mixed(prefix) else prefix


def _evidence(flags: list[_Flag], rows: int) -> float:
    """Minus the log of the chance that independent flags leave every row at most, or just, one."""
    counts = np.array([flag.ones.bit_count() for flag in flags])
    if np.count_nonzero(counts) < 2:
        return 0.0
    rates = counts / rows
    odds = (rates / (1 - rates)).sum() + (counts.sum() < rows)
    return float(-rows * (np.log1p(-rates).sum() + np.log(odds)))


def _stem(prefix: str) -> str:
    return re.sub(rf"{_MARK}+$", "", prefix)


def _described(name: str, each: _Set, rows: int) -> Dummies:
    flags = sorted(each.flags, key=lambda flag: flag.column)
    closing = "]" if "[" in each.prefix[-3:] else ""
    labels = [flag.name[len(each.prefix) :].removesuffix(closing) for flag in flags]
    columns = tuple(flag.column for flag in flags)
    return Dummies(name, columns, tuple(labels), has_rest=each.ones.bit_count() < rows)
