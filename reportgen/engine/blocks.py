"""Cutting rows into blocks, laying them out for the kernels, and running them on threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from math import prod
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.lanes import LINE, WORD

Floats = NDArray[np.float64]
Item = TypeVar("Item")
Result = TypeVar("Result")


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line: a vector that straddles two lines is twice as slow."""
    size = prod(shape)
    spare = np.full(size + LINE, 0.0)  # adding to the lazy pages of np.zeros faults twice
    start = -spare.ctypes.data // spare.itemsize % LINE
    return spare[start : start + size].reshape(shape)


def padded(rows: int) -> int:
    """Room for whole words of rows. An odd number of them spreads columns over the cache's sets."""
    return (-(-rows // WORD) | 1) * WORD


def by_column(matrix: Floats) -> Floats:
    """(rows, columns) as (columns, padded rows)."""
    columns = aligned_zeros(matrix.shape[1], padded(len(matrix)))
    columns[:, : len(matrix)] = matrix.T
    return columns


def even_slices(total: int, limit: int, threads: int = 1) -> list[slice]:
    """At least one slice, none longer than `limit`, and as many for every thread."""
    count = max(1, min(total, -(-total // (limit * threads)) * threads))
    return [slice(total * i // count, total * (i + 1) // count) for i in range(count)]


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map` on threads. Few items run ahead, which bounds memory and the wait after Ctrl-C."""
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
