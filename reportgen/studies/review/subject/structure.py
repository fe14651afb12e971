"""Which rows belong together, and in what order of time they come."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from reportgen.config.schema import Config
from reportgen.errors import DataError
from reportgen.inputs.cells.dates import years_of
from reportgen.inputs.features import typed
from reportgen.inputs.names import ID_NAME, is_unnamed
from reportgen.inputs.source import Source
from reportgen.inputs.table import Cells
from reportgen.record.common import Check
from reportgen.record.privacy import Gate
from reportgen.rows import Floats, Rows
from reportgen.studies.review.checks import counted, skipped

Keys = NDArray[np.object_]

_CODE = "shared_groups"
_LEAST_TIMES = 4  # a column with fewer values is a label of the split, and no order
_LEAST_IDS = 30
_LEAST_SHARED = 0.05  # of the held-out rows, for a column that only looks like an id
_CODED = re.compile(r"[A-Za-z]{0,10}[-_]?\d{3,}[\w-]*|[\da-fA-F-]{16,}")


@dataclass(frozen=True)
class Structure:
    sides: list[Rows]  # with their groups and times
    group: str | None
    order: str | None
    check: Check


def structure_of(config: Config, sources: Sequence[Source], sides: Sequence[Rows]) -> Structure:
    """There is one side that is yet to be split, or the training side and then the held-out one."""
    group, order = named_group(config), None
    if group is None and _repeats(_keys(sources, config.data.id)):
        group = config.data.id
    if group is not None:
        codes = pd.factorize(np.concatenate(_keys(sources, group)))[0]
        codes[codes < 0] = codes.max() + 1 + np.arange((codes < 0).sum())  # each on its own
        parts = np.split(codes, [len(sides[0])])
        sides = [replace(side, groups=part) for side, part in zip(sides, parts, strict=False)]
    if found := _named_order(config, sources) or _order_of_the_split(config, sources, sides):
        order, times = found
        sides = [replace(side, times=part) for side, part in zip(sides, times, strict=True)]
    check = _shared_groups(sources, sides, group, Gate(config.privacy.min_level_rows))
    return Structure(list(sides), group, order, check)


def named_group(config: Config) -> str | None:
    is_grouped = config.stability.split == "grouped"
    return config.data.group or (config.stability.column if is_grouped else None)


def keys_of(cells: Cells) -> Keys:
    """Text, with None for an empty cell."""
    keys = pc.utf8_trim_whitespace(cells.text()).to_numpy(zero_copy_only=False)
    keys[keys == ""] = None
    return keys


def _keys(sources: Sequence[Source], name: str | None) -> list[Keys]:
    found = [(source.named(name), len(source.table)) for source in sources]
    return [np.full(rows, None) if cells is None else keys_of(cells) for cells, rows in found]


def _repeats(keys: list[Keys]) -> bool:
    """Two files that each number their rows do not share those rows."""
    present = [pd.Series(side).dropna() for side in keys]
    if any(not side.is_unique for side in present):
        return True
    return not pd.concat(present).is_unique and not all(map(_is_a_count, present))


def _is_a_count(keys: pd.Series) -> bool:
    numbers = pd.to_numeric(keys, errors="coerce")
    return bool(numbers.notna().all() and numbers.min() <= 1 and numbers.max() <= 1.2 * len(keys))


def _named_order(config: Config, sources: Sequence[Source]) -> tuple[str, list[Floats]] | None:
    name = config.stability.column
    if config.stability.split != "time" or name is None:
        return None
    columns = [source.named(name) for source in sources]
    # A side without the column is taken to come wholly before, or after, the other.
    return name, [
        np.full(len(source.table), beyond) if cells is None else _times(cells)
        for source, cells, beyond in zip(sources, columns, (-np.inf, np.inf), strict=False)
    ]


def _times(cells: Cells) -> Floats:
    values = typed(cells, ())[1]
    if (absent := pd.isna(values)).any():
        raise cells.fault(
            int(absent.argmax()), "there is no value. stability.column needs one in every row."
        )
    if not isinstance(values, pd.Categorical):
        return values
    # Text that starts with a year, such as 2024-03 or 2024Q1, sorts in order of time.
    parts = values.categories.str.extract(r"^(\d{4})\D{0,2}(\d\d?)\D?$").astype(float)
    if parts.isna().any(axis=None):
        raise cells.fault(
            0, f"{cells.shown(0)} has no order in time. Give stability.column dates or numbers."
        )
    return (parts[0] + parts[1] / 100).to_numpy()[values.codes]


def _order_of_the_split(
    config: Config, sources: Sequence[Source], sides: Sequence[Rows]
) -> tuple[str, list[Floats]] | None:
    """A number or a date by which every held-out row comes after the training rows."""
    if len(sides) < 2 or config.stability.split not in ("auto", "time"):
        return None
    for name, (earlier, later) in _orders(sources, sides):
        if earlier.max() <= later.min() < later.max() and len(np.unique(earlier)) >= _LEAST_TIMES:
            return name, [earlier, later]
    return None


def _orders(sources: Sequence[Source], sides: Sequence[Rows]) -> Iterator[tuple[str, list[Floats]]]:
    numbers = sides[0].frame.select_dtypes("number").columns
    for name, columns in _in_both(sources, but=numbers):
        with suppress(DataError):  # a column that nobody named need not be readable
            if (first := years_of(columns[0])) is not None and (
                second := years_of(columns[1])
            ) is not None:
                yield name, [first, second]
    for name in numbers:
        yield name, [side.frame[name].to_numpy() for side in sides]


def _in_both(
    sources: Sequence[Source], but: Sequence[str] = ()
) -> Iterator[tuple[str, list[Cells]]]:
    left_out = sources[0].reserved.union(sources[0].indices(list(but)))
    for index, name in enumerate(sources[0].table.names):
        if index not in left_out and not is_unnamed(name) and (other := sources[1].named(name)):
            yield name, [sources[0].table.column(index), other]


def _shared_groups(
    sources: Sequence[Source], sides: Sequence[Rows], group: str | None, gate: Gate
) -> Check:
    """Whether the user's own split has a group, or what looks like one, on both sides."""
    if len(sides) < 2:
        return skipped(_CODE, "not_applicable")
    training, held_out = sides
    if training.groups is not None and held_out.groups is not None:
        suspects = {str(group): int(np.isin(held_out.groups, training.groups).sum())}
    else:
        suspects = dict(_repeated_ids(sources, training))
    for name, rows in suspects.items():
        if rows:
            facts = counted(gate, "rows", rows, share=rows / len(held_out))
            facts |= {"column": name, **({} if group else {"cause": "unnamed"})}
            return Check(code=_CODE, status="warning", facts=facts)
    return Check(code=_CODE, status="passed")


def _repeated_ids(sources: Sequence[Source], training: Rows) -> Iterator[tuple[str, int]]:
    """Columns named like an id, or unused and written like one, with their shared held-out rows."""
    inputs = [name for name in training.frame.columns if not ID_NAME.search(name)]
    for name, columns in _in_both(sources, but=inputs):
        with suppress(DataError):
            first = keys_of(columns[0].take(np.arange(min(len(training), _LEAST_IDS))))
            if ID_NAME.search(name) or all(_is_coded(key) for key in first):
                keys = list(map(keys_of, columns))
                earlier, later = (pd.Series(side).dropna() for side in keys)
                shared = int(later.isin(earlier).sum())
                is_many = earlier.nunique() >= _LEAST_IDS and shared >= _LEAST_SHARED * len(keys[1])
                yield name, shared * (is_many and _repeats(keys))


def _is_coded(key: str | None) -> bool:
    """Such as C00123 or a UUID. A plain number is more often an amount, and 2024-03 a date."""
    return bool(key and _CODED.fullmatch(key) and re.search("[A-Za-z]", key))
