"""The analyses that a review leaves out, and why."""

from dataclasses import dataclass, field
from typing import TypeVar

from reportgen.models.base import Capability, Model
from reportgen.record.review import Analysis, Skipped, SkipReason

Result = TypeVar("Result")


@dataclass(frozen=True)
class Skip:
    """What an analysis returns in place of its result. Those that need the result pass it on."""

    reason: SkipReason
    detail: str | None = None


def unless_able(model: Model, capability: Capability) -> Skip | None:
    return Skip("unsupported", why) if (why := model.lacks(capability)) else None


@dataclass
class Skips:
    listed: list[Skipped] = field(default_factory=list)

    def unless(self, analysis: Analysis, result: Result | Skip) -> Result | None:
        """The result; or None, with a note of why there is none."""
        if not isinstance(result, Skip):
            return result
        self.listed.append(Skipped(analysis=analysis, reason=result.reason, detail=result.detail))
        return None
