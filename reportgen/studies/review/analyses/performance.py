"""How well the model predicts, beside a constant and beside its own training rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reportgen.measures.metrics import Metric, metric_for, metrics_for
from reportgen.measures.predictions import (
    Predicted,
    featureless,
    library_raw,
    predict_raw,
    predicted,
    predicted_from,
)
from reportgen.measures.score_intervals import interval_of
from reportgen.models.base import FLOAT64_TOLERANCE
from reportgen.record.privacy import Gate
from reportgen.record.review import ClassScore, Score
from reportgen.rows import Floats, Rows
from reportgen.studies.review.subject import Subject
from reportgen.terms import Task

_MANY_ROWS = 100_000


@dataclass(frozen=True)
class Performance:
    raw: Floats  # of every held-out row
    held_out: Predicted
    baseline: Predicted
    training: Predicted | None


def measure_performance(subject: Subject, training: Rows | None, threads: int) -> Performance:
    model, held_out = subject.model, subject.held_out
    # The engine's last bit may differ, and AUC counts every broken tie. Votes tie all the time; a
    # booster's float64 sums hardly ever, so on very many rows the library is not worth the wait.
    is_fine = bool(model.rounds) and model.tolerance <= FLOAT64_TOLERANCE
    if subject.classes and not (is_fine and len(held_out) > _MANY_ROWS):
        raw = library_raw(model, held_out.frame, threads)
    else:
        raw = predict_raw(model, held_out.frame, threads=threads)
    return Performance(
        raw=raw,
        held_out=predicted_from(model, held_out, raw),
        baseline=featureless(model, subject.labelled, held_out),
        training=predicted(model, training, threads=threads)
        if training and training.varies
        else None,
    )


def scores(performance: Performance, task: Task, first: Metric) -> list[Score]:
    others = [metric for metric in metrics_for(task) if metric.name != first.name]
    return [_score(performance, metric) for metric in (first, *others)]


def _score(performance: Performance, metric: Metric) -> Score:
    held_out = performance.held_out
    found = interval_of(metric.at(held_out.threshold), held_out.rows, held_out.predictions)
    return Score(
        metric=metric.name,
        held_out=found.value,
        baseline=performance.baseline.score(metric),
        training=performance.training.score(metric) if performance.training else None,
        error=found.error,
        low=found.low,
        high=found.high,
    )


def class_scores(held_out: Predicted, classes: list[str], gate: Gate) -> list[ClassScore]:
    probabilities, weights, listed = held_out.predictions, held_out.rows.full_weights, []
    for index, label in enumerate(classes):
        actual, called = held_out.rows.target == index, held_out.classes == index
        is_called_often = gate.allows(int(np.count_nonzero(weights[called])))
        listed.append(
            ClassScore(
                label=label,
                rows=int(actual.sum()),
                precision=_part(actual, called, weights) if is_called_often else None,
                recall=_part(called, actual, weights),
                auc=_auc_against_rest(actual, probabilities[:, index], weights),
            )
        )
    return listed


def _part(hit: NDArray[np.bool_], among: NDArray[np.bool_], weights: Floats) -> float | None:
    total = weights[among].sum()
    return float(weights[hit & among].sum() / total) if total else None


def _auc_against_rest(actual: NDArray[np.bool_], chance: Floats, weights: Floats) -> float | None:
    if not (weights[actual].any() and weights[~actual].any()):
        return None
    both = np.column_stack([1 - chance, chance])
    return metric_for("binary", "auc").score(actual.astype(np.intp), both, weights)
