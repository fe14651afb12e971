"""How well the model predicts, beside a constant and beside its own training rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reportgen.measures.attribution import predict_raw
from reportgen.measures.metrics import Metric, constant_prediction, metric_for, metrics_for
from reportgen.models.base import Floats
from reportgen.record.review import ClassScore, Score
from reportgen.studies.review.context import Context
from reportgen.studies.review.subject import Split


@dataclass(frozen=True)
class Predicted:
    """Rows with a model's predictions for them."""

    split: Split
    predictions: Floats

    def score(self, metric: Metric) -> float:
        return metric.score(self.split.target, self.predictions, self.split.weights)

    def influence(self, metric: Metric) -> Floats:
        return metric.influence(self.split.target, self.predictions, self.split.weights)


@dataclass(frozen=True)
class Performance:
    raw: Floats  # of every held-out row
    held_out: Predicted
    baseline: Predicted
    training: Predicted | None


def _raw(context: Context, split: Split) -> Floats:
    return predict_raw(context.model, split.frame, threads=context.runner.jobs)


def predicted(context: Context, split: Split) -> Predicted:
    return Predicted(split, context.model.link(_raw(context, split)))


def measure_performance(context: Context) -> Performance:
    subject, model = context.subject, context.model
    held_out, train = subject.held_out, context.training
    known = subject.train or held_out
    # The engine's last bit may differ from the library's, and AUC counts every broken tie.
    raw = model.raw_predict(held_out.frame) if subject.classes else _raw(context, held_out)
    constant = constant_prediction(
        model.task, len(subject.classes), known.target, known.weights, len(held_out)
    )
    return Performance(
        raw=raw,
        held_out=Predicted(held_out, model.link(raw)),
        baseline=Predicted(held_out, constant),
        training=predicted(context, train) if train and target_varies(train) else None,
    )


def target_varies(split: Split) -> bool:
    counted = split.target if split.weights is None else split.target[split.weights > 0]
    return len(counted) > 1 and bool(np.ptp(counted) > 0)


def scores(context: Context, performance: Performance) -> list[Score]:
    """The review's metric first."""
    others = [m for m in metrics_for(context.model.task) if m.name != context.metric.name]
    return [
        Score(
            metric=metric.name,
            held_out=performance.held_out.score(metric),
            baseline=performance.baseline.score(metric),
            training=performance.training.score(metric) if performance.training else None,
        )
        for metric in (context.metric, *others)
    ]


def class_scores(context: Context, held_out: Predicted) -> list[ClassScore]:
    if not context.subject.classes:
        return []
    split, probabilities = held_out.split, held_out.predictions
    weights = np.ones(len(split)) if split.weights is None else split.weights
    chosen = probabilities.argmax(axis=1)
    listed = []
    for index, label in enumerate(context.subject.classes):
        actual, called = split.target == index, chosen == index
        is_called_often = context.gate.allows(int(np.count_nonzero(weights[called])))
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
