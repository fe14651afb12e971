"""True contributions, and how far a method is from them.

A feature's true contribution is its interventional Shapley value in the function that made the
target. Shapley values add over that function's terms, so each term is solved on its own features.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import ConfigError
from reportgen.measures.shares import shares
from reportgen.record.experiment import FeatureTruth, TruthScore
from reportgen.rows import Floats, Indices
from reportgen.terms import Method

# A function of some features, or one feature's effect in every row.
Terms = Mapping[tuple[str, ...], Callable[..., Any] | Floats]


# Absent features are averaged over this many training rows at most.
REFERENCE_ROWS = 10_000
# A term of k features costs 2^k evaluations for each pair of explained and reference row.
MAX_TERM_FEATURES = 8
# Two features have a true order only if the smaller is below this part of the larger.
DISTINCT_RATIO = 0.9
_BLOCK_CELLS = 1 << 16
_ROUNDING = 1e-12


def true_contributions(
    terms: Terms, features: pd.DataFrame, explained: Indices, reference: Indices
) -> Floats:
    """(explained rows, features). Each row adds up to its target less the reference's mean."""
    values = np.zeros((len(explained), features.shape[1]))
    for names, term in terms.items():
        if callable(term):
            columns = [features[name].to_numpy() for name in names]
            part = _shapley(term, [c[explained] for c in columns], [c[reference] for c in columns])
        else:
            part = (term[explained] - term[reference].mean())[:, None]
        if not np.isfinite(part).all():
            raise ConfigError(
                f"The true effect of {', '.join(names)} is not a finite number everywhere. "
                "It must be defined for every mix of values from different rows."
            )
        values[:, [features.columns.get_loc(name) for name in names]] += part
    # Terms that cancel leave rounding error, which would make a signal of a null feature.
    sizes = np.abs(values).max(axis=0)
    values[:, sizes <= _ROUNDING * sizes.max()] = 0.0
    return values


def cost_of(terms: Terms, explained_rows: int, training_rows: int) -> int:
    """How many times terms are evaluated on a mix of two rows."""
    mixes = sum(2 ** len(names) - 2 for names in terms)
    return mixes * explained_rows * min(training_rows, REFERENCE_ROWS)


def _shapley(term: Callable[..., Any], rows: list[NDArray], reference: list[NDArray]) -> Floats:
    k = len(rows)
    values = np.zeros((len(rows[0]), k))
    for coalition in range(2**k):
        present = [bool(coalition >> j & 1) for j in range(k)]
        worth, size = _worth(term, rows, reference, present), sum(present)
        for j in range(k):
            if present[j]:
                values[:, j] += worth / (size * comb(k, size))
            else:
                values[:, j] -= worth / ((k - size) * comb(k, size))
    return values


def _worth(
    term: Callable[..., Any], rows: list[NDArray], reference: list[NDArray], present: list[bool]
) -> Floats:
    """The term's mean when absent features take the reference rows' values, jointly."""
    if all(present):
        return np.asarray(term(*rows), dtype=np.float64)
    if not any(present):
        return np.asarray(np.mean(term(*reference), dtype=np.float64))
    worth = np.empty(len(rows[0]))
    step = max(1, _BLOCK_CELLS // len(reference[0]))
    for start in range(0, len(worth), step):
        mixed = [
            own[start : start + step, None] if is_present else other[None, :]
            for own, other, is_present in zip(rows, reference, present, strict=True)
        ]
        worth[start : start + step] = np.atleast_2d(term(*mixed)).mean(axis=1)
    return worth


def feature_truths(
    names: Sequence[str], contributions: Floats, proxies: Collection[str]
) -> list[FeatureTruth]:
    values = np.abs(contributions).mean(axis=0)
    return [
        FeatureTruth(
            feature=name,
            role="signal" if value > 0 else "proxy" if name in proxies else "noise",
            value=value,
            share=share,
        )
        for name, value, share in zip(names, values, shares(values), strict=True)
    ]


def _misplaced(given: Floats, deserved: Floats) -> float | None:
    """With no true effect there are no true shares. A method that hands out nothing misses all."""
    if not deserved.any():
        return None
    return float(np.abs(given - deserved).sum() / 2) if given.any() else 1.0


def score_against_truth(
    method: Method, values: Floats, contributions: Floats, per_row: Floats | None
) -> TruthScore:
    """`values` are one for each feature; `per_row` are SHAP values in the truth's unit, if any."""
    true_values = np.abs(contributions).mean(axis=0)
    given, deserved = shares(values), shares(true_values)
    is_above = true_values[:, None] * DISTINCT_RATIO > true_values
    row_error = None
    if per_row is not None and true_values.any():
        row_error = np.abs(per_row - contributions).mean() / true_values.mean()
    return TruthScore(
        method=method,
        misattribution=given[true_values == 0].sum(),
        share_error=_misplaced(given, deserved),
        rank_errors=int((is_above & (values[:, None] <= values)).sum()),
        rank_pairs=int(is_above.sum()),
        row_error=row_error,
    )
