"""What refits lose without some columns, by cross-validation over all rows.

A refit that lacks columns is compared with one that has them all, on the same rows and with the
same seed, and never with the reviewed model itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from reportgen.measures.drop_column import (
    CrossLoss,
    cross_loss,
    heirs,
    refit_metric,
    refit_without,
    row_losses,
    traces,
)
from reportgen.measures.intervals import Family
from reportgen.measures.metrics import metric_for
from reportgen.measures.predictions import featureless
from reportgen.measures.sampling import generator, random_rows
from reportgen.measures.splitting import Fold, cut_folds
from reportgen.record.review import DropDesign, Effect
from reportgen.rows import Floats, Indices
from reportgen.studies.review.analyses.groups import Columns
from reportgen.studies.review.refits import Job, may_decline, training_rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.subject import Subject
from reportgen.tasks.runner import Result, Runner
from reportgen.terms import MetricName

LABEL = "Drop-column"
_FOLDS = 3
_CUTS, _SHORT_CUTS = 2, 4  # short refits have more luck to average out
_ROUNDS = 4  # of drops, each of which waits for the one before: the usual most
_IN_ALL = 1.5  # refits for each of the first round, for the estimate of the time left
_TRACED_ROWS = 300
_TRACED_CELLS = 500_000


@dataclass(frozen=True)
class _FoldJob(Job):
    """Its `training` rows are all rows."""

    folds: list[Fold]
    seeds: list[int]
    metric: MetricName
    refit_metric: MetricName
    traced: Indices  # the rows whose SHAP values, in the first fold, show which columns take over


@may_decline
def _refit(job: _FoldJob, item: tuple[int, list[int]]) -> Result:
    index, dropped = item
    learned, scored = map(job.training.take, job.folds[index])
    found, refitted = refit_without(job.model, learned, scored, dropped, job.seeds[index])
    result: Result = {
        "losses": row_losses(found, job.refit_metric),
        "score": found.score(metric_for(job.model.task, job.metric)) if scored.varies else None,
    }
    if index == 0 and refitted and len(job.traced):
        result["traces"] = traces(refitted, job.training.take(job.traced), dropped, job.outputs)
    return result


def usual_count(subject: Subject, settings: Settings) -> int:
    """Of refits, for the estimate of the time left."""
    return _FOLDS * (min(len(subject.features), settings.refit.max_features) + 2)


@dataclass
class Dropper:
    """Drops sets of columns on demand, in one cut of the rows into folds, or several."""

    settings: Settings
    runner: Runner
    job: _FoldJob
    cuts: list[list[int]]  # the folds of each
    results: dict[Columns, dict[int, Result]] = field(default_factory=dict)  # by fold
    losses: dict[Columns, CrossLoss] = field(default_factory=dict)
    inflation: float = 1.0  # of every error, for the noise of training

    @classmethod
    def of(cls, subject: Subject, settings: Settings, runner: Runner) -> "Dropper | Skip":
        if isinstance(training := training_rows(subject, settings), Skip):
            return training
        model, rows, kind = (
            subject.model,
            training.joined(subject.held_out),
            settings.stability.split,
        )
        rng = generator(settings.seed, "drops")
        # Each refit learns from no more rows than the model did. Time allows only one cut.
        has_more = model.refit_length and not settings.refit.is_costly
        first, *others = (
            cut_folds(rows, kind, _FOLDS, rng, model.n_classes, most_learned=len(training))
            for _ in range(_SHORT_CUTS if has_more else _CUTS)
        )
        if not first:
            return Skip("too_few_rows")
        every = [first] if kind == "time" else [first, *others]
        folds, ends = [fold for cut in every for fold in cut], np.cumsum([0, *map(len, every)])
        count = min(_TRACED_ROWS, max(50, _TRACED_CELLS // (len(model.columns) * model.n_outputs)))
        traced = random_rows(rows.take(first[0].scored), min(count, settings.extra_rows), rng)
        job = _FoldJob(
            model,
            subject.outputs,
            rows,
            folds,
            rng.integers(2**31, size=len(folds)).tolist(),
            settings.metric.name,
            refit_metric(model.task, settings.metric.name),
            first[0].scored[traced],
        )
        cuts = [[*range(start, end)] for start, end in pairwise(ends)]
        return cls(settings, runner, job, cuts)

    def start(self, sets: Sequence[Columns]) -> Skip | None:
        """The first drops, whose spread between folds also measures the noise of training."""
        self.runner.progress.expect(LABEL, round(_IN_ALL * len(self.cuts[0]) * (len(sets) + 1)))
        skip = self.drop(sets, ahead=_ROUNDS)
        if not self.results[()]:
            return skip
        ratios = [loss.spread_ratio for loss in self.losses.values() if loss.spread_ratio]
        self.inflation = max(float(np.mean(ratios or [1.0])), 1.0) ** 0.5
        return None

    def drop(self, sets: Sequence[Columns], cut: int = 0, ahead: int = 2) -> Skip | None:
        """Returns why a refit failed, if one did. A set that fails in a fold gets no loss."""
        wanted = [
            (columns, fold)
            for columns in dict.fromkeys([(), *sets] if sets or not self.results else [])
            for fold in self.cuts[cut]
            if fold not in self.results.setdefault(columns, {})
        ]
        items = [[fold, sorted(columns)] for columns, fold in wanted]
        found = self.job.run(self.runner, LABEL, _refit, items, ahead)
        for (columns, fold), result in zip(wanted, found, strict=True):
            if not isinstance(result, Skip):
                self.results[columns][fold] = result
        for columns in sets:
            if paired := self._paired(columns):
                differences = [own["losses"] - full["losses"] for _, own, full in paired]
                scored = [self.job.folds[fold].scored for fold, _, _ in paired]
                self.losses[columns] = cross_loss(self.job.training, scored, differences)
        return next((result for result in found if isinstance(result, Skip)), None)

    def errors_above_zero(self, columns: Columns) -> float:
        loss = self.losses[columns]
        return loss.value / (loss.error * self.inflation) if loss.error else 0.0

    def effect(self, columns: Columns, family_size: float = 1) -> Effect:
        """The lower bound holds for a family of that size, and the upper one for this set alone."""
        loss, alpha = self.losses[columns], self.settings.verdicts.alpha
        family = Family.on(self.job.training, self.job.refit_metric, family_size, alpha)
        error = loss.error * self.inflation
        found = replace(family, freedom=min(family.freedom, loss.freedom)).effect(loss.value, error)
        found.high = found.value + family.allowance(error) * (found.high > found.value)
        return found

    def score_loss(self, columns: Columns) -> float:
        """In the review's own metric, as the mean over the folds."""
        metric = self.settings.metric
        losses = [
            metric.loss_of(full["score"], own["score"])
            for _, own, full in self._paired(columns)
            if full["score"] is not None
        ]
        return float(np.mean(losses or [0.0]))

    def heirs(self, columns: Columns) -> list[int]:
        before, after = (self.results[c].get(0, {}).get("traces") for c in ((), columns))
        if before is None or after is None:
            return []
        return heirs(columns, before, after, self.job.training.full_weights[self.job.traced])

    def design(self) -> DropDesign:
        rows, first = self.job.training, [f for f in self.cuts[0] if f in self.results[()]]
        folds = [self.job.folds[fold] for fold in first]
        gains = [self._trivial(self.job.folds[f]) - self.results[()][f]["losses"] for f in first]
        gain = max(cross_loss(rows, [fold.scored for fold in folds], gains).value, 0.0)
        return DropDesign(
            metric=self.job.refit_metric,
            split=self.settings.stability.split,
            folds=len(folds),
            scored_rows=sum(len(fold.scored) for fold in folds),
            learned_rows=round(np.mean([len(fold.learned) for fold in folds])),
            gain=gain,
            margin=self.settings.verdicts.margin * gain,
            refits=sum(map(len, self.results.values())),
        )

    def _trivial(self, fold: Fold) -> Floats:
        learned, scored = map(self.job.training.take, fold)
        return row_losses(featureless(self.job.model, learned, scored), self.job.refit_metric)

    def _paired(self, columns: Columns) -> list[tuple[int, Result, Result]]:
        own, full = self.results[columns], self.results[()]
        if any(fold in full and fold not in own for fold in self.cuts[0]):
            return []
        return [(fold, own[fold], full[fold]) for fold in own if fold in full]
