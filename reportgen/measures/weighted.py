"""Summaries of rows that may carry weights. A weight of None counts every row once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.quantiles import inverted_cdf
from reportgen.rows import Floats


def mean_size(values: Floats, weights: Floats | None) -> Floats:
    """Mean |value| over the first axis."""
    return np.average(np.abs(values), axis=0, weights=weights)


def quantiles(values: Floats, levels: Sequence[float], weights: Floats | None) -> list[float]:
    if weights is None:
        return np.quantile(values, levels).tolist()
    return inverted_cdf(values, levels, weights).tolist()


def correlation(first: Floats, second: Floats, weights: Floats | None = None) -> float | None:
    """Pearson's; None if either side is constant."""
    if weights is not None:
        first, second, weights = first[weights > 0], second[weights > 0], weights[weights > 0]
    if len(first) < 2 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    a, b = (side - np.average(side, weights=weights) for side in (first, second))
    ab, aa, bb = (np.average(product, weights=weights) for product in (a * b, a * a, b * b))
    return float(np.clip(ab / np.sqrt(aa) / np.sqrt(bb), -1, 1))


def rank_correlation(first: Floats, second: Floats, weights: Floats | None = None) -> float | None:
    first, second = (pd.Series(side).rank().to_numpy() for side in (first, second))
    return correlation(first, second, weights)
