"""Which column accounts for the differences between two sets of predictions."""

import numpy as np
import pandas as pd

from reportgen.inputs.table import Mask
from reportgen.models.base import Floats

_ROWS = 5000
_BINS = 10
_LEAST_RATIO = 4.0  # of the variance between bins to that within them


def likely_column(frame: pd.DataFrame, differences: Floats, differs: Mask) -> str | None:
    """The column whose values best tell which rows differ, or by how much; None if none does."""
    rows = np.union1d(np.flatnonzero(differs)[:_ROWS], np.flatnonzero(~differs)[:_ROWS])
    signs = [np.nan_to_num(differences[rows], posinf=0, neginf=0)]
    if (~differs).mean() > 0.05:
        signs.append(differs[rows].astype(np.float64))
    best, most = None, 0.0
    for name, values in frame.iloc[rows].items():
        bins = _bins(values)
        if (share := max(_explained(bins, sign) for sign in signs)) > most:
            best, most = str(name), share
    return best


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
