"""Parquet files, of which only the columns in use are ever read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from reportgen.errors import DataError
from reportgen.inputs import limits
from reportgen.inputs.labels import tidy
from reportgen.inputs.table import Origin, Table, text_series


def read_parquet(path: Path, source: str, names: list[str] | None, decimal: str | None) -> Table:
    with _explained(source):
        file = parquet.ParquetFile(path)  # open for as long as the table is in use
        rows, stored = file.metadata.num_rows, file.schema_arrow.names
    limits.require_shape(source, rows, len(stored))

    def fetch(index: int) -> pd.Series:
        with _explained(source):
            return _series(file.reader.read_column(index))

    # pandas numbers the columns of a frame that was read with no header.
    numbered = stored == [str(index) for index in range(len(names or ()))]
    return Table(
        names=names if names and numbered else [tidy(name) for name in stored],
        fetch=fetch,
        origin=Origin(source, saved=True, decimal=decimal or "."),
        places=np.arange(1, rows + 1),
        reading={"format": "parquet"},
    )


def stored_types(path: Path) -> pd.DataFrame | None:
    """A Parquet file's columns with no rows; None for any other file, which stores no types."""
    try:
        schema = parquet.read_schema(path) if path.is_file() else None
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        return None
    return None if schema is None else schema.empty_table().to_pandas(ignore_metadata=True)


def _series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.large_string())  # which rounds to a float as text does
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return text_series(column)
    return column.to_pandas(date_as_object=False)


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0]
        raise DataError(
            f"{source}: the Parquet file is damaged or cut short ({cause}). Write it again."
        ) from None
