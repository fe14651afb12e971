"""Which columns carry the same information, whether they hold numbers or labels.

One formula gives |Spearman's rho| for two numbers, the correlation ratio of ranks for a number
and a label, and Cramér's V for two labels, each less what chance alone gives (Bergsma 2013).
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from reportgen.rows import Floats

_MAX_LEVELS = 50
_MIN_LEVEL_ROWS = 5
_SCREENED_ROWS = 200


def basis(values: pd.Series, is_label: bool) -> Floats:
    """Orthonormal centred columns that span the ranks of a number, or the levels of a label."""
    if not is_label:
        ranks = values.rank().to_numpy(dtype=float)
        centred = np.nan_to_num(ranks - (values.count() + 1) / 2)
        norm = np.sqrt(np.square(centred).sum())
        return centred[:, None] / norm if norm else np.empty((len(values), 0))
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
    common = common[counts[common] >= _MIN_LEVEL_ROWS]
    if counts[common].sum() == len(codes):
        common = common[:-1]  # the last level is what the others leave
    indicators = (codes[:, None] == common).astype(float)
    return np.linalg.qr(indicators - indicators.mean(axis=0))[0]


def associations(bases: Sequence[Floats]) -> Floats:
    """The strength, from 0 to 1, of each pair of columns, given their non-empty bases."""
    widths = np.array([part.shape[1] for part in bases])
    starts = np.cumsum(widths) - widths
    joined = np.hstack(bases)
    squares = np.square(joined.T @ joined)
    shared = np.add.reduceat(np.add.reduceat(squares, starts, axis=0), starts, axis=1)
    chance = np.outer(widths, widths) / max(len(joined) - 1, 1)
    most = np.minimum.outer(widths, widths) - chance
    squared = np.divide(shared - chance, most, out=np.zeros_like(most), where=most > 0)
    # Rounded, since the last digits of a matrix product may depend on the thread count.
    return np.sqrt(squared.clip(0, 1)).round(6)


def clusters(strengths: Floats, threshold: float) -> list[tuple[list[int], float]]:
    """Average-linkage clusters, single columns too, each with the strength of its last join."""
    if len(strengths) < 2:
        return [([column], 1.0) for column in range(len(strengths))]
    joins = linkage(squareform(1 - strengths, checks=False), method="average")
    labels = fcluster(joins, 1 - threshold + 1e-9, criterion="distance").tolist()
    node_labels, weakest = list(labels), dict.fromkeys(labels, 1.0)
    for first, second, distance, _ in joins:
        label = node_labels[int(first)]
        inside = label is not None and label == node_labels[int(second)]
        node_labels.append(label if inside else None)
        if inside:
            weakest[label] = round(1 - float(distance), 6)
    members = defaultdict(list)
    for column, label in enumerate(labels):
        members[label].append(column)
    return [(columns, weakest[label]) for label, columns in members.items()]


def exact_copies(frames: Sequence[pd.DataFrame]) -> list[list[int]]:
    """Sets of columns that are the same in every row, up to their scale or their labels."""
    head = frames[0].head(_SCREENED_ROWS)
    suspects = _alike([head], range(head.shape[1]))
    return [
        copies
        for columns in suspects
        for copies in _alike(frames, columns)
        if _joined(frames, copies[0]).nunique(dropna=False) > 1
    ]


def _alike(frames: Sequence[pd.DataFrame], columns: Iterable[int]) -> list[list[int]]:
    by_pattern = defaultdict(list)
    for column in columns:
        by_pattern[_pattern(_joined(frames, column))].append(column)
    return [same for same in by_pattern.values() if len(same) > 1]


def _joined(frames: Sequence[pd.DataFrame], column: int) -> pd.Series:
    return pd.concat([frame.iloc[:, column] for frame in frames], ignore_index=True)


def _pattern(values: pd.Series) -> bytes:
    """What a tree can see of a column: the order of numbers, either way up, or equal labels."""
    is_number = pd.api.types.is_float_dtype(values)
    codes: NDArray[np.intp] = pd.factorize(values, sort=is_number)[0]
    if not is_number:
        return b"label" + sha256(codes.tobytes()).digest()
    reversed_codes = np.where(codes < 0, codes, codes.max() - codes)
    return min(sha256(order.tobytes()).digest() for order in (codes, reversed_codes))
