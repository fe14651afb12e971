"""What differs between two records."""

from typing import Literal

from pydantic import JsonValue

from reportgen.record.common import Part
from reportgen.terms import Method

Cause = Literal["model", "data", "train", "settings", "versions"]


class Change(Part):
    """A difference in what went in. `old` or `new` is null where one record lacks the item."""

    kind: Literal["input", "input_resaved", "setting_asked", "setting_used", "version"]
    subject: str
    """The input's role, the setting's key or the library's name."""
    old: JsonValue
    new: JsonValue


class Movement(Part):
    """A difference in what came out."""

    kind: Literal["leader", "verdict", "share", "rank", "score", "check", "feature"]
    subject: str
    """The feature, metric or check; empty for a leader."""
    method: Method | None = None
    trial: str | None = None
    """In an experiment, such as "rho=0.9, seed=2"."""
    old: JsonValue
    new: JsonValue
    counts: bool
    """Whether it is beyond tolerance, or of a kind that always counts."""


class SharePair(Part):
    """A feature's share in both records; in an experiment, the mean over their common trials."""

    method: Method
    feature: str
    old: float
    new: float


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
    """Those that count first, then the largest."""
    largest_share_change: float
    shares: list[SharePair]
