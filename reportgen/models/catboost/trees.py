"""CatBoost's JSON form, as a Forest. Only splits on numbers can be expressed."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from reportgen.engine.forest import Forest
from reportgen.models import trees
from reportgen.models.trees import Ints, require, spans, starts_of
from reportgen.rows import Floats

HAS_CATEGORIES = (
    "The CatBoost model splits on statistics of its cat_features and of their combinations, "
    "so its trees are not trees over the columns."
)


class Nodes(NamedTuple):
    tree_start: Ints
    left: Ints
    right: Ints
    splits: Sequence[Mapping[str, Any]]
    split_index: Ints  # into `splits`, for each node that is not a leaf
    leaves: Sequence[Any]  # the values of all leaves, in node order
    weights: Sequence[float]


def forest_of(document: Mapping[str, Any], n_columns: int) -> Forest | str:
    is_symmetric = "oblivious_trees" in document
    nodes = _symmetric(document["oblivious_trees"]) if is_symmetric else _nested(document["trees"])
    if any(split["split_type"] != "FloatFeature" for split in nodes.splits):
        return HAS_CATEGORIES
    scale, bias = document["scale_and_bias"]
    size, is_leaf = len(nodes.left), nodes.left < 0
    if len(nodes.weights) != np.count_nonzero(is_leaf):
        return "The CatBoost model was saved without its leaves' weights."

    features = document["features_info"].get("float_features", [])
    feature = np.array([split["float_feature_index"] for split in nodes.splits], dtype=np.int64)
    feature = feature[nodes.split_index]
    position = np.array([info["flat_feature_index"] for info in features], dtype=np.int32)
    is_highest = np.array([info["nan_value_treatment"] == "AsTrue" for info in features], bool)
    column, threshold = np.full(size, -1, dtype=np.int32), np.zeros(size)
    missing_left = np.zeros(size, dtype=np.bool_)
    column[~is_leaf], missing_left[~is_leaf] = position[feature], ~is_highest[feature]
    threshold[~is_leaf] = np.array([s["border"] for s in nodes.splits], np.float32)[
        nodes.split_index
    ]

    leaves = np.array(nodes.leaves, dtype=np.float64).reshape(len(nodes.weights), -1)
    value = np.zeros((size, leaves.shape[1]))
    value[is_leaf] = scale * leaves
    n_trees = len(nodes.tree_start) - 1
    return Forest(
        n_columns=n_columns,
        offset=np.zeros(leaves.shape[1]) + (bias or 0),
        tree_start=nodes.tree_start.astype(np.int32),
        tree_output=np.zeros(n_trees, dtype=np.int32),
        tree_round=np.arange(n_trees, dtype=np.int32),
        left=nodes.left.astype(np.int32),
        right=nodes.right.astype(np.int32),
        column=column,
        threshold=threshold,
        missing_left=missing_left,
        zero_missing=np.zeros(size, dtype=np.bool_),
        cover=_covers(nodes),
        value=value,
        category_start=np.zeros(size + 1, dtype=np.int32),
        category_bits=np.zeros(0, dtype=np.uint32),
    )


def _symmetric(stored: Sequence[Mapping[str, Any]]) -> Nodes:
    """Full trees in heap order. As in CatBoost's own SHAP, the last split is the root."""
    splits = [tree.get("splits") or [] for tree in stored]
    depth = np.array([len(levels) for levels in splits])
    require(depth.max() <= 16, "a tree is deeper than CatBoost allows")
    sizes = 2 ** (depth + 1) - 1
    trees.check_limits(nodes=sizes.sum())
    tree_start, local = starts_of(sizes), spans(np.zeros_like(sizes), sizes)
    is_split = local < np.repeat(sizes // 2, sizes)
    left = trees.forest_indices(np.where(is_split, 2 * local + 1, -1), tree_start)
    level = np.frexp(local + 1)[1] - 1
    return Nodes(
        tree_start,
        left,
        np.where(is_split, left + 1, -1),
        list(chain.from_iterable(splits)),
        (np.repeat(np.cumsum(depth) - 1, sizes) - level)[is_split],
        list(chain.from_iterable(tree["leaf_values"] for tree in stored)),
        list(chain.from_iterable(tree.get("leaf_weights", ()) for tree in stored)),
    )


def _nested(roots: Sequence[Mapping[str, Any]]) -> Nodes:
    """Depthwise and Lossguide trees, level by level, so that siblings are neighbours."""
    nodes: list[Mapping[str, Any]] = []
    left: list[int] = []
    tree_start = [0]
    for root in roots:
        nodes.append(root)
        while len(left) < len(nodes):
            node = nodes[len(left)]
            left.append(len(nodes) if "split" in node else -1)
            if "split" in node:
                nodes += (node["left"], node["right"])
        tree_start.append(len(nodes))
    trees.check_limits(nodes=len(nodes))
    splits = [node["split"] for node in nodes if "split" in node]
    leaves = [node for node in nodes if "split" not in node]
    first = np.array(left)
    return Nodes(
        np.array(tree_start),
        first,
        np.where(first < 0, -1, first + 1),
        splits,
        np.arange(len(splits)),
        [leaf["value"] for leaf in leaves],
        [leaf["weight"] for leaf in leaves if "weight" in leaf],
    )


def _covers(nodes: Nodes) -> Floats:
    cover = np.zeros(len(nodes.left))
    cover[nodes.left < 0] = nodes.weights
    for level in reversed(list(trees.levels_of(nodes.left, nodes.right, nodes.tree_start))):
        splits = level[nodes.left[level] >= 0]
        cover[splits] = cover[nodes.left[splits]] + cover[nodes.right[splits]]
    return cover
