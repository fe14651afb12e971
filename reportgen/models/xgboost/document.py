"""XGBoost's saved model, in JSON or UBJ, as arrays over all trees at once."""

import json
import re
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.forest import Forest
from reportgen.errors import UnsupportedModelError
from reportgen.models import trees
from reportgen.models.options import UnknownKindError
from reportgen.models.trees import require, spans, starts_of
from reportgen.models.xgboost import ubjson

PER_NODE = ("right_children", "parents", "split_indices", "split_conditions", "default_left")
STATISTICS = ("sum_hessian", "loss_changes")


@dataclass(frozen=True)
class CutLabels:
    """XGBoost before 3.4 may measure labels in characters, and keep only that many bytes."""

    sizes: tuple[int, ...]
    start: bytes

    def fit(self, labels: list[Any]) -> bool:
        texts = [str(label) for label in labels]
        in_characters = tuple(len(text) for text in texts)
        in_bytes = tuple(len(text.encode()) for text in texts)
        whole = "".join(texts).encode()
        return self.sizes in (in_characters, in_bytes) and whole.startswith(self.start)


class ModelJson:
    def __init__(self, content: bytes, is_trusted: bool = False) -> None:
        """Trusted content comes straight from XGBoost, and not from a file."""
        self.content, self._is_trusted = content, is_trusted
        records = "trees" if is_trusted else None
        is_json = re.match(rb'\{\s*"', content)
        root = json.loads(content) if is_json else ubjson.loads(content, records=records)
        root = root.get("Model", root)
        self.version, self.learner = tuple(root["version"]), root["learner"]
        booster = self.learner["gradient_booster"]
        if booster["name"] == "gblinear":
            raise UnknownKindError(
                "This XGBoost model is linear, and has no trees. Give the object itself, or a "
                "pickle of it, to have it explained by its predictions."
            )
        require(booster["name"] in ("gbtree", "dart"), "its booster is of no known kind")
        self.model = booster.get("gbtree", booster)["model"]
        self.trees = self.model["trees"]
        if not self.trees:
            raise UnsupportedModelError("The XGBoost model has no trees. Train it first.")
        self.tree_weights = booster.get("weight_drop", self.model.get("weight_drop"))
        self.shape = self.learner["learner_model_param"]
        self.n_columns = int(self.shape["num_feature"])
        self.n_outputs = max(int(self.shape["num_class"]), 1)
        self.attributes = self.learner.get("attributes", {})
        self.n_parallel = int(self.model["gbtree_model_param"].get("num_parallel_tree", 1))
        if is_json and self.unstated_parallel > 1:
            # Later releases would take each tree for a round, and so cut the model short.
            self.n_parallel = self.unstated_parallel
            self.model["gbtree_model_param"]["num_parallel_tree"] = str(self.n_parallel)
            self.model.pop("iteration_indptr", None)
            self.content = json.dumps(root, ensure_ascii=False).encode()
        self.leaf_size = max(int(self.trees[0]["tree_param"]["size_leaf_vector"]), 1)
        self.sizes = self._lengths("left_children")
        trees.check_limits(
            nodes=int(self.sizes.sum()), columns=self.n_columns, classes=self.n_outputs
        )
        in_step = range(0, len(self.trees) + 1, self.n_outputs * self.n_parallel)
        self.round_start = np.array(self.model.get("iteration_indptr", in_step), dtype=np.int64)

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelJson, (self.content, self._is_trusted)

    @property
    def is_before_2(self) -> bool:
        """A Booster states the release that loaded it, but keeps an attribute that 2.0 dropped."""
        return self.version < (2,) or "best_ntree_limit" in self.attributes

    @property
    def unstated_parallel(self) -> int:
        """The trees of a round and output, which releases before 1.6 did not store; or 1."""
        if self.n_parallel > 1 or not self.is_before_2:
            return 1
        if self.n_outputs > 1:
            return max(int(np.argmax(np.asarray(self.model["tree_info"]) > 0)), 1)
        rounds = int(self.attributes.get("best_iteration", 0)) + 1
        return max(int(self.attributes.get("best_ntree_limit", 1)) // rounds, 1)

    def joined(self, key: str, dtype: Any, n_trees: int | None = None) -> NDArray[Any]:
        if isinstance(self.trees, ubjson.Records) and key in self.trees:
            return self.trees.joined(key, n_trees).astype(dtype)
        arrays = [tree.get(key, ()) for tree in islice(self.trees, n_trees)]
        return np.concatenate(arrays, dtype=dtype, casting="unsafe")

    def _lengths(self, key: str) -> NDArray[np.int64]:
        if isinstance(self.trees, ubjson.Records) and key in self.trees:
            return self.trees.lengths(key)
        return np.array([len(tree.get(key, ())) for tree in self.trees])

    @property
    def base_score(self) -> NDArray[np.float64]:
        """On the scale of the predictions, one for each output."""
        scores = np.array(self.shape["base_score"].strip("[]").split(","), dtype=np.float32)
        return np.broadcast_to(scores, self.n_outputs).astype(np.float64)

    def labels(self, column: int) -> tuple[Any, ...] | CutLabels:
        """Empty if none are stored."""
        encodings = self.model.get("cats", {}).get("enc")
        if not encodings:
            return ()
        stored = encodings[column]
        if "offsets" not in stored:
            return tuple(np.asarray(stored["values"]).tolist())
        key = "utf8_bytes" if "utf8_bytes" in stored else "values"  # 3.5 renamed it.
        text = np.asarray(stored[key]).astype(np.uint8).tobytes()
        pieces = [text[start:end] for start, end in pairwise(stored["offsets"])]
        labels = tuple(piece.decode(errors="replace") for piece in pieces)
        if text.isascii() or (self.version >= (3, 4) and "\ufffd" not in "".join(labels)):
            return labels
        return CutLabels(tuple(map(len, pieces)), text)

    @property
    def has_statistics(self) -> bool:
        return self.leaf_size == 1 or all(key in self.trees[0] for key in STATISTICS)

    def statistic(self, key: str, n_trees: int) -> NDArray[np.float64]:
        return self.joined(key, np.float32, n_trees).astype(np.float64)

    @property
    def root_covers(self) -> NDArray[np.float64]:
        return self.joined("sum_hessian", np.float64)[starts_of(self.sizes)[:-1]]

    def nodes(self, n_trees: int) -> tuple[NDArray[np.int32], ...]:
        """Where each tree starts, and each node's children and column, in XGBoost's own order."""
        tree_start = starts_of(self.sizes[:n_trees])
        left = trees.forest_indices(self.joined("left_children", np.int64, n_trees), tree_start)
        right = trees.forest_indices(self.joined("right_children", np.int64, n_trees), tree_start)
        column = self.joined("split_indices", np.int32, n_trees)
        right[left < 0] = column[left < 0] = -1
        return tree_start, left, right, column

    def forest(self, rounds: int, offset: NDArray[np.float64]) -> Forest:
        n_trees = int(self.round_start[rounds])
        tree_start, left, right, column = self.nodes(n_trees)
        cover = self.statistic("sum_hessian", n_trees)
        condition = self.joined("split_conditions", np.float32, n_trees)
        missing_left = self.joined("default_left", np.bool_, n_trees)
        sets, members, codes = self._sets(tree_start, left)
        # The listed categories go right, and a Forest's go left.
        left[sets], right[sets], missing_left[sets] = right[sets], left[sets], ~missing_left[sets]
        category_start, category_bits = trees.category_sets(len(left), sets, members, codes)
        # XGBoost tests `x < condition` in float32.
        threshold = np.where(left < 0, 0, np.nextafter(condition, np.float32(-np.inf)))
        threshold[sets] = 0
        forest = Forest(
            n_columns=self.n_columns,
            offset=offset,
            tree_start=tree_start,
            tree_output=np.array(self.model["tree_info"][:n_trees], dtype=np.int32),
            tree_round=np.repeat(np.arange(rounds, dtype=np.int32), self._round_sizes[:rounds]),
            left=left,
            right=right,
            column=column,
            threshold=threshold.astype(np.float64),
            missing_left=missing_left,
            zero_missing=np.zeros(len(left), dtype=np.bool_),
            cover=cover,
            value=self._values(condition, left < 0, n_trees),
            category_start=category_start,
            category_bits=category_bits,
        )
        # Pruning leaves its nodes in the arrays.
        is_pruned = len(left) != 2 * np.count_nonzero(left >= 0) + n_trees
        return trees.without_unreachable(forest) if is_pruned else forest

    @property
    def _round_sizes(self) -> NDArray[np.int64]:
        return np.diff(self.round_start)

    def _values(self, condition: Any, is_leaf: Any, n_trees: int) -> NDArray[np.float64]:
        sizes = self.sizes[:n_trees]
        if self.leaf_size == 1:
            value = condition[:, None]
        else:
            weights = self.joined("leaf_weights", np.float32, n_trees).reshape(-1, self.leaf_size)
            first = starts_of(self._lengths("leaf_weights")[:n_trees] // self.leaf_size)[:-1]
            row = np.repeat(first, sizes) + self.joined("right_children", np.int64, n_trees)
            value = weights[np.where(is_leaf, row, 0)]
        value = np.where(is_leaf[:, None], value, 0).astype(np.float64)
        if self.tree_weights is not None and len(self.tree_weights):
            value *= np.repeat(np.float32(self.tree_weights[:n_trees]), sizes)[:, None]
        return value

    def _sets(self, tree_start: trees.Ints, left: trees.Ints) -> tuple[trees.Ints, ...]:
        """The nodes that split on a set, and each (node, code) that the sets hold."""
        n_trees = len(tree_start) - 1
        counts = self._lengths("categories_nodes")[:n_trees]
        if not counts.any():
            return (np.zeros(0, dtype=np.int64),) * 3
        local, first, sizes = (
            self.joined(f"categories_{part}", np.int64, n_trees)
            for part in ("nodes", "segments", "sizes")
        )
        nodes = local + np.repeat(tree_start[:-1], counts)
        first += np.repeat(starts_of(self._lengths("categories")[:n_trees])[:-1], counts)
        in_use = left[nodes] >= 0
        nodes, first, sizes = nodes[in_use], first[in_use], sizes[in_use]
        codes = self.joined("categories", np.int64, n_trees)[spans(first, sizes)]
        return nodes, np.repeat(nodes, sizes), codes

    def check(self) -> None:
        """Refuse damage that the native loader would follow out of bounds."""
        n_trees, sizes = len(self.trees), self.sizes
        for key in PER_NODE + (STATISTICS if self.has_statistics else ()):
            require((self._lengths(key) == sizes).all(), f"a tree's {key} is cut short")
        for index, tree in enumerate(self.trees):
            shape = {key: int(value) for key, value in tree["tree_param"].items()}
            require(tree["id"] == index and shape["num_nodes"] == sizes[index], "a tree is garbled")
            require(max(shape["size_leaf_vector"], 1) == self.leaf_size, "a tree is garbled")
            require(shape["num_feature"] == self.n_columns, "its column count is wrong")
            self._check_sets(tree)
        require(int(self.model["gbtree_model_param"]["num_trees"]) == n_trees, "a tree is missing")
        outputs = np.array(self.model["tree_info"])
        require(len(outputs) == n_trees and self.leaf_size in (1, self.n_outputs), "a tree is lost")
        is_output = (outputs >= 0) & (outputs + self.leaf_size <= self.n_outputs)
        require(is_output.all(), "a tree belongs to no output")
        is_whole = self.round_start[0] == 0 and self.round_start[-1] == n_trees
        require(is_whole and (self._round_sizes > 0).all(), "its rounds are garbled")
        weights = self.tree_weights
        require(weights is None or len(weights) in (0, n_trees), "its dart weights are cut short")
        for key in ("feature_names", "feature_types"):
            require(key in self.learner or self.version < (1, 4), f"it lacks {key}")
            require(len(self.learner.get(key, ())) in (0, self.n_columns), f"{key} is cut short")
        self._check_nodes()
        if self.has_statistics:
            self._check_forest()
        else:
            weights = self._lengths("base_weights")
            require((weights == sizes * self.leaf_size).all(), "a leaf has no values")

    def _check_forest(self) -> None:
        forest = self.forest(len(self._round_sizes), self.base_score)
        is_set = np.array(self.learner.get("feature_types") or ["c"] * self.n_columns) == "c"
        set_columns = forest.column[np.diff(forest.category_start) > 0]
        require(is_set[set_columns].all(), "a number is split as a category")
        trees.check_numbers(forest.threshold, np.append(forest.value, forest.offset), forest.cover)
        require(np.isfinite(self.joined("loss_changes", np.float32)).all(), "a gain is not finite")

    def _check_nodes(self) -> None:
        # A larger index would wrap round in 32 bits, and so pass the checks below.
        for key in ("left_children", "right_children"):
            child = self.joined(key, np.float64)
            is_inside = (child >= -1) & (child < np.repeat(self.sizes, self.sizes))
            require(is_inside.all(), "a node's child is outside its tree")
        split_on = self.joined("split_indices", np.float64)
        require((np.abs(split_on) < 2**31).all(), "a split is on a column that does not exist")
        tree_start, left, right, column = self.nodes(len(self.trees))
        trees.check_nodes(left, right, column, tree_start, self.n_columns)
        parent = self.joined("parents", np.int64)
        parent[tree_start[:-1]] = 0
        is_inside = (parent >= 0) & (parent < np.repeat(self.sizes, self.sizes))
        parent, splits = trees.forest_indices(parent, tree_start), np.flatnonzero(left >= 0)
        agree = (parent[left[splits]] == splits) & (parent[right[splits]] == splits)
        require(is_inside.all() and agree.all(), "a node's parent is wrong")
        lost = np.count_nonzero(~trees.reachable(left, right, tree_start))
        pruned = sum(int(tree["tree_param"].get("num_deleted", 0)) for tree in self.trees)
        require(lost == pruned, "a node has no parent")
        require(np.isin(self.joined("default_left", np.int64), (0, 1)).all(), "a node is garbled")
        if self.leaf_size > 1 and "leaf_weights" in self.trees[0]:
            leaf = self.joined("right_children", np.int64)[left < 0]
            stored = np.repeat(self._lengths("leaf_weights") // self.leaf_size, self.sizes)
            require(((leaf >= 0) & (leaf < stored[left < 0])).all(), "a leaf has no values")

    def _check_sets(self, tree: dict[str, Any]) -> None:
        kinds = np.asarray(tree.get("split_type", np.zeros(len(tree["parents"]))))
        nodes, first, sizes, codes = (
            np.asarray(tree.get(f"categories{part}", ()), dtype=np.int64)
            for part in ("_nodes", "_segments", "_sizes", "")
        )
        require(
            len(kinds) == len(tree["parents"])
            and np.array_equal(np.flatnonzero(kinds), nodes)
            and (kinds[nodes] == 1).all()
            and len(sizes) == len(nodes)
            and np.array_equal(np.cumsum(np.append(0, sizes)), np.append(first, len(codes)))
            and (sizes > 0).all()
            and ((codes >= 0) & (codes < trees.MAX_CATEGORY_CODE)).all(),
            "a category set is garbled",
        )
