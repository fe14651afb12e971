"""The snapshot of the held-out rows, and how they differ from the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.measures.distributions import Describer
from reportgen.measures.drift import find_drift
from reportgen.measures.intervals import standard_error
from reportgen.measures.predictions import predict_raw, predicted
from reportgen.measures.sampling import generator, random_rows
from reportgen.measures.shap import LEADING_MODE
from reportgen.measures.shares import shares
from reportgen.record.common import Check
from reportgen.record.drift import Distribution, Drift, FeatureSnapshot, Mean, Period, Snapshot
from reportgen.record.privacy import rounded
from reportgen.rows import Floats, Rows
from reportgen.studies.review.analyses.attribution import Explained
from reportgen.studies.review.checks import Facts, by_feature, skipped
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.workload import Workload
from reportgen.terms import Mode

_CODE = "feature_drift"
_LEAST_PARTS = 4  # as for quartiles: of fewer people, the edges would be their values


def measure_drift(
    sampled: Subject, settings: Settings, explained: Explained | None, people: Floats, threads: int
) -> tuple[Snapshot | None, Drift | None, list[Check]]:
    """`people` is how much of a person each explained row's prediction counts as."""
    gate, train = settings.gate, sampled.train
    if explained is None:
        return None, None, [skipped(_CODE, "no_shap")]
    if not gate.allows(len(sampled.held_out.counted) / _LEAST_PARTS):
        return None, None, [skipped(_CODE, "too_few_rows")]
    may_predict = gate.allows(people.sum())
    values = {mode: explained.values(mode) for mode in explained.modes if may_predict}
    later = _Side(sampled, settings, _counted(sampled.held_out), explained.sample, values, threads)
    snapshot = later.snapshot()
    if train is None or not gate.allows(len(train.counted) / _LEAST_PARTS):
        return snapshot, None, [skipped(_CODE, "too_few_rows" if train else "no_training_data")]
    assert explained.training
    sample, found = explained.training
    earlier = _Side(sampled, settings, _counted(train), sample, {LEADING_MODE: found}, threads)
    before = earlier.snapshot()
    after = later.at_edges_of(before, snapshot)
    drift = find_drift(before, after, LEADING_MODE, later.outside(earlier.rows))
    return snapshot, drift, _checks(drift)


def _counted(rows: Rows) -> Rows:
    return rows if len(rows.counted) == len(rows) else rows.take(rows.counted)


def training_sample(sampled: Subject, settings: Settings) -> Rows | None:
    """The training rows whose SHAP values are set against the held-out rows'."""
    if sampled.train is None:
        return None
    train, count = _counted(sampled.train), settings.shap.rows
    if not sampled.model.has("forest"):  # each row then takes thousands of predictions
        count = max(settings.extra_rows, count // 4)
    elif count >= len(sampled.held_out.counted):  # they ran out, and the training rows may not
        count = max(count, Workload.of(sampled.model).explained_rows())
    return train.take(random_rows(train, count, generator(settings.seed, "drift")))


@dataclass(frozen=True)
class _Side:
    subject: Subject
    settings: Settings
    rows: Rows
    explained: Rows
    values: Mapping[Mode, Floats]  # empty if the predictions would describe too few people
    threads: int

    def snapshot(self) -> Snapshot:
        subject, rows = self.subject, self.rows
        of_explained = self._describer(self.explained)
        raw = predict_raw(subject.model, self.explained.frame, threads=self.threads)
        errors = {mode: self._share_errors(values) for mode, values in self.values.items()}
        features = [
            FeatureSnapshot(
                feature=feature,
                distribution=self._distribution(column),
                contributions={
                    mode: [*map(of_explained.exact_mean, values[:, column].T)]
                    for mode, values in self.values.items()
                },
                share_errors={mode: errors[mode][column] for mode in errors},
            )
            for column, feature in enumerate(subject.features)
        ]
        predictions = predicted(subject.model, rows, threads=self.threads).predictions
        return Snapshot(
            rows=len(rows),
            period=self._period(),
            predicted=self._means(self._by_output(predictions)) if self.values else [],
            observed=self._means(self._targets) if rows.has_target else [],
            raw=[*map(of_explained.exact_mean, subject.outputs.of(raw).T)] if self.values else [],
            features=features,
        )

    def at_edges_of(self, other: Snapshot, own: Snapshot) -> Snapshot:
        """With the rows at hand, nothing has to be read off between edges."""
        features = []
        for theirs, ours in zip(other.features, own.features, strict=True):
            if theirs.distribution.edges and ours.distribution.edges:
                edges = sorted({*theirs.distribution.edges, *ours.distribution.edges})
                found = self._of_rows.numbers(self.rows.frame[ours.feature].to_numpy(float), edges)
                ours = ours.model_copy(update={"distribution": found})
            features.append(ours)
        return own.model_copy(update={"features": features})

    def outside(self, earlier: Rows) -> dict[str, float]:
        """By feature, the part of these rows whose values lie beyond all the earlier ones."""
        gate, parts = self.settings.gate, {}
        for column in self.subject.model.columns:
            ours, theirs = self.rows.frame[column.name], earlier.frame[column.name]
            if column.kind == "number":
                is_new = (ours < theirs.min()) | (ours > theirs.max())
            else:
                is_new = ours.notna() & ~ours.isin(theirs.unique())
            part = np.average(is_new, weights=gate.tempered(self.rows.weights))
            parts[column.name] = float(part) if gate.allows(is_new.sum()) else 0.0
        return parts

    def _describer(self, rows: Rows) -> Describer:
        return Describer(rows.full_weights, rows.groups, self.settings.gate)

    @cached_property
    def _of_rows(self) -> Describer:
        return self._describer(self.rows)

    def _distribution(self, column: int) -> Distribution:
        values = self.rows.frame.iloc[:, column]
        if self.subject.model.columns[column].kind == "number":
            return self._of_rows.numbers(values.to_numpy(float))
        return self._of_rows.labels(values, self._outcome)

    def _by_output(self, predictions: Floats) -> Floats:
        if predictions.ndim == 1:
            return predictions[:, None]
        positive = self.subject.positive
        return predictions if positive is None else predictions[:, [positive]]

    @cached_property
    def _targets(self) -> Floats:
        target, classes = self.rows.target, len(self.subject.classes)
        return self._by_output(1.0 * (target[:, None] == np.arange(classes)) if classes else target)

    @cached_property
    def _outcome(self) -> Floats | None:
        if not self.rows.has_target:
            return None
        first = self._targets[:, 0]
        return first if self.subject.classes else pd.Series(first).rank(pct=True).to_numpy()

    def _means(self, values: Floats) -> list[Mean]:
        return [*filter(None, map(self._of_rows.rounded_mean, values.T))]

    def _share_errors(self, values: Floats) -> list[float]:
        """The delta method for a ratio."""
        sizes = np.abs(values).sum(axis=2) * self.explained.full_weights[:, None]
        totals = sizes.sum(axis=1, keepdims=True)
        terms = (sizes - shares(sizes.sum(axis=0)) * totals) / (totals.mean() or 1.0)
        return [rounded(standard_error(each, self.explained.groups), 3) for each in terms.T]

    def _period(self) -> Period | None:
        if self.subject.date is None:
            return None
        dates = self.subject.date.of(self.rows).dropna().to_numpy("datetime64[D]")
        if not (ends := self.settings.gate.quantiles(dates.astype(float), [0, 1])):
            return None
        start, end = (str(np.datetime64(round(day), "D")) for day in ends)
        return Period(start=start, end=end)


def _checks(drift: Drift) -> list[Check]:
    offenders: dict[str, Facts] = {}
    for each in drift.drifted:
        facts = each.model_dump(include={"form", "psi", "outside", "old", "new"}, exclude_none=True)
        offenders[each.feature] = facts | dict(zip(("level", "twin"), each.levels, strict=False))
    return by_feature(_CODE, offenders)
