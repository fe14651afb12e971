"""LightGBM's text form, parsed for all trees at once."""

import json
import re
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reportgen.engine.forest import ZERO_BAND, Forest
from reportgen.models import trees
from reportgen.models.trees import require, spans, starts_of

END_OF_TREES = b"\nend of trees\n"
# The bits of a node's `decision_type`; the next two hold the kind of missing value.
IS_SET, DEFAULT_LEFT = 1, 2
NO_MISSING, ZERO_IS_MISSING, NAN_IS_MISSING = 0, 1, 2

_BOUND = r"-?(\d+(\.\d+)?(e[-+]\d+)?|inf)"
# What training saw in a column: nothing, a range of numbers, or codes.
INFO = re.compile(rf"none|\[{_BOUND}:{_BOUND}\]|-?\d{{1,10}}(:-?\d{{1,10}})*")
SPLIT_INTS = ("split_feature", "decision_type", "left_child", "right_child", "internal_count")
SPLIT_FLOATS = ("split_gain", "threshold", "internal_value", "internal_weight")
LINEAR_KEYS = ("leaf_const", "num_features", "leaf_features", "leaf_coeff")
TREE_KEYS = frozenset(
    {"Tree", "num_leaves", "num_cat", "leaf_value", "leaf_weight", "leaf_count", "shrinkage"}
    | {"cat_boundaries", "cat_threshold", "is_linear", *SPLIT_INTS, *SPLIT_FLOATS, *LINEAR_KEYS}
)


class ModelText:
    """The header, the trees and the parameters. Numbers are parsed when they are asked for."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self._trees_end = text.rfind(END_OF_TREES)
        require(self._trees_end > 0, "it ends before the last tree does")
        self._trees_start = text.find(b"\nTree=")
        require(self._trees_start > 0, "it holds no tree")
        head = text[: self._trees_start].decode().split("\n")
        self.header = dict(line.partition("=")[::2] for line in head if line)
        require(len(self.header) == sum(map(bool, head)), "its header repeats a line")
        self.names = self.header["feature_names"].split(" ")
        self.infos = self.header["feature_infos"].split(" ")
        self.n_outputs = int(self.header["num_tree_per_iteration"])
        self._lines: dict[bytes, list[bytes]] = defaultdict(list)
        for line in text[self._trees_start : self._trees_end].split(b"\n"):
            key, _, numbers = line.partition(b"=")
            if numbers:
                self._lines[key].append(numbers)
        self._ints: dict[str, NDArray[np.int64]] = {}
        self.leaves = self.ints("num_leaves")
        self.is_linear = b"1" in self._lines.get(b"is_linear", ())
        trees.check_limits(
            nodes=2 * int(self.leaves.sum()), columns=len(self.names), classes=self.n_outputs
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelText, (self.text,)

    @property
    def trees_text(self) -> bytes:
        """All that predictions depend on."""
        return self.text[: self._trees_end + len(END_OF_TREES)]

    def of_output(self, output: int, rounds: int) -> str:
        """The text of a regression that predicts one raw output."""
        single = {"num_class": 1, "num_tree_per_iteration": 1, "objective": "regression"}
        lines = [f"{k}={v}" for k, v in (self.header | single).items() if v and k != "tree_sizes"]
        blocks = self.text[self._trees_start : self._trees_end].decode().split("\nTree=")[1:]
        kept = blocks[output :: self.n_outputs][:rounds]
        return "\nTree=".join(["\n".join(["tree", *lines, ""]), *kept]) + END_OF_TREES.decode()

    @property
    def tail(self) -> str:
        return self.text[self._trees_end :].decode()

    def parameters(self) -> dict[str, str]:
        found = re.findall(r"^\[(\w+): (.*)\]$", self.tail, flags=re.MULTILINE)
        return {name: value for name, value in found if value}

    def stored_labels(self) -> list[list[Any]]:
        """The levels of each pandas Categorical in the training frame; it does not say which."""
        _, found, labels = self.tail.rpartition("\npandas_categorical:")
        return (json.loads(labels) if found else None) or []

    def ints(self, key: str) -> NDArray[np.int64]:
        if key not in self._ints:
            self._ints[key] = self._tokens(key).flatten().cast(pa.int64()).to_numpy()
        return self._ints[key]

    def floats(self, key: str) -> NDArray[np.float64]:
        return self._tokens(key).flatten().cast(pa.float64()).to_numpy()

    def _tokens(self, key: str) -> Any:
        # Arrow parses floats exactly, ten times faster than NumPy, and without the GIL.
        lines = pa.array(self._lines.get(key.encode(), []), pa.binary())
        return pc.split_pattern(lines, " ")

    def forest(self, rounds: int) -> Forest:
        """Each tree's splits come first, in LightGBM's order, and then its leaves."""
        leaves = self.leaves[: rounds * self.n_outputs]
        splits = leaves - 1
        n_splits, n_leaves = splits.sum(), leaves.sum()
        tree_start = starts_of(splits + leaves)
        at_split = spans(tree_start[:-1], splits)
        at_leaf = spans(tree_start[:-1] + splits, leaves)
        root = np.repeat(tree_start[:-1], splits)
        first_leaf = root + np.repeat(splits, splits)

        def nodes(of_splits: Any, of_leaves: Any, dtype: Any) -> NDArray[Any]:
            array = np.empty(tree_start[-1], dtype)
            array[at_split], array[at_leaf] = of_splits, of_leaves
            return array

        def children(key: str) -> NDArray[np.int32]:
            child = self.ints(key)[:n_splits]
            return nodes(np.where(child < 0, first_leaf + ~child, root + child), -1, np.int32)

        decision = self.ints("decision_type")[:n_splits]
        threshold = self.floats("threshold")[:n_splits]
        is_set, missing = decision & IS_SET > 0, decision >> 2 & 3
        # Where training saw no missing value, NaN is compared as 0.
        missing_left = np.where(missing == NO_MISSING, threshold >= 0, decision & DEFAULT_LEFT > 0)
        set_tree = np.repeat(np.arange(len(leaves)), splits)[is_set]
        words, bits = self._sets(set_tree, threshold[is_set].astype(np.int64))
        node_words = np.zeros(tree_start[-1], dtype=np.int32)
        node_words[at_split[is_set]] = words
        value = self.floats("leaf_value")[:n_leaves] / self.divisor(rounds)
        order = np.arange(len(leaves), dtype=np.int32)
        return Forest(
            n_columns=len(self.names),
            offset=np.zeros(self.n_outputs),
            tree_start=tree_start,
            tree_output=order % self.n_outputs,
            tree_round=order * 0 if self.is_averaged else order // self.n_outputs,
            left=children("left_child"),
            right=children("right_child"),
            column=nodes(self.ints("split_feature")[:n_splits], -1, np.int32),
            threshold=nodes(_around_zero(threshold), 0, np.float64),
            missing_left=nodes(missing_left & ~is_set, False, np.bool_),
            zero_missing=nodes((missing == ZERO_IS_MISSING) & ~is_set, False, np.bool_),
            cover=nodes(
                self.ints("internal_count")[:n_splits], self._counts(int(n_leaves)), np.float64
            ),
            value=nodes(0, value, np.float64)[:, None],
            category_start=starts_of(node_words),
            category_bits=bits,
        )

    @property
    def is_averaged(self) -> bool:
        return "average_output" in self.header

    def divisor(self, rounds: int) -> int:
        """A random forest's prediction is the mean of its rounds; its raw score is their sum."""
        return rounds if self.is_averaged else 1

    def _counts(self, n_leaves: int) -> NDArray[np.int64]:
        counts = self.ints("leaf_count")
        if len(counts) < self.leaves.sum():  # Older versions give a lone leaf no count.
            known, counts = counts, np.ones(self.leaves.sum(), dtype=np.int64)
            counts[np.repeat(self.leaves > 1, self.leaves)] = known
        return counts[:n_leaves]

    def _sets(self, tree: trees.Ints, index: trees.Ints) -> tuple[trees.Ints, NDArray[np.uint32]]:
        """The length in words of set `index` of each `tree`, and all those words."""
        if not len(tree):
            return tree, np.zeros(0, dtype=np.uint32)
        n_sets, bounds = self.ints("num_cat"), self.ints("cat_boundaries")
        require(((index >= 0) & (index < n_sets[tree])).all(), "a split's category set is missing")
        bounds_start = starts_of(n_sets + (n_sets > 0))
        words_start = starts_of(np.where(n_sets > 0, bounds[bounds_start[1:] - 1], 0))
        position = bounds_start[tree] + index
        words = bounds[position + 1] - bounds[position]
        chosen = spans(words_start[tree] + bounds[position], words)
        return words, self.ints("cat_threshold")[chosen].astype(np.uint32)

    def check(self) -> None:
        """Refuse damage. The native loader trusts its input, and aborts the process on a fault."""
        self._check_frame()
        self._check_counts()
        forest = self.forest(len(self.leaves) // self.n_outputs)
        splits = np.repeat(self.leaves - 1, self.leaves - 1)
        for key in ("left_child", "right_child"):
            require((self.ints(key) < splits).all(), "a node's child is outside its tree")
            require((~self.ints(key) <= splits).all(), "a node's child is outside its tree")
        feature = self.ints("split_feature")
        exists = (feature >= 0) & (feature < len(self.names))
        require(exists.all(), "a split is on a column that does not exist")
        shape = forest.left, forest.right
        trees.check_nodes(*shape, forest.column, forest.tree_start, len(self.names))
        require(trees.reachable(*shape, forest.tree_start).all(), "a node has no parent")
        trees.check_numbers(forest.threshold, forest.value, forest.cover)
        require(np.isfinite(self.floats("split_gain")).all(), "a gain is not a finite number")
        decision = self.ints("decision_type")
        require(((decision >= 0) & (decision < 12)).all(), "a split is of no known kind")

    def _check_frame(self) -> None:
        header, n_trees = self.header, len(self.leaves)
        require(b"\0" not in self.text and b"\r" not in self.text, "it holds stray bytes")
        known = {"tree", "version", "num_class", "num_tree_per_iteration", "label_index"}
        known |= {"max_feature_idx", "objective", "average_output", "feature_names"}
        known |= {"monotone_constraints", "feature_infos", "tree_sizes"}
        require(header.keys() <= known and header["label_index"].isdigit(), "its header is garbled")
        require("=" not in header.get("objective", "") + header["version"], "its header is garbled")
        n_columns = int(header["max_feature_idx"]) + 1
        require(n_columns == len(self.names) == len(self.infos), "its column count is wrong")
        require(all(self.names) and all(map(INFO.fullmatch, self.infos)), "a column is garbled")
        if "monotone_constraints" in header:
            signs = [int(sign) for sign in header["monotone_constraints"].split(" ")]
            require(len(signs) == n_columns, "its column count is wrong")
        require(int(header["num_class"]) == self.n_outputs > 0, "its class count is wrong")
        require(n_trees % self.n_outputs == 0, "a round lacks a tree")
        blocks = self.text[self._trees_start : self._trees_end].split(b"\nTree=")[1:]
        sizes = [str(len(block) + len("\nTree=")) for block in blocks]
        stated = header.get("tree_sizes", " ".join(sizes)).split(" ")
        require(sizes == stated and len(sizes) == n_trees, "its trees are not of the stated sizes")
        block_form = re.compile(
            rb"\d+\nnum_leaves=\d+\nnum_cat=\d+\n(?:[a-z_]+=[-+.0-9a-z ]*\n)+\n+"
        )
        require(all(block_form.fullmatch(block) for block in blocks), "a tree is garbled")
        too_large = rb"e[-+]?(?:\d{4}|[4-9]\d\d|3[1-9]\d|30[89])"
        require(
            not any(re.search(too_large, block) for block in blocks), "a number is out of range"
        )
        require({key.decode() for key in self._lines} <= TREE_KEYS, "a tree is garbled")
        ending = (
            r"\nparameters:\n(\[\w+: .*\]\n)*\nend of parameters\n(\npandas_categorical:.+\s*)?"
        )
        require(re.search(ending + r"\Z", self.tail), "its last lines are cut short or garbled")

    def _check_counts(self) -> None:
        """Each line of each tree holds as many numbers as the tree's size calls for."""
        leaves, n_sets = self.leaves, self.ints("num_cat")
        require((leaves > 0).all() and len(n_sets) == len(leaves), "a tree has no leaves")
        expected = dict.fromkeys(SPLIT_INTS + SPLIT_FLOATS, leaves[leaves > 1] - 1)
        has_weights = bool({b"leaf_weight", b"internal_weight"} & self._lines.keys())
        if not has_weights:  # They came with LightGBM 2.3.
            del expected["internal_weight"]
        expected |= {"leaf_value": leaves, "cat_boundaries": n_sets[n_sets > 0] + 1}
        expected |= {"shrinkage": np.ones_like(leaves)}
        if self.is_linear:
            expected |= {"leaf_const": leaves, "num_features": leaves}
        for key, counts in expected.items():
            require(np.array_equal(self._lengths(key), counts), f"a tree's {key} is cut short")
            self.floats(key)
        for key in ("leaf_weight", "leaf_count") if has_weights else ("leaf_count",):
            found = self._lengths(key)
            require(np.array_equal(found[found > 1], leaves[leaves > 1]), f"{key} is cut short")
            self.floats(key)
        flags = set(self._lines.get(b"is_linear", ()))
        require(flags <= {b"0"} or flags == {b"1"}, "a tree is garbled")
        bounds, start = self.ints("cat_boundaries"), starts_of(expected["cat_boundaries"])
        steps = np.delete(np.diff(bounds), start[1:-1] - 1)
        require((bounds[start[:-1]] == 0).all() and (steps > 0).all(), "a category set is garbled")
        words = self._lengths("cat_threshold")
        require(np.array_equal(words, bounds[start[1:] - 1]), "a category set is cut short")
        if self.is_linear:
            self._check_linear()

    def _check_linear(self) -> None:
        terms = np.add.reduceat(self.ints("num_features"), starts_of(self.leaves)[:-1]).tolist()
        require((self.ints("num_features") >= 0).all(), "a linear leaf is garbled")
        features = [list(map(int, line.split())) for line in self._lines[b"leaf_features"]]
        weights = [list(map(float, line.split())) for line in self._lines[b"leaf_coeff"]]
        require([*map(len, features)] == [*map(len, weights)] == terms, "a linear leaf is garbled")
        in_range = all(0 <= column < len(self.names) for tree in features for column in tree)
        require(in_range, "a linear leaf uses a column that does not exist")

    def _lengths(self, key: str) -> NDArray[np.int32]:
        return np.diff(self._tokens(key).offsets.to_numpy())


def _around_zero(threshold: NDArray[np.float64]) -> NDArray[np.float64]:
    """LightGBM reads every value within ZERO_BAND as 0, so no threshold may part those."""
    edge = np.where(threshold < 0, np.nextafter(-ZERO_BAND, -1), ZERO_BAND)
    return np.where(np.abs(threshold) <= ZERO_BAND, edge, threshold)
