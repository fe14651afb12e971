"""Trees cut into pieces so small that a few bits, a row's key, decide what a piece gives it.

A piece is some connected splits, with the leaves that hang from them. Its key has a bit for each
feature on the path down to it, set if the row meets the conditions on that feature, and then a
bit for each of its splits.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats
from reportgen.engine.jit import kernel, step
from reportgen.engine.lanes import LINE, WORD, empty_keys, shift_in, store_keys
from reportgen.engine.plan import Plan
from reportgen.engine.routing import divide

MOST_BITS = 16

PIECE = np.dtype(
    [
        ("top", np.int32),
        ("tree", np.int32),
        ("bits", np.int32),
        ("lanes", np.int32),  # one for each feature that it credits
        ("room", np.int32),  # for the lanes, in whole lines
        ("first_key", np.int32),  # where its tables are kept
        ("first_cell", np.int32),
    ]
)
_PART = np.dtype(
    [
        ("splits", np.int32),  # of its piece, from the node down
        ("is_top", np.bool_),
        ("piece", np.int32),
        ("bit", np.int32),
        ("lane", np.int32),
    ],
    align=True,
)


class Pieces(NamedTuple):
    listed: NDArray[Any]  # tree by tree
    edges: NDArray[np.int32]  # (piece, bit): a bit is set for the rows that meet this edge
    features: NDArray[np.int32]  # (piece, lane)
    parts: NDArray[Any]  # by node


def cut(plan: Plan, trees: NDArray[Any], bits: int) -> Pieces:
    """Keys have no more than so many `bits`, unless one leaf's own path needs more.

    No tree may have `MOST_BITS` features on a path.
    """
    most = int((trees["stop"] - trees["start"]).sum()) // 3
    edges, features = (np.zeros((most, MOST_BITS), np.int32) for _ in range(2))
    pieces = Pieces(np.zeros(most, PIECE), edges, features, np.zeros(len(plan.nodes), _PART))
    _cut(plan, trees, bits, pieces)
    return pieces._replace(listed=pieces.listed[: np.count_nonzero(pieces.listed["bits"])])


@kernel
def _cut(plan: Plan, trees: NDArray[Any], bits: int, pieces: Pieces) -> None:
    parts, count = pieces.parts, 0
    for index in range(len(trees)):
        tree = trees[index]
        for visit in range(tree.start, tree.stop):
            if plan.tour[visit] < 0:
                _join(plan, ~plan.tour[visit], bits, parts)
        parts[tree.root].is_top = True
        for visit in range(tree.start, tree.stop):
            node = plan.tour[visit]
            if node < 0 or not parts[node].splits:
                continue
            if parts[node].is_top:
                parts[node].piece, pieces.listed[count].tree = count, index
                _begin(plan, tree.root, node, pieces)
                count += 1
            else:
                parts[node].piece = parts[plan.paths[node].parent].piece
            _add_split(plan, node, pieces)


@step
def _join(plan: Plan, node: int, bits: int, parts: NDArray[Any]) -> None:
    """Take in the children's pieces, the smaller first, for as long as the key stays short."""
    first, second = plan.nodes[node].left, plan.nodes[node].right
    if parts[first].splits > parts[second].splits:
        first, second = second, first
    splits, has_leaves = 1, False
    for child in (first, second):
        more = parts[child].splits
        needed = plan.paths[child].width + more
        if more and plan.paths[node].width + splits + more > (bits if bits > needed else needed):
            parts[child].is_top = True
        else:
            splits += more
            has_leaves |= more > 0 or plan.nodes[child].left < 0
    parts[node].splits = splits if has_leaves else 0


@step
def _begin(plan: Plan, root: int, top: int, pieces: Pieces) -> None:
    """The path's slots are the first bits, and the first lanes."""
    index = pieces.parts[top].piece
    piece, edge, found = pieces.listed[index], top, 0
    piece.top = top
    piece.bits = piece.lanes = plan.paths[top].width
    while edge != root:
        above = plan.paths[plan.paths[edge].parent]
        if not found >> above.slot & 1:
            found |= 1 << above.slot
            pieces.edges[index, above.slot] = edge
            pieces.features[index, above.slot] = above.feature
        edge = plan.paths[edge].parent


@step
def _add_split(plan: Plan, node: int, pieces: Pieces) -> None:
    part, feature = pieces.parts[node], plan.paths[node].feature
    piece = pieces.listed[part.piece]
    pieces.edges[part.piece, piece.bits] = plan.nodes[node].left
    pieces.features[part.piece, piece.lanes] = feature
    part.bit = piece.bits
    while pieces.features[part.piece, part.lane] != feature:
        part.lane += 1
    piece.bits += 1
    piece.lanes += part.lane == piece.lanes
    piece.room = piece.lanes + LINE - 1 & -LINE


@step
def meet(
    plan: Plan, tree: Any, columns: Floats, first: int, words: int, meets: NDArray[np.uint32]
) -> None:
    """From row `first`, who meets each edge and those above it on the same feature.

    `meets` is (node from the root, word of rows). The root's own are all set.
    """
    for visit in range(tree.start, tree.stop):
        node = plan.tour[visit]
        if node >= 0 and plan.nodes[node].left >= 0:
            split, above = plan.nodes[node], plan.paths[node].previous - tree.root
            sides = (above, split.left - tree.root, split.right - tree.root)
            divide(split, plan.sets, columns, first, words, meets, sides)


@step
def find_keys(
    pieces: Pieces,
    index: int,
    root: int,
    meets: NDArray[np.uint32],
    words: int,
    scale: int,
    keys: NDArray[np.uint32],
) -> None:
    """The keys of the rows that `meets` describes, times `scale`."""
    bits = pieces.listed[index].bits
    for word in range(words):
        found = empty_keys()
        for bit in range(bits - 1, -1, -1):
            found = shift_in(found, meets[pieces.edges[index, bit] - root, word])
        store_keys(keys, word * WORD, found, scale)
