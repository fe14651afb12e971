"""Which column accounts for the differences between two sets of predictions."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from reportgen.errors import DataError
from reportgen.inputs.table import Indices, Mask
from reportgen.rows import Floats

# Whether each row of a frame gives the prediction that is wanted for the row that it stands for.
Agrees = Callable[[pd.DataFrame, Indices], Mask]

_ROWS = 5000
_BINS = 10
_LEAST_RATIO = 4.0  # of the variance between bins to that within them
_MENDED_COLUMNS, _MENDED_ROWS, _MENDING_VALUES = 30, 40, 100
_LEAST_MENDED = 0.5


def likely_column(
    frame: pd.DataFrame, differences: Floats, differs: Mask, agrees: Agrees | None = None
) -> str | None:
    """The column whose values tell which rows differ and by how much, or can mend those rows."""
    rows = np.union1d(np.flatnonzero(differs)[:_ROWS], np.flatnonzero(~differs)[:_ROWS])
    signs = [np.nan_to_num(differences[rows], posinf=0, neginf=0)]
    if (~differs).mean() > 0.05:
        signs.append(differs[rows].astype(np.float64))
    binned = (_bins(values) for _, values in frame.iloc[rows].items())
    merits = np.array([max(_explained(bins, sign) for sign in signs) for bins in binned])
    if agrees is not None:
        wrong = np.flatnonzero(differs)[:_MENDED_ROWS]
        for column in np.argsort(-merits, kind="stable")[:_MENDED_COLUMNS]:
            share = _mended(frame, column, wrong, agrees)
            merits[column] += share * (merits[column] > 0 or share >= _LEAST_MENDED)
    return str(frame.columns[merits.argmax()]) if merits.max() > 0 else None


def _mended(frame: pd.DataFrame, column: int, wrong: Indices, agrees: Agrees) -> float:
    """The share of the wrong rows that some other value in this column puts right."""
    values = frame.iloc[:_ROWS, column].drop_duplicates().sort_values().array
    values = values.take(np.unique(np.linspace(0, len(values) - 1, _MENDING_VALUES, dtype=int)))
    rows = np.repeat(wrong, len(values))
    changed = frame.iloc[rows].reset_index(drop=True)
    changed.isetitem(column, values.take(np.tile(np.arange(len(values)), len(wrong))))
    try:
        return float(agrees(changed, rows).reshape(len(wrong), -1).any(axis=1).mean())
    except DataError:
        return 0.0


def _bins(values: pd.Series) -> np.ndarray:
    if not isinstance(values.dtype, pd.CategoricalDtype) and values.nunique() > 2 * _BINS:
        values = np.ceil(values.rank(pct=True) * _BINS)
    return pd.factorize(values, use_na_sentinel=False)[0]


def _explained(bins: np.ndarray, values: Floats) -> float:
    """The adjusted R² of the bins' means, or 0 if chance could give as much."""
    counts, centred = np.bincount(bins), values - values.mean()
    total = float(centred @ centred)
    if not 1 < len(counts) < len(values) or total <= 1e-12 * float(values @ values):
        return 0.0
    between = float((np.bincount(bins, centred) ** 2 / counts).sum())
    within = (total - between) / (len(values) - len(counts))
    if between / (len(counts) - 1) < _LEAST_RATIO * within:
        return 0.0
    return 1 - within / (total / (len(values) - 1))
