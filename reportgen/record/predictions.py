"""Each held-out row's prediction, by which two models are compared on the same rows.

It travels in the metadata of `rows.parquet`, the file that is not fit to forward: it is a table of
its own, in Parquet, and usually has more rows than the charts need.
"""

import base64
import io

import pandas as pd

_KEY = "predictions"

POSITION = "position"
TARGET = "target"  # a number, or a class's index; absent without a target
WEIGHT = "weight"  # these two only if the rows have them
GROUP = "group"
PREDICTION = "prediction:"  # followed by the index of the class; by 0 in a regression
DIGESTS = "digests"  # in the table's own metadata: a hash of each feature's values


def attach(rows: pd.DataFrame, predictions: pd.DataFrame) -> None:
    rows.attrs[_KEY] = base64.b64encode(predictions.to_parquet(index=False)).decode()


def attached(rows: pd.DataFrame | None) -> pd.DataFrame | None:
    """None if the rows are absent, or of format 1."""
    if rows is None or _KEY not in rows.attrs:
        return None
    return pd.read_parquet(io.BytesIO(base64.b64decode(rows.attrs[_KEY])))
