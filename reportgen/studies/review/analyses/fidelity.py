"""How closely a refit on the training rows, with all columns, reproduces the reviewed model.

That also decides whether cheaper refits may stand in for the model in the other analyses.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import starmap

import numpy as np

from reportgen.measures.drop_column import cross_loss, refit_metric, row_losses
from reportgen.measures.intervals import Family
from reportgen.measures.metrics import Metric
from reportgen.measures.predictions import Predicted, featureless, predicted
from reportgen.measures.refitting import pooled, refit
from reportgen.measures.rounding import find_levels, rounded
from reportgen.measures.weighted import correlation
from reportgen.models.base import Length
from reportgen.record.review import RefitFidelity, Shortening
from reportgen.rows import Rows
from reportgen.studies.review.checks import skill
from reportgen.studies.review.refits import Job, may_decline, training_rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.shortening import lengths_from
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.subject import Subject
from reportgen.tasks.runner import Result, Runner

_LABEL = "Refit on all columns"
_MATERIAL_SKILL = 0.02
_ERRORS = 2.0
_AHEAD = 100  # every other refit waits for this one


@dataclass(frozen=True)
class Reproduced:
    subject: Subject  # whose model refits, and whose rows are rounded, as for this refit
    reviewed: Predicted
    refitted: Predicted
    summary: RefitFidelity


@dataclass(frozen=True)
class ScoredJob(Job):
    scored: Rows

    def without(
        self, runner: Runner, label: str, sets: list[list[int]], ahead: float = 1.0
    ) -> list[Predicted | Skip]:
        """The predictions of a refit without each set of columns."""
        return [
            r if isinstance(r, Skip) else pooled(self.model, self.scored, r["predictions"])
            for r in self.run(runner, label, _predict_without, sets, ahead)
        ]


@may_decline
def _predict_without(job: ScoredJob, dropped: list[int]) -> Result:
    refitted = refit(job.model, job.training.without(dropped))
    return {"predictions": refitted.predictions(job.scored.without(dropped))}


def as_refitted(subject: Subject, reproduced: Reproduced | Skip) -> Subject:
    """The subject for the analyses that refit."""
    return subject if isinstance(reproduced, Skip) else reproduced.subject


def reproduce(subject: Subject, settings: Settings, runner: Runner) -> Reproduced | Skip:
    if isinstance(training := training_rows(subject, settings), Skip):
        return training
    reviewed = predicted(subject.model, subject.held_out, threads=runner.jobs)
    trivial = featureless(subject.model, training, subject.held_out)

    @cache
    def attempt(length: Length | None, levels: int | None) -> Reproduced | Skip:
        cheaper = _cheaper(subject, length, levels)
        job = ScoredJob(cheaper.model, subject.outputs, cheaper.known, cheaper.held_out)
        if isinstance(found := job.without(runner, _LABEL, [[]], _AHEAD)[0], Skip):
            return found
        summary = _summary(cheaper, levels, found, reviewed, settings)
        return Reproduced(cheaper, reviewed, found, summary)

    def differ(one: Predicted, other: Predicted) -> bool:
        return scores_differ(settings.metric, trivial, one, other)

    def first_like(aim: Predicted) -> Reproduced | None:
        made = (each for each in starmap(attempt, cheap) if not isinstance(each, Skip))
        return next((each for each in made if not differ(each.refitted, aim)), None)

    *cheap, standard = _savings(subject, reviewed, trivial, settings)
    if found := first_like(reviewed):
        return found
    full = attempt(*standard)
    if isinstance(full, Skip) or not differ(full.refitted, reviewed):
        return full
    # The cause lies elsewhere, as in other training rows, so the full refit sets the standard.
    return first_like(full.refitted) or full


def _savings(
    subject: Subject, reviewed: Predicted, trivial: Predicted, settings: Settings
) -> list[tuple[Length | None, int | None]]:
    """The lengths and levels to try, the cheapest first. The last has only what was asked for."""
    asked, levels = settings.refit, settings.refit.levels
    if levels and asked.levels_adapt and not _bears_rounding(subject, reviewed, trivial, settings):
        levels = None
    lengths: list[Length | None] = [asked.length]
    if asked.length and asked.length_adapts:
        lengths = [*lengths_from(subject.model, asked.length)]
    last = (None if asked.length_adapts else asked.length, None if asked.levels_adapt else levels)
    return [*dict.fromkeys([*((length, levels) for length in lengths), last])]


def _cheaper(subject: Subject, length: Length | None, levels: int | None) -> Subject:
    if length:
        subject = replace(subject, model=subject.model.refitting_at(length))
    if not levels:
        return subject
    found = find_levels(subject.model, subject.known, levels)
    train, held_out = (rounded(rows, found) for rows in (subject.known, subject.held_out))
    return replace(subject, train=train, held_out=held_out)


def _bears_rounding(
    subject: Subject, reviewed: Predicted, trivial: Predicted, settings: Settings
) -> bool:
    """Whether the reviewed model is shown to rely little on what rounding takes away.

    A refit's score cannot tell: its luck is larger than a margin.
    """
    rows, metric = subject.held_out, refit_metric(subject.model.task, settings.metric.name)
    coarse = predicted(subject.model, _cheaper(subject, None, settings.refit.levels).held_out)
    own, every = row_losses(reviewed, metric), np.arange(len(rows))
    added = (row_losses(each, metric) - own for each in (coarse, trivial))
    loss, gain = (cross_loss(rows, [every], [each]) for each in added)
    allowance = Family.on(rows, metric, 1, settings.verdicts.alpha).allowance(loss.error)
    return max(loss.value, 0) + allowance <= settings.verdicts.margin * gain.value


def scores_differ(metric: Metric, trivial: Predicted, one: Predicted, other: Predicted) -> bool:
    """Materially, and beyond chance."""
    baseline = trivial.score(metric)
    first, second = (skill(metric.is_loss, each.score(metric), baseline) for each in (one, other))
    loss, error = one.loss_against(other, metric)
    return abs(first - second) > _MATERIAL_SKILL and abs(loss) > _ERRORS * error


def _summary(
    subject: Subject,
    levels: int | None,
    refitted: Predicted,
    reviewed: Predicted,
    settings: Settings,
) -> RefitFidelity:
    model, rows = subject.model, reviewed.rows
    short, own = model.refit_length, model.length
    explained = slice(1, None) if model.task == "binary" else slice(None)
    ours, theirs = (
        s.predictions.reshape(len(rows), -1)[:, explained] for s in (refitted, reviewed)
    )
    differences = np.abs(ours - theirs)
    shortened = None
    if short and own:
        shortened = Shortening(
            trees=short.trees, own_trees=own.trees, rate=short.rate, own_rate=own.rate
        )
    return RefitFidelity(
        training_rows=len(subject.known),
        score=refitted.score(settings.metric),
        correlation=correlation(
            ours.ravel(), theirs.ravel(), rows.full_weights.repeat(ours.shape[1])
        ),
        largest_difference=float(differences.max()),
        mean_difference=settings.gate.mean(differences.mean(axis=1), rows.weights),
        assumed_defaults=model.assumes_defaults,
        shortened=shortened,
        levels=levels,
    )
