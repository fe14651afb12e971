"""A tree ensemble as flat arrays, whichever library trained it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

# LightGBM's kZeroThreshold: a float32 constant, compared in float64.
ZERO_BAND = float(np.float32(1e-35))
_BY_NODE = (
    *("left", "right", "column", "threshold"),
    *("missing_left", "zero_missing", "cover", "value"),
)

Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False)
class Forest:
    """The raw output is `offset` plus one leaf's `value` from every tree.

    Readers fold all scaling (learning rate, averaging, dart weights) into `value`.
    Tree `t` owns nodes `tree_start[t]:tree_start[t + 1]`, its root first. A value `x` goes:

    1. to the `missing_left` side if it is NaN, or if `zero_missing` and `|x| <= ZERO_BAND`;
    2. at a node with a category set, left if `int(x)` is in the set, otherwise right
       (so negative codes, and codes past the set's end, go right);
    3. at any other node, left if `x <= threshold`.
    """

    n_columns: int
    offset: NDArray[np.float64]  # (outputs,)

    tree_start: NDArray[np.int32]  # (trees + 1,)
    tree_output: NDArray[np.int32]  # (trees,) the first output that the tree adds to
    tree_round: NDArray[np.int32]  # (trees,) boosting round from 0; all 0 in a bagged forest

    left: NDArray[np.int32]  # (nodes,) index into these arrays; -1 at a leaf
    right: NDArray[np.int32]
    column: NDArray[np.int32]  # -1 at a leaf
    threshold: NDArray[np.float64]
    missing_left: NDArray[np.bool_]
    zero_missing: NDArray[np.bool_]
    cover: NDArray[np.float64]
    value: NDArray[np.float64]  # (nodes, 1), or (nodes, outputs) for vector leaves

    # Node i's set is the words category_bits[category_start[i]:category_start[i + 1]], code c
    # being bit c % 32 of word c // 32. A numeric split or a leaf has no words.
    category_start: NDArray[np.int32]  # (nodes + 1,)
    category_bits: NDArray[np.uint32]

    @property
    def n_trees(self) -> int:
        return len(self.tree_output)

    @property
    def n_outputs(self) -> int:
        return len(self.offset)

    def within(self, nodes: int) -> "Forest":
        """The first trees, as many as have no more nodes than that, and at least one."""
        trees = max(int(np.searchsorted(self.tree_start, nodes, side="right")) - 1, 1)
        end = self.tree_start[trees]
        return replace(
            self,
            tree_start=self.tree_start[: trees + 1],
            category_start=self.category_start[: end + 1],
            **{name: getattr(self, name)[:trees] for name in ("tree_output", "tree_round")},
            **{name: getattr(self, name)[:end] for name in _BY_NODE},
        )


def once_per_forest(derive: Callable[[Forest], Derived]) -> Callable[[Forest], Derived]:
    """Keep the result for as long as the forest. Laying out a large one takes seconds."""
    kept = WeakKeyDictionary[Forest, Derived]()

    @wraps(derive)
    def derived(forest: Forest) -> Derived:
        if forest not in kept:
            kept[forest] = derive(forest)
        return kept[forest]

    return derived
