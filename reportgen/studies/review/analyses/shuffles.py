"""What the reviewed model loses when a feature, or a group, is shuffled."""

from dataclasses import dataclass

import numpy as np

from reportgen.measures.intervals import Family
from reportgen.measures.metrics import Metric
from reportgen.measures.permutation import Shuffled, shuffle_losses
from reportgen.models.base import Model
from reportgen.record.review import Effect
from reportgen.rows import Floats, Rows
from reportgen.studies.review.analyses.groups import Columns, Grouping
from reportgen.studies.review.settings import Settings


@dataclass(frozen=True)
class Shuffles:
    effects: dict[Columns, Effect]  # of each feature and group that the model uses
    errors_above_zero: dict[Columns, float]
    importance: Floats  # of every feature, in the review's metric
    score: float | None = None  # before shuffling, in the verdicts' metric

    def hurts(self, columns: Columns) -> bool:
        return columns in self.effects and self.effects[columns].low > 0


def shuffle(
    model: Model, rows: Rows, grouping: Grouping, settings: Settings, threads: int
) -> Shuffles:
    singles = [(column,) for column in range(len(model.columns))]
    sets: list[Columns] = list(dict.fromkeys([*singles, *(g.columns for g in grouping.groups)]))
    if model.has("forest"):
        tested = set(model.groups[model.forest.column[model.forest.column >= 0]].tolist())
        sets = [columns for columns in sets if not tested.isdisjoint(columns)]
    importance = np.zeros(len(model.columns))
    if not sets:
        return Shuffles({}, {}, importance)
    judged = reported = _losses(model, rows, settings.verdict_metric, sets, settings, threads)
    if settings.metric.name != settings.verdict_metric.name:
        reported = _losses(model, rows, settings.metric, sets, settings, threads)
    for columns, losses in zip(sets, reported.losses, strict=True):
        if len(columns) == 1:
            importance[columns[0]] = losses.mean()
    used = _used(model, sets, judged)
    family = Family.on(rows, settings.verdict_metric.name, len(used), settings.verdicts.alpha)
    losses, errors = judged.losses, np.asarray(judged.standard_errors)
    effects = {sets[i]: family.effect(losses[i].mean(), errors[i], losses[i].std()) for i in used}
    sizes = {sets[i]: losses[i].mean() / (errors[i] or np.inf) for i in used}
    return Shuffles(effects, sizes, importance, judged.score)


def shuffle_together(
    model: Model, rows: Rows, columns: Columns, settings: Settings, threads: int
) -> Effect:
    """One test on its own, outside the family of `shuffle`."""
    metric = settings.verdict_metric
    found = _losses(model, rows, metric, [columns], settings, threads)
    [losses], [error] = found.losses, np.asarray(found.standard_errors)
    family = Family.on(rows, metric.name, 1, settings.verdicts.alpha)
    return family.effect(losses.mean(), error, losses.std())


def _losses(
    model: Model, rows: Rows, metric: Metric, sets: list[Columns], settings: Settings, threads: int
) -> Shuffled:
    repeats, seed = settings.permutation.repeats, settings.seed
    return shuffle_losses(
        model,
        rows,
        metric,
        repeats=repeats,
        seed=seed,
        sets=sets,
        with_errors=True,
        threads=threads,
    )


def _used(model: Model, sets: list[Columns], shuffled: Shuffled) -> list[int]:
    """Without a forest to look into, what has no gain and moves no score is unused."""
    if model.has("forest") or not model.has("gain"):
        return list(range(len(sets)))
    gain = model.gain()
    return [i for i, c in enumerate(sets) if shuffled.losses[i].any() or gain[list(c)].any()]
