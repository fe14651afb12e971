"""SHAP values of many rows, in either mode, from a table for each piece of a tree.

The modes differ only in the chance that an absent row has each key: the background's count, or a
product of cover ratios. At a leaf, let W(S) be the chance that an absent row fails no feature
outside S, and w(n) Shapley's weight for joining n players. A row that meets the features R gives

    the sum of w(|S| - 1) (W(S) - W(S without i)), over the S within R that hold i, to i in R;
    the sum of -w(|S|) W(S), over all S within R, to any other i.

Sums over subsets are taken for every R at once, one feature at a time.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats, aligned_zeros
from reportgen.engine.interventional import beta_table
from reportgen.engine.jit import kernel, step
from reportgen.engine.lanes import (
    LINE,
    WORD,
    add_pairs,
    add_to,
    choose_line,
    count_bits,
    load_line,
    store,
)
from reportgen.engine.pieces import MOST_BITS, Pieces, cut, find_keys, meet
from reportgen.engine.plan import Plan, cover_ratio

LEAST_ROWS = 8192
_USUAL_BITS = 9  # longer keys mean fewer pieces, but tables that miss the cache
_ROWS_PER_KEY = 2  # with fewer, filling a table takes longer than it saves
_MOST_KEYS = 2**23  # times leaves, which bounds one tree's tables to a few hundred megabytes
# The tables of a batch of trees stay in the cache, while chunks of rows pass through them.
_BATCH_CELLS, _CHUNK_ROWS = 2**19, 2048


class _Batch(NamedTuple):
    """Some trees, and room for their tables."""

    trees: NDArray[Any]
    first_piece: NDArray[np.int64]  # of each tree, and one past the last
    chances: Floats  # of each piece's keys
    tables: Floats  # each piece's (component, key, lane)


class _Scratch(NamedTuple):
    beta: Floats
    meets: NDArray[np.uint32]
    keys: NDArray[np.uint32]
    flags: NDArray[np.int32]  # (bit, its value): the slot that a row then fails, as a bit
    lanes: NDArray[np.int32]  # of each slot
    fails: NDArray[np.int32]  # by key
    within: Floats  # W, by set of slots
    answers: Floats  # (set of slots, lane)


def suit_tables(
    plan: Plan, trees: NDArray[Any], rows: int, background_rows: int = 0
) -> NDArray[np.bool_]:
    """Whether each tree's tables pay."""
    fewer, more = sorted((rows, background_rows))
    width, leaves = trees["width"], (trees["stop"] - trees["start"]) // 3 + 1
    keys = 2.0 ** np.clip(width, _USUAL_BITS, MOST_BITS)
    fits = (width > 0) & (width < MOST_BITS) & (keys * leaves * plan.value.shape[1] <= _MOST_KEYS)
    # With many rows on both sides, tables also save pairing their patterns.
    return fits & (more >= LEAST_ROWS) & (more + 3 * fewer >= keys * _ROWS_PER_KEY)


def add_from_tables(
    plan: Plan,
    trees: NDArray[Any],
    columns: Floats,
    rows: int,
    out: Floats,
    background: tuple[Floats, int] | None,
) -> Floats:
    """Add the trees' values to `out`, and return their base values. See `treeshap` for shapes."""
    pieces = cut(plan, trees, _USUAL_BITS)
    keys = 1 << int(pieces.listed["bits"].max())
    scratch = _Scratch(
        beta_table(MOST_BITS),
        np.full((int((trees["stop"] - trees["start"]).max()), _CHUNK_ROWS // WORD), ~np.uint32(0)),
        np.zeros(_CHUNK_ROWS, np.uint32),
        np.zeros((MOST_BITS, 2), np.int32),
        np.zeros(MOST_BITS, np.int32),
        np.zeros(keys, np.int32),
        np.zeros(keys),
        aligned_zeros(keys * MOST_BITS),
    )
    base = np.zeros(len(out))
    for batch in _batches(trees, pieces, plan.value.shape[1]):
        if background:
            _count(plan, pieces, batch, *background, scratch)
            np.divide(batch.chances, background[1], out=batch.chances)
        else:
            _from_cover(plan, pieces, batch)
        _fill(plan, pieces, batch, scratch, base)
        _look_up(plan, pieces, batch, columns, rows, scratch, out)
    return base


def _batches(trees: NDArray[Any], pieces: Pieces, components: int) -> Iterator[_Batch]:
    """Each piece is told its places in its batch."""
    listed = pieces.listed
    keys = 1 << listed["bits"].astype(np.int64)
    cells = keys * listed["room"] * components
    first_piece = np.searchsorted(listed["tree"], np.arange(len(trees) + 1))
    numbers = (cells.cumsum() - cells)[first_piece[:-1]] // _BATCH_CELLS
    for chosen in np.split(np.arange(len(trees)), np.flatnonzero(np.diff(numbers)) + 1):
        bounds = first_piece[chosen[0] : chosen[-1] + 2]
        own = slice(bounds[0], bounds[-1])
        for field, sizes in (("first_key", keys[own]), ("first_cell", cells[own])):
            listed[field][own] = sizes.cumsum() - sizes
        room = np.zeros(keys[own].sum()), aligned_zeros(cells[own].sum())
        yield _Batch(trees[chosen], bounds, *room)


@kernel
def _count(
    plan: Plan, pieces: Pieces, batch: _Batch, columns: Floats, rows: int, scratch: _Scratch
) -> None:
    for number in range(len(batch.trees)):
        tree = batch.trees[number]
        for first in range(0, rows, _CHUNK_ROWS):
            count = _chunk(first, rows)
            words = (count + WORD - 1) // WORD
            meet(plan, tree, columns, first, words, scratch.meets)
            for index in range(batch.first_piece[number], batch.first_piece[number + 1]):
                find_keys(pieces, index, tree.root, scratch.meets, words, 1, scratch.keys)
                first_key = pieces.listed[index].first_key
                for row in range(count):
                    batch.chances[first_key + scratch.keys[row]] += 1


@step
def _chunk(first: int, rows: int) -> int:
    return rows - first if rows - first < _CHUNK_ROWS else _CHUNK_ROWS


@kernel
def _from_cover(plan: Plan, pieces: Pieces, batch: _Batch) -> None:
    for number in range(len(batch.trees)):
        root = batch.trees[number].root
        for index in range(batch.first_piece[number], batch.first_piece[number + 1]):
            piece = pieces.listed[index]
            first = piece.first_key
            batch.chances[first] = 1.0
            for bit in range(piece.bits):
                edge, chance = pieces.edges[index, bit], 1.0
                while edge != root:
                    chance *= cover_ratio(plan, edge)
                    is_above = bit < plan.paths[piece.top].width
                    edge = plan.paths[plan.paths[edge].parent].previous if is_above else root
                for key in range(first, first + (1 << bit)):
                    batch.chances[key + (1 << bit)] = batch.chances[key] * chance
                    batch.chances[key] *= 1 - chance


@kernel
def _fill(plan: Plan, pieces: Pieces, batch: _Batch, scratch: _Scratch, base: Floats) -> None:
    for number in range(len(batch.trees)):
        tree = batch.trees[number]
        for visit in range(tree.start, tree.stop):
            leaf = plan.tour[visit]
            if leaf < 0 or plan.nodes[leaf].left >= 0:
                continue
            index, width = pieces.parts[plan.paths[leaf].parent].piece, plan.paths[leaf].width
            piece = pieces.listed[index]
            keys, size = 1 << piece.bits, piece.room
            _find_fails(plan, pieces, index, leaf, scratch)
            _sum_chances(width, batch.chances, piece.first_key, keys, scratch)
            _solve(width, size, scratch)
            for component in range(plan.value.shape[1]):
                value = plan.value[leaf, component]
                base[tree.output + component] += value * scratch.within[0]
                table = piece.first_cell + component * keys * size
                for line in range(0, size, LINE):
                    for key in range(keys):
                        met = scratch.fails[key] ^ (1 << width) - 1
                        answer = load_line(scratch.answers, met * size + line) * value
                        add_to(batch.tables, table + key * size + line, answer)


@step
def _find_fails(plan: Plan, pieces: Pieces, index: int, leaf: int, scratch: _Scratch) -> None:
    """Which slots of the leaf's path each key fails, and the lane of each slot."""
    piece, flags, fails = pieces.listed[index], scratch.flags, scratch.fails
    for bit in range(piece.bits):
        flags[bit, 0] = 1 << bit if bit < plan.paths[piece.top].width else 0
        flags[bit, 1], scratch.lanes[bit] = 0, bit
    edge = leaf
    while edge != piece.top:
        split = plan.paths[edge].parent
        part, slot = pieces.parts[split], plan.paths[split].slot
        flags[part.bit, 0 if edge == plan.nodes[split].left else 1] = 1 << slot
        scratch.lanes[slot], edge = part.lane, split
    fails[0] = 0
    for bit in range(piece.bits):
        if_clear, if_set = flags[bit, 0], flags[bit, 1]
        for key in range(1 << bit):
            fails[key + (1 << bit)] = fails[key] | if_set
            fails[key] |= if_clear


@step
def _sum_chances(width: int, chances: Floats, first: int, keys: int, scratch: _Scratch) -> None:
    within = scratch.within
    for slots in range(1 << width):
        within[slots] = 0.0
    for key in range(keys):
        within[scratch.fails[key]] += chances[first + key]
    for slot in range(width):
        for others in range(1 << width - 1):
            slots = _without(slot, others)
            within[slots | 1 << slot] += within[slots]


@step
def _solve(width: int, size: int, scratch: _Scratch) -> None:
    """The answers of a leaf of value 1, for each set of slots that a row may meet."""
    within, answers = scratch.within, scratch.answers
    for cell in range(0, size << width, LINE):
        store(answers, cell, choose_line(0, 0.0, 0.0))
    for slot in range(width):
        lane = scratch.lanes[slot]
        for others in range(1 << width - 1):
            slots, count = _without(slot, others), count_bits(others)
            weight, joined = scratch.beta[count + 2, width - count + 1], slots | 1 << slot
            answers[slots * size + lane] = -weight * within[slots]
            answers[joined * size + lane] = weight * (within[joined] - within[slots])
    for slot in range(width):
        for line in range(0, size, LINE):
            own = 1 << scratch.lanes[slot] >> line
            for others in range(1 << width - 1):
                cell = _without(slot, others) * size + line
                others_part = choose_line(own, 0.0, load_line(answers, cell))
                add_to(answers, cell + (size << slot), others_part)


@step
def _without(slot: int, others: int) -> int:
    """The set that lacks `slot`, from the bits of all the others."""
    return others + (others & -1 << slot)


@kernel
def _look_up(
    plan: Plan,
    pieces: Pieces,
    batch: _Batch,
    columns: Floats,
    rows: int,
    scratch: _Scratch,
    out: Floats,
) -> None:
    keys, tables = scratch.keys, batch.tables
    for first in range(0, rows, _CHUNK_ROWS):
        words = (_chunk(first, rows) + WORD - 1) // WORD
        for number in range(len(batch.trees)):
            tree = batch.trees[number]
            meet(plan, tree, columns, first, words, scratch.meets)
            for index in range(batch.first_piece[number], batch.first_piece[number + 1]):
                piece = pieces.listed[index]
                find_keys(pieces, index, tree.root, scratch.meets, words, piece.room, keys)
                for component in range(plan.value.shape[1]):
                    table = piece.first_cell + (component * piece.room << piece.bits)
                    cell = (tree.output + component) * out.shape[1]
                    # An odd lane's partner holds zeros, which may go to any feature.
                    for lane in range(0, piece.lanes, 2):
                        one = (cell + pieces.features[index, lane]) * out.shape[2] + first
                        two = (cell + pieces.features[index, lane + 1]) * out.shape[2] + first
                        for row in range(0, words * WORD, 2 * LINE):
                            add_pairs(
                                out, one + row, out, two + row, tables, table + lane, keys, row
                            )
