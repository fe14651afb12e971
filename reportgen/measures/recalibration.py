"""Predictions moved and stretched to suit their rows, so that only what they tell apart counts.

Class weights, or too many trees, leave a model's predictions off in level and spread. A loss of
log loss or squared error would then measure that, and not what a column knows.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from reportgen.measures.predictions import Predicted
from reportgen.rows import Floats, Rows

_LEAST_PROBABILITY = 1e-6
_STEEPEST = 50.0  # predictions that part the classes perfectly have no best slope


def recalibrated(found: Predicted) -> Predicted:
    """Two numbers are fitted for a regression; one slope and an intercept a class otherwise."""
    fit = _line if found.predictions.ndim == 1 else _logistic
    return Predicted(found.rows, fit(found.predictions, found.rows))


def _line(predictions: Floats, rows: Rows) -> Floats:
    def mean(values: Floats) -> float:
        return float(np.average(values, weights=rows.weights))

    centred, level = predictions - mean(predictions), mean(rows.target)
    slope = mean(centred * (rows.target - level)) / (mean(centred**2) or 1.0)
    return level + max(slope, 0.0) * centred


def _logistic(probabilities: Floats, rows: Rows) -> Floats:
    """Platt's scaling (1999), for any number of classes."""
    # A forest's "no vote" counts as half of its smallest one.
    floor = max(probabilities[probabilities > 0].min() / 2, _LEAST_PROBABILITY)
    logs = np.ascontiguousarray(np.log(probabilities.clip(floor)).T)
    is_class = np.arange(len(logs))[:, None] == rows.target
    weights = rows.full_weights / rows.full_weights.sum()

    def scaled(parameters: Floats) -> Floats:
        return log_softmax(parameters[0] * logs + parameters[1:, None], axis=0)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        found = scaled(parameters)
        residuals = (np.exp(found) - is_class) * weights
        slopes = np.append((residuals * logs).sum(), residuals.sum(axis=1))
        return -(found * is_class * weights).sum(), slopes

    start = np.append(1.0, np.zeros(len(logs)))
    bounds = [(0, _STEEPEST), *[(-_STEEPEST, _STEEPEST)] * len(logs)]
    best = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-12, "gtol": 1e-7})
    return np.exp(scaled(best.x)).T
