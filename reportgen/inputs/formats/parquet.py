"""Parquet and Feather, of which only the columns in use are ever read."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import ipc, parquet

from reportgen.config.schema import DataConfig
from reportgen.errors import DataError
from reportgen.inputs import limits
from reportgen.inputs.cells.labels import tidy
from reportgen.inputs.table import Origin, Table, listed, text_series
from reportgen.output.parts import parts_of

_MAGIC = {"parquet": rb"PAR1\x15", "feather": rb"ARROW1\0\0|\xff\xff\xff\xff"}
_MAGIC_BYTES = 8
# Spark and Hive store times as INT96, and nanoseconds end in the year 2262.
_INT96 = {"coerce_int96_timestamp_unit": "us"}
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


@dataclass(frozen=True)
class _Stored:
    format: str
    schema: pa.Schema
    rows: int
    column: Callable[[int], pa.ChunkedArray]


def format_of(start: bytes) -> str | None:
    return next((name for name, magic in _MAGIC.items() if re.match(magic, start)), None)


def read_columnar(content: Path | bytes, source: str, settings: DataConfig) -> Table:
    """The table of a file, or of a folder of Parquet files."""
    stored = _open(content, source)
    with _explained(source, stored.format):
        own, names = stored.schema.names, settings.names
    limits.require_shape(source, stored.rows, len(own))

    def fetch(index: int) -> pd.Series:
        with _explained(source, stored.format):
            column = stored.column(index)
            column.validate(full=True)
            if len(column) != stored.rows:
                raise pa.ArrowInvalid("a column lacks rows")
            return _series(column)

    # pandas numbers the columns of a frame that was read with no header.
    numbered = own == [str(index) for index in range(len(names or ()))]
    return Table(
        names=names if names and numbered else [tidy(name) for name in own],
        fetch=fetch,
        origin=Origin(source, saved=True, decimal=settings.decimal or "."),
        places=np.arange(1, stored.rows + 1),
        reading={"format": stored.format},
    )


def _start(content: Path | bytes) -> bytes:
    if isinstance(content, bytes):
        return content[:_MAGIC_BYTES]
    with content.open("rb") as file:
        return file.read(_MAGIC_BYTES)


def _open(content: Path | bytes, source: str) -> _Stored:
    if isinstance(content, Path) and content.is_dir():
        return _folder(content, source)
    start = _start(content)
    kind = str(format_of(start))
    with _explained(source, kind):
        # Open for as long as the table is in use.
        file = pa.BufferReader(content) if isinstance(content, bytes) else pa.OSFile(str(content))
        if kind == "parquet":
            found = parquet.ParquetFile(file, **_INT96)
            return _Stored(
                kind, found.schema_arrow, found.metadata.num_rows, found.reader.read_column
            )
        table = (ipc.open_file if start.startswith(b"ARROW") else ipc.open_stream)(file).read_all()
        return _Stored(kind, table.schema, table.num_rows, table.column)


def _folder(folder: Path, source: str) -> _Stored:
    from pyarrow import dataset

    parts = _parquet_parts(folder, source)
    with _explained(source, "parquet"):
        options = {
            "source": [part.as_posix() for part in parts],
            "format": dataset.ParquetFileFormat(**_INT96),
            "partitioning": "hive",
            "partition_base_dir": folder.as_posix(),
        }
        found = dataset.dataset(**options)
        schemas = [fragment.physical_schema for fragment in found.get_fragments()]
        stored = _common_schema(schemas, parts, source)
        keys = [_key(key, parts) for key in found.schema if key.name not in stored.names]
        found = dataset.dataset(schema=pa.schema([*stored, *keys]), **options)
        names = found.schema.names
        return _Stored(
            "parquet",
            found.schema,
            found.count_rows(),
            lambda index: found.to_table(columns={"only": dataset.field(names[index])}).column(0),
        )


def _parquet_parts(folder: Path, source: str) -> list[Path]:
    for log, name in _LOGS.items():
        if (folder / log).exists():
            raise DataError(
                f"{source}: this is a {name} table, whose files include rows that were deleted or "
                "replaced. Write its current rows as plain Parquet."
            )
    parts = parts_of(folder)
    other = next((part for part in parts if format_of(_start(part)) != "parquet"), None)
    if other or not parts:
        held = f"{other.relative_to(folder).as_posix()!r} in it is not" if other else "it is empty"
        raise DataError(
            f"{source}: a folder must hold one table as Parquet files, and {held}. "
            "Give one file, or such a folder."
        )
    return parts


def _common_schema(schemas: list[pa.Schema], parts: list[Path], source: str) -> pa.Schema:
    """A part in which a column is empty, or has only whole numbers, may store another type."""
    for schema, part in zip(schemas, parts, strict=True):
        if odd := sorted(set(schema.names) ^ set(schemas[0].names)):
            raise DataError(
                f"{source}: only one of {parts[0].name!r} and {part.name!r} has {listed(odd)}. "
                "Give one file, or a folder whose files are parts of one table."
            )
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise DataError(
            f"{source}: its files store a column in different types ({error}). "
            "Write them again with one schema."
        ) from None


def _key(key: pa.Field, parts: list[Path]) -> pa.Field:
    """A partition such as zip=01234 is a label, and not a number."""
    padded = re.compile(rf"/{re.escape(key.name)}=0\d")
    is_label = any(padded.search(part.as_posix()) for part in parts)
    return key.with_type(pa.string()) if is_label else key


def _series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_decimal(column.type) or pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())  # a decimal then rounds to a float as text does
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return text_series(column)
    return column.to_pandas(date_as_object=False)


@contextmanager
def _explained(source: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, DataError):
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise DataError(
            f"{source}: the {kind.title()} file is damaged or cut short ({cause}). Write it again."
        ) from None
