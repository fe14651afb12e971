"""Every analysis that trains the model again: planned and announced first, then run."""

from dataclasses import dataclass, field
from math import ceil

from reportgen.models.plumbing import quiet
from reportgen.record.review import Analysis, NoiseLine, RefitFidelity, Stability
from reportgen.studies.review.context import Context
from reportgen.studies.review.drops import Drop, Dropper, choose_drops, most_drops
from reportgen.studies.review.explained import Explained
from reportgen.studies.review.folds import Kind, cut_folds
from reportgen.studies.review.grouping import Grouping
from reportgen.studies.review.noise import choose_copies, noise_line
from reportgen.studies.review.performance import Predicted, predicted, target_varies
from reportgen.studies.review.shuffles import Columns, Shuffles
from reportgen.studies.review.skips import Skips
from reportgen.studies.review.stability import stability
from reportgen.studies.review.subject import Split

_ANALYSES: tuple[Analysis, ...] = ("drop_column", "noise_line", "stability")


@dataclass
class Refits:
    max_features: int = 0
    drops: dict[Columns, Drop] = field(default_factory=dict)
    fidelity: RefitFidelity | None = None
    compared: tuple[Predicted, Predicted] | None = None  # the reviewed model, and its full refit
    noise_line: NoiseLine | None = None
    stability: Stability | None = None


@dataclass(frozen=True)
class Refitter:
    context: Context
    order: list[int]
    grouping: Grouping
    shuffles: Shuffles
    explained: Explained | None
    kind: Kind
    skips: Skips

    def run(self) -> Refits:
        training = self.context.training
        if not self.context.config.refit.enabled:
            self.skips.add(*_ANALYSES, reason="disabled")
        elif training is None:
            self.skips.add(*_ANALYSES, reason="no_training_data")
        elif not target_varies(training):
            self.skips.add(*_ANALYSES, reason="too_few_rows")
        else:
            with self.skips.if_unsupported(*_ANALYSES), quiet():
                return self._run(training)
        return Refits()

    def _run(self, training: Split) -> Refits:
        context, explained = self.context, self.explained
        roles = cut_folds(context, training, self.kind)
        dropper = Dropper(context, training, self.grouping)
        sets = choose_drops(context, self.shuffles, self.grouping)
        copies = choose_copies(context.features, self.order) if explained else []
        folds = len(roles) if explained and len(roles) > 1 else 0
        count = len(dropper.refitted(sets)) + len(copies) + folds
        self._announce(count, dropper.seconds)

        reviewed = predicted(context, context.tested)
        refits = Refits(
            max_features=most_drops(context, self.shuffles),
            drops=dropper.drop(sets, family_size=len(sets)),
            fidelity=dropper.fidelity(reviewed),
            compared=(reviewed, dropper.full),
        )
        if explained is None:
            self.skips.like("shap", "noise_line", "stability")
            return refits
        with self.skips.if_unsupported("noise_line"):
            refits.noise_line = noise_line(context, training, explained, copies)
        if folds:
            with self.skips.if_unsupported("stability"):
                refits.stability = stability(context, training, self.kind, roles, self.order)
        else:
            repeats = context.config.stability.repeats
            self.skips.add("stability", reason="too_few_rows" if repeats else "disabled")
        return refits

    def _announce(self, count: int, seconds_each: float) -> None:
        runner = self.context.runner
        seconds = ceil(ceil(count / runner.jobs) * seconds_each)
        estimate = f"{seconds} s" if seconds < 120 else f"{round(seconds / 60)} min"
        runner.announce(
            f"{count} more refits, about {estimate} unless cached. "
            "refit.max_features and stability.repeats set their number."
        )
