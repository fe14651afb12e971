"""The 95% interval of one held-out score. Rows of one group may err together."""

from typing import NamedTuple

import numpy as np

from reportgen.measures.intervals import degrees_of_freedom, standard_error
from reportgen.measures.metrics import Metric
from reportgen.rows import Floats, Rows

LEVEL = 0.95
_WIDEST = 3.0  # in logarithms; beyond it the approximation says nothing


class Interval(NamedTuple):
    value: float
    error: float
    low: float
    high: float


def interval_of(metric: Metric, rows: Rows, predictions: Floats) -> Interval:
    value = metric.score(rows.target, predictions, rows.weights)
    error = standard_error(metric.influence(rows.target, predictions, rows.weights), rows.groups)
    freedom = degrees_of_freedom(metric.name, rows)
    if metric.name == "r2":
        unexplained = of_loss(1 - value, error, freedom)
        return Interval(value, error, 1 - unexplained.high, 1 - unexplained.low)
    return (of_loss if metric.is_loss else of_part)(value, error, freedom)


def critical_value(freedom: float, level: float = LEVEL) -> float:
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(max(freedom, 1.0), (1 + level) / 2))


def of_mean(value: float, error: float, freedom: float) -> Interval:
    reach = critical_value(freedom) * error
    return Interval(value, error, value - reach, value + reach)


def of_loss(value: float, error: float, freedom: float) -> Interval:
    """Symmetric in the logarithm, since a loss is positive and its rows are skewed."""
    reach = critical_value(freedom) * error / value if value > 0 else 0.0
    factor = float(np.exp(min(reach, _WIDEST)))
    return Interval(value, error, value / factor, value * factor)


def of_part(value: float, error: float, freedom: float) -> Interval:
    """Wilson's (1927), for as many trials as give this error. A perfect score has a width too."""
    variance = value * (1 - value)
    trials = variance / error**2 if min(variance, error) > 1e-12 else max(freedom, 0) + 1
    pull = critical_value(freedom) ** 2 / trials
    middle = (value + pull / 2) / (1 + pull)
    reach = float(np.sqrt(pull * max(variance, 0) + pull**2 / 4)) / (1 + pull)
    low, high = max(middle - reach, 0.0), min(middle + reach, 1.0)
    return Interval(value, error, min(low, value), max(high, value))
