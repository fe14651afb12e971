"""Results by segment of a column, and the gaps between the groups of a protected one."""

from typing import Literal

from reportgen.record.common import Part


class Slice(Part):
    """The held-out rows that have one label, band or period. Rows without weight do not count."""

    kind: Literal["named", "missing", "pooled"]
    label: str
    """Empty unless it is named."""
    rows: int
    predicted: float | None
    """The mean prediction; with more than two classes, the mean chance of the likeliest."""


class Segment(Slice):
    observed: float | None
    """The mean target; with more than two classes, how often the likeliest class is right."""
    score: float | None
    """In the review's metric. Null if it is undefined, or a class has too few rows for an AUC."""
    low: float | None
    high: float | None
    """Its interval, for this segment alone."""
    is_weak: bool
    leading: dict[str, float]
    """The features with the largest shares of mean |SHAP| in it, the largest first."""


class Segmented(Part):
    column: str
    segments: list[Segment]
    """Empty if the rows do not fill two segments."""
    is_rounded: bool = False
    """The scores are, since another column's segments differ from these by only a few rows."""


class GapPart(Part):
    feature: str
    value: float
    """Its mean interventional SHAP value in the group, less that in the reference."""
    auc: float | None
    """How well it alone tells the group from the reference, out of fold. Of leading parts only."""
    is_proxy: bool


class Gap(Part):
    group: Slice
    output: int
    """The index of the explained output in which the gap is widest."""
    rows: int
    """Explained, in the group and the reference together."""
    value: float
    """The group's mean raw output less the reference's, which `parts` add up to."""
    low: float
    high: float
    """Its interval, for this gap alone."""
    auc: float | None
    """How well the model's other features tell the group from the reference, out of fold."""
    parts: list[GapPart]
    """Every feature; the one that widens the gap most is first."""


class Protected(Part):
    column: str
    is_input: bool
    """The model reads the column itself."""
    reference: Slice | None
    """Null if the rows do not fill two groups."""
    gaps: list[Gap]
    is_rounded: bool = False
    """The parts are, since another column's groups differ from these by only a few rows."""
