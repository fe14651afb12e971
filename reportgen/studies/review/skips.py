"""The analyses that a review leaves out, and why."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from reportgen.errors import UnsupportedModelError
from reportgen.record.review import Analysis, Skipped, SkipReason


@dataclass
class Skips:
    listed: list[Skipped] = field(default_factory=list)

    def add(self, *analyses: Analysis, reason: SkipReason, detail: str | None = None) -> None:
        self.listed += [Skipped(analysis=name, reason=reason, detail=detail) for name in analyses]

    def like(self, cause: Analysis, *analyses: Analysis) -> None:
        """Skip some analyses for the reason that `cause`, which they need, was skipped."""
        first = next(skipped for skipped in self.listed if skipped.analysis == cause)
        self.add(*analyses, reason=first.reason, detail=first.detail)

    @contextmanager
    def if_unsupported(self, *analyses: Analysis) -> Iterator[None]:
        try:
            yield
        except UnsupportedModelError as error:
            self.add(*analyses, reason="unsupported", detail=str(error))
