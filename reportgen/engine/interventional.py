"""Interventional TreeSHAP, once for each distinct pattern of rows at a leaf.

A mix of an explained row and a background row can reach a leaf only if their patterns are
disjoint. If the background row fails a features and the explained row b, then with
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
    add_lines,
    add_to,
    choose_line,
    disjoint,
    lowest_bit,
    store,
    take_lane,
    take_tally,
    tally,
)
from reportgen.engine.patterns import Side, classify, failed, follow, start_rows
from reportgen.engine.plan import Plan, pair_cell

_FEW_ROWS = 16  # so few leave whole subtrees out of reach


class _Scratch(NamedTuple):
    beta: Floats
    counts: NDArray[np.uint32]  # (kind, lane): background rows
    answers: Floats  # (line, kind, lane)
    sums: Floats  # (line, row, lane)
    first_line: NDArray[np.int64]  # of each slot's pairs with the slots before it
    features: NDArray[np.int32]  # of each slot


def _first_lines(width: int) -> NDArray[np.int64]:
    return np.cumsum([0, *(-(-slot // LINE) for slot in range(width))])


def cells_per_row(width: int, with_pairs: bool) -> int:
    """The floats that each explained row needs for its sums, on paths of `width` features."""
    return LINE * (int(_first_lines(width)[-1]) if with_pairs else -(-width // LINE))


def beta_table(width: int) -> Floats:
    """B(a, b) at [a + 2, b + 2]; 0 where an argument is negative."""
    a, b = np.ogrid[: width + 1, : width + 1]
    return np.pad(np.cumprod(np.where(b == 0, 1, b) / (a + b + 1), axis=1), (2, 0))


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
        beta_table(width),
        np.zeros((background[1], LINE), np.uint32),
        aligned_zeros(*shape),
        aligned_zeros(*shape),
        _first_lines(width),
        np.zeros(width, np.int32),
    )
    sides = (start_rows(columns, rows, places, width), start_rows(*background, places, width))
    base = np.zeros(len(out))
    _explain(plan, trees, sides, pairs, scratch, out, base)
    return base


@kernel
def _explain(
    plan: Plan,
    trees: NDArray[Any],
    sides: tuple[Side, Side],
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
                    follow(plan, node, side)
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
def _in_reach(explained: Side, background: Side) -> bool:
    """False only if no mix of two rows reaches the current node."""
    for row in range(explained.rows):
        for first in range(0, background.rows, 64):
            if disjoint(background.patterns, (0, first), explained.patterns[0, row]):
                return True
    return explained.rows == 0  # the base value is still wanted


@step
def _visit_leaf(
    width: int, value: float, sides: tuple[Side, Side], pairs: Any, scratch: _Scratch
) -> int:
    """Add a leaf's answers to every row's sums. Returns the background rows that reach it."""
    explained, background = sides
    answers, counts = scratch.answers, scratch.counts
    kinds, kind_of = classify(explained, width)
    others, other_of = classify(background, width)
    whole_lines = background.rows & -LINE
    for row in range(0, whole_lines, LINE):
        tally(counts, (0, 0), other_of, (0, row))
    for row in range(whole_lines, background.rows):
        counts[other_of[0, row], 0] += 1
    lines = (width + LINE - 1) // LINE if pairs is None else scratch.first_line[width]
    for line in range(lines):
        for kind in range(kinds):
            store(answers, (line, kind, 0), choose_line(0, 0.0, 0.0))

    reached = 0
    for other in range(others):
        count = take_tally(counts, (other, 0))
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
        for row in range(0, explained.rows, LINE):
            add_lines(scratch.sums, (line, row, 0), answers, (line, 0, 0), kind_of, (0, row))
    return reached


@step
def _answer(
    kind: int, other: int, lines: int, value: float, sides: tuple[Side, Side], scratch: _Scratch
) -> None:
    explained, background = sides
    a, b = background.fails[other] + 2, explained.fails[kind] + 2
    gain, loss = value * scratch.beta[a - 1, b], -value * scratch.beta[a, b - 1]
    for line in range(lines):
        losses = choose_line(failed(explained.distinct, kind, line * LINE), loss, 0.0)
        answer = choose_line(failed(background.distinct, other, line * LINE), gain, losses)
        add_to(scratch.answers, (line, kind, 0), answer)


@step
def _answer_pairs(
    kind: int, other: int, width: int, value: float, sides: tuple[Side, Side], scratch: _Scratch
) -> None:
    explained, background = sides
    a, b = background.fails[other] + 2, explained.fails[kind] + 2
    gains, losses = value * scratch.beta[a - 2, b], value * scratch.beta[a, b - 2]
    mixed = -value * scratch.beta[a - 1, b - 1]
    for part in range((width + LINE - 2) // LINE):
        gaining = failed(background.distinct, other, part * LINE)
        losing = failed(explained.distinct, kind, part * LINE)
        with_gainer = choose_line(gaining, gains, choose_line(losing, mixed, 0.0))
        with_loser = choose_line(gaining, mixed, choose_line(losing, losses, 0.0))
        for slot in range(part * LINE + 1, width):
            gainer = -np.int64(failed(background.distinct, other, slot) & 1)
            loser = -np.int64(failed(explained.distinct, kind, slot) & 1)
            answer = choose_line(gainer, with_gainer, choose_line(loser, with_loser, 0.0))
            line = scratch.first_line[slot] + part
            add_to(scratch.answers, (line, kind, 0), answer)


@step
def _hand_over(
    slot: int, rows: int, pairs: Any, scratch: _Scratch, out: Floats, output: int
) -> None:
    """Move a slot's sums to its feature, or to its pairs with the slots before it."""
    feature = scratch.features[slot]
    for lane in range(slot, slot + 1) if pairs is None else range(slot):
        line, cell = lane >> 3, feature
        if pairs is not None:
            line += scratch.first_line[slot]
            cell = pair_cell(pairs[feature], pairs[scratch.features[lane]])
        for row in range(0, rows, LINE):
            add_to(out, (output, cell, row), take_lane(scratch.sums, (line, row, lane & 7)))
