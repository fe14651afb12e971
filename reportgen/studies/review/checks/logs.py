"""Whether a regression's predictions are logarithms of the target that it is scored against."""

import numpy as np

from reportgen.measures.metrics import metric_for, variance_of
from reportgen.measures.predictions import Predicted
from reportgen.models.base import Model
from reportgen.models.wrappers.target import Logarithm
from reportgen.record.common import Check
from reportgen.studies.review.checks import Facts, judged

_ERRORS = 3.0
_NEARER = 4.0  # times, that the mean prediction is to the mean log than to the mean target
_WORST_FIT = 1.5  # a squared error on the logs, over their variance


def log_predictions(model: Model, held_out: Predicted) -> list[Check]:
    """A warning or nothing: few models could have this fault."""
    if model.unit != "target" or model.wrappers or "quantile" in model.objective.lower():
        return []
    rows, mae = held_out.rows, metric_for("regression", "mae")

    def bias(target: np.ndarray) -> float:
        return abs(float(np.average(held_out.predictions - target, weights=rows.weights)))

    defined = [
        log for log in (Logarithm("log"), Logarithm("log1p")) if rows.target.min() > log.floor
    ]
    if not defined:
        return []
    best = min(defined, key=lambda log: bias(log.forward(rows.target)))
    # For large targets the two are alike, and the plain logarithm is the more usual.
    best = defined[0] if np.median(rows.target) > 100 else best
    logs = best.forward(rows.target)
    misfit = np.average((held_out.predictions - logs) ** 2, weights=rows.weights)
    if _NEARER * bias(logs) > bias(rows.target) or misfit > _WORST_FIT * variance_of(
        logs, rows.weights
    ):
        return []
    turned = Predicted(rows, best.back(held_out.predictions))
    loss, error = held_out.loss_against(turned, mae)
    facts: Facts = {
        "transform": best.name,
        "held_out": held_out.score(mae),
        "turned": turned.score(mae),
    }
    return [judged("log_predictions", True, facts)] if loss > _ERRORS * error else []
