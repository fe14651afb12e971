"""Seeded samples of rows. Each purpose has its own stream, so one setting moves one sample."""

from typing import Literal
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from reportgen.models.base import Floats
from reportgen.studies.review.subject import Split
from reportgen.terms import Task

Indices = NDArray[np.intp]
Purpose = Literal["explained", "background", "tested", "training", "screened", "noise", "folds"]


def generator(seed: int, purpose: Purpose, *keys: int) -> np.random.Generator:
    return np.random.default_rng([seed, crc32(purpose.encode()), *keys])


def at_most(rows: int | str, available: int) -> int:
    """A setting that is a count or "all", as the count that can be had."""
    return available if isinstance(rows, str) else min(rows, available)


def weights_at(split: Split, rows: Indices | slice) -> Floats | None:
    return None if split.weights is None else split.weights[rows]


def random_rows(split: Split, rows: int | str, rng: np.random.Generator) -> Indices:
    """Rows that carry weight, in random order, so that any first few are a sample too."""
    counted = np.arange(len(split)) if split.weights is None else np.flatnonzero(split.weights)
    return rng.permutation(counted)[: at_most(rows, len(counted))]


def sample_split(split: Split, rows: int | str, rng: np.random.Generator, task: Task) -> Split:
    """About so many rows in their own order: a class that the draw misses gets one more."""
    count = at_most(rows, len(split))
    if count == len(split):
        return split
    order = random_rows(split, "all", rng)
    chosen = order[:count]
    if task != "regression":
        chosen = np.union1d(chosen, order[np.unique(split.target[order], return_index=True)[1]])
    return split.take(np.sort(chosen))


def is_uneven(weights: Floats | None) -> bool:
    return weights is not None and bool(np.ptp(weights) > 0)


def background_rows(
    offered: int, weights: Floats | None, count: int, rng: np.random.Generator
) -> Indices:
    """Rows in random order. Under weights they recur in proportion, by systematic sampling."""
    order, count = rng.permutation(offered), min(count, offered)
    if weights is None or not is_uneven(weights):
        return order[:count]
    edges = np.cumsum(weights[order])
    marks = (np.arange(count) + rng.random()) * edges[-1] / count
    return rng.permutation(order[np.searchsorted(edges[:-1], marks, side="right")])
