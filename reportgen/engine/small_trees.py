"""Predictions of trees with few leaves, by deciding every split for every row.

A node's outcome holds one byte per row: the leaf that the row would reach from there. It is a
blend of the two children's outcomes, 64 rows to an instruction. Shuffling a set of columns changes
only the outcomes of its splits and of their ancestors, and only rows whose leaf changed cost more.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats, aligned_zeros
from reportgen.engine.jit import kernel, step
from reportgen.engine.lanes import (
    TILE,
    WORD,
    blend_tile,
    differing,
    fill_tile,
    load_word,
    lowest_bit,
)
from reportgen.engine.plan import Plan
from reportgen.engine.routing import left_bits
from reportgen.engine.shuffles import ShuffledCells, cell

MAX_LEAVES = 256
_NODES = 2 * MAX_LEAVES
# Nodes are counted from the root.
_SPLIT = np.dtype([(field, np.int32) for field in ("node", "left", "right", "set")])


class _Scratch(NamedTuple):
    values: Floats  # (variant, column, row)
    decisions: NDArray[np.uint32]  # (node, variant, word of rows)
    outcomes: NDArray[np.uint8]  # (node, row); from _NODES on, with one set shuffled
    current: NDArray[np.int32]  # by node: its line of `outcomes` under the present set
    splits: NDArray[Any]  # children first
    changed: NDArray[Any]  # those that the present set changes
    leaf_values: Floats  # (component, leaf)
    used: NDArray[np.uint32]  # the sets that the tree splits on
    is_used: NDArray[np.bool_]


def predict_small(
    plan: Plan,
    trees: NDArray[Any],
    table: ShuffledCells,
    rows: slice,
    plain: Floats,
    changes: Floats,
) -> None:
    """Add the trees' output to `plain`, and what each shuffle changes in it to `changes`."""
    variants = len(table.orders) + 1
    scratch = _Scratch(
        aligned_zeros(variants, len(table.set_of), TILE),
        np.empty((_NODES, variants, TILE // WORD), np.uint32),
        aligned_zeros(2 * _NODES, TILE // 8).view(np.uint8),
        np.empty(_NODES, np.int32),
        np.empty(MAX_LEAVES, _SPLIT),
        np.empty(MAX_LEAVES, _SPLIT),
        np.empty((plan.value.shape[1], MAX_LEAVES)),
        np.empty(MAX_LEAVES, np.uint32),
        np.zeros(len(changes) + 1, np.bool_),
    )
    _predict(plan, trees, table, rows.start, rows.stop, scratch, plain, changes)


@kernel
def _predict(
    plan: Plan,
    trees: NDArray[Any],
    table: ShuffledCells,
    start: int,
    stop: int,
    scratch: _Scratch,
    plain: Floats,
    changes: Floats,
) -> None:
    outcomes, leaf_values = scratch.outcomes, scratch.leaf_values
    for first in range(start, stop, TILE):
        rows = TILE if first + TILE <= stop else stop - first
        for column in range(len(table.set_of)):
            for variant in range(len(scratch.values) if table.set_of[column] else 1):
                for row in range(rows):
                    scratch.values[variant, column, row] = cell(table, first + row, column, variant)
        for index in range(len(trees)):
            output = trees[index].output
            splits, sets = _decide(plan, trees[index], table.set_of, rows, scratch)
            for component in range(len(leaf_values)):
                for row in range(rows):
                    value = leaf_values[component, outcomes[0, row]]
                    plain[first + row, output + component] += value
            for used in range(sets):
                number = scratch.used[used]
                scratch.is_used[number] = False
                count = _find_changed(splits, number, scratch)
                for shuffle in range(len(table.orders)):
                    _blend_changed(count, number, shuffle + 1, scratch)
                    _add_changes(scratch, rows, changes, (number - 1, shuffle, first, output))


@step
def _decide(
    plan: Plan, tree: Any, set_of: NDArray[np.uint32], rows: int, scratch: _Scratch
) -> tuple[int, int]:
    """Every decision, and the unshuffled outcomes. Returns the numbers of splits and sets."""
    leaves = splits = sets = 0
    for visit in range(tree.start, tree.stop):
        node = plan.tour[visit]
        if node >= 0:
            if plan.nodes[node].left < 0:
                fill_tile(scratch.outcomes, (node - tree.root, 0), leaves)
                scratch.current[node - tree.root] = node - tree.root
                for component in range(len(scratch.leaf_values)):
                    scratch.leaf_values[component, leaves] = plan.value[node, component]
                leaves += 1
            continue
        rule, split = plan.nodes[~node], scratch.splits[splits]
        here, column, number = ~node - tree.root, rule.column, set_of[rule.column]
        split.node, split.set = here, number
        split.left, split.right = rule.left - tree.root, rule.right - tree.root
        splits += 1
        scratch.used[sets] = number
        sets += (number != 0) & ~scratch.is_used[number]
        scratch.is_used[number] = True
        for variant in range(len(scratch.values) if number else 1):
            for word in range((rows + WORD - 1) >> 5):
                values = load_word(scratch.values, (variant, column, word * WORD))
                scratch.decisions[here, variant, word] = left_bits(rule, plan.sets, values)
        _blend(scratch, here, here, 0, split.left, split.right)
    return splits, sets


@step
def _find_changed(splits: int, number: int, scratch: _Scratch) -> int:
    count, current = 0, scratch.current
    for index in range(splits):
        split, changed = scratch.splits[index], scratch.changed[count]
        left, right = current[split.left], current[split.right]
        is_changed = (split.set == number) | ((left | right) >= _NODES)
        changed.node, changed.left, changed.right, changed.set = split.node, left, right, split.set
        current[split.node] = split.node + _NODES * is_changed
        count += is_changed
    return count


@step
def _blend_changed(count: int, number: int, variant: int, scratch: _Scratch) -> None:
    for index in range(count):
        split = scratch.changed[index]
        own = variant * (split.set == number)
        _blend(scratch, split.node + _NODES, split.node, own, split.left, split.right)


@step
def _blend(scratch: _Scratch, line: int, node: int, variant: int, left: int, right: int) -> None:
    lines, bits = scratch.outcomes, scratch.decisions
    blend_tile(lines, (line, 0), bits, (node, variant, 0), lines, (left, 0), lines, (right, 0))


@step
def _add_changes(
    scratch: _Scratch, rows: int, changes: Floats, corner: tuple[int, int, int, int]
) -> None:
    number, shuffle, first, output = corner
    outcomes, leaf_values = scratch.outcomes, scratch.leaf_values
    for component in range(len(leaf_values)):
        for start in range(0, rows, 64):
            moved = differing(outcomes, (0, start), outcomes, (_NODES, start))
            moved &= -1 if rows - start >= 64 else (1 << rows - start) - 1
            while moved:
                row = start + lowest_bit(moved)
                moved &= moved - 1
                change = leaf_values[component, outcomes[_NODES, row]]
                change -= leaf_values[component, outcomes[0, row]]
                changes[number, shuffle, first + row, output + component] += change
