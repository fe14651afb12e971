"""Scores that are reported but never optimised: each gives its value and its rows' influence."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from reportgen.measures.intervals import degrees_of_freedom, standard_error
from reportgen.measures.metrics import centred, metric_for
from reportgen.measures.score_intervals import Interval, of_loss, of_part
from reportgen.record.outcomes import FurtherName
from reportgen.rows import Floats, Rows

Scored = tuple[float, Floats]
Events = NDArray[np.bool_]
_TWEEDIE_POWER = 1.5  # LightGBM's and XGBoost's default


def pr_auc(events: Events, chance: Floats, weights: Floats) -> Scored:
    """Average precision, as scikit-learn defines it."""
    _, level = np.unique(-chance, return_inverse=True)
    hits, rows = np.bincount(level, weights * events), np.bincount(level, weights)
    called = np.maximum(rows.cumsum(), np.finfo(float).tiny)
    precision = hits.cumsum() / called
    value = float((hits * precision).sum() / hits.sum())
    # A row enters the precision of every event that is ranked no higher.
    pull = hits / called
    gain, loss = (terms[::-1].cumsum()[::-1][level] for terms in (pull, pull * precision))
    slope = (events * (precision[level] - value + gain) - loss) / hits.sum()
    return value, len(events) * weights * slope


def brier(events: Events, chance: Floats, weights: Floats) -> Scored:
    return _mean_of((events - chance) ** 2, weights)


def gini(events: Events, chance: Floats, weights: Floats) -> Scored:
    auc = metric_for("binary", "auc")
    given = events.astype(np.intp), np.column_stack([1 - chance, chance]), weights
    return 2 * auc.score(*given) - 1, 2 * auc.influence(*given)


def ks(events: Events, chance: Floats, weights: Floats) -> Scored:
    """The widest gap between the two classes' distributions of predictions."""
    _, level = np.unique(chance, return_inverse=True)
    sides = weights * events, weights * ~events
    first, second = (np.bincount(level, side).cumsum() / side.sum() for side in sides)
    widest = int(np.abs(first - second).argmax())
    below = level <= widest
    value = float(abs(first[widest] - second[widest]))
    return min(value, 1.0), centred(below, sides[0]) - centred(below, sides[1])


FURTHER_SCORES: dict[FurtherName, Callable[[Events, Floats, Floats], Scored]] = {
    "pr_auc": pr_auc,
    "gini": gini,
    "ks": ks,
    "brier": brier,
}


def interval_for(name: FurtherName, scored: Scored, rows: Rows) -> Interval:
    value, error = scored[0], standard_error(scored[1], rows.groups)
    if name in ("brier", "deviance"):
        return of_loss(value, error, degrees_of_freedom("rmse", rows))
    freedom = degrees_of_freedom("auc", rows)
    if name != "gini":
        return of_part(value, error, freedom)
    auc = of_part((value + 1) / 2, error / 2, freedom)
    return Interval(value, error, 2 * auc.low - 1, 2 * auc.high - 1)


def deviance(target: Floats, predictions: Floats, weights: Floats, power: float) -> Scored:
    """The mean Tweedie deviance."""
    from scipy.special import xlogy

    if power == 0:
        return _mean_of((target - predictions) ** 2, weights)
    if power == 1:
        half = xlogy(target, target / predictions) - target + predictions
    elif power == 2:
        half = np.log(predictions / target) + target / predictions - 1
    else:
        one, two = 1 - power, 2 - power
        half = target**two / (one * two) - target * predictions**one / one + predictions**two / two
    return _mean_of(2 * half, weights)


def power_of(objective: str, params: dict[str, JsonValue]) -> float:
    """The Tweedie power of a model's objective; 0 for any that is no such family."""
    name = objective.lower()
    if "tweedie" not in name:
        return 1.0 if "poisson" in name else 2.0 if "gamma" in name else 0.0
    stated = re.search(r"variance_power\W+([\d.]+)", f"{name} {params}")
    return float(stated[1]) if stated else _TWEEDIE_POWER


def _mean_of(terms: Floats, weights: Floats) -> Scored:
    return float(np.average(terms, weights=weights)), centred(terms, weights)
