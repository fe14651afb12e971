"""How closely a refit on the training rows, with all columns, reproduces the reviewed model.

That also decides whether shorter refits may stand in for the model in the other analyses.
"""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.measures.metrics import Metric
from reportgen.measures.predictions import Predicted, featureless, predicted
from reportgen.measures.refitting import pooled, refit
from reportgen.measures.weighted import correlation
from reportgen.models.base import Model
from reportgen.record.review import RefitFidelity, Shortening
from reportgen.rows import Rows
from reportgen.studies.review.checks import skill
from reportgen.studies.review.refits import Job, may_decline, training_rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.shortening import longer
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.subject import Subject
from reportgen.tasks.runner import Result, Runner

_MATERIAL_SKILL = 0.02
_ERRORS = 2.0
_AHEAD = 100  # every other refit waits for this one


@dataclass(frozen=True)
class Reproduced:
    model: Model  # the reviewed one, set to refit as this refit did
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
    return subject if isinstance(reproduced, Skip) else replace(subject, model=reproduced.model)


def reproduce(subject: Subject, settings: Settings, runner: Runner) -> Reproduced | Skip:
    if isinstance(training := training_rows(subject, settings), Skip):
        return training
    own, rows, length = subject.model, subject.held_out, settings.refit.length
    reviewed, trivial = predicted(own, rows), featureless(own, training, rows)

    def refitted(model: Model) -> Predicted | Skip:
        job = ScoredJob(model, subject.outputs, training, rows)
        return job.without(runner, "Refit on all columns", [[]], _AHEAD)[0]

    def matches(one: Predicted | Skip, other: Predicted | Skip) -> bool:
        if isinstance(one, Skip) or isinstance(other, Skip):
            return False
        return not scores_differ(settings.metric, trivial, one, other)

    model = own.refitting_at(length) if length else own
    found = refitted(model)
    if length and settings.refit.length_adapts and not matches(found, reviewed):
        # The cause may lie elsewhere, as in other training rows. Then a full refit differs too.
        full = refitted(own)
        aim = reviewed if matches(full, reviewed) else full
        while length and not matches(found, aim):
            length = longer(own, length)
            model = own.refitting_at(length) if length else own
            found = refitted(model) if length else full
    if isinstance(found, Skip):
        return found
    summary = _summary(model, found, reviewed, len(training), settings)
    return Reproduced(model, reviewed, found, summary)


def scores_differ(metric: Metric, trivial: Predicted, one: Predicted, other: Predicted) -> bool:
    """Materially, and beyond chance."""
    baseline = trivial.score(metric)
    first, second = (skill(metric.is_loss, each.score(metric), baseline) for each in (one, other))
    loss, error = one.loss_against(other, metric)
    return abs(first - second) > _MATERIAL_SKILL and abs(loss) > _ERRORS * error


def _summary(
    model: Model, refitted: Predicted, reviewed: Predicted, learned: int, settings: Settings
) -> RefitFidelity:
    rows, short, own = reviewed.rows, model.refit_length, model.length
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
        training_rows=learned,
        score=refitted.score(settings.metric),
        correlation=correlation(
            ours.ravel(), theirs.ravel(), rows.full_weights.repeat(ours.shape[1])
        ),
        largest_difference=float(differences.max()),
        mean_difference=settings.gate.mean(differences.mean(axis=1), rows.weights),
        assumed_defaults=model.assumes_defaults,
        shortened=shortened,
    )
