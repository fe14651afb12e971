"""What differs between two records."""

from typing import Literal

from pydantic import JsonValue

from reportgen.record.common import Part
from reportgen.record.drift import Drift
from reportgen.record.review import Review
from reportgen.terms import Method, Mode, Task, Unit

Cause = Literal["model", "data", "train", "settings", "versions"]
MovementKind = Literal[
    "drift", "leader", "direction", "verdict", "feature", "method", "condition", "check", "score",
    "prediction", "target", "calibration", "segment", "gap", "share", "selection", "adverse",
    "reason", "interaction", "stability", "spread", "rank",
]  # fmt: skip


class Change(Part):
    """A difference in what went in. `old` or `new` is null where one record lacks the item."""

    kind: Literal[
        "input", "input_resaved", "input_reread", "setting_asked", "setting_used", "version",
        "model", "parameter",
    ]  # fmt: skip
    """`input_resaved` is another file with the same content; `input_reread` is the reverse."""
    subject: str
    """The input's role, or the name of the setting, library, fact of the model or parameter."""
    old: JsonValue
    new: JsonValue


class Movement(Part):
    """A difference in what came out. `old` or `new` is null where one record lacks the item."""

    kind: MovementKind
    """A `feature`, `method` or `condition` is in one record only, and that side holds true.
    `prediction` and `target` are means, and `calibration` is the first less the second.
    `stability` is a share's mean over refits, and `spread` its range."""
    subject: str
    """The feature, group, pair, column, method, condition, check or metric, if it has one."""
    level: str | None = None
    """The segment, the protected group or the class."""
    leaders: list[str] = []
    """Of a leader: `old` and `new` again, each empty if there is none."""
    method: Method | None = None
    feature: str | None = None
    """Of a check that concerns one feature."""
    trial: str | None = None
    """In an experiment, such as "rho=0.9, seed=2"; with no seed, the mean over the seeds."""
    old: JsonValue
    new: JsonValue
    counts: bool
    """Whether it makes the results differ."""
    chance: float | None = None
    """How far chance alone may move it, over all that is compared, if that was allowed for."""


class SharePair(Part):
    """A feature's share in both records; in an experiment, the mean over the compared trials."""

    method: Method
    feature: str
    old: float
    new: float


class Reviewed(Part):
    """What a review's numbers are about."""

    target: str
    task: Task
    unit: Unit
    outputs: list[str]

    @classmethod
    def of(cls, review: Review) -> "Reviewed":
        data, model = review.data, review.model
        outputs = [data.positive_class] if data.positive_class else data.classes
        return cls(target=data.target, task=model.task, unit=model.unit, outputs=outputs)


class ScoreChange(Part):
    metric: str
    old: float | None
    new: float | None
    difference: float | None = None
    """New less old, on the rows that `low` and `high` are of."""
    low: float | None = None
    high: float | None = None
    """The 95% interval of the difference, for this score alone."""
    is_paired: bool = False
    beyond_chance: bool | None = None
    """Null if the records cannot tell, or nothing was left to chance."""


class Paired(Part):
    """Two models' predictions for the same rows."""

    rows: int
    material: float
    """A prediction that moves further has moved materially."""
    moved: float | None
    """The part of the rows whose prediction did. Null if there are some, but too few to show."""
    mode: Mode | None
    explained_rows: int
    contributions: dict[str, float]
    """By feature, the largest first: the mean |change| of a row's SHAP value."""


class Comparison(Part):
    old_id: str
    new_id: str
    old_created: str
    new_created: str
    share_tolerance: float
    score_tolerance: float
    agree: bool
    causes: list[Cause]
    """The kinds of thing that differ in what went in. The records cannot show more than that."""
    changes: list[Change]
    movements: list[Movement]
    """Those that count first; then by kind, in the order above; then the largest."""
    largest_share_change: float
    shares: list[SharePair]
    with_templates: list[str] = []
    """The ids of those of the two records that hold custom templates."""
    reviewed: Reviewed | None = None
    """Of the later review. Experiments have none of the fields from here on, but the labels."""
    same_model: bool | None = None
    same_rows: bool | None = None
    """Of the held-out rows."""
    allows_for_chance: bool = False
    scores: list[ScoreChange] = []
    """The later review's metric first."""
    drift: Drift | None = None
    """From the earlier held-out rows to the later, if they are others and both have a snapshot."""
    paired: Paired | None = None
    """Of two models on the same rows, if both records came with their `rows.parquet`."""
    parameters: list[Change] = []
    """What differs between two models."""
    labels: dict[str, str] = {}
    """By column: its name for readers."""
