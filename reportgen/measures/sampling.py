"""Seeded samples of rows. Each purpose has its own stream, so one setting moves one sample."""

from zlib import crc32

import numpy as np

from reportgen.rows import Floats, Indices, Rows
from reportgen.terms import Task


def generator(seed: int, purpose: str, *keys: int) -> np.random.Generator:
    return np.random.default_rng([seed, crc32(purpose.encode()), *keys])


def random_rows(rows: Rows, count: int | None, rng: np.random.Generator) -> Indices:
    """Rows that carry weight, in random order, so that any first few are a sample too."""
    return rng.permutation(rows.counted)[:count]


def sample_of(rows: Rows, count: int, rng: np.random.Generator, task: Task) -> Rows:
    """About so many rows in their own order: a class that the draw misses gets one more."""
    if count >= len(rows):
        return rows
    order = random_rows(rows, None, rng)
    chosen = order[:count]
    if task != "regression":
        chosen = np.union1d(chosen, order[np.unique(rows.target[order], return_index=True)[1]])
    return rows.take(np.sort(chosen))


def is_uneven(weights: Floats | None) -> bool:
    return weights is not None and bool(np.ptp(weights) > 0)


def weighted_draw(
    rows: Rows, count: int, rng: np.random.Generator | np.random.RandomState
) -> Indices:
    """Rows in random order. Under weights they recur in proportion, by systematic sampling."""
    order, count = rng.permutation(len(rows)), min(count, len(rows))
    if not is_uneven(rows.weights):
        return order[:count]
    edges = np.cumsum(rows.full_weights[order])
    marks = (np.arange(count) + rng.random()) * edges[-1] / count
    return rng.permutation(order[np.searchsorted(edges[:-1], marks, side="right")])
