"""What a record keeps of those that came before it in its output folder."""

from reportgen.record.common import Part
from reportgen.record.drift import Period
from reportgen.terms import Method, MetricName


class Milestone(Part):
    """One record's score and shares. Of an experiment, the means over all its trials."""

    id: str
    created: str
    period: Period | None
    metric: MetricName
    score: float | None
    low: float | None
    high: float | None
    """The score's 95% interval, if that record has one."""
    method: Method
    shares: dict[str, float]
    """Of the features that lead in the newest record."""
