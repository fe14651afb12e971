"""A Pipeline and its rows, with each column in the type that the user gives it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd
import pyarrow as pa
from pyarrow import dataset

from reportgen.config.schema import Config
from reportgen.errors import DataError
from reportgen.inputs.cells.labels import tidy
from reportgen.inputs.own_types import readers
from reportgen.inputs.own_types.precision import narrow_types, narrowed
from reportgen.inputs.own_types.readers import Reader
from reportgen.inputs.own_types.readings import as_stored, chosen_readers
from reportgen.inputs.source import Source
from reportgen.models.base import Model
from reportgen.models.plumbing import library_errors

_NULLABLE = re.compile(r"(U?Int|Float)\d+|boolean|string")


def in_own_types(
    config: Config, model: Model, sources: Sequence[Source], features: Sequence[list[int]]
) -> tuple[Model, list[Source]]:
    """The first source is the held-out one, which settles the types."""
    if not model.has_steps or sources[0].location is None:
        return model.for_rows(lambda at: sources[0].table.fetch(features[0][at])), [*sources]
    pairs = [(_with_stored_types(s, f), f) for s, f in zip(sources, features, strict=True)]
    (first, indices), has_types = pairs[0], _has_types(sources[0])
    columns = [first.table.column(index) for index in indices]
    chosen = chosen_readers(model, columns, _stated(config, first, indices), has_types=has_types)
    frames = [_read(*pair, model, chosen) for pair in pairs]
    if not has_types:
        narrow = narrow_types(model, pd.concat(frames, ignore_index=True), first.table.origin.name)
        frames = [narrowed(frame, narrow) for frame in frames]
    model = model.for_rows(lambda at: frames[0].iloc[:, at], from_file=True)
    return model, [_showing(*pair, rows, model) for pair, rows in zip(pairs, frames, strict=True)]


def _stated(config: Config, source: Source, indices: list[int]) -> dict[int, Reader]:
    labelled = source.indices(config.data.categorical)
    return {at: readers.text for at, index in enumerate(indices) if index in labelled}


def _read(
    source: Source, indices: list[int], model: Model, chosen: Sequence[Reader]
) -> pd.DataFrame:
    columns = {}
    for index, column, reader in zip(indices, model.columns, chosen, strict=True):
        cells = source.table.column(index)
        if reader is as_stored and not _has_types(source):
            reader = readers.like_pandas
        cause = f"{cells.origin.name}, column {cells.name!r}: its cells are not all of one type"
        with library_errors(DataError, cause, "Save all rows alike, or as Parquet."):
            columns[column.name] = reader(cells)
    return pd.DataFrame(columns)


def _has_types(source: Source) -> bool:
    return source.table.reading.get("format") not in ("text", "xlsx")


def _with_stored_types(source: Source, indices: list[int]) -> Source:
    """pandas notes its nullable types beside the columns."""
    table, notes = source.table, None
    if _has_types(source):
        with suppress(pa.ArrowException, OSError, ValueError):  # It may lie in an archive.
            kind = table.reading["format"]
            notes = dataset.dataset(source.location, format=kind).schema.pandas_metadata
    types = {tidy(str(c["field_name"])): c["numpy_type"] for c in (notes or {}).get("columns", ())}
    nullable = {i: t for i in indices if _NULLABLE.fullmatch(t := types.get(table.names[i], ""))}
    return _replaced(source, {i: table.fetch(i).astype(t) for i, t in nullable.items()})


def _showing(source: Source, indices: list[int], rows: pd.DataFrame, model: Model) -> Source:
    """Labels that the model stores are left to be matched as a file's are."""
    columns = enumerate(zip(indices, model.columns, strict=True))
    return _replaced(
        source, {i: rows.iloc[:, at] for at, (i, c) in columns if c.kind != "category"}
    )


def _replaced(source: Source, columns: Mapping[int, pd.Series]) -> Source:
    fetch = source.table.fetch
    table = replace(source.table, fetch=lambda i: columns[i] if i in columns else fetch(i))
    return replace(source, table=table)
