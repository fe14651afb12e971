"""What the reviewed model loses when a feature, or a group, is shuffled."""

from dataclasses import dataclass

import numpy as np

from reportgen.measures.intervals import Family, degrees_of_freedom
from reportgen.measures.metrics import Metric
from reportgen.measures.permutation import Shuffled, shuffle_losses
from reportgen.models.base import Floats
from reportgen.record.review import Effect
from reportgen.studies.review.context import Context
from reportgen.studies.review.grouping import Grouping

Columns = tuple[int, ...]


@dataclass(frozen=True)
class Shuffles:
    effects: dict[Columns, Effect]  # of each feature and group that the model uses
    importance: Floats  # of every feature, in the review's metric

    def hurts(self, columns: Columns) -> bool:
        return columns in self.effects and self.effects[columns].low > 0


def family(context: Context, size: int) -> Family:
    tested = context.tested
    freedom = degrees_of_freedom(context.verdict_metric.name, tested.target, tested.weights)
    in_target_units = context.verdict_metric.name in ("rmse", "mae")
    scale = float(tested.target.std()) if in_target_units else 1.0
    return Family(size, context.config.verdicts.alpha, freedom, scale)


def shuffle(context: Context, grouping: Grouping) -> Shuffles:
    counts = context.split_counts
    candidates = [(column,) for column in range(len(context.features))]
    sets: list[Columns] = [
        columns
        for columns in dict.fromkeys([*candidates, *(g.columns for g in grouping.groups)])
        if counts is None or counts[list(columns)].any()
    ]
    importance = np.zeros(len(context.features))
    if not sets:
        return Shuffles({}, importance)
    tested = reported = _losses(context, context.verdict_metric, sets)
    if context.metric.name != context.verdict_metric.name:
        reported = _losses(context, context.metric, sets)
    for columns, losses in zip(sets, reported.losses, strict=True):
        if len(columns) == 1:
            importance[columns[0]] = losses.mean()
    return Shuffles(_effects(context, sets, tested), importance)


def _losses(context: Context, metric: Metric, sets: list[Columns]) -> Shuffled:
    tested = context.tested
    return shuffle_losses(
        context.model,
        tested.frame,
        tested.target,
        metric,
        repeats=context.config.permutation.repeats,
        seed=context.config.seed,
        weights=tested.weights,
        sets=sets,
        with_errors=True,
        threads=context.runner.jobs,
    )


def _effects(context: Context, sets: list[Columns], shuffled: Shuffled) -> dict[Columns, Effect]:
    errors = np.asarray(shuffled.standard_errors)
    used = np.ones(len(sets), dtype=bool)
    if context.forest is None and (gain := context.gain) is not None:
        has_gain = [gain[list(columns)].any() for columns in sets]
        used = np.logical_or(shuffled.losses.any(axis=1), has_gain)
    together = family(context, int(used.sum()))
    return {
        columns: together.effect(float(losses.mean()), float(error), float(losses.std()))
        for columns, losses, error, is_used in zip(sets, shuffled.losses, errors, used, strict=True)
        if is_used
    }
