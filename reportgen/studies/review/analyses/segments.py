"""The held-out rows by segment: scores, predicted beside observed, and leading features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.config.schema import SegmentsConfig
from reportgen.inputs.named import Named
from reportgen.measures.estimates import Effort
from reportgen.measures.intervals import degrees_of_freedom
from reportgen.measures.people import People
from reportgen.measures.predictions import Predicted, predicted
from reportgen.measures.sampling import generator
from reportgen.measures.score_intervals import interval_of
from reportgen.measures.shap import LEADING_MODE, explain, importance
from reportgen.measures.shares import shares
from reportgen.measures.slicing import Slicing, differ_by_few, slice_by
from reportgen.measures.weakness import Weakness, class_rows, parts_of, weak_segments
from reportgen.record.common import Check
from reportgen.record.privacy import rounded
from reportgen.record.segments import Segment, Segmented, Slice
from reportgen.rows import Floats, Indices
from reportgen.studies.review.analyses.attribution import Explained
from reportgen.studies.review.checks import Facts, by_feature, skipped
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.workload import Workload

_CODE = "weak_segment"
_LEADING = 3
_EXPLAINED_ROWS = 200  # of each segment, at least
_ESTIMATED_ROWS = 50  # the same, where each takes thousands of predictions
_SHARE_DECIMALS = 2
_FACT_DIGITS = 3


@dataclass(frozen=True)
class Sliced:
    """The held-out rows that carry weight, ready to be cut by any named column."""

    subject: Subject
    explained: Explained
    asked: SegmentsConfig
    settings: Settings
    threads: int

    @cached_property
    def found(self) -> Predicted:
        rows, counted = self.subject.held_out, self.subject.held_out.counted
        rows = rows if len(counted) == len(rows) else rows.take(counted)
        return predicted(self.subject.model, rows, threads=self.threads)

    @cached_property
    def people(self) -> Floats:
        everyone = People(self.subject.model, self.subject.train, self.settings.gate, self.threads)
        return everyone.behind(self.found.rows)

    def columns(self, names: Sequence[str]) -> list[Named]:
        """Each once, however often and in whichever spelling the config names it."""
        return list({(named := self.subject.named[name]).name: named for name in names}.values())

    def by(self, column: Named) -> Slicing:
        rows, asked, gate = self.found.rows, self.asked, self.settings.gate
        values = column.of(rows)
        return slice_by(
            values, gate, rows.weights, self.people, bands=asked.bands, period=asked.period
        )

    def described(self, slicing: Slicing, index: int) -> Slice:
        (kind, label), members = slicing.names[index], slicing.members[index]
        mean = self.mean(self._called(self.found.predictions[members])[1], members)
        return Slice(kind=kind, label=label, rows=len(members), predicted=mean)

    def observed(self, members: Indices) -> float | None:
        called, target = self._called(self.found.predictions[members])[0], self.found.rows.target
        outcomes = target[members] if called is None else target[members] == called
        return self.mean(outcomes.astype(float), members)

    def mean(self, values: Floats, members: Indices) -> float | None:
        weights = self.found.rows.weights
        chosen = None if weights is None else weights[members]
        return self.settings.gate.mean(values, chosen, self.people[members])

    def shap_values(self, slicing: Slicing, wanted: int) -> list[tuple[Indices, Floats] | None]:
        """Of each segment: its explained rows and their values; None if they are too few people.

        Where the review's sample has fewer than `wanted` of a segment, more are explained.
        """
        subject, values = self.subject, self.explained.values()
        rows = np.searchsorted(subject.held_out.counted, self.explained.rows[: len(values)])
        if not subject.model.has("forest"):
            wanted = min(wanted, max(_ESTIMATED_ROWS, self.settings.gate.minimum))
        if len(more := self._short_of(wanted, slicing, rows)):
            frame, background = self.found.rows.frame.iloc[more], self.explained.background
            model = subject.model
            effort = Effort(Workload.of(model).most_pairs(), self.settings.seed)
            found = explain(
                model, frame, LEADING_MODE, background, threads=self.threads, effort=effort
            )
            rows = np.concatenate([rows, more])
            values = np.concatenate([values, subject.outputs.of(found.values)])
        parts = (slicing.codes[rows] == index for index in range(len(slicing.names)))
        return [
            (rows[part], values[part])
            if self.settings.gate.allows(self.people[rows[part]].sum())
            else None
            for part in parts
        ]

    def _short_of(self, wanted: int, slicing: Slicing, explained: Indices) -> Indices:
        rng, more = generator(self.settings.seed, "segments"), []
        for members in slicing.members:
            others = np.setdiff1d(members, explained, assume_unique=True)
            more.append(rng.permutation(others)[: max(wanted - len(members) + len(others), 0)])
        return np.concatenate(more)

    def _called(self, predictions: Floats) -> tuple[Any, Floats]:
        """The class that is spoken of in each row, and the prediction for it."""
        if (positive := self.subject.positive) is not None:
            return positive, predictions[:, positive]
        if predictions.ndim == 1:
            return None, predictions
        return predictions.argmax(axis=1), predictions.max(axis=1)


def break_down(sliced: Sliced) -> tuple[list[Segmented], list[Check]]:
    if not (columns := sliced.columns(sliced.asked.columns)):
        return [], []
    settings, found = sliced.settings, sliced.found
    slicings = {column.name: sliced.by(column) for column in columns}
    cut = {name: slicing for name, slicing in slicings.items() if len(slicing.names) > 1}
    weak: dict[str, dict[int, Weakness] | None] = dict.fromkeys(cut)
    if found.rows.has_target:
        task, metric, alpha = (
            sliced.subject.model.task,
            settings.metric.name,
            settings.verdicts.alpha,
        )
        weak = dict(
            zip(cut, weak_segments(found, [*cut.values()], task, metric, alpha), strict=True)
        )
    results = [
        _segmented(sliced, name, cut, weak[name] or {})
        if name in cut
        else Segmented(column=name, segments=[])
        for name in slicings
    ]
    if all(each is None for each in weak.values()):
        return results, [skipped(_CODE, sliced.subject.unscored or "too_few_rows")]
    return results, by_feature(_CODE, {name: _facts(cut[name], weak[name]) for name in cut})


def _segmented(
    sliced: Sliced, name: str, cut: dict[str, Slicing], weak: dict[int, Weakness]
) -> Segmented:
    slicing, gate, has_target = cut[name], sliced.settings.gate, sliced.found.rows.has_target
    is_rounded = has_target and any(differ_by_few(slicing, other, gate) for other in cut.values())
    parts = parts_of(sliced.found, slicing)
    explained = sliced.shap_values(slicing, max(_EXPLAINED_ROWS, gate.minimum))
    segments = []
    for index, members in enumerate(slicing.members):
        score, low, high = _score(parts[index], sliced.settings, is_rounded=is_rounded)
        segments.append(
            Segment(
                **dict(sliced.described(slicing, index)),
                observed=sliced.observed(members) if has_target else None,
                score=score,
                low=low,
                high=high,
                is_weak=index in weak,
                leading=_leading(sliced, explained[index]),
            )
        )
    return Segmented(column=name, segments=segments, is_rounded=is_rounded)


def _score(part: Predicted, settings: Settings, *, is_rounded: bool) -> list[float | None]:
    """The score, and the ends of its interval."""
    rows, metric = part.rows, settings.metric.at(part.threshold)
    if not rows.has_target or (metric.name in ("r2", "auc") and not rows.varies):
        return [None] * 3
    # An AUC is the mean rank of a class's rows, however many others there are.
    if metric.name == "auc" and not settings.gate.allows(class_rows(rows)[1]):
        return [None] * 3
    value, _, low, high = interval_of(metric, rows, part.predictions)
    numbers = [value, low, high] if degrees_of_freedom(metric.name, rows) >= 1 else [value]
    if is_rounded and (pull := np.abs(part.influence(metric)).max() / len(rows)):
        numbers = [round(number, -math.floor(math.log10(pull))) for number in numbers]
    return [*numbers, None, None][:3]


def _leading(sliced: Sliced, explained: tuple[Indices, Floats] | None) -> dict[str, float]:
    if explained is None:
        return {}
    rows, values = explained
    weights = sliced.settings.gate.tempered(sliced.found.rows.full_weights[rows])
    parts = shares(importance(values, weights))
    order = np.argsort(-parts, kind="stable")[:_LEADING]
    features = sliced.subject.features
    return {features[c]: round(float(parts[c]), _SHARE_DECIMALS) for c in order if parts[c]}


def _facts(slicing: Slicing, weak: dict[int, Weakness] | None) -> Facts | None:
    """Of a column's weakest segment."""
    if not weak:
        return None
    index, worst = max(weak.items(), key=lambda item: item[1].excess)
    kind, label = slicing.names[index]
    return {
        "form": kind,
        "segment": label,
        "rows": len(slicing.members[index]),
        "metric": worst.metric,
        "score": rounded(worst.score, _FACT_DIGITS),
        "rest": rounded(worst.others, _FACT_DIGITS),
    }
