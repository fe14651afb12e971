"""What a refit loses without a feature or a group, and which columns take over."""

import time
from dataclasses import dataclass, field

import numpy as np

from reportgen.measures.drop_column import heirs, refit_without, traces
from reportgen.measures.intervals import Family
from reportgen.measures.predictions import Predicted, predicted
from reportgen.measures.sampling import generator, random_rows
from reportgen.measures.weighted import correlation
from reportgen.record.review import Effect, RefitFidelity
from reportgen.rows import Indices, Rows
from reportgen.studies.review.analyses.groups import Columns, Grouping
from reportgen.studies.review.analyses.shuffles import Shuffles
from reportgen.studies.review.refits import Job, may_decline, training_rows
from reportgen.studies.review.settings import RefitSettings, Settings
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.subject import Subject
from reportgen.tasks.runner import Result, Runner

_TRACED_ROWS = 300
_TRACED_CELLS = 500_000
_STAND_INS = 3


@dataclass(frozen=True)
class Drop:
    effect: Effect
    loss: float  # in the review's metric
    stand_ins: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Drops:
    """Refits that lack columns are compared with a refit on all, never with the model itself."""

    by_columns: dict[Columns, Drop]
    reviewed: Predicted
    refitted: Predicted  # on all columns
    fidelity: RefitFidelity


@dataclass(frozen=True)
class _DropJob(Job):
    scored: Rows
    traced: Indices  # the scored rows whose SHAP values show which columns take over


def drop_columns(
    subject: Subject, settings: Settings, grouping: Grouping, shuffles: Shuffles, runner: Runner
) -> Drops | Skip:
    if isinstance(training := training_rows(subject, settings), Skip):
        return training
    model, scored = subject.model, subject.held_out
    count = min(_TRACED_ROWS, max(50, _TRACED_CELLS // (len(model.columns) * model.n_outputs)))
    traced = random_rows(
        scored, min(count, settings.extra_rows), generator(settings.seed, "explained")
    )
    job = _DropJob(model, subject.outputs, training, scored, traced)
    [full] = job.run(runner, "Refit on all columns", _refit_without, [[]])
    if isinstance(full, Skip):
        return full

    sets = _choose(settings.refit, shuffles, grouping)
    family = Family.on(scored, settings.verdict_metric.name, len(sets), settings.verdicts.alpha)
    # An exact copy can take a dropped column's place, which gives back the full refit. Really
    # dropping it would only measure how often column subsampling offers the same information.
    drops = {
        columns: Drop(family.effect(0.0, 0.0), 0.0, copies[:_STAND_INS])
        for columns in sets
        if (copies := grouping.copies_outside(columns))
    }
    sets = [columns for columns in sets if columns not in drops]
    runner.estimate(len(sets), full["seconds"], "refit.max_features sets their number.")
    reference = Predicted(scored, full["predictions"])
    results = job.run(runner, "Drop-column", _refit_without, [[*sorted(c)] for c in sets])
    for columns, result in zip(sets, results, strict=True):
        if not isinstance(result, Skip):
            without = Predicted(scored, result["predictions"])
            drops[columns] = Drop(
                effect=family.effect(*without.loss_against(reference, settings.verdict_metric)),
                loss=without.loss_against(reference, settings.metric)[0],
                stand_ins=_stand_ins(columns, full, result, scored.full_weights[traced], grouping),
            )
    reviewed = predicted(model, scored, threads=runner.jobs)
    return Drops(drops, reviewed, reference, _fidelity(job, reviewed, reference, settings))


@may_decline
def _refit_without(job: _DropJob, dropped: list[int]) -> Result:
    started = time.perf_counter()
    without, refitted = refit_without(job.model, job.training, job.scored, dropped)
    result = {"predictions": without.predictions, "seconds": time.perf_counter() - started}
    if refitted and refitted.has("shap"):
        result["traces"] = traces(refitted, job.scored.take(job.traced), dropped, job.outputs)
    return result


def _choose(settings: RefitSettings, shuffles: Shuffles, grouping: Grouping) -> list[Columns]:
    """At most `max_features` features and as many groups, the most relied on first.

    Those whose shuffle hurts come before all others, since only their verdicts turn on a refit.
    """
    named = {group.columns for group in grouping.groups if group.association is None}

    def priority(columns: Columns) -> tuple[bool, bool, float]:
        return columns not in named, not shuffles.hurts(columns), -shuffles.effects[columns].value

    ranked, most = sorted(shuffles.effects, key=priority), settings.max_features
    if settings.is_costly:
        ranked = [columns for columns in ranked if columns in named or shuffles.hurts(columns)]
    return [c for c in ranked if len(c) == 1][:most] + [c for c in ranked if len(c) > 1][:most]


def _stand_ins(
    columns: Columns, full: Result, without: Result, weights: np.ndarray, grouping: Grouping
) -> list[int]:
    is_traced = "traces" in full and "traces" in without
    found = heirs(columns, full["traces"], without["traces"], weights) if is_traced else []
    if not found and (group := grouping.group_of(columns[0])) and group.association is not None:
        found = [column for column in group.columns if column not in columns]
    return found[:_STAND_INS]


def _fidelity(
    job: Job, reviewed: Predicted, refitted: Predicted, settings: Settings
) -> RefitFidelity:
    ours, theirs, weights = refitted.predictions, reviewed.predictions, reviewed.rows.weights
    if job.model.task == "binary":
        ours, theirs = ours[:, 1], theirs[:, 1]
    elif weights is not None and ours.ndim == 2:
        weights = weights.repeat(ours.shape[1])
    return RefitFidelity(
        training_rows=len(job.training),
        score=refitted.score(settings.metric),
        correlation=correlation(ours.ravel(), theirs.ravel(), weights),
        largest_difference=float(np.abs(ours - theirs).max()),
        mean_difference=settings.gate.mean(
            np.abs(ours - theirs).reshape(len(ours), -1).mean(axis=1), reviewed.rows.weights
        ),
        assumed_defaults=job.model.assumes_defaults,
    )
