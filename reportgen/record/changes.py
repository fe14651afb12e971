"""What differs between two records."""

from typing import Literal

from pydantic import JsonValue

from reportgen.record.common import Part
from reportgen.record.review import Review
from reportgen.terms import Method, Task, Unit

Cause = Literal["model", "data", "train", "settings", "versions"]


class Change(Part):
    """A difference in what went in. `old` or `new` is null where one record lacks the item."""

    kind: Literal[
        "input", "input_resaved", "input_reread", "setting_asked", "setting_used", "version"
    ]
    """`input_resaved` is another file with the same content; `input_reread` is the reverse."""
    subject: str
    """The input's role, the setting's key or the library's name."""
    old: JsonValue
    new: JsonValue


class Movement(Part):
    """A difference in what came out. `old` or `new` is null where one record lacks the item."""

    kind: Literal[
        "leader", "verdict", "feature", "method", "condition", "check", "score", "share", "rank"
    ]
    """A `feature`, `method` or `condition` is in one record only, and that side holds true."""
    subject: str
    """The feature, group, method, condition, check or metric; empty for a leader."""
    method: Method | None = None
    feature: str | None = None
    """Of a check that concerns one feature."""
    trial: str | None = None
    """In an experiment, such as "rho=0.9, seed=2"; with no seed, the mean over the seeds."""
    old: JsonValue
    new: JsonValue
    counts: bool
    """Whether it is beyond tolerance, or of a kind that always counts."""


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
