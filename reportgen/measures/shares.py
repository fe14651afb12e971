"""From importance values to shares and ranks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reportgen.record.common import Importance
from reportgen.terms import Method


def shares(values: ArrayLike) -> NDArray[np.float64]:
    """Values clipped at 0, over their total along the last axis; all 0 if that total is 0."""
    clipped = np.maximum(np.asarray(values, dtype=np.float64), 0.0)
    total = clipped.sum(axis=-1, keepdims=True)
    return clipped / np.where(total > 0, total, 1.0)


def ranks(values: ArrayLike) -> NDArray[np.intp]:
    """1 for the largest of a vector's values. Equal values have equal ranks: 1, 2, 2, 4."""
    negated = -np.asarray(values, dtype=np.float64)
    return np.searchsorted(np.sort(negated), negated) + 1


def importance_rows(method: Method, features: Sequence[str], values: ArrayLike) -> list[Importance]:
    """One row per feature, in the order given."""
    numbers = np.asarray(values, dtype=np.float64)
    columns = (features, numbers.tolist(), shares(numbers).tolist(), ranks(numbers).tolist())
    return [
        Importance(method=method, feature=feature, value=value, share=share, rank=rank)
        for feature, value, share, rank in zip(*columns, strict=True)
    ]
