"""Whether rows fill an XGBoost model's nodes as its training rows did."""

import numpy as np

from reportgen.models.trees import levels_of
from reportgen.models.xgboost.document import ModelJson
from reportgen.rows import Floats

ROUNDS = 30  # are counted again
_TOLERANCE = 2e-5  # of float32 sums


def covers_agree(stored: ModelJson, recounted: ModelJson, column: int, unit: float) -> bool | None:
    """True if all covers are as stored; False if only splits on categories, and on this column
    among them, part rows differently. None where the rows are not those of training.

    `unit` is each row's share of the first tree's cover, or 0 if the rows have weights.
    """
    n_trees = len(recounted.trees)
    tree_start, left, right, split_on = stored.nodes(n_trees)
    covers: Floats = stored.joined("sum_hessian", np.float64, n_trees)
    same = np.isclose(covers, recounted.joined("sum_hessian", np.float64), rtol=_TOLERANCE, atol=0)
    if same.all():
        return True
    if unit and not _are_counts(covers[: tree_start[1]] / (unit * covers[0])):
        return None  # Training had weights, which may well add up to the number of rows.
    culprits: set[int] = set()
    for nodes in levels_of(left, right, tree_start):
        splits = nodes[left[nodes] >= 0]
        parts_alike = same[left[splits]] & same[right[splits]]
        culprits.update(split_on[splits[same[splits] & ~parts_alike]].tolist())
        same[left[splits]] = same[right[splits]] = same[splits] & parts_alike
    types = {stored.learner["feature_types"][index] for index in culprits}
    return False if column in culprits and types == {"c"} else None


def _are_counts(rows: Floats) -> bool:
    return bool(np.allclose(rows, rows.round(), rtol=_TOLERANCE, atol=0))
