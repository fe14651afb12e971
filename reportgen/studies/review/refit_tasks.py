"""The tasks that train the model again. They run on workers, and their results are cached."""

import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import InputError, UnsupportedModelError
from reportgen.measures.attribution import explain
from reportgen.measures.metrics import constant_prediction, metric_for
from reportgen.measures.weighted import mean_size
from reportgen.models.base import Model, copy_name
from reportgen.models.plumbing import digest
from reportgen.studies.review.context import View
from reportgen.studies.review.explained import LEADING_MODE
from reportgen.studies.review.folds import LEARNED, SCORED
from reportgen.studies.review.performance import Predicted, target_varies
from reportgen.studies.review.sampling import Indices, background_rows, generator
from reportgen.studies.review.subject import Split
from reportgen.tasks.runner import Result
from reportgen.terms import MODES, MetricName

Task = Callable[[Any, Any], Result]


@dataclass(frozen=True)
class Job:
    """What all refits of one kind share."""

    model: Model
    view: View
    classes: int
    train: Split

    def fingerprint(self) -> str:
        return digest(*(_digest(getattr(self, field.name)) for field in fields(self)))

    def refit(self, frame: pd.DataFrame, split: Split, seed: int | None = None) -> Model:
        refitted = self.model.refit(frame, split.target, split.weights, seed)
        if refitted.n_outputs != self.model.n_outputs:
            raise UnsupportedModelError("The training rows lack one of the model's classes.")
        return refitted


@dataclass(frozen=True)
class DropJob(Job):
    tested: Split
    metric: MetricName
    verdict_metric: MetricName
    traced: Indices  # the tested rows whose SHAP values show which columns take over


@dataclass(frozen=True)
class NoiseJob(Job):
    explained: Split
    background: pd.DataFrame
    seed: int


@dataclass(frozen=True)
class FoldJob(Job):
    metric: MetricName
    roles: NDArray[np.int8]  # (refits, training rows): LEARNED, SCORED or 0
    explained: NDArray[np.bool_]  # the training rows that are explained when they are scored
    background_rows: int
    seed: int


def _may_decline(task: Task) -> Task:
    """A refit that cannot be made, or used, costs the review that refit and no more."""

    @wraps(task)
    def declining(job: Any, item: Any) -> Result:
        try:
            return task(job, item)
        except UnsupportedModelError as error:
            return {"unsupported": str(error)}
        except InputError:  # its words may quote a rare label, so they stay out of the record
            return {"unsupported": "A refit refused values that its own training rows lacked."}

    return declining


@_may_decline
def refit_without(job: DropJob, dropped: list[int]) -> Result:
    """Score a refit that lacks some columns. With none dropped, add its predictions and time."""
    model, train, tested, started = job.model, job.train, job.tested, time.perf_counter()
    kept = np.setdiff1d(np.arange(len(model.columns)), dropped)
    result: Result = {}
    if len(kept):
        refitted = job.refit(train.frame.iloc[:, kept], train)
        predictions = refitted.predict(tested.frame.iloc[:, kept])
        result |= _traces(job, refitted, kept)
    else:
        predictions = constant_prediction(
            model.task, job.classes, train.target, train.weights, len(tested)
        )
    if not dropped:
        result |= {"predictions": predictions, "seconds": time.perf_counter() - started}
    outcome = Predicted(tested, predictions)
    verdict_metric = metric_for(model.task, job.verdict_metric)
    return result | {
        "score": outcome.score(metric_for(model.task, job.metric)),
        "verdict_score": outcome.score(verdict_metric),
        "influence": outcome.influence(verdict_metric),
    }


def _traces(job: DropJob, refitted: Model, kept: Indices) -> Result:
    frame = job.tested.frame.iloc[job.traced, kept]
    try:
        values = job.view.of(explain(refitted, frame, "tree_path_dependent").values)
    except UnsupportedModelError:
        return {}
    traces = np.zeros((len(frame), len(job.model.columns), values.shape[2]), dtype=np.float32)
    traces[:, kept] = values
    return {"traces": traces}


@_may_decline
def refit_with_noise(job: NoiseJob, copied: list[int]) -> Result:
    """What shuffled copies of some columns earn, each as a part of the real columns' total."""
    rng = generator(job.seed, "noise", *copied)

    def with_copies(frame: pd.DataFrame) -> pd.DataFrame:
        copies = {
            copy_name(name): frame[name].array.take(rng.permutation(len(frame)))
            for name in frame.columns[copied]
        }
        return pd.concat([frame, pd.DataFrame(copies, index=frame.index)], axis=1)

    refitted = job.refit(with_copies(job.train.frame), job.train)
    found = explain(
        refitted, with_copies(job.explained.frame), LEADING_MODE, with_copies(job.background)
    )
    sizes = mean_size(job.view.of(found.values), job.explained.weights).sum(axis=1)
    real = len(job.model.columns)
    return {"shares": sizes[real:] / (sizes[:real].sum() or 1.0)}


@_may_decline
def refit_fold(job: FoldJob, index: int) -> Result:
    """Train on one fold's rows; score, and explain in both modes, the rows it leaves out."""
    roles, rng = job.roles[index], generator(job.seed, "folds", 0, index)
    learned = job.train.take(np.flatnonzero(roles == LEARNED))
    scored = job.train.take(np.flatnonzero(roles == SCORED))
    frame = job.train.frame.iloc[np.flatnonzero((roles == SCORED) & job.explained)]
    background = learned.frame.iloc[
        background_rows(len(learned), learned.weights, job.background_rows, rng)
    ]
    refitted = job.refit(learned.frame, learned, seed=int(rng.integers(2**31)))
    result: Result = {"score": None}
    for mode in MODES:
        found = explain(refitted, frame, mode, background)
        result[mode] = job.view.of(found.values)
    if target_varies(scored):
        outcome = Predicted(scored, refitted.predict(scored.frame))
        result["score"] = outcome.score(metric_for(job.model.task, job.metric))
    return result


def _digest(value: Any) -> str:
    if isinstance(value, Model):
        return value.fingerprint()
    if isinstance(value, Split):
        return digest(_digest(value.frame), value.target, value.weights)
    if isinstance(value, pd.DataFrame):
        return digest(*(_column_digest(column) for _, column in value.items()))
    return digest(value)


def _column_digest(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return digest(column.name, list(column.cat.categories), column.array.codes)
    return digest(column.name, column.to_numpy())
