"""Quantiles of weighted values, which NumPy has only from 2.0."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def inverted_cdf(values: ArrayLike, levels: ArrayLike, weights: ArrayLike | None) -> NDArray[Any]:
    """For each level, the least value with that share of the weight at or below it."""
    if weights is None:
        return np.quantile(np.asarray(values), np.asarray(levels), method="inverted_cdf")
    order = np.argsort(values)
    order = order[np.asarray(weights)[order] > 0]
    shares = np.cumsum(np.asarray(weights)[order], dtype=np.float64)
    return np.asarray(values)[order[np.searchsorted(shares / shares[-1], levels)]]
