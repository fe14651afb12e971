"""Checks of the held-out rows, and of how they differ from the training rows."""

import re

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from reportgen.record.common import Check
from reportgen.record.privacy import Gate
from reportgen.rows import Floats, Rows
from reportgen.studies.review.checks import (
    BEYOND_CHANCE,
    Facts,
    by_feature,
    counted,
    judged,
    skipped,
)
from reportgen.studies.review.checks.leaks import identifiers, target_leak, train_overlap
from reportgen.studies.review.settings import LEADING, Settings
from reportgen.studies.review.subject import Subject

_LEAST_ROWS = 200
_LEAST_CLASS_ROWS = 20
_LEAST_UNSEEN_ROWS = 3
_LEAST_UNSEEN_SHARE = 0.005
_CODED_FEATURES = 200  # among thousands, some would differ by chance
_MOST_CODES = 100
_LEAST_CODE_ROWS = 10
_LEAST_DISTANCE = 0.2
_CALENDAR_NAME = re.compile(
    r"\b((hour|hr|day|week|wk|month|mnth|quarter|qtr|season|year|yr)(of\w+)?"
    r"|week ?day|[mwy]day|do[mwy]|woy)\b|[年月週日時] *$|四半期"
)
# Months, hours, days of the month and weeks, whatever the column is called.
_CYCLES = {(1, 12), (0, 23), (1, 28), (1, 29), (1, 30), (1, 31), (1, 52), (1, 53)}


def data_checks(
    subject: Subject, sampled: Subject, settings: Settings, order: list[int]
) -> list[Check]:
    """The slower checks look only at the `sampled` rows."""
    gate = settings.gate
    identifying = identifiers(sampled, gate)
    return [
        train_overlap(subject, gate),
        *identifying,
        *target_leak(sampled, order[:LEADING], settings.seed, gate),
        *unseen_categories(subject, {check.feature for check in identifying}, gate),
        *code_mismatch(sampled, order[:_CODED_FEATURES], gate),
        *new_missing(subject, gate),
        few_rows(subject.held_out, len(subject.classes), gate),
    ]


def few_rows(held_out: Rows, classes: int, gate: Gate) -> Check:
    scored = held_out.target[held_out.counted]
    facts: Facts = {"rows": len(scored), "minimum": _LEAST_ROWS}
    warns = len(scored) < _LEAST_ROWS
    if classes and held_out.has_target:
        smallest = int(np.bincount(scored, minlength=classes).min())
        facts |= counted(gate, "smallest_class", smallest)
        if smallest < _LEAST_CLASS_ROWS and not warns:
            warns, facts["minimum"] = True, _LEAST_CLASS_ROWS
    return judged("few_rows", warns, facts)


def unseen_categories(subject: Subject, ignored: set[str | None], gate: Gate) -> list[Check]:
    train, held_out = subject.train, subject.held_out
    labelled = [column for column in subject.model.columns if column.kind != "number"]
    if not labelled:
        return [skipped("unseen_categories", "not_applicable")]
    if train is None and not any(column.levels for column in labelled):
        return [skipped("unseen_categories", "no_training_data")]
    least = max(_LEAST_UNSEEN_ROWS, _LEAST_UNSEEN_SHARE * len(held_out))
    offenders: dict[str, Facts] = {}
    for column in labelled:
        values = held_out.frame[column.name].dropna()
        # A stored label may have had no training row, and training rows may not be the model's.
        unseen = ~values.isin(column.levels) & bool(column.levels)
        if train is not None:
            unseen |= ~values.isin(train.frame[column.name].unique())
        if unseen.sum() >= least and column.name not in ignored:
            offenders[column.name] = counted(
                gate, "rows", int(unseen.sum()), levels=values[unseen].nunique()
            )
    return by_feature("unseen_categories", offenders)


def new_missing(subject: Subject, gate: Gate) -> list[Check]:
    train, columns = subject.train, subject.model.columns
    if train is None and all(column.saw_missing is None for column in columns):
        return [skipped("new_missing", "no_training_data")]
    offenders: dict[str, Facts] = {}
    for column in columns:
        rows = int(subject.held_out.frame[column.name].isna().sum())
        if rows and (
            column.saw_missing is False if train is None else not train.frame[column.name].hasnans
        ):
            offenders[column.name] = counted(gate, "rows", rows)
    return by_feature("new_missing", offenders)


def code_mismatch(subject: Subject, columns: list[int], gate: Gate) -> list[Check]:
    if subject.train is None:
        return [skipped("code_mismatch", "no_training_data")]
    sides = (subject.train, subject.held_out)
    is_labelled = all(rows.has_target for rows in sides)
    targets = [_centred_targets(rows, len(subject.classes)) for rows in sides if is_labelled]
    least = max(gate.minimum, _LEAST_CODE_ROWS)
    offenders: dict[str, Facts | None] = {}
    for feature in (subject.features[column] for column in columns):
        codes = _codes(feature, [rows.frame[feature] for rows in sides])
        if codes is not None:
            distance = max(_frequency_distance(codes), _target_distance(codes, targets, least))
            offenders[feature] = {"distance": distance} if distance >= _LEAST_DISTANCE else None
    if not offenders:
        return [skipped("code_mismatch", "not_applicable")]
    return by_feature("code_mismatch", offenders)


def _codes(name: str, columns: list[pd.Series]) -> list[np.ndarray] | None:
    """Each side's values as indices from 1, or 0 if missing; None unless they are few integers."""
    values = pd.concat(columns, ignore_index=True)
    if values.head(10 * _MOST_CODES).nunique() > _MOST_CODES:
        return None
    codes, distinct = pd.factorize(values)
    numbers = pd.to_numeric(np.asarray(distinct), errors="coerce").astype(float)
    if not (1 < len(distinct) <= _MOST_CODES and all(n.is_integer() for n in numbers)):
        return None
    return None if _is_calendar(name, numbers) else np.split(codes + 1, [len(columns[0])])


def _is_calendar(name: str, numbers: Floats) -> bool:
    """Two periods hold other days and months, whose outcomes differ with what happened then."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", name).lower()
    is_whole_cycle = len(numbers) == np.ptp(numbers) + 1
    return bool(_CALENDAR_NAME.search(words)) or (
        is_whole_cycle and (numbers.min(), numbers.max()) in _CYCLES
    )


def _counts(codes: list[np.ndarray]) -> Floats:
    size = max(side.max() for side in codes) + 1
    return np.array([np.bincount(side, minlength=size)[1:] for side in codes], dtype=float)


def _frequency_distance(codes: list[np.ndarray]) -> float:
    """The total variation between the codes' frequencies, if relabelling explains most of it."""
    counts = _counts(codes)
    totals = counts.sum(axis=1, keepdims=True)
    if not totals.all():
        return 0.0
    first, second = counts / totals
    chance = counts.sum(axis=0) / totals.sum() * (1 / totals).sum()
    distance = np.abs(first - second).sum() / 2
    relabelled = np.abs(np.sort(first) - np.sort(second)).sum() / 2
    # Codes that never meet, such as years on either side of a cut, were not relabelled.
    suspect = relabelled < distance / 2 and counts.all(axis=0).sum() >= 2
    beyond = _beyond_chance(np.sum(np.square(first - second) / chance), len(chance) - 1)
    return float(distance) if suspect and beyond else 0.0


def _centred_targets(rows: Rows, classes: int) -> Floats:
    """(rows, k): the target's rank, or which of the first few classes the row has."""
    if classes:
        targets = (rows.target[:, None] == np.arange(1, min(classes, 10))).astype(float)
    else:
        targets = pd.Series(rows.target).rank(pct=True).to_numpy()[:, None]
    return targets - targets.mean(axis=0)


def _target_distance(codes: list[np.ndarray], targets: list[Floats], least: int) -> float:
    """How unlike the codes' mean targets are: 0 if equal, 1 if unrelated or opposed."""
    counts = _counts(codes)
    shared = (counts >= least).all(axis=0)
    if not targets or shared.sum() < 2:
        return 0.0
    first, second = (
        np.array([np.bincount(side, column, len(count) + 1)[1:][shared] for column in target.T])
        / count[shared]
        for side, target, count in zip(codes, targets, counts, strict=True)
    )
    precision = 1 / (1 / counts[:, shared]).sum(axis=0)
    variance = np.concatenate(targets).var(axis=0)[:, None].clip(1e-12)
    apart = np.sum(np.square(first - second) * precision / variance)
    if not _beyond_chance(apart, first.size):
        return 0.0
    size = np.sum((np.square(first) + np.square(second)) * precision / variance)
    return float(min((apart - first.size) / max(size - first.size, 1e-12), 1.0))


def _beyond_chance(chi_squared: float, freedom: int) -> bool:
    return bool(chdtrc(freedom, chi_squared) < ndtr(-BEYOND_CHANCE))
