"""A table as it was given, before anything says which columns are numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from reportgen.errors import DataError
from reportgen.models.columns import densified

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

_TEXT = pd.ArrowDtype(pa.large_string())


@dataclass(frozen=True)
class Origin:
    """Where cells came from, and how they are spelled there."""

    name: str
    unit: str = "row"  # what a message calls a row's place: "line" in a text file
    saved: bool = False  # a file, whose labels may have been padded or respelled on saving
    decimal: str | None = "."  # for numbers that leave it open; None if nothing tells
    guessed: str | None = None  # a detected legacy encoding, of which a few words are no proof

    @property
    def encoding_hint(self) -> str:
        """A sentence, with a leading space, for a message about text that was not recognised."""
        return f" It was read as {self.guessed}; if that is wrong, set data.encoding." * bool(
            self.guessed
        )


@dataclass(frozen=True)
class Cells:
    """One column of a table."""

    name: str
    values: pd.Series
    origin: Origin
    places: Indices

    def fault(self, row: int, problem: str) -> DataError:
        """An error that names the file, the line and the column."""
        place = f"{self.origin.unit} {self.places[row]}"
        return DataError(f"{self.origin.name}, {place}, column {self.name!r}: {problem}")

    def shown(self, row: int) -> str:
        text = str(self.values.iloc[row])
        return repr(text if len(text) <= 60 else text[:57] + "...")

    def take(self, rows: Indices) -> "Cells":
        return replace(self, values=self.values.iloc[rows], places=self.places[rows])

    def as_saved(self) -> "Cells":
        """These cells, to be read with the allowances that a file's are."""
        return replace(self, origin=replace(self.origin, saved=True))

    def text(self) -> pa.Array:
        """The cells as text, with null where there is no value."""
        if self.values.dtype == _TEXT or isinstance(self.values.dtype, pd.StringDtype):
            text = pa.array(self.values.array)
            return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
        codes, distinct = self.distinct()
        spelled = pa.array([spell(value) for value in distinct], pa.large_string())
        return spelled.take(pa.array(codes, mask=codes < 0))

    def distinct(self) -> tuple[Indices, list[Any]]:
        """The values that occur, and each row's index among them; -1 where there is none."""
        try:
            codes, values = pd.factorize(self.values)
        except (TypeError, pa.ArrowException):
            raise DataError(
                f"{self.origin.name}, column {self.name!r}: its cells hold lists or other "
                "structures. Give one number or label in each cell, or list it in data.exclude."
            ) from None
        return codes, values.tolist()


@dataclass(frozen=True)
class Table:
    """Named columns, fetched one at a time so that a large file is never held twice."""

    names: list[str]
    fetch: Callable[[int], pd.Series]
    origin: Origin
    places: Indices  # each row's line or row number, for messages
    reading: dict[str, Any] = field(default_factory=dict)
    has_names: bool = True

    def __len__(self) -> int:
        return len(self.places)

    def column(self, index: int) -> Cells:
        return Cells(self.names[index], self.fetch(index), self.origin, self.places)

    def take(self, rows: Indices) -> "Table":
        return replace(self, fetch=lambda i: self.fetch(i).iloc[rows], places=self.places[rows])


def table_of(data: Any, source: str, gap: float = 0.0) -> Table:
    """The table of a DataFrame, or of anything that makes a two-dimensional array.

    `gap` stands where a sparse matrix has no entry.
    """
    if hasattr(data, "to_pandas"):  # Arrow and Polars
        data = data.to_pandas()
    if isinstance(data, pd.Series) and data.dtype.kind in "OU":  # documents, for a vectorizer
        data = data.to_frame()
    if isinstance(data, pd.DataFrame):
        frame = data
    else:
        array = densified(data, gap) if hasattr(data, "toarray") else data
        if not isinstance(array, np.ndarray):
            array = np.array(array, dtype=object)
        if array.ndim != 2:
            raise DataError(
                f"{source} has the shape {array.shape}. "
                "Give a DataFrame or an array of rows by columns."
            )
        frame = pd.DataFrame(array, copy=False).infer_objects()
    has_names = list(frame.columns) != list(range(frame.shape[1]))
    return Table(
        names=[str(name) if has_names else f"x{name}" for name in frame.columns],
        fetch=lambda index: frame.iloc[:, index],
        origin=Origin(source),
        places=np.arange(1, len(frame) + 1),
        has_names=has_names,
    )


def cells_of(values: Any, name: str, source: str) -> Cells:
    """The cells of a Series, a list or an array with one value for each row."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series | pd.Categorical):
        values = np.asarray(values, dtype=object if isinstance(values, Sequence) else None)
        if values.ndim == 0 or values.size != len(values):
            raise DataError(f"{source} has the shape {values.shape}. Give one value for each row.")
        values = values.ravel()
    series = pd.Series(values).infer_objects()
    return Cells(name, series, Origin(source), np.arange(1, len(series) + 1))


def text_series(text: pa.Array | pa.ChunkedArray) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(text.cast(pa.large_string())), copy=False)


def spell(value: Any) -> str:
    """A value as text, the same whether a file stored it as 3, 3.0 or "3"."""
    if isinstance(value, float | np.floating) and value.is_integer() and -1e18 < value < 1e18:
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if hasattr(value, "isoformat"):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def mask_of(condition: pa.Array | pa.ChunkedArray) -> Mask:
    return condition.fill_null(False).to_numpy(zero_copy_only=False)


def listed(values: Sequence[Any], most: int = 8) -> str:
    """Values for a message, cut short."""
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(repr(value) for value in values[:most]) + rest
