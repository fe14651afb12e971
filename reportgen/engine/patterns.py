"""Which conditions of the current path each row fails, kept up to date along the tour.

A row's pattern has a bit for each slot of the path, set where the row fails that feature's
conditions. Paths of more than 32 features take several words.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats
from reportgen.engine.jit import step
from reportgen.engine.lanes import WORD, assign_flag, count_bits, lowest_bit
from reportgen.engine.plan import Plan
from reportgen.engine.routing import divide

_GOLDEN_RATIO = 0x9E3779B1  # multiplicative hashing


class Side(NamedTuple):
    """The explained rows or the background, and their state at the current node."""

    columns: Floats
    rows: int
    meets: NDArray[np.uint32]  # (place, word of rows): who meets the conditions on its feature
    patterns: NDArray[np.uint32]  # (word of slots, row)
    kinds: NDArray[np.uint32]  # (1, row): the index of its pattern in `distinct`
    distinct: NDArray[np.uint32]  # (word of slots, kind)
    fails: NDArray[np.uint32]  # set bits in each distinct pattern
    seen: NDArray[np.uint32]  # a kind for each hash


def start_rows(columns: Floats, rows: int, places: int, width: int) -> Side:
    words, stride = width // WORD + 1, columns.shape[1]
    return Side(
        columns,
        rows,
        np.full((places, stride // WORD), 0xFFFFFFFF, np.uint32),
        np.zeros((words, stride + 64), np.uint32),  # `disjoint` reads 64 at a time
        np.zeros((1, stride), np.uint32),
        np.zeros((words, stride + 64), np.uint32),
        np.zeros(stride, np.uint32),
        np.zeros(4 << rows.bit_length(), np.uint32),
    )


@step
def follow(plan: Plan, node: int, side: Side) -> None:
    """Bring the rows' patterns up to date with one visit of the tour."""
    paths, meets = plan.paths, side.meets
    words = (side.rows + WORD - 1) // WORD
    edge = node if node >= 0 else paths[~node].previous
    slot = paths[paths[node].parent if node >= 0 else ~node].slot
    flag, place = 1 << (slot & 31), paths[edge].place
    for word in range(words):
        assign_flag(side.patterns, (slot >> 5, word * WORD), flag, ~meets[place, word])
    if node < 0 or plan.nodes[node].left < 0:
        return
    split, above, below = plan.nodes[node], paths[paths[node].previous].place, (place | 1) + 1
    divide(split, plan.sets, side.columns, 0, words, meets, (above, below, below + 1))


@step
def classify(side: Side, width: int) -> tuple[int, NDArray[np.uint32]]:
    """Give rows with one pattern one kind. Returns the number of kinds, and each row's.

    A pattern that loses its place in `seen` to another gets a second kind, which does no harm.
    """
    patterns, distinct, seen, kinds = side.patterns, side.distinct, side.seen, side.kinds
    count, more_words = 0, (width - 1) // WORD
    if width < WORD and 2 << width <= side.rows:
        # So few patterns are possible that each can be its own kind.
        count = 1 << width
        for kind in range(count):
            distinct[0, kind] = kind
        kinds = patterns
    else:
        shift = 32 - lowest_bit(len(seen))
        for row in range(side.rows):
            pattern = key = distinct[0, count] = patterns[0, row]
            for word in range(1, more_words + 1):
                distinct[word, count] = patterns[word, row]
                key = np.uint32(key * _GOLDEN_RATIO + patterns[word, row])
            bucket = np.uint32(np.uint32(key * _GOLDEN_RATIO) >> shift)
            # An entry left by another leaf fails these tests, so `seen` is never cleared.
            kind = seen[bucket]
            known = (kind < count) & (distinct[0, kind] == pattern)
            for word in range(1, more_words + 1):
                known &= distinct[word, kind] == patterns[word, row]
            seen[bucket] = kinds[0, row] = kind if known else np.uint32(count)
            count += 1 - known
    for kind in range(count):
        side.fails[kind] = count_bits(distinct[0, kind])
    for word in range(1, more_words + 1):
        for kind in range(count):
            side.fails[kind] += count_bits(distinct[word, kind])
    return count, kinds


@step
def failed(distinct: NDArray[np.uint32], kind: int, slot: int) -> int:
    """A pattern's bits, from `slot` to the end of its word."""
    return distinct[slot >> 5, kind] >> (slot & 31)
