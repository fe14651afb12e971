"""Raw predictions, as they are and with sets of columns shuffled.

A cell is held as a line: its own value in lane 0, and its values in up to seven shuffles after it.
One comparison thus routes a row in all shuffles. A shuffle changes a tree's answer only where it
leaves the row's own path, so only then does a walker set out, carrying the lanes that left.
Rows and walkers wait in queues, which keeps unpredictable branches out of the loops.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats, aligned_zeros, even_slices, in_order
from reportgen.engine.forest import Forest
from reportgen.engine.jit import kernel, step
from reportgen.engine.lanes import LINE, add_to, choose_line, load_line, store
from reportgen.engine.routing import left_bits, pack_nodes

SHUFFLES = LINE - 1  # at most, in one call

_GROUP_ROWS = 64  # go through a tree together
_BLOCK_ROWS = 8192
_WALKER = np.dtype(
    [("node", np.uint32), ("row", np.uint32), ("set", np.uint32), ("lanes", np.uint32)]
)


class _Trees(NamedTuple):
    nodes: NDArray[Any]
    sets: NDArray[np.uint32]
    value: Floats
    roots: NDArray[np.int32]
    outputs: NDArray[np.int32]


class _Table(NamedTuple):
    cells: Floats  # flat, so that one kernel serves both memory orders
    row_step: int
    column_step: int
    orders: NDArray[np.int64]  # (shuffles, rows): the row that each row takes its values from
    set_of: NDArray[np.uint32]  # by column, from 1; 0 for a column that stays


class _Scratch(NamedTuple):
    lines: Floats  # (row, column, lane)
    changes: Floats  # (output, row, set, lane); set 0 holds the unshuffled sum
    departed: NDArray[np.int64]  # (row, set): the tree's number, then 8 bits of lanes that left
    leaves: NDArray[np.uint32]  # by row
    waiting: NDArray[np.uint32]  # rows
    walkers: NDArray[Any]  # (2, walker): one step reads a queue and fills the other
    arrived: NDArray[Any]


def _summable(forest: Forest) -> Floats:
    """Leaf values on a grid so fine, and no finer, that every sum of them is exact.

    Rows that reach the same leaves then tie exactly, as they do in the library. AUC depends on it.
    """
    value = np.where(forest.left[:, None] < 0, forest.value, 0.0)
    if not forest.n_trees:
        return value
    bound = np.maximum.reduceat(np.abs(value), forest.tree_start[:-1]).sum(axis=0).max()
    unit = np.spacing(2 * bound)
    return np.ascontiguousarray(np.rint(value / unit) * unit)


class Predictor:
    """A forest, and the (rows, forest columns) matrix that it predicts."""

    def __init__(self, forest: Forest, matrix: Floats, threads: int = 1) -> None:
        self._forest, self._threads, self._rows = forest, threads, len(matrix)
        roots, outputs = (np.array(a, np.int32) for a in (forest.tree_start, forest.tree_output))
        self._trees = _Trees(*pack_nodes(forest), _summable(forest), roots[:-1], outputs)
        order: Any = "F" if matrix.flags.f_contiguous else "C"
        self._cells = np.asarray(matrix, np.float64).ravel(order).view()
        self._cells.flags.writeable = False  # numba would compile once for each
        self._steps = (1, self._rows) if order == "F" else (matrix.shape[1], 1)

    def sums(self, trees: slice | NDArray[np.bool_] = slice(None)) -> Floats:
        """The trees' output (rows, outputs), without the offset."""
        chosen = self._trees._replace(
            roots=self._trees.roots[trees], outputs=self._trees.outputs[trees]
        )
        return self._predict(chosen, [], np.empty((0, self._rows), np.int64))[0]

    def shuffled(
        self, sets: Sequence[NDArray[np.intp]], orders: NDArray[np.int64]
    ) -> tuple[Floats, Floats]:
        """Raw predictions (rows, outputs), and with each set shuffled (sets, shuffles, ...).

        The sets of columns must not overlap. Row i takes a set's values from row `order[i]`.
        """
        plain, shuffled = self._predict(self._trees, sets, orders)
        shuffled += self._forest.offset
        return plain + self._forest.offset, shuffled

    def _predict(
        self, trees: _Trees, sets: Sequence[NDArray[np.intp]], orders: NDArray[np.int64]
    ) -> tuple[Floats, Floats]:
        set_of = np.zeros(self._forest.n_columns, np.uint32)
        for number, columns in enumerate(sets, start=1):
            set_of[columns] = number
        table = _Table(self._cells, *self._steps, orders, set_of)
        plain = np.empty((self._rows, self._forest.n_outputs))
        shuffled = np.empty((len(sets), len(orders), *plain.shape))

        def work(block: slice) -> None:
            scratch = self._scratch(len(sets))
            _predict(trees, table, block.start, block.stop, scratch, plain, shuffled)

        blocks = even_slices(self._rows, _BLOCK_ROWS, self._threads)
        for _ in in_order(work, blocks, self._threads):
            pass
        return plain, shuffled

    def _scratch(self, sets: int) -> _Scratch:
        # Every walker has a lane to itself. A full queue is still written one past its end.
        walkers = _GROUP_ROWS * sets * SHUFFLES + 2
        return _Scratch(
            aligned_zeros(_GROUP_ROWS, self._forest.n_columns | 1, LINE),
            aligned_zeros(self._forest.n_outputs, _GROUP_ROWS, sets + 1 | 1, LINE),
            np.zeros((_GROUP_ROWS, sets + 1), np.int64),
            np.zeros(_GROUP_ROWS, np.uint32),
            np.zeros(_GROUP_ROWS, np.uint32),
            np.empty((2, walkers), _WALKER),
            np.empty(walkers, _WALKER),
        )


@kernel
def _predict(
    trees: _Trees,
    table: _Table,
    start: int,
    stop: int,
    scratch: _Scratch,
    plain: Floats,
    shuffled: Floats,
) -> None:
    changes, stamp = scratch.changes, 0
    for first in range(start, stop, _GROUP_ROWS):
        rows = _GROUP_ROWS if first + _GROUP_ROWS <= stop else stop - first
        _fill_lines(table, first, rows, scratch.lines)
        for line in range(changes.size // LINE):
            store(changes, line * LINE, choose_line(0, 0.0, 0.0))
        for tree in range(len(trees.roots)):
            stamp += 256
            walkers = _follow_rows(trees, trees.roots[tree], table.set_of, rows, stamp, scratch)
            arrivals = _follow_walkers(trees, table.set_of, walkers, scratch)
            _add_leaves(trees.value, trees.outputs[tree], rows, arrivals, scratch)
        for output in range(plain.shape[1]):
            for row in range(rows):
                plain[first + row, output] = changes[output, row, 0, 0]
            for number in range(shuffled.shape[0]):
                for shuffle in range(shuffled.shape[1]):
                    for row in range(rows):
                        total = changes[output, row, 0, 0]
                        total += changes[output, row, number + 1, shuffle + 1]
                        shuffled[number, shuffle, first + row, output] = total


@step
def _fill_lines(table: _Table, first: int, rows: int, lines: Floats) -> None:
    for column in range(len(table.set_of)):
        start = column * table.column_step
        for row in range(rows):
            own = table.cells[start + (first + row) * table.row_step]
            store(lines, (row * lines.shape[1] + column) * LINE, choose_line(0, own, own))
            for shuffle in range(len(table.orders) if table.set_of[column] else 0):
                source = table.orders[shuffle, first + row]
                lines[row, column, shuffle + 1] = table.cells[start + source * table.row_step]


@step
def _enqueue(walker: Any, node: int, row: int, number: int, lanes: int) -> bool:
    """Fill a queue's next place. The place is taken only if there are lanes."""
    walker.node, walker.row, walker.set, walker.lanes = node, row, number, lanes
    return lanes != 0


@step
def _follow_rows(
    trees: _Trees, root: int, set_of: NDArray[np.uint32], rows: int, stamp: int, scratch: _Scratch
) -> int:
    """Take each row to its own leaf. Returns the number of walkers that set out."""
    nodes, leaves, waiting, lines = trees.nodes, scratch.leaves, scratch.waiting, scratch.lines
    for row in range(rows):
        leaves[row], waiting[row] = root, row
    walkers, count = 0, rows if nodes[root].left >= 0 else 0
    while count:
        remaining = 0
        for index in range(count):
            row = waiting[index]
            split = nodes[leaves[row]]
            values = load_line(lines, (row * lines.shape[1] + split.column) * LINE)
            left = left_bits(split, trees.sets, values)
            own = -(left & 1)
            swap = (split.left ^ split.right) & own
            taken, other = split.right ^ swap, split.left ^ swap
            number = set_of[np.uint32(split.column)]
            departed = scratch.departed[row, number]
            departed = departed if departed > stamp else stamp
            leaving = (left ^ own) & ~departed & 255
            scratch.departed[row, number] = departed | leaving
            walkers += _enqueue(scratch.walkers[0, np.uint64(walkers)], other, row, number, leaving)
            leaves[row], waiting[np.uint64(remaining)] = taken, row
            remaining += nodes[np.uint32(taken)].left >= 0
        count = remaining
    return walkers


@step
def _follow_walkers(
    trees: _Trees, set_of: NDArray[np.uint32], count: int, scratch: _Scratch
) -> int:
    """Take the walkers to their leaves, dividing them as needed. Returns the number that arrive."""
    nodes, lines, walkers, arrivals = trees.nodes, scratch.lines, scratch.walkers, 0
    while count:
        moving = 0
        for index in range(count):
            walker = walkers[0, index]
            at_leaf = nodes[walker.node].left < 0
            scratch.arrived[np.uint64(arrivals)] = walkers[1, np.uint64(moving)] = walker
            arrivals += at_leaf
            moving += 1 - at_leaf
        count = 0
        for index in range(moving):
            walker = walkers[1, index]
            split, row, number, lanes = nodes[walker.node], walker.row, walker.set, walker.lanes
            values = load_line(lines, (row * lines.shape[1] + split.column) * LINE)
            left = left_bits(split, trees.sets, values)
            # Outside its own set, a walker goes with the unshuffled value.
            left = left if set_of[np.uint32(split.column)] == number else -(left & 1)
            to_left, to_right = split.left, split.right
            count += _enqueue(walkers[0, np.uint64(count)], to_left, row, number, lanes & left)
            count += _enqueue(walkers[0, np.uint64(count)], to_right, row, number, lanes & ~left)
    return arrivals


@step
def _add_leaves(
    value: Floats, first_output: int, rows: int, arrivals: int, scratch: _Scratch
) -> None:
    changes, leaves = scratch.changes, scratch.leaves
    for component in range(value.shape[1]):
        output = first_output + component
        for row in range(rows):
            changes[output, row, 0, 0] += value[leaves[row], component]
        for index in range(arrivals):
            walker = scratch.arrived[index]
            change = value[walker.node, component] - value[leaves[walker.row], component]
            line = (output * changes.shape[1] + walker.row) * changes.shape[2] + walker.set
            add_to(changes, line * LINE, choose_line(walker.lanes, change, 0.0))
