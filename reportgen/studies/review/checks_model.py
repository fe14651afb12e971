"""Checks of the model's scores and explanations."""

from itertools import combinations

import numpy as np

from reportgen.measures.intervals import standard_error
from reportgen.measures.metrics import Metric, metric_for, metrics_for
from reportgen.measures.shares import ranks, shares
from reportgen.record.common import Check
from reportgen.studies.review.checks import Facts, by_feature, judged, least_rows, skill, skipped
from reportgen.studies.review.checks_range import beyond_thresholds
from reportgen.studies.review.context import Context
from reportgen.studies.review.explained import Explained
from reportgen.studies.review.performance import Performance, Predicted
from reportgen.studies.review.refits import Refits
from reportgen.terms import MODES, MetricName, Task

_LEAST_SKILL = 0.1
_LEAST_SKILL_OF_LOSS = 0.05  # an RMSE this much below the baseline's is an R² of 0.1
_OVERFIT_SKILL = 0.25
_BAGGED_KEEPS = 0.25
_REFIT_SKILL = 0.02
_ERRORS = 2.0
_LEADERS = 5
_LEAST_LEAD = 0.01
_LEAST_SWING = 0.03
_PERFECT: dict[Task, tuple[MetricName, float]] = {
    "regression": ("r2", 0.999),
    "binary": ("auc", 0.9999),
    "multiclass": ("accuracy", 0.999),
}
_LEAST_AT_STAKE = {"regression": 30, "binary": 100, "multiclass": 200}


def model_checks(
    context: Context, performance: Performance, explained: Explained | None, refits: Refits
) -> list[Check]:
    weak = weak_model(context, performance)
    beyond = beyond_thresholds(context, is_weak=weak.status == "warning")
    if weak.status == beyond[0].status == "warning":
        weak.facts["cause"] = "beyond_thresholds"
    return [
        *beyond,
        weak,
        perfect_score(context, performance),
        overfit(context, performance),
        *modes_disagree(context, explained),
        refit_mismatch(context, performance, refits),
    ]


def weak_model(context: Context, performance: Performance) -> Check:
    """An overconfident classifier has a poor log loss, yet what it ranks by is in the data."""
    metric, held_out, baseline = context.verdict_metric, performance.held_out, performance.baseline
    others = [m for m in metrics_for(context.model.task) if m.name in ("auc", "accuracy")]
    beats = any(_clearly_better(m, held_out, baseline) for m in (metric, *others))
    facts: Facts = {
        "metric": metric.name,
        "held_out": held_out.score(metric),
        "baseline": baseline.score(metric),
    }
    return judged("weak_model", not beats, facts)


def perfect_score(context: Context, performance: Performance) -> Check:
    """A score that new rows hardly ever give. Few rows of a class can be all right by chance."""
    held_out, task = performance.held_out, context.model.task
    target = held_out.split.target
    at_stake = len(target) - (0 if task == "regression" else np.bincount(target).max())
    name, bound = _PERFECT[task]
    score = held_out.score(metric_for(task, name))
    if score >= bound and at_stake < least_rows(context, _LEAST_AT_STAKE[task]):
        return skipped("perfect_score", "too_few_rows")
    return judged("perfect_score", score >= bound, {"metric": name, "held_out": score})


def _clearly_better(metric: Metric, held_out: Predicted, baseline: Predicted) -> bool:
    score, trivial = held_out.score(metric), baseline.score(metric)
    least = _LEAST_SKILL_OF_LOSS if metric.is_loss else _LEAST_SKILL
    return skill(metric.is_loss, score, trivial) >= least and _differ(metric, held_out, baseline)


def _differ(metric: Metric, first: Predicted, second: Predicted) -> bool:
    error = standard_error(first.influence(metric) - second.influence(metric))
    return abs(first.score(metric) - second.score(metric)) > _ERRORS * error


def overfit(context: Context, performance: Performance) -> Check:
    if performance.training is None:
        return skipped("overfit", "no_training_data")
    metric, held_out = context.verdict_metric, performance.held_out
    on_training, on_held_out = performance.training.score(metric), held_out.score(metric)
    baseline = performance.baseline.score(metric)
    benefit = _ERRORS * standard_error(held_out.influence(metric)) * (-1 if metric.is_loss else 1)
    fitted = skill(metric.is_loss, on_training, baseline)
    kept = skill(metric.is_loss, on_held_out + benefit, baseline)
    warns = fitted - kept > _OVERFIT_SKILL
    if context.model.rounds is None and context.forest and context.forest.n_trees > 1:
        # A bagged forest fits its training rows by design, however well it generalises.
        warns = warns and kept < _BAGGED_KEEPS * fitted
    facts: Facts = {"metric": metric.name, "training": on_training, "held_out": on_held_out}
    return judged("overfit", warns, facts)


def modes_disagree(context: Context, explained: Explained | None) -> list[Check]:
    if explained is None:
        return [skipped("modes_disagree", "no_shap")]
    first, second = (shares(explained.importance(mode)) for mode in MODES)
    leads = (np.minimum(ranks(first), ranks(second)) <= _LEADERS) & (first + second > 0)
    leaders = sorted(np.flatnonzero(leads), key=lambda column: -second[column])
    swaps = []
    for one, other in combinations(leaders, 2):
        behind, ahead = first[other] - first[one], second[one] - second[other]
        if min(behind, ahead) >= _LEAST_LEAD and behind + ahead >= _LEAST_SWING:
            swaps.append((float(behind + ahead), context.features[one], context.features[other]))
    # In rising order, so that each feature keeps its widest swap.
    widest: dict[str, Facts] = {
        one: {"other": other, "gap": gap} for gap, one, other in sorted(swaps)
    }
    return by_feature("modes_disagree", widest)


def refit_mismatch(context: Context, performance: Performance, refits: Refits) -> Check:
    if refits.compared is None:
        lacking = context.subject.train is None
        return skipped("refit_mismatch", "no_training_data" if lacking else "no_refit")
    metric, baseline = context.verdict_metric, performance.baseline.score(context.verdict_metric)
    reviewed, refitted = (side.score(metric) for side in refits.compared)
    gap = skill(metric.is_loss, reviewed, baseline) - skill(metric.is_loss, refitted, baseline)
    warns = abs(gap) > _REFIT_SKILL and _differ(metric, *refits.compared)
    facts: Facts = {"metric": metric.name, "held_out": reviewed, "refit": refitted}
    return judged("refit_mismatch", warns, facts)
