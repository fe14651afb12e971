"""The analyses that refit. Each starts as soon as it can, and all share the workers."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from reportgen.record.review import Selection
from reportgen.studies.review.analyses import drops
from reportgen.studies.review.analyses.attribution import Explained
from reportgen.studies.review.analyses.fidelity import as_refitted, reproduce
from reportgen.studies.review.analyses.groups import Grouping
from reportgen.studies.review.analyses.noise import noise_line
from reportgen.studies.review.analyses.selection import sufficient_set
from reportgen.studies.review.analyses.shuffles import Shuffles
from reportgen.studies.review.analyses.stability import stability
from reportgen.studies.review.refits import training_rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.untested import untested
from reportgen.studies.review.verdicts import decide
from reportgen.tasks.runner import Runner, Start

Found = TypeVar("Found")


class Refitted:
    """Calling one of its results waits for it."""

    def __init__(self, subject: Subject, settings: Settings, runner: Runner, start: Start) -> None:
        self._subject, self._settings, self._runner, self._start = subject, settings, runner, start
        runner.progress.noun = "refits"
        if not isinstance(training_rows(subject, settings), Skip):
            runner.progress.expect(drops.LABEL, drops.usual_count(subject, settings))
        self.fidelity = start(lambda: reproduce(subject, settings, runner))
        self.selection = self._after_fidelity(self._select)
        self.stability = self._after_fidelity(stability, runner)

    def go_on(
        self, shap: Explained | Skip, order: list[int], grouping: Grouping, shuffles: Shuffles
    ) -> None:
        """Start those that wait for the reviewed model's own measures."""
        subject, runner = self._subject, self._runner
        if why := subject.unscored:
            self.verdicts = lambda: untested(subject.features, order, Skip(why))
        else:
            self.verdicts = self._after_fidelity(
                partial(decide, subject), order, grouping, shuffles, runner
            )
        self.noise = self._after_fidelity(noise_line, shap, order, runner)

    def _after_fidelity(self, analysis: Callable[..., Found], *more: Any) -> Callable[[], Found]:
        """It gets a subject that refits as cheaply as the check of fidelity allowed."""
        return self._start(
            lambda: analysis(as_refitted(self._subject, self.fidelity()), self._settings, *more)
        )

    def _select(self, subject: Subject, settings: Settings) -> Selection | Skip:
        found = self.fidelity()
        on_all = None if isinstance(found, Skip) else found.refitted
        return sufficient_set(subject, settings, self._runner, on_all)
