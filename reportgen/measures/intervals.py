"""Bounds on a loss of held-out score, from the paired per-row terms of two predictions."""

from dataclasses import dataclass

import numpy as np

from reportgen.record.review import Effect
from reportgen.rows import Floats, Rows
from reportgen.terms import MetricName

POWER = 0.8
# Adding the same leaves in another order moves a score this little, and consistently.
ROUNDING = 1e-12


def standard_error(influence: Floats) -> float:
    """Of a score, or of a difference of scores, given its per-row terms."""
    rows = len(influence)
    return float(np.std(influence, ddof=1) / np.sqrt(rows)) if rows > 1 else 0.0


def degrees_of_freedom(metric: MetricName, rows: Rows) -> float:
    """One less than Kish's effective number of rows; for AUC, of the smallest class's rows."""
    target, weights = rows.target, rows.full_weights
    parts = [weights[target == k] for k in np.unique(target)] if metric == "auc" else [weights]
    effective = min(part.sum() ** 2 / np.square(part).sum() for part in parts if part.any())
    return float(effective) - 1


@dataclass(frozen=True)
class Family:
    """Losses that are tested together, with Bonferroni's correction.

    Only a loss above zero is a finding, so all of `alpha` is spent on the lower bounds.
    """

    size: int
    alpha: float
    freedom: float
    scale: float = 1.0  # of the metric

    @classmethod
    def on(cls, rows: Rows, metric: MetricName, size: int, alpha: float) -> "Family":
        scale = float(rows.target.std()) if metric in ("rmse", "mae") else 1.0
        return cls(size, alpha, degrees_of_freedom(metric, rows), scale)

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
