"""A set of columns that suffices: chosen on the training rows, and confirmed once on others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.measures.drop_column import cross_loss, refit_without
from reportgen.measures.intervals import Family
from reportgen.measures.metrics import Metric, metric_for
from reportgen.measures.permutation import shuffle_losses
from reportgen.measures.predictions import Predicted, featureless
from reportgen.measures.sampling import generator
from reportgen.measures.splitting import Fold, cut_folds, hold_out, keeps_apart
from reportgen.record.review import Selection, SelectionStep
from reportgen.studies.review.analyses.fidelity import ScoredJob
from reportgen.studies.review.refits import Job, may_decline, training_rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.subject import Subject
from reportgen.tasks.runner import Result, Runner
from reportgen.terms import MetricName

_LABEL = "Sufficient set"
_FOLDS = 2
_SHUFFLES = 3
_MANY_COLUMNS = 30
# Elimination goes on until this part of the gain is lost, so that the chart shows the fall.
_DEEPEST_FALL = 0.15
# The standard errors that the safer candidate should have to spare, and the bolder one.
_SPARES = (3.0, 0.5)


class _Step(NamedTuple):
    dropped: list[int]
    score: float
    loss: float  # against all columns
    error: float


@dataclass(frozen=True)
class _EliminationJob(Job):
    folds: list[Fold]
    metric: MetricName
    seed: int


def sufficient_set(
    subject: Subject, settings: Settings, runner: Runner, on_all: Predicted | None = None
) -> Selection | Skip:
    """`on_all` is the held-out rows' predictions by a refit on all columns, if one was made."""
    if isinstance(training := training_rows(subject, settings), Skip):
        return training
    model, metric, kind = subject.model, settings.verdict_metric, settings.stability.split
    if len(model.columns) < 2:
        return Skip("not_applicable")
    scored, is_recut = subject.held_out, not keeps_apart(training, subject.held_out)
    # The user's split would let a refit see the groups, or the times, it is scored on.
    if is_recut:
        rows = training.joined(scored)
        cut = hold_out(rows, kind, len(scored) / len(rows), settings.seed, has_classes=False)
        (training, scored), on_all = map(rows.take, cut), None
    folds = cut_folds(
        training, kind, _FOLDS, generator(settings.seed, "selection"), model.n_classes
    )
    folds = [fold for fold in folds if training.take(fold.scored).varies]
    if not folds or not scored.varies:
        return Skip("too_few_rows")

    job = _EliminationJob(model, subject.outputs, training, folds, metric.name, settings.seed)
    trivial = [featureless(model, training.take(a), training.take(b)) for a, b in folds]
    baseline = float(np.mean([each.score(metric) for each in trivial]))
    steps = _eliminate(job, metric, baseline, runner)
    runner.progress.expect(_LABEL, 0)
    if isinstance(steps, Skip):
        return steps
    family = Family.on(scored, metric.name, 1, settings.verdicts.alpha)
    margin = settings.verdicts.margin * metric.loss_of(steps[0].score, baseline)
    scale = np.sqrt(sum(len(fold.scored) for fold in folds) / len(scored))
    candidates = _candidates(steps[1:], margin, family, scale)

    confirming = ScoredJob(model, subject.outputs, training, scored)
    sets = [*([] if on_all else [[]]), *(step.dropped for step in candidates)]
    results = [*([on_all] if on_all else []), *confirming.without(runner, _LABEL, sets, 2)]
    if skip := next((result for result in results if isinstance(result, Skip)), None):
        return skip
    full, *with_fewer = (r for r in results if not isinstance(r, Skip))
    constant_score = featureless(model, training, scored).score(metric)
    margin = settings.verdicts.margin * max(metric.loss_of(full.score(metric), constant_score), 0)
    # A gain is given no credit: on few rows, lucky gains would be all that is ever confirmed.
    losses = (each.loss_against(full, metric) for each in with_fewer)
    bounds = [max(loss, 0.0) + family.allowance(error) for loss, error in losses]
    # The bolder set counts only if the safer one passed. A fixed order needs no correction.
    last = -1 if max(bounds) <= margin else 0
    chosen, fewer, bound = candidates[last], with_fewer[last], bounds[last]
    return Selection(
        confirmed=bound <= margin,
        kept=[name for c, name in enumerate(subject.features) if c not in chosen.dropped],
        recut=is_recut,
        rows=len(scored),
        full_score=full.score(metric),
        score=fewer.score(metric),
        high=bound,
        margin=margin,
        steps=[
            SelectionStep(columns=len(model.columns) - len(step.dropped), score=step.score)
            for step in steps
        ],
    )


def _eliminate(
    job: _EliminationJob, metric: Metric, baseline: float, runner: Runner
) -> list[_Step] | Skip:
    """Nested sets, from all columns down: each lacks those that the one before relied on least."""
    kept, steps, reference = np.arange(len(job.model.columns)), list[_Step](), list[Result]()
    sizes = _sizes(len(kept))
    runner.progress.expect(_LABEL, len(sizes) * len(job.folds))
    for done, following in enumerate([*sizes[1:], 0]):
        dropped = np.setdiff1d(np.arange(len(job.model.columns)), kept).tolist()
        items = [[fold, dropped] for fold in range(len(job.folds))]
        found = job.run(runner, _LABEL, _refit, items, ahead=len(sizes) - done + 2)
        results = [result for result in found if not isinstance(result, Skip)]
        if len(results) < len(found):
            return steps if steps[1:] else next(r for r in found if isinstance(r, Skip))
        reference = reference or results
        score = float(np.mean([result["score"] for result in results]))
        paired = [a["influence"] - b["influence"] for a, b in zip(results, reference, strict=True)]
        error = cross_loss(job.training, [fold.scored for fold in job.folds], paired).error
        best = steps[0].score if steps else score
        steps.append(_Step(dropped, score, metric.loss_of(best, score), error))
        if dropped and steps[-1].loss > _DEEPEST_FALL * metric.loss_of(best, baseline):
            break
        reliance = np.sum([result["shuffled"] for result in results], axis=0)
        kept = np.sort(kept[np.argsort(reliance, kind="stable")[len(kept) - following :]])
    return steps


def _sizes(columns: int) -> list[int]:
    going = max(columns // (3 if columns > _MANY_COLUMNS else 5), 1)
    return [columns, *_sizes(columns - going)] if columns else []


@may_decline
def _refit(job: _EliminationJob, item: tuple[int, list[int]]) -> Result:
    index, dropped = item
    learned, scored = map(job.training.take, job.folds[index])
    found, refitted = refit_without(job.model, learned, scored, dropped)
    assert refitted
    metric, rows = metric_for(job.model.task, job.metric), scored.without(dropped)
    shuffled = [
        shuffle_losses(part, rows, metric, repeats=_SHUFFLES, seed=job.seed).losses
        for part in refitted.parts
    ]
    weights = scored.full_weights / scored.full_weights.mean()
    return {
        "score": found.score(metric),
        # `cross_loss` weighs the rows itself.
        "influence": found.influence(metric) / np.where(weights > 0, weights, 1),
        "shuffled": np.mean(shuffled, axis=(0, 2)),
    }


def _candidates(steps: list[_Step], margin: float, family: Family, scale: float) -> list[_Step]:
    """For each spare, the smallest set that should pass with it, or else the likeliest to pass.

    `scale` turns an error on the training rows into one on the confirming rows.
    """

    def smallest(spare: float) -> _Step:
        limits = [
            max(step.loss, 0.0) + family.allowance(step.error * scale) + spare * step.error * scale
            for step in steps
        ]
        passing = [step for step, limit in zip(steps, limits, strict=True) if limit <= margin]
        return passing[-1] if passing else steps[np.argmin(limits)]

    safer, bolder = map(smallest, _SPARES)
    return [safer, bolder] if len(bolder.dropped) > len(safer.dropped) else [safer]
