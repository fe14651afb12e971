"""Columns of numbers rounded to a few of their own values.

A histogram booster tries a split between every two values of a column, up to some 255 of them.
On few rows that takes most of its time.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.models.base import Model
from reportgen.record.privacy import nearest
from reportgen.rows import Floats, Rows

Levels = dict[str, Floats]  # ascending, by column


def find_levels(model: Model, rows: Rows, count: int) -> Levels:
    """For the columns that have more values than that."""
    # Closer together in the tails, where equal parts of the rows would span the widest ranges.
    places = np.sin(np.pi / 2 * (np.arange(count) + 0.5) / count) ** 2
    levels = {}
    for name in (column.name for column in model.columns if column.kind == "number"):
        values = rows.frame[name].to_numpy()
        values = np.sort(values[np.isfinite(values)])
        if np.count_nonzero(np.diff(values)) >= count:
            levels[name] = np.unique(values[(places * len(values)).astype(np.intp)])
    return levels


def rounded(rows: Rows, levels: Levels) -> Rows:
    """Each finite value becomes the nearest level."""
    columns = dict(rows.frame.items())
    for name, own in levels.items():
        values = columns[name].to_numpy()
        found = np.where(np.isfinite(values), nearest(own, values), values)
        columns[name] = found.astype(values.dtype)
    return replace(rows, frame=pd.DataFrame(columns))
