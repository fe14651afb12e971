"""The training parameters that an XGBoost model's trees reveal, since its file stores none."""

from typing import Any

import numpy as np

from reportgen.models.trees import levels_of
from reportgen.models.xgboost.document import ModelJson
from reportgen.rows import Floats

# Splits that miss the gain's formula by more than this part were clipped or constrained.
EXACT = 1e-4
MAX_SPLITS = 20_000
# Weighted rows that are sampled drift so by chance in 2 of 7! models at most: 1 in 2,520.
MIN_TREES, MAX_TREES = 7, 12


def inferred_params(document: ModelJson) -> dict[str, Any]:
    tree_start, left, right, _ = document.nodes(len(document.trees))
    depth = np.zeros(len(left), dtype=np.int64)
    for level, nodes in enumerate(levels_of(left, right, tree_start)):
        depth[nodes] = level
    params: dict[str, Any] = {"max_depth": max(int(depth.max()), 1)}
    # Nodes are numbered as they are made, which is level by level unless the best leaf goes first.
    if ((np.diff(depth) < 0) & (depth[1:] > 0)).any():
        leaves = int(document.sizes.max() + 1) // 2
        params |= {"grow_policy": "lossguide", "max_leaves": leaves}
    if document.leaf_size > 1 or not (left >= 0).any():
        return params
    cover, gain = (document.joined(key, np.float64) for key in ("sum_hessian", "loss_changes"))
    params |= _floor("min_child_weight", cover[(left < 0) & (depth > 0)], default=1)
    if (depth[left < 0] < depth.max()).any():
        params |= _floor("gamma", gain[left >= 0], default=0)
    if document.learner["objective"]["name"] == "reg:squarederror":
        params |= _subsample(cover[tree_start[:-1]])
    return params | _shrinkage(document, left, right, cover, gain)


def contradict(inferred: dict[str, Any], stated: dict[str, Any]) -> bool:
    """Whether trees with the `inferred` parameters cannot have come from the `stated` ones."""
    exact = ("learning_rate", "reg_lambda", "reg_alpha", "subsample", "grow_policy")
    differ = any(inferred[name] != stated[name] for name in exact if name in inferred)
    return differ or inferred["max_depth"] != stated["max_depth"]


def has_drifting_covers(document: ModelJson) -> bool:
    """Squared error's covers are its rows' weights. Those of other losses drift as it trains."""
    covers = document.root_covers[:MAX_TREES] if document.leaf_size == 1 else np.zeros(0)
    steps = np.sign(np.diff(covers))
    if len(covers) < MIN_TREES or not steps.all() or not (covers % 1).any():
        return False
    return bool(np.count_nonzero(np.diff(steps)) <= (len(covers) == MAX_TREES))


def _floor(name: str, values: Floats, default: float) -> dict[str, float]:
    """A lower bound shows as values that pile up just above it, or lie below the default."""
    least = float(values.min())
    piled = np.count_nonzero(values <= 1.1 * least) >= max(8, 0.005 * len(values))
    if least < default or (piled and least > 0):
        candidates = (np.floor(least * 10.0**digits) / 10.0**digits for digits in range(8))
        return {name: float(next((c for c in candidates if c >= 0.97 * least), 0))}
    return {}


def _subsample(rows: Floats) -> dict[str, float]:
    """Each tree's row count is binomial, so its variance over its mean is 1 - subsample."""
    if len(rows) < 30 or (rows % 1).any():
        return {}
    part = round(20 * (1 - rows.var(ddof=1) / rows.mean())) / 20
    return {"subsample": part} if 0 < part < 1 else {}


def _shrinkage(
    document: ModelJson, left: np.ndarray, right: np.ndarray, cover: Floats, gain: Floats
) -> dict[str, float]:
    """The learning rate and both penalties.

    A split's gain is `w² · (cover + lambda)` of its children less its own, and a leaf stores
    `rate · w`. That is linear in lambda, 1 / rate² and their product.
    """
    splits = np.flatnonzero(left >= 0)[:MAX_SPLITS]
    family = np.stack([splits, left[splits], right[splits]])
    stored = (document.joined(key, np.float64) for key in ("split_conditions", "base_weights"))
    weight, is_leaf = np.where(left < 0, *stored)[family], (left < 0)[family]
    if not np.isfinite(weight).all():
        return {}
    sign = np.array([[-1], [1], [1]])
    inner, outer = sign * weight**2 * ~is_leaf, weight**2 * is_leaf
    terms = np.stack([inner, outer * cover[family], outer]).sum(axis=1).T
    known = gain[splits] - (inner * cover[family]).sum(axis=0)
    scale = gain[splits] + (np.abs(inner) * cover[family]).sum(axis=0)
    solution = _solve(terms / scale[:, None], known / scale)
    if solution is None or solution[1] <= 0:
        return {}
    rate, ridge = solution[1] ** -0.5, max(solution[2] / solution[1], 0)
    # A node's gradient sum, w · (cover + lambda) + alpha · sign(w), is that of its children.
    weight = np.where(is_leaf, weight / rate, weight)
    signs = (sign * np.sign(weight)).sum(axis=0)
    excess = (sign * weight * (cover[family] + ridge)).sum(axis=0)
    tells = (signs != 0) & weight.all(axis=0)
    lasso = max(float(np.median(-excess[tells] / signs[tells])), 0) if tells.any() else 0
    return {
        "learning_rate": _shortest(rate * document.n_parallel, 2e-6 * rate),
        "reg_lambda": _shortest(ridge, 2e-4),
        "reg_alpha": _shortest(lasso, 2e-4),
    }


def _solve(terms: Floats, known: Floats) -> Floats | None:
    """Least squares on the equations that hold best; None if most do not hold."""
    kept = np.isfinite(terms).all(axis=1)
    terms, known = terms[kept], known[kept]
    error = np.zeros(len(known))
    if len(known) < 8:
        return None
    for _ in range(10):
        kept = error <= np.quantile(error, 0.6)
        solution = np.linalg.lstsq(terms[kept], known[kept])[0]
        error = np.abs(terms @ solution - known)
    return solution.astype(np.float64) if np.median(error) < EXACT else None


def _shortest(value: float, error: float) -> float:
    """The number of fewest decimals within `error`: people type 0.05, not 0.0500001."""
    rounded = (round(float(value), digits) for digits in range(17))
    return next(number for number in rounded if abs(number - value) <= error)
