"""scikit-learn's two kinds of tree, as a Forest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.forest import Forest
from reportgen.errors import UnsupportedModelError
from reportgen.models import trees
from reportgen.models.trees import require, starts_of
from reportgen.rows import Floats

# A node's `split_kind`, from scikit-learn 1.10.
NUMERIC, BITSET, HASHED = 0, 1, 2
SET_WORDS = 8


def classic_forest(
    fitted: Sequence[Any], offset: Floats, scale: float, n_levels: Sequence[int], *, boosted: bool
) -> Forest:
    """From `Tree` objects. Boosted ones take turns over the outputs; others add to them all."""
    records = [tree.__getstate__()["nodes"] for tree in fitted]
    tree_start = starts_of([len(nodes) for nodes in records])
    trees.check_limits(nodes=sum(map(len, records)))

    def field(name: str, dtype: Any) -> NDArray[Any]:
        return np.concatenate([nodes[name] for nodes in records], dtype=dtype, casting="unsafe")

    left = trees.forest_indices(field("left_child", np.int32), tree_start)
    column = np.where(left < 0, np.int32(-1), field("feature", np.int32))
    threshold = field("threshold", np.float64)
    category_start, bits = np.zeros(len(left) + 1, dtype=np.int32), np.zeros(0, dtype=np.uint32)
    if any(n_levels) and "split_kind" in records[0].dtype.names:
        kind = np.where(left < 0, NUMERIC, field("split_kind", np.int8))
        words = field("left_cat_bitset", np.uint32)
        category_start, bits = _classic_sets(kind, words, np.array(n_levels)[column])
        threshold[kind != NUMERIC] = 0
    value = np.concatenate([tree.value[:, 0, :] for tree in fitted]) * scale
    value[left >= 0] = 0
    order = np.arange(len(fitted), dtype=np.int32) * boosted
    return Forest(
        n_columns=len(n_levels),
        offset=offset,
        tree_start=tree_start,
        tree_output=order % len(offset),
        tree_round=order // len(offset),
        left=left,
        right=trees.forest_indices(field("right_child", np.int32), tree_start),
        column=column,
        threshold=threshold,
        missing_left=field("missing_go_to_left", np.bool_),
        zero_missing=np.zeros(len(left), dtype=np.bool_),
        cover=field("weighted_n_node_samples", np.float64),
        value=value,
        category_start=category_start,
        category_bits=bits,
    )


def _classic_sets(
    kind: trees.Ints, words: NDArray[np.uint32], n_levels: trees.Ints
) -> tuple[NDArray[np.int32], NDArray[np.uint32]]:
    """A best split stores its set. A random one stores a seed, and hashes each code with it."""
    if not np.isin(kind, (NUMERIC, BITSET, HASHED)).all():
        raise UnsupportedModelError("The trees hold a kind of split that reportgen does not know.")
    sets = np.flatnonzero(kind != NUMERIC)
    sizes = n_levels[sets] + 1  # None, if training had it, is one more label.
    nodes, codes = np.repeat(sets, sizes), trees.spans(np.zeros_like(sizes), sizes)
    is_listed = words[nodes, codes // 32 % SET_WORDS] >> codes % 32 & 1
    is_left = np.where(kind[nodes] == HASHED, _mixed(words[nodes, 0] ^ codes) & 1, is_listed) > 0
    return trees.category_sets(len(kind), sets, nodes[is_left], codes[is_left])


def _mixed(numbers: trees.Ints) -> NDArray[np.uint32]:
    """The lowbias32 hash, as in scikit-learn's `mix_uint32`."""
    x: Any = numbers.astype(np.uint32)
    x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
    x = (x ^ x >> 15) * np.uint32(0x846CA68B)
    return x ^ x >> 16


def hist_forest(predictors: Sequence[Any], offset: Floats, column_order: trees.Ints) -> Forest:
    """From HistGradientBoosting's predictors, whose column `i` is the user's `column_order[i]`."""
    tree_start = starts_of([len(predictor.nodes) for predictor in predictors])
    trees.check_limits(nodes=int(tree_start[-1]))
    # Records join many times faster as bytes.
    joined = b"".join(predictor.nodes.tobytes() for predictor in predictors)
    nodes = np.frombuffer(joined, predictors[0].nodes.dtype)
    is_leaf = nodes["is_leaf"] > 0
    is_set = (nodes["is_categorical"] > 0) & ~is_leaf
    sets = [predictor.raw_left_cat_bitsets for predictor in predictors]
    first_set = np.repeat(starts_of([len(rows) for rows in sets])[:-1], np.diff(tree_start))
    order = np.arange(len(predictors), dtype=np.int32)
    left, right = (np.where(is_leaf, -1, nodes[side].astype(int)) for side in ("left", "right"))
    return Forest(
        n_columns=len(column_order),
        offset=offset,
        tree_start=tree_start,
        tree_output=order % len(offset),
        tree_round=order // len(offset),
        left=trees.forest_indices(left, tree_start),
        right=trees.forest_indices(right, tree_start),
        column=np.where(is_leaf, -1, column_order[nodes["feature_idx"]]).astype(np.int32),
        threshold=nodes["num_threshold"].copy(),
        missing_left=nodes["missing_go_to_left"] > 0,
        zero_missing=np.zeros(len(nodes), dtype=np.bool_),
        cover=nodes["count"].astype(np.float64),
        value=np.where(is_leaf, nodes["value"], 0)[:, None],
        category_start=starts_of(is_set * SET_WORDS),
        category_bits=np.concatenate(sets)[(first_set + nodes["bitset_idx"])[is_set]].ravel(),
    )


def check_tree(tree: Any, n_columns: int) -> None:
    """scikit-learn follows a `Tree`'s indices without looking at them."""
    require(0 < tree.node_count <= tree.capacity, "a tree lacks nodes")
    left, right = tree.children_left, tree.children_right
    require((left >= -1).all() and (right >= -1).all(), "a node's child is outside its tree")
    _check_one(left, right, tree.feature, min(n_columns, tree.n_features))
    # A split on a set has NaN for its threshold.
    is_number = getattr(tree, "split_kind", np.zeros(len(left))) == NUMERIC
    trees.check_numbers(tree.threshold[is_number], tree.value, tree.weighted_n_node_samples)


def check_predictor(predictor: Any, n_columns: int, is_category: Any) -> None:
    nodes = predictor.nodes
    is_leaf = nodes["is_leaf"] > 0
    left, right = (np.where(is_leaf, -1, nodes[side].astype(int)) for side in ("left", "right"))
    _check_one(left, right, nodes["feature_idx"], n_columns)
    sets, bits = nodes[(nodes["is_categorical"] > 0) & ~is_leaf], predictor.raw_left_cat_bitsets
    is_sound = bits.shape[1:] == (SET_WORDS,) and (sets["bitset_idx"] < len(bits)).all()
    require(is_sound and is_category[sets["feature_idx"]].all(), "a category set is missing")
    trees.check_numbers(nodes["num_threshold"], nodes["value"], nodes["count"])


def _check_one(left: trees.Ints, right: trees.Ints, column: trees.Ints, n_columns: int) -> None:
    tree_start = starts_of([len(left)])
    trees.check_nodes(left, right, column, tree_start, n_columns)
    require(trees.reachable(left, right, tree_start).all(), "a node has no parent")
