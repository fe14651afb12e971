"""The order in which the SHAP kernels visit a forest, and what each path holds.

The players of the game are features: single columns, or groups of them. The distinct features on
a path take slots 0, 1, ... in order of appearance. An edge is named by the node that it leads to.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.forest import Forest, once_per_forest
from reportgen.engine.jit import kernel, step
from reportgen.engine.routing import pack_nodes

PATH = np.dtype(
    [
        ("parent", np.int32),
        ("place", np.int32),  # on a stack: 0 for the root, then two places for each depth
        ("width", np.int32),  # distinct features above the node
        ("feature", np.int32),  # of the node's split
        ("slot", np.int32),  # of that feature
        ("previous", np.int32),  # the last edge above on that feature; the root if there is none
        ("last_visit", np.int32),  # of the tour to the node or below it
    ]
)
TREE = np.dtype(
    [
        ("root", np.int32),
        ("start", np.int32),  # its part of the tour
        ("stop", np.int32),
        ("output", np.int32),
        ("width", np.int32),  # the most distinct features on one path
        ("places", np.int32),
    ]
)


class Plan(NamedTuple):
    nodes: NDArray[Any]
    sets: NDArray[np.uint32]
    paths: NDArray[Any]
    tour: NDArray[np.int32]  # depth first: `node` on arriving, `~node` on leaving a split
    value: NDArray[np.float64]
    cover: NDArray[np.float64]


def plan_forest(forest: Forest, groups: NDArray[np.int32]) -> tuple[Plan, NDArray[Any]]:
    """The plan, and a TREE for each tree. `groups` gives each column's feature."""
    if len(groups) != forest.n_columns:  # the kernels check no bounds
        raise ValueError(f"{len(groups)} groups were given for {forest.n_columns} columns")
    is_usual = np.array_equal(groups, np.arange(forest.n_columns))
    return plan_by_column(forest) if is_usual else _planned(forest, groups)


@once_per_forest
def plan_by_column(forest: Forest) -> tuple[Plan, NDArray[Any]]:
    return _planned(forest, np.arange(forest.n_columns, dtype=np.int32))


def _planned(forest: Forest, groups: NDArray[np.int32]) -> tuple[Plan, NDArray[Any]]:
    nodes, sets = pack_nodes(forest)
    tour = np.empty(len(nodes) + np.count_nonzero(forest.left >= 0), np.int32)
    value, cover = (np.ascontiguousarray(a, np.float64) for a in (forest.value, forest.cover))
    plan = Plan(nodes, sets, np.zeros(len(nodes), PATH), tour, value, cover)
    trees = np.zeros(forest.n_trees, TREE)
    trees["root"], trees["output"] = forest.tree_start[:-1], forest.tree_output
    last_edge = np.full(np.max(groups, initial=0) + 1, -1, np.int32)
    stack = np.empty_like(tour)
    _survey(nodes, np.array(groups, np.int32), trees, plan.paths, tour, last_edge, stack)
    return plan, trees


@step
def pair_cell(one: int, other: int) -> int:
    """Where the lower triangle of a matrix, laid out flat, holds a pair of indices."""
    high = one if one > other else other
    return (high * (high + 1) >> 1) + one + other - high


@step
def cover_ratio(plan: Plan, edge: int) -> float:
    """The edge's part of its split's cover. Two edges without any get half each."""
    split = plan.nodes[plan.paths[edge].parent]
    total = plan.cover[split.left] + plan.cover[split.right]
    return plan.cover[edge] / total if total > 0 else 0.5


@kernel
def _survey(
    nodes: NDArray[Any],
    groups: NDArray[np.int32],
    trees: NDArray[Any],
    paths: NDArray[Any],
    tour: NDArray[np.int32],
    last_edge: NDArray[np.int32],
    stack: NDArray[np.int32],
) -> None:
    visits = 0
    for index in range(len(trees)):
        tree = trees[index]
        tree.start = visits
        stack[0] = tree.root
        pending = 1
        while pending:
            pending -= 1
            node = tour[visits] = stack[pending]
            path = paths[node if node >= 0 else ~node]
            path.last_visit = visits
            visits += 1
            if node < 0:
                last_edge[path.feature] = -1 if path.previous == tree.root else path.previous
                continue
            if node != tree.root:
                last_edge[paths[path.parent].feature] = node
            if path.width > tree.width:
                tree.width = path.width
            if path.place >= tree.places:
                tree.places = path.place + 1
            if nodes[node].left < 0:
                continue
            path.feature = groups[nodes[node].column]
            previous = last_edge[path.feature]
            path.previous = tree.root if previous < 0 else previous
            path.slot = path.width if previous < 0 else paths[paths[previous].parent].slot
            stack[pending] = ~node
            for side in range(2):
                child = nodes[node].right if side else nodes[node].left
                paths[child].parent = node
                paths[child].place = (path.place | 1) + 1 + side
                paths[child].width = path.width + (previous < 0)
                stack[pending + 2 - side] = child
            pending += 3
        tree.stop = visits
