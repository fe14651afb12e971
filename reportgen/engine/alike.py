"""Rows that take the same side at every split of a tree share its answer, in either mode.

With few columns and very many rows they are most rows. One of each kind is then explained, and
its answer is added to the others.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats, aligned_zeros, padded
from reportgen.engine.jit import kernel
from reportgen.engine.lanes import WORD, assign_flag, load_word
from reportgen.engine.patterns import Side, classify, start_rows
from reportgen.engine.plan import Plan
from reportgen.engine.routing import left_bits

# A block takes a call from Python for each tree, which fewer rows than these would not repay.
LEAST_ROWS = 32_768
_LEAST_SPLITS, _MOST_SPLITS = 20, 128  # a smaller tree is as quick row by row
_BUCKETS = 2**16  # few enough for the cache


def have_few_kinds(plan: Plan, trees: NDArray[Any], rows: int) -> NDArray[np.bool_]:
    """Whether each tree's splits cut the space into fewer cells than there are rows."""
    chosen = np.zeros(len(trees), np.bool_)
    for index, tree in enumerate(trees if rows >= LEAST_ROWS else []):
        if _LEAST_SPLITS <= (tree["stop"] - tree["start"]) // 3 <= _MOST_SPLITS:
            cuts = np.bincount(plan.nodes["column"][_splits(plan, tree)])
            chosen[index] = np.prod(cuts + 1.0) <= rows
    return chosen


def _splits(plan: Plan, tree: Any) -> NDArray[np.int32]:
    visits = plan.tour[tree["start"] : tree["stop"]]
    return ~visits[visits < 0]


def add_by_kind(
    add: Callable[..., Floats],
    plan: Plan,
    trees: NDArray[Any],
    columns: Floats,
    rows: int,
    out: Floats,
) -> Floats:
    """What `add` would add to `out`, and return, but for rounding."""
    side, base = start_rows(columns, rows, 1, _MOST_SPLITS), np.zeros(len(out))
    side = side._replace(seen=side.seen[:_BUCKETS])
    found = np.zeros(rows + 1, np.int64)  # the number of kinds, then a row of each
    for index, tree in enumerate(trees):
        splits = _splits(plan, tree)
        _sort_into_kinds(plan, splits, side, found)
        count = int(found[0])
        examples = aligned_zeros(len(columns), padded(count))
        np.take(columns, found[1 : count + 1], axis=1, out=examples[:, :count])
        answers = aligned_zeros(*out.shape[:2], padded(count))
        base += add(plan, trees[index : index + 1], examples, count, None, answers)
        outputs = tree["output"] + np.arange(plan.value.shape[1])
        _spread(answers, side.kinds, rows, outputs, np.unique(plan.paths["feature"][splits]), out)
    return base


@kernel
def _sort_into_kinds(
    plan: Plan, splits: NDArray[np.int32], side: Side, found: NDArray[np.int64]
) -> None:
    words = (len(splits) + WORD - 1) // WORD
    for first in range(0, side.rows, WORD):
        for word in range(words):
            assign_flag(side.patterns, (word, first), -1, 0)
        for place in range(len(splits)):
            node = plan.nodes[splits[place]]
            left = left_bits(node, plan.sets, load_word(side.columns, (node.column, first)))
            assign_flag(side.patterns, (place >> 5, first), 1 << (place & 31), left)
    found[0] = classify(side, words * WORD)[0]
    for row in range(side.rows):
        found[1 + side.kinds[0, row]] = row


@kernel
def _spread(
    answers: Floats,
    kinds: NDArray[np.uint32],
    rows: int,
    outputs: NDArray[np.int64],
    features: NDArray[np.int32],
    out: Floats,
) -> None:
    for index in range(len(outputs)):
        for place in range(len(features)):
            output, feature = outputs[index], features[place]
            for row in range(rows):
                out[output, feature, row] += answers[output, feature, kinds[0, row]]
