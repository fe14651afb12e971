"""Which segments a model serves worse than the others, materially and beyond chance.

Cutting by a feature narrows each segment's predictions, which lowers every AUC and R², and a
segment with larger outcomes has larger errors under the best of models. Neither is a weakness.
So a segment is held against the others' own scores, never against their pooled rows, and a larger
loss counts only if it is also larger beside the loss of the segment's own constant.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reportgen.measures.intervals import degrees_of_freedom, standard_error
from reportgen.measures.metrics import Metric, metric_for
from reportgen.measures.predictions import Predicted, constant
from reportgen.measures.score_intervals import critical_value
from reportgen.measures.slicing import Slicing
from reportgen.rows import Floats, Rows
from reportgen.terms import MetricName, Task

LEAST_ROWS = 20
LEAST_CLASS_ROWS = 10
MATERIAL_LOSS = 0.1  # as a part of the other segments' loss
MATERIAL_AUC = 0.2  # as a part of the whole model's gain over a coin
_LEAST_AUC_GAP = 0.02
# A part of a constant's loss that is added to every loss, so that ratios of trifles stay near 1.
_FLOOR = 0.02


class Weakness(NamedTuple):
    metric: MetricName
    score: float
    others: float  # the mean of the other segments' own scores
    excess: float  # over what counts as material, which is 1


class _Reading(NamedTuple):
    """How bad one segment is by some gauge."""

    value: float
    influence: Floats
    freedom: float
    is_reference: bool = True  # firm enough for others to be held against


class _Contrast(NamedTuple):
    own: float
    others: float
    is_beyond_chance: bool


def parts_of(found: Predicted, slicing: Slicing) -> list[Predicted]:
    """Each segment's rows, without their features."""
    rows = found.rows.without(range(found.rows.frame.shape[1]))
    return [
        replace(found, rows=rows.take(members), predictions=found.predictions[members])
        for members in slicing.members
    ]


def class_rows(rows: Rows) -> list[int]:
    """Of the classes that occur, the most first."""
    return sorted(np.unique(rows.target, return_counts=True)[1].tolist(), reverse=True)


def weak_segments(
    found: Predicted, slicings: Sequence[Slicing], task: Task, metric: MetricName, alpha: float
) -> list[dict[int, Weakness] | None]:
    """For each column, its weak segments by index; None if it has no two that can be compared.

    `alpha` holds for all of them at once.
    """
    tests = sum(len(each.names) for each in slicings) * (1 if task == "regression" else 2)
    loss = metric_for(task, "log_loss" if task != "regression" else _error_for(metric))
    results: list[dict[int, Weakness] | None] = []
    for slicing in slicings:
        column = _Column(found, slicing, parts_of(found, slicing), alpha / tests)
        weak = column.by_loss(loss) | ({} if task == "regression" else column.by_auc())
        results.append(weak if column.is_tested else None)
    return results


def _error_for(metric: MetricName) -> MetricName:
    return "mae" if metric == "mae" else "rmse"


@dataclass
class _Column:
    whole: Predicted
    slicing: Slicing
    parts: list[Predicted]
    alpha: float  # of one test
    is_tested: bool = False

    def by_auc(self) -> dict[int, Weakness]:
        auc, readings = metric_for("binary", "auc"), {}
        for index, part in enumerate(self.parts):
            counts = class_rows(part.rows)
            if len(counts) > 1 and counts[1] >= LEAST_CLASS_ROWS:
                freedom = degrees_of_freedom("auc", part.rows)
                readings[index] = _Reading(1 - part.score(auc), part.influence(auc), freedom)
        margin = max(MATERIAL_AUC * (self.whole.score(auc) - 0.5), _LEAST_AUC_GAP)
        return {
            index: Weakness("auc", 1 - own, 1 - others, (own - others) / margin)
            for index, (own, others, is_beyond_chance) in self._contrasts(readings).items()
            if is_beyond_chance and own - others >= margin
        }

    def by_loss(self, loss: Metric) -> dict[int, Weakness]:
        floor = _FLOOR * _own_constant(self.whole).score(loss)
        plain, relative = {}, {}
        for index, part in enumerate(self.parts):
            if len(part.rows) >= LEAST_ROWS:
                plain[index], relative[index] = _losses(part, loss, floor)
        weak, ratios = {}, self._contrasts(relative, as_ratio=True)
        for index, contrast in self._contrasts(plain, as_ratio=True).items():
            both = contrast, ratios[index]
            excess = min(each.own / each.others - 1 for each in both) / MATERIAL_LOSS
            if excess >= 1 and all(each.is_beyond_chance for each in both):
                score, others = contrast.own - floor, contrast.others - floor
                weak[index] = Weakness(loss.name, score, others, excess)
        return weak

    def _contrasts(
        self, readings: dict[int, _Reading], *, as_ratio: bool = False
    ) -> dict[int, _Contrast]:
        """Each segment against the others' mean. A group of rows may span several segments."""
        rows, count = self.whole.rows, len(self.parts)
        terms, (values, sizes) = np.zeros(len(rows)), np.zeros((2, count))
        readings = {index: each for index, each in readings.items() if each.freedom >= 1}
        for index, (value, influence, freedom, is_reference) in readings.items():
            scale = len(rows) / len(influence) * np.sqrt((freedom + 1) / freedom)
            terms[self.slicing.members[index]] = scale * influence
            values[index], sizes[index] = value, is_reference * freedom
        contrasts = {}
        for index, reading in readings.items():
            rest = np.where(np.arange(count) == index, 0, sizes)
            if not rest.any():
                continue
            own, others = reading.value, float(np.average(values, weights=rest))
            factors = -rest / rest.sum() / (others if as_ratio else 1)
            factors[index] = 1 / own if as_ratio else 1
            error = standard_error(factors[self.slicing.codes] * terms, rows.groups)
            critical = critical_value(min(reading.freedom, rest.sum()), 1 - 2 * self.alpha)
            gap = np.log(own / others) if as_ratio else own - others
            contrasts[index] = _Contrast(own, others, bool(gap > critical * error))
        self.is_tested |= bool(contrasts)
        return contrasts


def _own_constant(part: Predicted) -> Predicted:
    classes = 0 if part.predictions.ndim == 1 else part.predictions.shape[1]
    return constant(part.rows, part.rows, classes)


def _losses(part: Predicted, loss: Metric, floor: float) -> tuple[_Reading, _Reading]:
    """A segment's loss, and the same over that of its own constant."""
    trivial, influence = _own_constant(part), part.influence(loss)
    value, baseline = part.score(loss) + floor, trivial.score(loss) + floor
    freedom = degrees_of_freedom(loss.name, part.rows)
    # Rows of nearly one outcome have a small loss by luck, and no spread to show it.
    is_firm = len(part.rows) - class_rows(part.rows)[0] >= LEAST_CLASS_ROWS
    of_ratio = (influence - value / baseline * trivial.influence(loss)) / baseline
    return (
        _Reading(value, influence, freedom, is_firm),
        _Reading(value / baseline, of_ratio, freedom, is_firm),
    )
