"""How large a table may be. Each limit is checked before the work that it bounds."""

import numpy as np

from reportgen.errors import DataError

TEXT_BYTES = 16 * 2**30  # of a text file, once decompressed
WORKBOOK_BYTES = 4 * 2**30  # of an xlsx file, once decompressed
ROWS = 200_000_000
COLUMNS = 100_000
CELLS = 4_000_000_000  # rows times the columns in use
CLASSES = 1_000
FEATURE = 1e150  # in magnitude, so that a sum of squares stays finite
TARGET = 1e30  # or a weight: the libraries train on them in float32


def require_within(source: str, count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise DataError(
            f"{source}: it has more than {limit:,} {what}, which is the limit. {remedy}"
        )


def require_shape(source: str, rows: int, columns: int) -> None:
    require_within(source, rows, ROWS, "rows", "Give a sample of them.")
    require_within(source, columns, COLUMNS, "columns", "Give only those that the model takes.")


def require_magnitude(where: str, values: np.ndarray, limit: float) -> None:
    """Infinity is a value of its own, which each caller allows or refuses."""
    sizes = np.abs(values, dtype=np.float64)
    if (huge := (sizes > limit) & (sizes < np.inf)).any():
        raise DataError(
            f"{where}: {values[huge.argmax()]:.3g} is beyond ±{limit:g}, which is the limit. "
            "Empty such cells if they stand for a missing value, or rescale the column."
        )
