"""Checks of the model's scores and explanations."""

from itertools import combinations

import numpy as np

from reportgen.measures.intervals import standard_error
from reportgen.measures.metrics import Metric, metric_for, metrics_for
from reportgen.measures.predictions import Predicted
from reportgen.measures.shares import ranks, shares
from reportgen.models.base import Model
from reportgen.record.common import Check
from reportgen.record.privacy import Gate
from reportgen.studies.review.analyses.attribution import Explained
from reportgen.studies.review.analyses.fidelity import Reproduced, scores_differ
from reportgen.studies.review.analyses.performance import Performance
from reportgen.studies.review.checks import Facts, by_feature, judged, skill, skipped
from reportgen.studies.review.checks.logs import log_predictions
from reportgen.studies.review.checks.thresholds import beyond_thresholds
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.subject import Subject
from reportgen.terms import MODES, MetricName, Task

_LEAST_SKILL = 0.1
_LEAST_SKILL_OF_LOSS = 0.05  # an RMSE this much below the baseline's is an R² of 0.1
_OVERFIT_SKILL = 0.25
_BAGGED_KEEPS = 0.25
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
    subject: Subject,
    settings: Settings,
    performance: Performance | None,
    explained: Explained | None,
    reproduced: Reproduced | None,
) -> list[Check]:
    model, metric, gate = subject.model, settings.verdict_metric, settings.gate
    if performance is None:
        codes = ("weak_model", "perfect_score", "overfit", "refit_mismatch")
        return [
            *beyond_thresholds(model, subject.held_out, subject.order_column, False, gate),
            *modes_disagree(subject.features, explained),
            *(skipped(code, subject.unscored or "no_target") for code in codes),
        ]
    weak = weak_model(model.task, metric, performance)
    is_weak = weak.status == "warning"
    beyond = beyond_thresholds(model, subject.held_out, subject.order_column, is_weak, gate)
    logs = log_predictions(model, performance.held_out)
    if is_weak and logs:
        weak.facts["cause"] = "log_predictions"
    elif weak.status == beyond[0].status == "warning":
        weak.facts["cause"] = "beyond_thresholds"
    elif is_weak and _may_lack_offset(subject):
        weak.facts["cause"] = "offset"
    return [
        *logs,
        *beyond,
        weak,
        perfect_score(model.task, performance.held_out, gate),
        overfit(model, metric, performance)
        if subject.labelled is subject.known
        else skipped("overfit", "no_training_target"),
        *modes_disagree(subject.features, explained),
        refit_mismatch(subject, metric, performance, reproduced),
    ]


def _may_lack_offset(subject: Subject) -> bool:
    """Counts and amounts are often modelled for each unit of exposure, which no file stores."""
    is_rate = subject.model.link_function.curve == "exp"
    return is_rate and subject.origin == "submitted" and subject.held_out.offset is None


def weak_model(task: Task, metric: Metric, performance: Performance) -> Check:
    """An overconfident classifier has a poor log loss, yet what it ranks by is in the data."""
    held_out, baseline = performance.held_out, performance.baseline
    others = [m for m in metrics_for(task) if m.name in ("auc", "accuracy")]
    beats = any(_clearly_better(m, held_out, baseline) for m in (metric, *others))
    facts: Facts = {
        "metric": metric.name,
        "held_out": held_out.score(metric),
        "baseline": baseline.score(metric),
    }
    return judged("weak_model", not beats, facts)


def perfect_score(task: Task, held_out: Predicted, gate: Gate) -> Check:
    """A score that new rows hardly ever give. Few rows of a class can be all right by chance."""
    target = held_out.rows.target
    at_stake = len(target) - (0 if task == "regression" else np.bincount(target).max())
    name, bound = _PERFECT[task]
    score = held_out.score(metric_for(task, name))
    if score >= bound and at_stake < max(gate.minimum, _LEAST_AT_STAKE[task]):
        return skipped("perfect_score", "too_few_rows")
    return judged("perfect_score", score >= bound, {"metric": name, "held_out": score})


def _clearly_better(metric: Metric, held_out: Predicted, baseline: Predicted) -> bool:
    score, trivial = held_out.score(metric), baseline.score(metric)
    least = _LEAST_SKILL_OF_LOSS if metric.is_loss else _LEAST_SKILL
    return skill(metric.is_loss, score, trivial) >= least and _differ(metric, held_out, baseline)


def _differ(metric: Metric, first: Predicted, second: Predicted) -> bool:
    loss, error = first.loss_against(second, metric)
    return abs(loss) > _ERRORS * error


def overfit(model: Model, metric: Metric, performance: Performance) -> Check:
    if performance.training is None:
        return skipped("overfit", "no_training_data")
    held_out = performance.held_out
    on_training, on_held_out = performance.training.score(metric), held_out.score(metric)
    baseline = performance.baseline.score(metric)
    benefit = (
        _ERRORS
        * standard_error(held_out.influence(metric), held_out.rows.groups)
        * (-1 if metric.is_loss else 1)
    )
    fitted = skill(metric.is_loss, on_training, baseline)
    kept = skill(metric.is_loss, on_held_out + benefit, baseline)
    warns = fitted - kept > _OVERFIT_SKILL
    if model.rounds is None and model.has("forest") and model.forest.n_trees > 1:
        # A bagged forest fits its training rows by design, however well it generalises.
        warns = warns and kept < _BAGGED_KEEPS * fitted
    facts: Facts = {"metric": metric.name, "training": on_training, "held_out": on_held_out}
    return judged("overfit", warns, facts)


def modes_disagree(features: list[str], explained: Explained | None) -> list[Check]:
    if explained is None:
        return [skipped("modes_disagree", "no_shap")]
    if len(explained.modes) == 1:
        return [skipped("modes_disagree", "one_mode")]
    first, second = (shares(explained.importance(mode)) for mode in MODES)
    leads = (np.minimum(ranks(first), ranks(second)) <= _LEADERS) & (first + second > 0)
    leaders = sorted(np.flatnonzero(leads), key=lambda column: -second[column])
    swaps = []
    for one, other in combinations(leaders, 2):
        behind, ahead = first[other] - first[one], second[one] - second[other]
        if min(behind, ahead) >= _LEAST_LEAD and behind + ahead >= _LEAST_SWING:
            swaps.append((float(behind + ahead), features[one], features[other]))
    # In rising order, so that each feature keeps its widest swap.
    widest: dict[str, Facts] = {
        one: {"other": other, "gap": gap} for gap, one, other in sorted(swaps)
    }
    return by_feature("modes_disagree", widest)


def refit_mismatch(
    subject: Subject, metric: Metric, performance: Performance, reproduced: Reproduced | None
) -> Check:
    if reproduced is None:
        return skipped("refit_mismatch", "no_refit" if subject.train else "no_training_data")
    sides = (reproduced.reviewed, reproduced.refitted)
    reviewed, refitted = (side.score(metric) for side in sides)
    warns = scores_differ(metric, performance.baseline, *sides)
    facts: Facts = {"metric": metric.name, "held_out": reviewed, "refit": refitted}
    return judged("refit_mismatch", warns, facts)
