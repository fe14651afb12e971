"""What every reader needs to build a Forest, and to check one that came from a file."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.forest import Forest
from reportgen.errors import ModelError

MAX_NODES = 100_000_000
MAX_COLUMNS = 1_000_000
MAX_CLASSES = 1_000
MAX_CATEGORY_CODE = 2**24

Ints = NDArray[np.integer[Any]]


class DamageError(ValueError):
    """A model's content contradicts itself. `load_model` adds the file and the remedy."""


def require(condition: Any, damage: str) -> None:
    if not condition:
        raise DamageError(damage)


def check_limits(*, nodes: int = 0, columns: int = 0, classes: int = 0) -> None:
    for count, limit, what in (
        (nodes, MAX_NODES, "tree nodes"),
        (columns, MAX_COLUMNS, "columns"),
        (classes, MAX_CLASSES, "classes"),
    ):
        if count > limit:
            raise ModelError(
                f"The model has {count:,} {what}, and the limit is {limit:,}. Use a smaller model."
            )


def starts_of(sizes: Any) -> NDArray[np.int32]:
    """Where each of consecutive runs starts, and then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, dtype=np.int32)
    np.cumsum(sizes, out=starts[1:])
    return starts


def spans(starts: Ints, sizes: Ints) -> NDArray[np.int64]:
    """The ranges `start, ..., start + size - 1`, one after another."""
    return np.repeat(starts - starts_of(sizes)[:-1], sizes) + np.arange(sizes.sum())


def forest_indices(children: Ints, tree_start: Ints) -> NDArray[np.int32]:
    """From indices within each tree, negative at a leaf, to indices into the forest."""
    first = np.repeat(tree_start[:-1], np.diff(tree_start))
    return np.where(children < 0, -1, children + first).astype(np.int32)


def category_sets(
    n_nodes: int, set_nodes: Ints, member_nodes: Ints, member_codes: Ints
) -> tuple[NDArray[np.int32], NDArray[np.uint32]]:
    """A Forest's `category_start` and `category_bits`, from (node, code) pairs."""
    words = np.zeros(n_nodes, dtype=np.int64)
    words[set_nodes] = 1
    np.maximum.at(words, member_nodes, member_codes // 32 + 1)
    start = starts_of(words)
    bits = np.zeros(start[-1], dtype=np.uint32)
    masks = np.uint32(1) << (member_codes % 32).astype(np.uint32)
    np.bitwise_or.at(bits, start[member_nodes] + member_codes // 32, masks)
    return start, bits


def reachable(left: Ints, right: Ints, tree_start: Ints) -> NDArray[np.bool_]:
    """The nodes that a root leads to, in trees whose nodes have one parent at most."""
    splits = np.flatnonzero(left >= 0)
    ancestor = np.arange(len(left))
    ancestor[left[splits]] = ancestor[right[splits]] = splits
    # Each pass doubles the distance climbed.
    for _ in range(int(np.diff(tree_start).max(initial=1)).bit_length()):
        ancestor = ancestor[ancestor]
    return ancestor == np.repeat(tree_start[:-1], np.diff(tree_start))


def check_nodes(left: Ints, right: Ints, column: Ints, tree_start: Ints, n_columns: int) -> None:
    """Refuse nodes that would lead native code out of bounds, or round in a circle."""
    sizes = np.diff(tree_start)
    require((sizes > 0).all(), "a tree has no nodes")
    require(len(left) == len(right) == len(column) == tree_start[-1], "a tree lacks nodes")
    is_split = left >= 0
    require((is_split == (right >= 0)).all(), "a node has only one child")
    children = np.stack([left[is_split], right[is_split]])
    first = np.repeat(tree_start[:-1], sizes)[is_split]
    end = np.repeat(tree_start[1:], sizes)[is_split]
    require(((children > first) & (children < end)).all(), "a node's child is outside its tree")
    require(np.bincount(children.ravel()).max(initial=0) <= 1, "a node has two parents")
    used = column[is_split]
    require(((used >= 0) & (used < n_columns)).all(), "a split is on a column that does not exist")


def check_numbers(threshold: Any, value: Any, cover: Any) -> None:
    require(not np.isnan(threshold).any(), "a threshold is not a number")
    require(np.isfinite(value).all(), "a leaf's value is not a finite number")
    require((np.isfinite(cover) & (cover >= 0)).all(), "a node's cover is not a count or weight")


def without_unreachable(forest: Forest) -> Forest:
    """The forest without the leaves that no split leads to."""
    kept = reachable(forest.left, forest.right, forest.tree_start)
    moved = starts_of(kept)
    per_node = ("column", "threshold", "missing_left", "zero_missing", "cover", "value")
    return replace(
        forest,
        tree_start=moved[forest.tree_start],
        left=np.where(forest.left < 0, -1, moved[forest.left])[kept],
        right=np.where(forest.right < 0, -1, moved[forest.right])[kept],
        category_start=forest.category_start[np.append(kept, True)],
        **{name: getattr(forest, name)[kept] for name in per_node},
    )


def levels_of(left: Ints, right: Ints, tree_start: Ints) -> Iterator[Ints]:
    """The nodes at each depth, from the roots down."""
    nodes = tree_start[:-1]
    while nodes.size:
        yield nodes
        splits = nodes[left[nodes] >= 0]
        nodes = np.concatenate([left[splits], right[splits]])


def codes_in(forest: Forest, column: int) -> tuple[bool, int]:
    """Whether the splits on a column of codes prove a 0, and the highest code that they prove."""
    nodes = np.flatnonzero(forest.column == column)
    start, words = forest.category_start[nodes], np.diff(forest.category_start)[nodes]
    if words.any():
        # XGBoost's sets may hold codes below the highest that no row had, so 0 proves nothing.
        bits = forest.category_bits[spans(start, words)]
        highest = 32 * spans(np.zeros_like(words), words) + np.frexp(bits)[1] - 1
        return False, int(highest[bits > 0].max(initial=0))
    nodes = nodes[(forest.threshold[nodes] > 0) & (forest.threshold[nodes] < MAX_CATEGORY_CODE)]
    threshold = forest.threshold[nodes]
    # To part the missing values from all others, XGBoost splits at twice the highest value.
    half = np.round(threshold / 2)
    may_be_doubled = (np.abs(threshold - 2 * half) < 1e-3) & ~forest.missing_left[nodes]
    proved = np.where(may_be_doubled, half, np.floor(threshold) + 1)
    return bool((proved[~may_be_doubled] == 1).any()), int(proved.max(initial=0))
