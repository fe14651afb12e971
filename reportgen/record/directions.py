"""Which way each feature moves the prediction."""

from typing import Literal

from reportgen.record.common import Part

Way = Literal["increasing", "decreasing", "mixed", "flat", "levels"]


class Direction(Part):
    """A feature's mean SHAP value in bands of its values, or by level, and what that amounts to.

    Each band or level has enough people to be shown, and its mean is rounded.
    """

    feature: str
    output: int
    """The index of the output in which this feature weighs most."""
    direction: Way
    size: float
    """The standard deviation of its SHAP values, over that of their sum over all features."""
    values: list[float] = []
    """Of a number: the middle of each band, the lowest first."""
    levels: list[str] = []
    """Of a category: the highest effect first. "…" stands for all levels that are not named."""
    effects: list[float] = []
    rows: list[int] = []
    """Both for each of `values` or `levels`."""
    missing: float | None = None
    """The effect of having no value, if enough rows have none."""
    mixed_by: Literal["values", "missing", "others"] | None = None
    """Of a `mixed` one: its curve turns; what counts is whether it has a value; or its effect
    depends mostly on other features."""
