"""Whether the target is computed from a few of the model's own inputs."""

import numpy as np

from reportgen.rows import Floats

_MOST_TERMS = 6
_FIT = 0.999


def formula_of(columns: Floats, target: Floats, least_rows: int) -> tuple[str, list[int]] | None:
    """The "sum" or "product" that gives the target, with any weights or powers, and its columns."""
    with np.errstate(all="ignore"):
        forms = {"sum": (columns, target), "product": (np.log(columns), np.log(target))}
        for form, (terms, total) in forms.items():
            if chosen := _terms(terms, total, max(least_rows, len(target) // 2)):
                return form, chosen
    return None


def _terms(columns: Floats, target: Floats, least_rows: int) -> list[int]:
    """Chosen one by one, each for the fit that it adds; then without those that add nothing."""

    def fits(some: list[int]) -> tuple[float, float]:
        return _fits(columns[:, some], target, least_rows)

    chosen: list[int] = []
    for _ in range(min(_MOST_TERMS, columns.shape[1])):
        rest = (index for index in range(columns.shape[1]) if index not in chosen)
        chosen.append(max(rest, key=lambda index: fits([*chosen, index])))
        if min(fits(chosen)) >= _FIT:
            for index in list(chosen):
                fewer = [other for other in chosen if other != index]
                chosen = fewer if fewer and min(fits(fewer)) >= _FIT else chosen
            return chosen
    return []


def _fits(columns: Floats, target: Floats, least_rows: int) -> tuple[float, float]:
    """R² on the complete rows, and its like for absolute errors, which no outlier can flatter."""
    rows = np.isfinite(columns).all(axis=1) & np.isfinite(target)
    if rows.sum() < least_rows or not np.ptp(target := target[rows]):
        return -np.inf, -np.inf
    centred, target = columns[rows] - columns[rows].mean(axis=0), target - target.mean()
    scaled = centred / np.abs(centred).max(axis=0).clip(1e-300)
    errors = target - scaled @ np.linalg.lstsq(scaled, target, rcond=None)[0]
    absolute = np.abs(errors).sum() / np.abs(target - np.median(target)).sum()
    return 1 - np.square(errors).sum() / np.square(target).sum(), 1 - absolute**2
