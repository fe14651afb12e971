"""Bounds on a loss of held-out score, from the paired per-row terms of two predictions."""

from dataclasses import dataclass

import numpy as np

from reportgen.record.review import Effect
from reportgen.rows import Floats, Indices, Rows
from reportgen.terms import MetricName

POWER = 0.8
# Refits on other rows vary more than one sample's error shows, by up to about this factor.
_REFIT_ALLOWANCE = 1.2
# Adding the same leaves in another order moves a score this little, and consistently.
ROUNDING = 1e-12


def standard_error(influence: Floats, groups: Indices | None = None) -> float:
    """Of a score, or of a difference of scores, given its per-row terms.

    Rows of one group may err together (Liang and Zeger, 1986).
    """
    sums = influence - influence.mean()
    if groups is not None:
        sums = np.bincount(groups, sums)[np.bincount(groups) > 0]
    units = len(sums)
    return float(np.sqrt(np.square(sums).sum() * units / max(units - 1, 1)) / len(influence))


def independent_rows(weights: Floats, groups: Indices | None) -> float:
    """Kish's effective number of rows, or of groups."""
    sums = weights if groups is None else np.bincount(groups, weights)
    return float(sums.sum() ** 2 / np.square(sums).sum())


def degrees_of_freedom(metric: MetricName, rows: Rows) -> float:
    """One less than the independent rows; for AUC, than those of the smallest class."""
    target, weights = rows.target, rows.full_weights
    parts = [weights * (target == k) for k in np.unique(target)] if metric == "auc" else [weights]
    return min(independent_rows(part, rows.groups) for part in parts if part.any()) - 1


@dataclass(frozen=True)
class Family:
    """Losses that are tested together, with Bonferroni's correction.

    Only a loss above zero is a finding, so all of `alpha` is spent on the lower bounds.
    """

    size: float
    alpha: float
    freedom: float
    scale: float = 1.0  # of the metric

    @classmethod
    def on(cls, rows: Rows, metric: MetricName, size: float, alpha: float) -> "Family":
        scale = float(rows.target.std()) if metric in ("rmse", "mae") else 1.0
        return cls(size, alpha, degrees_of_freedom(metric, rows), scale)

    def allowance(self, error: float) -> float:
        """What a refit's true loss may exceed the measured one by, for one set alone."""
        from scipy.special import stdtrit

        return -float(stdtrit(max(self.freedom, 1.0), self.alpha)) * _REFIT_ALLOWANCE * error

    def effect(self, loss: float, error: float, spread: float | None = None) -> Effect:
        from scipy.special import stdtrit  # slow to import, and plain shuffles need no bounds

        if max(abs(loss), error) < ROUNDING * self.scale:
            loss = error = 0.0
        if self.freedom < 1:  # one row has no spread, which does not make it certain
            error = max(error, abs(loss))
        freedom = max(self.freedom, 1.0)
        critical = -float(stdtrit(freedom, self.alpha / max(self.size, 1)))
        return Effect(
            value=loss,
            low=loss - critical * error,
            high=loss + critical * error,
            detectable=(critical + float(stdtrit(freedom, POWER))) * error,
            spread=spread,
        )
