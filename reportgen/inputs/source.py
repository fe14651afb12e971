"""A table with its target, its weights and the other columns that the config names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.errors import DataError, suggestion
from reportgen.inputs import limits
from reportgen.inputs.cells.numbers import lowered, read_numbers
from reportgen.inputs.digest import content_sha256, printable_path
from reportgen.inputs.formats.files import read_table
from reportgen.inputs.names import find_column, match_names, name_key
from reportgen.inputs.table import Cells, Indices, Mask, Table, cells_of, listed, table_of
from reportgen.output.parts import hash_input
from reportgen.record.common import Input
from reportgen.rows import Rows

Role = Literal["data", "train"]


@dataclass(frozen=True)
class Source:
    role: Role
    table: Table
    target: Cells  # empty if there is no such column, and nameless if none was asked for
    weights: Cells | None
    reserved: frozenset[int]  # the table's columns that are the target and the weights
    positions: Indices  # from 1, among the table's rows as given
    path: str | None = None
    sha256: str | None = None
    location: Path | None = None  # of a file
    given: Any = None  # the user's own object, with all of its rows
    lacks_target: bool = False  # the column was asked for, and this table does not have it

    @property
    def has_target(self) -> bool:
        """Whether any row has one."""
        first = self.target.take(np.arange(min(len(self.table), 100)))
        return any(
            cells.values.notna().any() and lowered(cells).null_count < len(cells.values)
            for cells in (first, self.target)
        )

    def without_target(self) -> "Source":
        return replace(self, target=_no_target(self.table, self.target.name))

    def keep(self, rows: Mask) -> "Source":
        if rows.all():
            return self
        kept = np.flatnonzero(rows)
        return replace(
            self,
            table=self.table.take(kept),
            target=self.target.take(kept),
            weights=self.weights and self.weights.take(kept),
            positions=self.positions[kept],
        )

    def indices(self, names: Sequence[str | None]) -> list[int]:
        """The columns of those names that this table has."""
        found = self.places([name for name in names if name is not None])
        return [index for index in found if index is not None]

    def places(self, names: Sequence[str]) -> list[int | None]:
        return match_names(self.table, names)

    def named(self, name: str | None) -> Cells | None:
        return next((self.table.column(index) for index in self.indices([name])), None)

    def candidates(self, config: Config) -> list[int]:
        """The columns that the config gives no other use."""
        named = [config.data.id, config.data.prediction, *config.data.exclude]
        others = self.reserved.union(self.indices(named))
        return [index for index in range(len(self.table.names)) if index not in others]

    def require_room(self, columns: int) -> None:
        remedy = "Give a sample of the rows."
        cells = len(self.table) * columns
        limits.require_within(self.table.origin.name, cells, limits.CELLS, "cells in use", remedy)

    def described(self, rows: Rows, target: Any) -> Input:
        others = {"target": target, "weights": rows.weights, "offset": rows.offset}
        content = content_sha256(rows.frame, others)
        return Input(
            role=self.role,
            path=self.path,
            sha256=self.sha256 or content,
            content_sha256=content,
            reading=self.table.reading,
        )


def file_source(
    config: Config, role: Role, given: str, target: str | None, features: Sequence[str]
) -> Source:
    settings, path = config.data, config.locate(given)
    others = [
        settings.weight,
        settings.offset,
        settings.id,
        settings.group,
        settings.prediction,
        config.stability.column,
        *settings.exclude,
        *(name for _, name in _for_analyses(config)),
    ]
    known = [*features, *settings.categorical, *filter(None, [target, *others])]
    table = read_table(path, given, settings, known)
    if lacks_header(table, known):
        wanted = f"there is no column {target!r}, and " if target else ""
        raise DataError(
            f"{given}: {wanted}the file seems to have no header: it "
            f"starts with {listed(table.names, 4)}. "
            f"List the names of its {len(table.names)} columns in data.names."
        )
    reserved = _target_column(table, target)
    cells = table.column(reserved[0]) if reserved else _no_target(table, target)
    lacks_target = target is not None and not reserved
    if settings.weight is not None:
        reserved.append(find_column(table, settings.weight, "data.weight"))
    return Source(
        role=role,
        table=table,
        target=cells,
        lacks_target=lacks_target,
        weights=None if settings.weight is None else table.column(reserved[-1]),
        reserved=frozenset(reserved),
        positions=np.arange(1, len(table) + 1),
        path=printable_path(given, config.locate(".")),
        sha256=hash_input(path),
        location=path,
    )


def object_source(
    config: Config, role: Role, X: Any, y: Any = None, weights: Any = None, *, gap: float = 0.0
) -> Source:
    prefix = "" if role == "data" else "train "
    table = table_of(X, f"{prefix}X", gap)
    limits.require_shape(table.origin.name, len(table), len(table.names))
    if config.data.names and not table.has_names:
        if len(config.data.names) != len(table.names):
            raise DataError(
                f"{prefix}X has {len(table.names)} columns, and data.names has "
                f"{len(config.data.names)} names. Give one name for each column."
            )
        table = replace(table, names=config.data.names, has_names=True)
    reserved: set[int] = set()

    def column(values: Any, argument: str, name: str | None) -> Cells:
        if isinstance(values := name if values is None else values, str):
            reserved.add(index := find_column(table, values, argument))
            return table.column(index)
        own = getattr(values, "name", None)
        cells = cells_of(
            values, name or (own if isinstance(own, str) else argument), prefix + argument
        )
        if len(cells.values) != len(table):
            raise DataError(
                f"{prefix}X has {len(table):,} rows, and {prefix}{argument} has "
                f"{len(cells.values):,} values. Give one value for each row."
            )
        reserved.update(_same_column(table, cells))
        return cells

    name = config.data.target
    is_absent = y is None and not _target_column(table, name)
    target = _no_target(table, name) if is_absent else column(y, "y", name)
    has_weights = weights is not None or config.data.weight is not None
    weighted = column(weights, "weights", config.data.weight) if has_weights else None
    positions = np.arange(1, len(table) + 1)
    source = Source(role, table, target, weighted, frozenset(reserved), positions, given=X)
    return replace(source, lacks_target=is_absent and name is not None)


def _target_column(table: Table, name: str | None) -> list[int]:
    return [index for index in match_names(table, [name] if name else []) if index is not None]


def _no_target(table: Table, name: str | None) -> Cells:
    return Cells(name or "", pd.Series(np.full(len(table), np.nan)), table.origin, table.places)


def require_target_is_absent(config: Config, source: Source, features: Sequence[int]) -> None:
    """One table may lack the target, but not have it under a name that is nearly the same."""
    spare = [source.table.names[i] for i in set(source.candidates(config)).difference(features)]
    if source.lacks_target and suggestion(source.target.name, spare):
        find_column(source.table, source.target.name, "data.target")


def require_named_columns(config: Config, sources: Sequence[Source]) -> None:
    """A misspelt name would leave a leaking column in, so each must be in some table."""
    settings, target = config.data, sources[0].target.name
    has_classes = name_key(target) in map(name_key, config.model.categories)
    if all(source.lacks_target for source in sources) and not has_classes:
        find_column(sources[0].table, target, "data.target")
    named = [("data.exclude", name) for name in settings.exclude]
    named += [("data.categorical", name) for name in settings.categorical]
    for setting, name in [*named, ("stability.column", config.stability.column)]:
        if name is not None and not any(source.indices([name]) for source in sources):
            find_column(sources[0].table, name, setting)
    for source in sources if settings.group is not None else ():
        find_column(source.table, str(settings.group), "data.group")
    for source in sources if settings.offset is not None else ():
        find_column(source.table, str(settings.offset), "data.offset")
    held_out = [("data.id", settings.id), ("data.prediction", settings.prediction)]
    for setting, name in [*held_out, *_for_analyses(config)]:
        if name is not None:
            find_column(sources[0].table, name, setting)


def _for_analyses(config: Config) -> list[tuple[str, str | None]]:
    return [
        ("data.date", config.data.date),
        *(("segments.columns", name) for name in config.segments.columns),
        *(("segments.protected", name) for name in config.segments.protected),
    ]


def lacks_header(table: Table, known: Sequence[str]) -> bool:
    """Whether what was taken for a header has numbers in it, and no known name."""
    if table.reading.get("header_line") is None or set(match_names(table, known)) - {None}:
        return False
    return bool(np.isfinite(read_numbers(cells_of(table.names, "", "")).values).any())


def _same_column(table: Table, cells: Cells) -> list[int]:
    """A frame is often passed whole, with the column that is also passed as `y`."""
    namesakes = [index for index, name in enumerate(table.names) if name == cells.name]
    values = cells.values.reset_index(drop=True)
    return [i for i in namesakes if table.fetch(i).reset_index(drop=True).equals(values)]
