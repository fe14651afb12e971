"""Random forests and rows that hold everything awkward that a Forest may."""

import numpy as np

from reportgen.engine.forest import Forest

# Thresholds come from these too, so that many values sit exactly on one.
NUMBERS = np.array([-np.inf, -2.0, -0.5, -1e-36, 0.0, 1e-36, 0.25, 1.0, 3.0, 1e300])
CODES = np.array([-3.0, -1.0, -0.5, 0.0, 1.0, 2.5, 31.0, 32.0, 40.0, 63.0, 64.0, 95.0, 1e12])


def is_code(column):
    return column % 3 == 2


def random_rows(rng, rows, columns):
    cells = [rng.choice(CODES if is_code(c) else NUMBERS, rows) for c in range(columns)]
    return np.where(rng.random((rows, columns)) < 0.1, np.nan, np.transpose(cells))


def assemble(left, right, column, starts, **fields):
    """A Forest of numeric splits at 0 with one output, unless `fields` say otherwise."""
    nodes, trees = len(left), len(starts) - 1
    defaults = {
        "n_columns": max(column) + 1,
        "offset": np.zeros(1),
        "tree_output": np.zeros(trees, np.int32),
        "tree_round": np.arange(trees, dtype=np.int32),
        "threshold": np.zeros(nodes),
        "missing_left": np.zeros(nodes, bool),
        "zero_missing": np.zeros(nodes, bool),
        "category_start": np.zeros(nodes + 1, np.int32),
        "category_bits": np.zeros(0, np.uint32),
    }
    shape = {"left": left, "right": right, "column": column, "tree_start": starts}
    return Forest(**{k: np.array(v, np.int32) for k, v in shape.items()}, **(defaults | fields))


def random_forest(rng, columns, splits, outputs=1, vector_leaves=False):
    """One tree for each number in `splits`, grown at random leaves."""
    left, right, column, starts = [], [], [], [0]
    for count in splits:
        leaves = [len(left)]
        for array in (left, right, column):
            array.extend([-1] * (2 * count + 1))
        for child in range(starts[-1] + 1, len(left), 2):
            node = leaves.pop(rng.integers(len(leaves)))
            left[node], right[node] = rng.permutation([child, child + 1])
            column[node] = rng.integers(columns)
            leaves += [child, child + 1]
        starts.append(len(left))

    nodes = len(left)
    cover = rng.uniform(0.01, 9, nodes) * (rng.random(nodes) > 0.2)
    for node in reversed(range(nodes)):
        if left[node] >= 0:
            cover[node] = cover[left[node]] + cover[right[node]]
    words = rng.integers(1, 4, nodes) * (is_code(np.array(column)) & (np.array(left) >= 0))
    return assemble(
        left,
        right,
        column,
        starts,
        n_columns=columns,
        offset=rng.normal(size=outputs),
        tree_output=rng.integers(1 if vector_leaves else outputs, size=len(splits), dtype=np.int32),
        threshold=rng.choice(NUMBERS, nodes),
        missing_left=rng.random(nodes) < 0.5,
        zero_missing=rng.random(nodes) < 0.2,
        cover=cover,
        value=rng.normal(size=(nodes, outputs if vector_leaves else 1)),
        category_start=np.cumsum([0, *words], dtype=np.int32),
        category_bits=rng.integers(2**32, size=words.sum(), dtype=np.uint32),
    )


def random_case(seed):
    """A forest, the feature of each of its columns, and the number of features."""
    rng = np.random.default_rng(seed)
    columns, outputs = rng.integers(1, 9), rng.integers(1, 4)
    forest = random_forest(rng, columns, [0, 1, *rng.integers(2, 30, 3)], outputs, seed % 3 == 0)
    features = min(columns, 5)
    groups = rng.integers(features, size=columns) if columns > 5 else np.arange(columns)
    return forest, groups.astype(np.int32), int(features)
