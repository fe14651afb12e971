"""Predictions against what was observed, on the held-out rows. Intervals hold at 95%."""

from typing import Literal

from reportgen.record.common import Part

FurtherName = Literal["pr_auc", "brier", "gini", "ks", "deviance"]


class FurtherScore(Part):
    """A score that is reported, but that no loss is measured in."""

    metric: FurtherName
    held_out: float
    baseline: float
    training: float | None
    error: float
    low: float
    high: float


class Agreement(Part):
    """The mean prediction and the mean outcome of some rows, each rounded on its own."""

    rows: int
    predicted: float
    observed: float
    low: float
    high: float
    """The interval of `observed`."""


class Total(Agreement):
    label: str | None
    """The class; null in a regression."""
    events: int | None
    """The rows of that class, unweighted."""


class Bin(Agreement):
    residuals: list[float] = []
    """Of a regression: the quartiles of observed minus predicted, if there are enough rows."""


class Outcomes(Part):
    scores: list[FurtherScore]
    deviance_power: float | None
    """Tweedie's: 0 for squared error, 1 for Poisson, 2 for gamma."""
    totals: list[Total]
    """Of the target, the positive class, or every class; but not of a class with too few rows."""
    bins: list[Bin]
    """Tenths of the rows by prediction, the lowest first; fewer if rows are few or tied. With
    more than two classes, the prediction is the probability of the most probable class."""
    residuals: dict[str, float]
    """Of a regression: quantiles ("0.05", "0.25", …) of observed minus predicted."""
