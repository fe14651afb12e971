"""Predictions of trees with many leaves, by walking them.

A cell is held as a line: its own value in lane 0, and its values in up to seven shuffles after it.
One comparison thus routes a row in all shuffles. A shuffle changes a tree's answer only where it
leaves the row's own path, so only then does a walker set out, carrying the lanes that left.
Rows and walkers wait in queues, which keeps unpredictable branches out of the loops.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats, aligned_zeros
from reportgen.engine.jit import kernel, step
from reportgen.engine.lanes import LINE, add_to, choose_line, load_line, load_one, store
from reportgen.engine.plan import Plan
from reportgen.engine.routing import left_bits
from reportgen.engine.shuffles import SHUFFLES, ShuffledCells, cell

# Rows go through a tree in groups. A large one fetches each node once, but must fit in the cache.
_GROUP_ROWS, _GROUP_LINES = (64, 4096), 2**15
_WALKER = np.dtype([(field, np.uint32) for field in ("node", "row", "set", "lanes")])


class _Scratch(NamedTuple):
    lines: Floats  # (row, column, lane)
    sums: Floats  # (output, row, set, lane); set 0 holds the unshuffled sum
    departed: NDArray[np.int64]  # (row, set): the tree's number, then 8 bits of lanes that left
    leaves: NDArray[np.uint32]  # by row
    waiting: NDArray[np.uint32]  # rows
    walkers: NDArray[Any]
    moving: NDArray[Any]
    arrived: NDArray[Any]


def predict_large(
    plan: Plan,
    trees: NDArray[Any],
    table: ShuffledCells,
    rows: slice,
    plain: Floats,
    changes: Floats,
) -> None:
    """Add the trees' output to `plain`, and what each shuffle changes in it to `changes`."""
    sets, outputs = len(changes), plain.shape[1]
    if not sets:
        queues = [np.empty(rows.stop - rows.start + 1, np.uint32) for _ in range(2)]
        _predict_unshuffled(plan, trees, table, rows.start, rows.stop, *queues, plain)
        return
    group = int(np.clip(_GROUP_LINES // (len(table.set_of) + outputs * (sets + 1)), *_GROUP_ROWS))
    group = min(group, rows.stop - rows.start + 1)
    # At worst, every walker has one lane. A full queue is still written one past its end.
    queues = [np.empty(group * sets * SHUFFLES + 1, _WALKER) for _ in range(3)]
    scratch = _Scratch(
        aligned_zeros(group, len(table.set_of) | 1, LINE),
        aligned_zeros(outputs, group, sets + 1 | 1, LINE),
        np.zeros((group, sets + 1), np.int64),
        np.zeros(group, np.uint32),
        np.zeros(group, np.uint32),
        *queues,
    )
    _predict(plan, trees, table, rows.start, rows.stop, scratch, plain, changes)


@kernel
def _predict_unshuffled(
    plan: Plan,
    trees: NDArray[Any],
    table: ShuffledCells,
    start: int,
    stop: int,
    reached: NDArray[np.uint32],
    waiting: NDArray[np.uint32],
    plain: Floats,
) -> None:
    """With no lanes to carry, a step is nearly twice as fast."""
    for index in range(len(trees)):
        tree = trees[index]
        for row in range(stop - start):
            reached[row], waiting[row] = tree.root, row
        count = stop - start if plan.nodes[tree.root].left >= 0 else 0
        while count:
            remaining = 0
            for place in range(count):
                row = waiting[place]
                split = plan.nodes[reached[row]]
                at = (start + row) * table.row_step + split.column * table.column_step
                left = left_bits(split, plan.sets, load_one(table.cells, at)) & 1
                taken = split.right ^ (split.left ^ split.right) & -left
                reached[row], waiting[remaining] = taken, row
                remaining += plan.nodes[taken].left >= 0
            count = remaining
        for component in range(plan.value.shape[1]):
            for row in range(stop - start):
                plain[start + row, tree.output + component] += plan.value[reached[row], component]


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
    sums, stamp, group = scratch.sums, 0, len(scratch.leaves)
    for first in range(start, stop, group):
        rows = group if first + group <= stop else stop - first
        _fill_lines(table, first, rows, scratch.lines)
        for index in range(len(trees)):
            stamp += 256
            walkers = _follow_rows(plan, trees[index].root, table.set_of, rows, stamp, scratch)
            arrivals = _follow_walkers(plan, table.set_of, walkers, scratch)
            _add_leaves(plan.value, trees[index].output, rows, arrivals, scratch)
        for output in range(len(sums)):
            for row in range(rows):
                plain[first + row, output] += sums[output, row, 0, 0]
                sums[output, row, 0, 0] = 0.0
                for number in range(len(changes)):
                    for shuffle in range(len(table.orders)):
                        change = sums[output, row, number + 1, shuffle + 1]
                        changes[number, shuffle, first + row, output] += change
                    store(sums, (output, row, number + 1, 0), choose_line(0, 0.0, 0.0))


@step
def _fill_lines(table: ShuffledCells, first: int, rows: int, lines: Floats) -> None:
    for column in range(len(table.set_of)):
        for row in range(rows):
            own = cell(table, first + row, column, 0)
            store(lines, (row, column, 0), choose_line(0, own, own))
            for lane in range(1, len(table.orders) + 1 if table.set_of[column] else 0):
                lines[row, column, lane] = cell(table, first + row, column, lane)


@step
def _enqueue(walker: Any, node: int, row: int, number: int, lanes: int) -> bool:
    """Fill a queue's next place. The place is taken only if there are lanes."""
    walker.node, walker.row, walker.set, walker.lanes = node, row, number, lanes
    return lanes != 0


@step
def _follow_rows(
    plan: Plan, root: int, set_of: NDArray[np.uint32], rows: int, stamp: int, scratch: _Scratch
) -> int:
    """Take each row to its own leaf. Returns the number of walkers that set out."""
    nodes, leaves, waiting = plan.nodes, scratch.leaves, scratch.waiting
    for row in range(rows):
        leaves[row], waiting[row] = root, row
    walkers, count = 0, rows if nodes[root].left >= 0 else 0
    while count:
        remaining = 0
        for index in range(count):
            row = waiting[index]
            split = nodes[leaves[row]]
            left = left_bits(split, plan.sets, load_line(scratch.lines, (row, split.column, 0)))
            own = -(left & 1)
            swap = (split.left ^ split.right) & own
            taken, other = split.right ^ swap, split.left ^ swap
            number = set_of[split.column]
            departed = scratch.departed[row, number]
            departed = departed if departed > stamp else stamp
            leaving = (left ^ own) & ~departed & 255
            scratch.departed[row, number] = departed | leaving
            walkers += _enqueue(scratch.walkers[walkers], other, row, number, leaving)
            leaves[row], waiting[remaining] = taken, row
            remaining += nodes[taken].left >= 0
        count = remaining
    return walkers


@step
def _follow_walkers(plan: Plan, set_of: NDArray[np.uint32], count: int, scratch: _Scratch) -> int:
    """Take the walkers to their leaves, dividing them as needed. Returns the number that arrive."""
    nodes, walkers, arrivals = plan.nodes, scratch.walkers, 0
    while count:
        moving = 0
        for index in range(count):
            at_leaf = nodes[walkers[index].node].left < 0
            scratch.arrived[arrivals] = scratch.moving[moving] = walkers[index]
            arrivals += at_leaf
            moving += 1 - at_leaf
        count = 0
        for index in range(moving):
            walker = scratch.moving[index]
            split, row, number, lanes = nodes[walker.node], walker.row, walker.set, walker.lanes
            left = left_bits(split, plan.sets, load_line(scratch.lines, (row, split.column, 0)))
            # Outside its own set, a walker goes with the unshuffled value.
            left ^= (left ^ -(left & 1)) * (set_of[split.column] != number)
            count += _enqueue(walkers[count], split.left, row, number, lanes & left)
            count += _enqueue(walkers[count], split.right, row, number, lanes & ~left)
    return arrivals


@step
def _add_leaves(
    value: Floats, first_output: int, rows: int, arrivals: int, scratch: _Scratch
) -> None:
    sums, leaves = scratch.sums, scratch.leaves
    for component in range(value.shape[1]):
        output = first_output + component
        for row in range(rows):
            sums[output, row, 0, 0] += value[leaves[row], component]
        for index in range(arrivals):
            walker = scratch.arrived[index]
            change = value[walker.node, component] - value[leaves[walker.row], component]
            change_by_lane = choose_line(walker.lanes, change, 0.0)
            add_to(sums, (output, walker.row, walker.set, 0), change_by_lane)
