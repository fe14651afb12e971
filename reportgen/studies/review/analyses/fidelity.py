"""How closely a refit on the training rows, with all columns, reproduces the reviewed model."""

import time
from dataclasses import dataclass

import numpy as np

from reportgen.measures.drop_column import refit_without
from reportgen.measures.predictions import Predicted, predicted
from reportgen.measures.weighted import correlation
from reportgen.record.review import RefitFidelity
from reportgen.rows import Rows
from reportgen.studies.review.refits import Job, may_decline, training_rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.subject import Subject
from reportgen.tasks.runner import Result, Runner


@dataclass(frozen=True)
class Reproduced:
    reviewed: Predicted
    refitted: Predicted
    summary: RefitFidelity
    seconds: float  # that the refit took


@dataclass(frozen=True)
class ScoredJob(Job):
    scored: Rows


@may_decline
def predict_without(job: ScoredJob, dropped: list[int]) -> Result:
    started = time.perf_counter()
    found = refit_without(job.model, job.training, job.scored, dropped)[0]
    return {"predictions": found.predictions, "seconds": time.perf_counter() - started}


def reproduce(subject: Subject, settings: Settings, runner: Runner) -> Reproduced | Skip:
    if isinstance(training := training_rows(subject, settings), Skip):
        return training
    model, rows = subject.model, subject.held_out
    job = ScoredJob(model, subject.outputs, training, rows)
    [result] = job.run(runner, "Refit on all columns", predict_without, [[]])
    if isinstance(result, Skip):
        return result
    reviewed = predicted(model, rows, threads=runner.jobs)
    refitted = Predicted(rows, result["predictions"])
    explained = slice(1, None) if model.task == "binary" else slice(None)
    ours, theirs = (
        s.predictions.reshape(len(rows), -1)[:, explained] for s in (refitted, reviewed)
    )
    differences = np.abs(ours - theirs)
    summary = RefitFidelity(
        training_rows=len(training),
        score=refitted.score(settings.metric),
        correlation=correlation(
            ours.ravel(), theirs.ravel(), rows.full_weights.repeat(ours.shape[1])
        ),
        largest_difference=float(differences.max()),
        mean_difference=settings.gate.mean(differences.mean(axis=1), rows.weights),
        assumed_defaults=model.assumes_defaults,
    )
    return Reproduced(reviewed, refitted, summary, result["seconds"])
