"""Path-dependent TreeSHAP by quadrature, for a word of rows at a time.

Let s say whether a row meets a path's conditions on one feature, and p be the product of their
cover ratios. With f(t) = p + t(s - p) and g(t) = (s - p) / f(t), a leaf of value v adds

    v ∫ g_i ∏ f dt   to feature i,   and   v ∫ g_i g_j ∏ f dt   to the pair i, j,

over t from 0 to 1. Gauss-Legendre quadrature is exact for these polynomials, and stable at any
depth. On the way down each edge multiplies ∏ f by its change in f. On the way up the leaves'
products are summed, and each edge credits its change in g, so a node costs the same at any depth.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats, aligned_zeros
from reportgen.engine.jit import kernel, step
from reportgen.engine.lanes import WORD, add_to, choose_word, load_word, prefetch_word, store
from reportgen.engine.plan import Plan, cover_ratio, pair_cell
from reportgen.engine.routing import left_bits

# An edge at one quadrature point. A row is kept if it meets every condition on the edge's feature
# so far, and lost if this edge is the first that it fails.
_TERMS = np.dtype(
    [
        ("f_kept", np.float64),  # the factor by which ∏ f changes
        ("f_lost", np.float64),
        ("g_kept", np.float64),  # the change in g, times the point's weight
        ("g_lost", np.float64),
        ("over_f", np.float64),  # 1 / f of a kept row
    ]
)
_EDGE = np.dtype(
    [
        ("f_absent", np.float64),  # the factor for a row that was lost further up
        ("p", np.float64),
        ("reach", np.float64),  # the product of all cover ratios from the root
    ]
)


class _Scratch(NamedTuple):
    rules: Floats  # [n] is the quadrature rule of n points: t, the weights, and g where s = 0
    edges: NDArray[Any]  # by node, counted from the root
    terms: NDArray[Any]  # (node, point)
    splits: NDArray[np.int32]  # the tour without its leaves
    products: Floats  # (place, point, row); place 1 is free, and holds a split's credits
    meets: NDArray[np.int64]  # by place: the rows that are kept
    slot_edges: NDArray[np.int32]  # the last edge on each slot's feature


@cache
def _rule(count: int) -> Floats:
    points, weights = np.polynomial.legendre.leggauss(count)
    return np.array([(points + 1) / 2, weights / 2, 2 / (points - 1)])


def add_path_dependent(
    plan: Plan,
    trees: NDArray[Any],
    columns: Floats,
    rows: int,
    pairs: NDArray[np.int32] | None,
    out: Floats,
) -> Floats:
    """Add the trees' values to `out`, and return their base values. See `treeshap` for shapes."""
    counts = (trees["width"] + 1) // 2
    most = int(counts.max(initial=0))
    rules = np.zeros((most + 1, 3, most))
    for count in set(counts.tolist()) - {0}:
        rules[count, :, :count] = _rule(count)
    visits = int((trees["stop"] - trees["start"]).max(initial=0))
    places = int(trees["places"].max(initial=0)) + 1
    scratch = _Scratch(
        rules,
        np.empty(visits, _EDGE),
        np.empty(visits * most, _TERMS),
        np.empty(visits, np.int32),
        aligned_zeros(places * most * WORD),
        np.full(places, -1, np.int64),
        np.empty(2 * most, np.int32),
    )
    base = np.zeros(len(out))
    _explain(plan, trees, columns, rows, pairs, scratch, out, base)
    return base


@kernel
def _explain(
    plan: Plan,
    trees: NDArray[Any],
    columns: Floats,
    rows: int,
    pairs: NDArray[np.int32] | None,
    scratch: _Scratch,
    out: Floats,
    base: Floats,
) -> None:
    paths, stride = plan.paths, columns.shape[1]
    for index in range(len(trees)):
        tree = trees[index]
        points = (tree.width + 1) >> 1
        for component in range(plan.value.shape[1]):
            output = tree.output + component
            visits, mean = _prepare(plan, tree, points, component, scratch)
            base[output] += mean
            for row in range(0, rows, WORD):
                for point in range(points):
                    store(scratch.products, point * WORD, choose_word(0, 1.0, 1.0))
                corner = output * out.shape[1] * stride + row
                for visit in range(visits):
                    node = scratch.splits[visit]
                    if node >= 0:
                        column = plan.nodes[node].column
                        prefetch_word(columns, (column, row + WORD))
                        if pairs is None:
                            prefetch_word(out, corner + paths[node].feature * stride + WORD)
                        values = load_word(columns, (column, row))
                        _descend(plan, tree.root, node, points, values, scratch)
                        if pairs is not None and node != tree.root:
                            scratch.slot_edges[paths[paths[node].parent].slot] = node
                        continue
                    node = ~node
                    credit = _ascend(plan, tree.root, node, points, pairs, scratch)
                    if pairs is None:
                        add_to(out, corner + paths[node].feature * stride, credit)
                    else:
                        _credit_pairs(plan, tree.root, node, points, pairs, scratch, out, corner)


@step
def _prepare(
    plan: Plan, tree: Any, points: int, component: int, scratch: _Scratch
) -> tuple[int, float]:
    """Work out what does not depend on the rows. Returns the visits to make, and the mean."""
    edges, terms, root = scratch.edges, scratch.terms, tree.root
    edges[0].p = edges[0].reach = 1.0
    for point in range(points):
        terms[point].over_f = 1.0
    visits, mean = 0, 0.0
    for visit in range(tree.start, tree.stop):
        node = plan.tour[visit]
        is_leaf = node >= 0 and plan.nodes[node].left < 0
        if not is_leaf:
            scratch.splits[visits] = node
            visits += 1
        if node < 0:
            continue
        # A leaf's value rides on its last edge, so leaves need no visit.
        value = plan.value[node, component] if is_leaf else 1.0
        edge = edges[node - root]
        if node != root:
            parent, ratio = plan.paths[node].parent, cover_ratio(plan, node)
            previous = plan.paths[parent].previous - root
            before = edges[previous].p
            p = edge.p = before * ratio
            edge.reach = edges[parent - root].reach * ratio
            edge.f_absent = ratio * value
            for point in range(points):
                t, weight = scratch.rules[points, 0, point], scratch.rules[points, 1, point]
                over_old, f = terms[previous * points + point].over_f, p + t * (1 - p)
                term = terms[(node - root) * points + point]
                term.over_f = over_f = 1 / f
                term.f_kept = value * over_old * f
                term.f_lost = value * over_old * p * (1 - t)
                term.g_kept = weight * over_old * (before - p) * over_f
                term.g_lost = weight * over_old * scratch.rules[points, 2, point]
        if is_leaf:
            mean += edge.reach * value
    return visits, mean


@step
def _descend(plan: Plan, root: int, node: int, points: int, values: Any, scratch: _Scratch) -> None:
    """Hand a split's product to both of its children."""
    split, path, products = plan.nodes[node], plan.paths[node], scratch.products
    present = scratch.meets[plan.paths[path.previous].place]
    left = left_bits(split, plan.sets, values)
    below = (path.place | 1) + 1
    scratch.meets[below], scratch.meets[below + 1] = present & left, present & ~left
    first, second = split.left - root, split.right - root
    first_absent, second_absent = scratch.edges[first].f_absent, scratch.edges[second].f_absent
    here, there, size = path.place * points * WORD, below * points * WORD, points * WORD
    for point in range(points):
        one, two = scratch.terms[first * points + point], scratch.terms[second * points + point]
        product = load_word(products, here + point * WORD)
        to_first = choose_word(present, choose_word(left, one.f_kept, one.f_lost), first_absent)
        to_second = choose_word(present, choose_word(left, two.f_lost, two.f_kept), second_absent)
        store(products, there + point * WORD, product * to_first)
        store(products, there + size + point * WORD, product * to_second)


@step
def _ascend(plan: Plan, root: int, node: int, points: int, pairs: Any, scratch: _Scratch) -> Any:
    """Replace a split's product by the sum over its leaves. Returns its feature's credit."""
    split, path, products = plan.nodes[node], plan.paths[node], scratch.products
    below = (path.place | 1) + 1
    left = scratch.meets[below]
    present = left | scratch.meets[below + 1]
    first, second = split.left - root, split.right - root
    here, there, size = path.place * points * WORD, below * points * WORD, points * WORD
    total = choose_word(0, 0.0, 0.0)
    for point in range(points):
        one, two = scratch.terms[first * points + point], scratch.terms[second * points + point]
        from_first = load_word(products, there + point * WORD)
        from_second = load_word(products, there + size + point * WORD)
        credit = from_first * choose_word(left, one.g_kept, one.g_lost)
        credit = credit + from_second * choose_word(left, two.g_lost, two.g_kept)
        store(products, here + point * WORD, from_first + from_second)
        total = total + credit
        if pairs is not None:
            store(products, size + point * WORD, choose_word(present, credit, 0.0))
    return choose_word(present, total, 0.0)


@step
def _credit_pairs(
    plan: Plan,
    root: int,
    node: int,
    points: int,
    pairs: NDArray[np.int32],
    scratch: _Scratch,
    out: Floats,
    corner: int,
) -> None:
    """Pair the credits that `_ascend` left with every other feature above the split."""
    paths, path, credits = plan.paths, plan.paths[node], points * WORD
    scratch.slot_edges[path.slot] = path.previous
    lost = choose_word(0, 0.0, 0.0)
    for point in range(points):
        g = scratch.rules[points, 2, point]
        lost = lost + load_word(scratch.products, credits + point * WORD) * g
    for slot in range(path.width):
        if slot == path.slot:
            continue
        edge = scratch.slot_edges[slot]
        kept = choose_word(0, 0.0, 0.0)
        for point in range(points):
            over_f = scratch.terms[(edge - root) * points + point].over_f
            kept = kept + load_word(scratch.products, credits + point * WORD) * over_f
        kept = kept * (1 - scratch.edges[edge - root].p)
        cell = pair_cell(pairs[path.feature], pairs[paths[paths[edge].parent].feature])
        credit = choose_word(scratch.meets[paths[edge].place], kept, lost)
        add_to(out, corner + cell * out.shape[2], credit)
        prefetch_word(out, corner + cell * out.shape[2] + WORD)
