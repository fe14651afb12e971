"""A table with its target, its weights and the other columns that the config names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.errors import DataError
from reportgen.inputs import limits
from reportgen.inputs.cells.numbers import read_numbers
from reportgen.inputs.digest import content_sha256, printable_path
from reportgen.inputs.formats.files import read_table
from reportgen.inputs.names import find_column, match_names
from reportgen.inputs.table import Cells, Indices, Mask, Table, cells_of, listed, table_of
from reportgen.output.parts import hash_input
from reportgen.record.common import Input

Role = Literal["data", "train"]


@dataclass(frozen=True)
class Source:
    role: Role
    table: Table
    target: Cells
    weights: Cells | None
    reserved: frozenset[int]  # the table's columns that are the target and the weights
    positions: Indices  # from 1, among the table's rows as given
    path: str | None = None
    sha256: str | None = None
    location: Path | None = None  # of a file
    given: Any = None  # the user's own object, with all of its rows

    def keep(self, rows: Mask) -> "Source":
        """Only the rows that have a target."""
        if not rows.any():
            raise DataError(
                f"{self.target.origin.name}, column {self.target.name!r}: no row has a target. "
                "Give rows whose outcome is known."
            )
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

    def described(self, frame: pd.DataFrame, target: Any, weights: np.ndarray | None) -> Input:
        content = content_sha256(frame, {"target": target, "weights": weights})
        return Input(
            role=self.role,
            path=self.path,
            sha256=self.sha256 or content,
            content_sha256=content,
            reading=self.table.reading,
        )


def file_source(
    config: Config, role: Role, given: str, target: str, features: Sequence[str]
) -> Source:
    settings, path = config.data, config.locate(given)
    others = [
        settings.weight,
        settings.id,
        settings.group,
        settings.prediction,
        config.stability.column,
        *settings.exclude,
        *(name for _, name in _for_analyses(config)),
    ]
    known = [target, *features, *settings.categorical, *filter(None, others)]
    table = read_table(path, given, settings, known)
    if lacks_header(table, known):
        raise DataError(
            f"{given}: there is no column {target!r}, and the file seems to have no header: it "
            f"starts with {listed(table.names, 4)}. "
            f"List the names of its {len(table.names)} columns in data.names."
        )
    reserved = [find_column(table, target, "data.target")]
    if settings.weight is not None:
        reserved.append(find_column(table, settings.weight, "data.weight"))
    return Source(
        role=role,
        table=table,
        target=table.column(reserved[0]),
        weights=None if settings.weight is None else table.column(reserved[1]),
        reserved=frozenset(reserved),
        positions=np.arange(1, len(table) + 1),
        path=printable_path(given, config.locate(".")),
        sha256=hash_input(path),
        location=path,
    )


def object_source(
    config: Config, role: Role, X: Any, y: Any, weights: Any = None, *, gap: float = 0.0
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

    target = column(y, "y", config.data.target)
    has_weights = weights is not None or config.data.weight is not None
    weighted = column(weights, "weights", config.data.weight) if has_weights else None
    positions = np.arange(1, len(table) + 1)
    return Source(role, table, target, weighted, frozenset(reserved), positions, given=X)


def require_named_columns(config: Config, sources: Sequence[Source]) -> None:
    """A misspelt name would leave a leaking column in, so each must be in some table."""
    settings = config.data
    named = [("data.exclude", name) for name in settings.exclude]
    named += [("data.categorical", name) for name in settings.categorical]
    for setting, name in [*named, ("stability.column", config.stability.column)]:
        if name is not None and not any(source.indices([name]) for source in sources):
            find_column(sources[0].table, name, setting)
    for source in sources if settings.group is not None else ():
        find_column(source.table, str(settings.group), "data.group")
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
