"""Which way a value goes at a node: the rules of `Forest`, for a vector of values at a time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reportgen.engine.forest import ZERO_BAND, Forest, once_per_forest
from reportgen.engine.jit import kernel, step
from reportgen.engine.lanes import (
    LINE,
    WORD,
    are_nan,
    at_most,
    in_word,
    load_line,
    load_word,
    not_above,
)

# What a walk needs of a node, in half a cache line.
NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("left", np.int32),
        ("right", np.int32),
        ("column", np.int32),
        ("first_word", np.uint32),
        ("words", np.int32),
        ("missing_left", np.int8),  # -1 or 0, so that it masks any number of lanes
        ("zero_missing", np.bool_),
    ],
    align=True,
)


@once_per_forest
def pack_nodes(forest: Forest) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    """The forest's nodes and category sets, as `left_bits` takes them."""
    nodes = np.empty(len(forest.left), NODE)
    for field in ("threshold", "left", "right", "column", "zero_missing"):
        nodes[field] = getattr(forest, field)
    nodes["first_word"] = forest.category_start[:-1]
    nodes["words"] = np.diff(forest.category_start)
    nodes["missing_left"] = -forest.missing_left.astype(np.int8)
    return nodes, np.array(forest.category_bits, np.uint32)


@step
def left_bits(node: Any, sets: NDArray[np.uint32], lanes: Any) -> int:
    """The bits of the lanes that go left."""
    if not (node.words or node.zero_missing):
        if node.missing_left:
            return not_above(lanes, node.threshold)
        return at_most(lanes, node.threshold)
    left = at_most(lanes, node.threshold)
    if node.words:
        left = 0
        for word in range(node.words):
            left |= in_word(lanes, sets[node.first_word + word], 32 * word)
    missing = are_nan(lanes)
    if node.zero_missing:
        missing |= at_most(lanes, ZERO_BAND) & at_most(lanes * -1.0, ZERO_BAND)
        left &= ~missing
    return left | (missing & node.missing_left)


@step
def divide(
    node: Any,
    sets: NDArray[np.uint32],
    columns: NDArray[np.float64],
    first: int,
    words: int,
    bits: NDArray[np.uint32],
    lines: tuple[int, int, int],
) -> None:
    """Part rows from `first` on. The `lines` of `bits` are for them all, left and right."""
    column, (whole, to_left, to_right) = node.column, lines
    for word in range(words):
        left = left_bits(node, sets, load_word(columns, (column, first + word * WORD)))
        present = bits[whole, word]
        bits[to_left, word], bits[to_right, word] = present & left, present & ~left


@kernel
def _route(
    nodes: NDArray[Any], sets: NDArray[np.uint32], values: NDArray[np.float64], out: NDArray[Any]
) -> None:
    for node in range(out.shape[0]):
        for line in range(out.shape[1]):
            out[node, line] = left_bits(nodes[node], sets, load_line(values, line * LINE))


def goes_left(forest: Forest, nodes: ArrayLike, values: ArrayLike) -> NDArray[np.bool_]:
    """Whether each value goes left at each of the given nodes: (nodes, values)."""
    packed, sets = pack_nodes(forest)
    chosen = packed[np.asarray(nodes, np.intp)]
    values = np.asarray(values, np.float64)
    padded = np.pad(values, (0, -len(values) % LINE))
    bits = np.empty((len(chosen), len(padded) // LINE), np.uint8)
    _route(chosen, sets, padded, bits)
    return np.unpackbits(bits, axis=1, count=len(values), bitorder="little").astype(np.bool_)
