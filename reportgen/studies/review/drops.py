"""What a refit loses without a feature or a group, and which columns take over."""

from dataclasses import dataclass, field

import numpy as np

from reportgen.errors import UnsupportedModelError
from reportgen.measures.intervals import standard_error
from reportgen.measures.weighted import correlation
from reportgen.models.base import Floats
from reportgen.record.review import Effect, RefitFidelity
from reportgen.studies.review.context import Context
from reportgen.studies.review.grouping import Grouping
from reportgen.studies.review.performance import Predicted
from reportgen.studies.review.refit_tasks import DropJob, refit_without
from reportgen.studies.review.sampling import random_rows, weights_at
from reportgen.studies.review.shuffles import Columns, Shuffles, family
from reportgen.studies.review.subject import Split
from reportgen.tasks.runner import Result

_TRACED_ROWS = 300
_TRACED_CELLS = 500_000
_STAND_INS = 3
_LEAST_TAKEOVER = 0.1
_LEAST_CORRELATION = 0.2


@dataclass(frozen=True)
class Drop:
    effect: Effect
    loss: float  # in the review's metric
    stand_ins: list[int] = field(default_factory=list)


def most_drops(context: Context, shuffles: Shuffles) -> int:
    """`refit.max_features`, which for a costly model is by default no more than verdicts need."""
    settings = context.config.refit
    if "max_features" in settings.model_fields_set or not context.has_costly_refits:
        return settings.max_features
    hurting = [columns for columns in shuffles.effects if shuffles.hurts(columns)]
    features = sum(len(columns) == 1 for columns in hurting)
    groups = len(hurting) - features + len(context.config.groups.named)
    return min(max(features, groups, 1), settings.max_features)


def choose_drops(context: Context, shuffles: Shuffles, grouping: Grouping) -> list[Columns]:
    """At most `most_drops` features and as many groups, the most relied on first.

    Those whose shuffle hurts come before all others, since only their verdicts turn on a refit.
    """
    named = {group.columns for group in grouping.groups if group.association is None}

    def priority(columns: Columns) -> tuple[bool, bool, float]:
        return columns not in named, not shuffles.hurts(columns), -shuffles.effects[columns].value

    ranked, most = sorted(shuffles.effects, key=priority), most_drops(context, shuffles)
    return [c for c in ranked if len(c) == 1][:most] + [c for c in ranked if len(c) > 1][:most]


class Dropper:
    """Compares refits that lack columns with a refit on all of them, never with the model itself.

    Raises UnsupportedModelError if the model cannot be trained again.
    """

    def __init__(self, context: Context, training: Split, grouping: Grouping) -> None:
        model, tested = context.model, context.tested
        rows = min(_TRACED_ROWS, max(50, _TRACED_CELLS // (len(model.columns) * model.n_outputs)))
        rows = min(rows, context.workload.extra_rows())
        self._context, self._grouping = context, grouping
        self._job = DropJob(
            model=model,
            view=context.view,
            classes=len(context.subject.classes),
            train=training,
            tested=tested,
            metric=context.metric.name,
            verdict_metric=context.verdict_metric.name,
            traced=random_rows(tested, rows, context.generator("explained")),
        )
        self._fingerprint = self._job.fingerprint()
        [self._full] = self._run("Refit on all columns", [()])
        if "unsupported" in self._full:
            raise UnsupportedModelError(self._full["unsupported"])
        self.seconds: float = self._full["seconds"]
        self.full = Predicted(tested, self._full["predictions"])

    def refitted(self, sets: list[Columns]) -> list[Columns]:
        """Those that take a refit.

        An exact copy can take a dropped column's place, which gives back the full refit. Really
        dropping it would only measure how often column subsampling offers the same information.
        """
        return [columns for columns in sets if not self._grouping.copies_outside(columns)]

    def drop(self, sets: list[Columns], family_size: int) -> dict[Columns, Drop]:
        context, full, together = self._context, self._full, family(self._context, family_size)
        drops = {
            columns: Drop(together.effect(0.0, 0.0), 0.0, copies[:_STAND_INS])
            for columns in sets
            if (copies := self._grouping.copies_outside(columns))
        }
        refitted = self.refitted(sets)
        for columns, result in zip(refitted, self._run("Drop-column", refitted), strict=True):
            if "unsupported" not in result:
                loss = context.verdict_metric.loss_of(
                    full["verdict_score"], result["verdict_score"]
                )
                error = standard_error(result["influence"] - full["influence"])
                drops[columns] = Drop(
                    effect=together.effect(loss, error),
                    loss=context.metric.loss_of(full["score"], result["score"]),
                    stand_ins=self._stand_ins(columns, result),
                )
        return drops

    def fidelity(self, reviewed: Predicted) -> RefitFidelity:
        ours, theirs, weights = self.full.predictions, reviewed.predictions, reviewed.split.weights
        if self._context.model.task == "binary":
            ours, theirs = ours[:, 1], theirs[:, 1]
        elif weights is not None and ours.ndim == 2:
            weights = weights.repeat(ours.shape[1])
        return RefitFidelity(
            training_rows=len(self._job.train),
            score=self._full["score"],
            correlation=correlation(ours.ravel(), theirs.ravel(), weights),
            largest_difference=float(np.abs(ours - theirs).max()),
            mean_difference=self._context.gate.mean(
                np.abs(ours - theirs).reshape(len(ours), -1).mean(axis=1), reviewed.split.weights
            ),
            assumed_defaults=self._context.model.assumes_defaults,
        )

    def _run(self, label: str, sets: list[Columns]) -> list[Result]:
        return self._context.runner.map(
            label,
            refit_without,
            self._job,
            [[*sorted(columns)] for columns in sets],
            fingerprint=self._fingerprint,
        )

    def _stand_ins(self, columns: Columns, result: Result) -> list[int]:
        if "traces" in result and "traces" in self._full:
            weights = weights_at(self._job.tested, self._job.traced)
            if heirs := _heirs(columns, self._full["traces"], result["traces"], weights):
                return heirs
        group = self._grouping.group_of(columns[0])
        if group is None or group.association is None:
            return []
        return [column for column in group.columns if column not in columns][:_STAND_INS]


def _heirs(dropped: Columns, before: Floats, after: Floats, weights: Floats | None) -> list[int]:
    """The columns whose SHAP values, (rows, columns, outputs), take on those of the dropped."""
    weights = np.ones(len(before)) if weights is None else weights
    change = after.astype(float) - before
    change = (change - np.average(change, axis=0, weights=weights)) * np.sqrt(weights)[
        :, None, None
    ]
    lost = -change[:, list(dropped)].sum(axis=1)
    overlap, lost_size = np.einsum("rco,ro->c", change, lost), np.square(lost).sum()
    # A large column's values shift in any refit, so the shift must also follow what was lost.
    follows = overlap > _LEAST_CORRELATION * np.sqrt(np.square(change).sum(axis=(0, 2)) * lost_size)
    heirs = np.flatnonzero(follows & (overlap > _LEAST_TAKEOVER * lost_size)).tolist()
    return sorted(set(heirs) - set(dropped), key=lambda c: (-overlap[c], c))[:_STAND_INS]
