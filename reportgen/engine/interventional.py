"""Interventional TreeSHAP, once for each distinct pattern of rows at a leaf.

A row's pattern has a bit for each slot of the leaf's path, set where it fails that feature's
conditions. A mix of an explained row and a background row can reach the leaf only if their
patterns are disjoint. If the background row fails a features and the explained row b, then with
B(a, b) = a! b! / (a + b + 1)!, each of the first gains B(a - 1, b) of the leaf's value, and each
of the second loses B(a, b - 1). A pair of features lowers the arguments twice.

Answers are vectors over slots, in lines of eight. Each row adds up its answers by slot, and hands
a slot's sum to the feature when the tour leaves the split that opened the slot.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats, aligned_zeros
from reportgen.engine.jit import kernel, step
from reportgen.engine.lanes import (
    LINE,
    WORD,
    add_to,
    assign_flag,
    choose_line,
    count_bits,
    disjoint,
    load_line,
    load_word,
    lowest_bit,
    store,
)
from reportgen.engine.plan import Plan, pair_cell
from reportgen.engine.routing import left_bits

_GOLDEN_RATIO = 0x9E3779B1  # multiplicative hashing
_FEW_ROWS = 16  # so few leave whole subtrees out of reach


class _Rows(NamedTuple):
    """The explained rows or the background, and their state at the current node."""

    columns: Floats
    rows: int
    meets: NDArray[np.uint32]  # (place, word of rows): who meets the conditions on its feature
    patterns: NDArray[np.uint32]  # (word of slots, row)
    kinds: NDArray[np.uint32]  # (1, row): the index of its pattern in `distinct`
    distinct: NDArray[np.uint32]  # (word of slots, kind)
    fails: NDArray[np.uint32]  # set bits in each distinct pattern
    seen: NDArray[np.uint32]  # a kind for each hash


class _Scratch(NamedTuple):
    beta: Floats  # B(a, b) at [a + 2, b + 2]; 0 where an argument is negative
    counts: NDArray[np.uint32]  # background rows of each kind
    answers: Floats  # (line, kind, lane)
    sums: Floats  # (line, row, lane)
    first_line: NDArray[np.int64]  # of each slot's pairs with the slots before it
    features: NDArray[np.int32]  # of each slot


def _first_lines(width: int) -> NDArray[np.int64]:
    return np.cumsum([0, *(-(-slot // LINE) for slot in range(width))])


def cells_per_row(width: int, with_pairs: bool) -> int:
    """The floats that each explained row needs for its sums, on paths of `width` features."""
    return LINE * (int(_first_lines(width)[-1]) if with_pairs else -(-width // LINE))


def _beta(width: int) -> Floats:
    a, b = np.ogrid[: width + 1, : width + 1]
    return np.pad(np.cumprod(np.where(b == 0, 1, b) / (a + b + 1), axis=1), (2, 0))


def _start_rows(columns: Floats, rows: int, places: int, width: int) -> _Rows:
    words, stride = width // WORD + 1, columns.shape[1]
    return _Rows(
        columns,
        rows,
        np.full((places, stride // WORD), 0xFFFFFFFF, np.uint32),
        np.zeros((words, stride + 64), np.uint32),  # `disjoint` reads 64 at a time
        np.zeros((1, stride), np.uint32),
        np.zeros((words, stride + 64), np.uint32),
        np.zeros(stride, np.uint32),
        np.zeros(4 << rows.bit_length(), np.uint32),
    )


def add_interventional(
    plan: Plan,
    trees: NDArray[Any],
    columns: Floats,
    rows: int,
    pairs: NDArray[np.int32] | None,
    out: Floats,
    background: tuple[Floats, int],
) -> Floats:
    """Add the trees' values to `out`, and return their base values. See `treeshap` for shapes."""
    width, places = (int(trees[field].max(initial=1)) for field in ("width", "places"))
    shape = (cells_per_row(width, pairs is not None) // LINE, columns.shape[1], LINE)
    scratch = _Scratch(
        _beta(width),
        np.zeros(background[1], np.uint32),
        aligned_zeros(*shape),
        aligned_zeros(*shape),
        _first_lines(width),
        np.zeros(width, np.int32),
    )
    sides = (_start_rows(columns, rows, places, width), _start_rows(*background, places, width))
    base = np.zeros(len(out))
    _explain(plan, trees, sides, pairs, scratch, out, base)
    return base


@kernel
def _explain(
    plan: Plan,
    trees: NDArray[Any],
    sides: tuple[_Rows, _Rows],
    pairs: NDArray[np.int32] | None,
    scratch: _Scratch,
    out: Floats,
    base: Floats,
) -> None:
    explained, background = sides
    for index in range(len(trees)):
        tree = trees[index]
        for component in range(plan.value.shape[1]):
            output = tree.output + component
            visit = tree.start
            while visit < tree.stop:
                node = plan.tour[visit]
                visit += 1
                for side in sides:
                    _follow(plan, node, side)
                path = plan.paths[node if node >= 0 else ~node]
                if node < 0:
                    if path.previous == tree.root:
                        _hand_over(path.slot, explained.rows, pairs, scratch, out, output)
                elif explained.rows <= _FEW_ROWS and not _in_reach(explained, background):
                    visit = path.last_visit + 1
                elif plan.nodes[node].left >= 0:
                    scratch.features[path.slot] = path.feature
                elif plan.value[node, component] != 0:
                    value = plan.value[node, component] / background.rows
                    base[output] += value * _visit_leaf(path.width, value, sides, pairs, scratch)


@step
def _follow(plan: Plan, node: int, side: _Rows) -> None:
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
    column = split.column
    for word in range(words):
        values = load_word(side.columns, (column, word * WORD))
        left = left_bits(split, plan.sets, values)
        present = meets[above, word]
        meets[below, word], meets[below + 1, word] = present & left, present & ~left


@step
def _in_reach(explained: _Rows, background: _Rows) -> bool:
    """False only if no mix of two rows reaches the current node."""
    for row in range(explained.rows):
        for first in range(0, background.rows, 64):
            if disjoint(background.patterns, (0, first), explained.patterns[0, row]):
                return True
    return explained.rows == 0  # the base value is still wanted


@step
def _classify(side: _Rows, width: int) -> tuple[int, NDArray[np.uint32]]:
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
def _visit_leaf(
    width: int, value: float, sides: tuple[_Rows, _Rows], pairs: Any, scratch: _Scratch
) -> int:
    """Add a leaf's answers to every row's sums. Returns the background rows that reach it."""
    explained, background = sides
    answers, counts = scratch.answers, scratch.counts
    kinds, kind_of = _classify(explained, width)
    others, other_of = _classify(background, width)
    for row in range(background.rows):
        counts[other_of[0, row]] += 1
    lines = (width + LINE - 1) // LINE if pairs is None else scratch.first_line[width]
    for line in range(lines):
        for kind in range(kinds):
            store(answers, (line, kind, 0), choose_line(0, 0.0, 0.0))

    reached = 0
    for other in range(others):
        count, counts[other] = counts[other], 0
        if not count:
            continue
        if not background.fails[other]:
            reached += count
        for first in range(0, kinds, 64):
            partners = -1 if kinds - first >= 64 else (1 << kinds - first) - 1
            for word in range((width + WORD - 1) // WORD):
                pattern = background.distinct[word, other]
                partners &= disjoint(explained.distinct, (word, first), pattern)
            while partners:
                kind = first + lowest_bit(partners)
                partners &= partners - 1
                if pairs is None:
                    _answer(kind, other, lines, value * count, sides, scratch)
                else:
                    _answer_pairs(kind, other, width, value * count, sides, scratch)

    for line in range(lines):
        for row in range(explained.rows):
            answer = load_line(answers, (line, kind_of[0, row], 0))
            add_to(scratch.sums, (line, row, 0), answer)
    return reached


@step
def _failed(distinct: NDArray[np.uint32], kind: int, slot: int) -> int:
    """A pattern's bits, from `slot` to the end of its word."""
    return distinct[slot >> 5, kind] >> (slot & 31)


@step
def _answer(
    kind: int, other: int, lines: int, value: float, sides: tuple[_Rows, _Rows], scratch: _Scratch
) -> None:
    explained, background = sides
    a, b = background.fails[other] + 2, explained.fails[kind] + 2
    gain, loss = value * scratch.beta[a - 1, b], -value * scratch.beta[a, b - 1]
    for line in range(lines):
        losses = choose_line(_failed(explained.distinct, kind, line * LINE), loss, 0.0)
        answer = choose_line(_failed(background.distinct, other, line * LINE), gain, losses)
        add_to(scratch.answers, (line, kind, 0), answer)


@step
def _answer_pairs(
    kind: int, other: int, width: int, value: float, sides: tuple[_Rows, _Rows], scratch: _Scratch
) -> None:
    explained, background = sides
    a, b = background.fails[other] + 2, explained.fails[kind] + 2
    gains, losses = value * scratch.beta[a - 2, b], value * scratch.beta[a, b - 2]
    mixed = -value * scratch.beta[a - 1, b - 1]
    for part in range((width + LINE - 2) // LINE):
        gaining = _failed(background.distinct, other, part * LINE)
        losing = _failed(explained.distinct, kind, part * LINE)
        with_gainer = choose_line(gaining, gains, choose_line(losing, mixed, 0.0))
        with_loser = choose_line(gaining, mixed, choose_line(losing, losses, 0.0))
        for slot in range(part * LINE + 1, width):
            gainer = -np.int64(_failed(background.distinct, other, slot) & 1)
            loser = -np.int64(_failed(explained.distinct, kind, slot) & 1)
            answer = choose_line(gainer, with_gainer, choose_line(loser, with_loser, 0.0))
            line = scratch.first_line[slot] + part
            add_to(scratch.answers, (line, kind, 0), answer)


@step
def _hand_over(
    slot: int, rows: int, pairs: Any, scratch: _Scratch, out: Floats, output: int
) -> None:
    """Move a slot's sums to its feature, or to its pairs with the slots before it."""
    sums, feature = scratch.sums, scratch.features[slot]
    if pairs is None:
        line, lane = slot // LINE, slot % LINE
        for row in range(rows):
            out[output, feature, row] += sums[line, row, lane]
            sums[line, row, lane] = 0.0
        return
    for earlier in range(slot):
        line, lane = scratch.first_line[slot] + earlier // LINE, earlier % LINE
        cell = pair_cell(pairs[feature], pairs[scratch.features[earlier]])
        for row in range(rows):
            out[output, cell, row] += sums[line, row, lane]
            sums[line, row, lane] = 0.0
