"""What some rows are like under a model, and how two sets of rows differ in that."""

from typing import Literal

from reportgen.record.common import Part
from reportgen.terms import Mode


class Mean(Part):
    value: float
    error: float
    """Its standard error. Rows of one group count as one."""
    spread: float
    """The standard deviation over the rows."""


class Level(Part):
    label: str
    part: float
    outcome: Mean | None
    """The target's rank in a regression, or else whether it is the first explained class."""


class Distribution(Part):
    """One column. No part of it rests on fewer people than the privacy minimum."""

    rows: float
    """As many independent rows would give these parts as precisely."""
    missing: float
    hidden: float = 0
    """A part this small is too few people, and so may stand here as 0."""
    edges: list[float] = []
    """Of a number: blurred quantiles, its blurred ends, and its commonest values."""
    below: list[float] = []
    up_to: list[float] = []
    """The part of the values that are below each edge, and that are not above it."""
    levels: list[Level] = []
    """Of a category: the commonest, each with its part of the values."""
    unnamed_limit: float = 0
    """The largest part that a level can have without being among `levels`."""


class FeatureSnapshot(Part):
    feature: str
    distribution: Distribution
    contributions: dict[Mode, list[Mean]]
    """Its SHAP values, by explained output."""
    share_errors: dict[Mode, float]
    """The standard error of its share over fresh samples of the explained rows."""


class Period(Part):
    """Dates, blurred as any extreme is."""

    start: str
    end: str


class Snapshot(Part):
    """All that a later record needs to tell how its rows differ from these."""

    rows: int
    period: Period | None
    predicted: list[Mean]
    """By explained output, on the target's scale."""
    observed: list[Mean]
    """Empty without a target."""
    raw: list[Mean]
    """The raw output of the explained rows. Empty, as `predicted` and all `contributions` are,
    if too few people stand behind the predictions."""
    features: list[FeatureSnapshot]


class Shift(Part):
    old: float
    new: float
    beyond_chance: bool
    counts: bool
    """It is beyond chance, and over a tenth of the standard deviation."""


Form = Literal["missing", "unseen", "range", "swap", "mix", "median", "shape"]


class FeatureDrift(Part):
    feature: str
    psi: float
    shap_shift: float | None
    """In its mean SHAP value for the drift's `output`. Null if the drift has no `mode`."""
    status: Literal["drifted", "slight", "unused", "steady"]
    """All but `steady` are beyond chance. `slight` is not material, and `unused` is in a column
    that the model does not use."""
    weight: float
    """How far its SHAP values moved, in standard deviations of the raw output."""
    missing_old: float
    missing_new: float
    outside: float
    """The part of the rows with a label or a value beyond the earlier ones; 0 if they are few."""
    form: Form | None
    """What changed most, unless it is steady."""
    levels: list[str]
    """The two of a `swap`, or the one whose part moved most in a `mix`."""
    old: float | None
    new: float | None
    """The missing part, the level's part or the median, as the form has it."""


class Drift(Part):
    """From earlier rows, or the training rows, to a review's held-out rows."""

    old_rows: int
    new_rows: int
    old_period: Period | None
    new_period: Period | None
    mode: Mode | None
    """The mode in which both sides have one model and one background, if there is any."""
    output: int
    """The index of the explained output whose mean prediction moved most."""
    raw_shift: float | None
    """In the mean raw output of the explained rows, which the SHAP shifts add up to."""
    prediction: Shift | None
    target: Shift | None
    features: list[FeatureDrift]
    """Those that moved beyond chance and are used come first; then by weight."""

    @property
    def drifted(self) -> list[FeatureDrift]:
        return [feature for feature in self.features if feature.status == "drifted"]
