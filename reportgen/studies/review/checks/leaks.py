"""Checks for what makes a held-out score too good: shared rows, identifiers, the target itself."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.inputs.names import ID_NAME
from reportgen.measures.metrics import metric_for
from reportgen.measures.predictions import constant
from reportgen.measures.sampling import generator, sample_of
from reportgen.record.common import Check
from reportgen.record.privacy import Gate
from reportgen.rows import Floats, Indices, Rows
from reportgen.studies.review.checks import (
    BEYOND_CHANCE,
    Facts,
    by_feature,
    counted,
    judged,
    skill,
    skipped,
)
from reportgen.studies.review.checks.formula import formula_of
from reportgen.studies.review.subject import Subject
from reportgen.terms import MetricName, Task

_LEAST_COPIED_SHARE = 0.01
_TELLING_VALUES = 3
_COINCIDENCE = 0.01
_LEAST_ROWS = 30
_DISTINCT_LABELS = 0.5
_DISTINCT_NAMED = 0.9
_SCREENED_ROWS = 20_000
_FORMULA_ROWS = 2000
_BINS = 250
_ROWS_PER_BIN = 5
_LEAK_R2 = 0.95
_LEAK_AUC = 0.99
_LEAK_ACCURACY_SKILL = 0.9


def train_overlap(subject: Subject, gate: Gate) -> Check:
    """Rows that equal a training row in every input and the target, unless chance explains it."""
    train, held_out = subject.train, subject.held_out
    if train is None:
        return skipped("train_overlap", "no_training_data")
    if not (train.has_target and held_out.has_target):
        train, held_out = (replace(rows, target=np.zeros(len(rows))) for rows in (train, held_out))
    repeats = pd.Series(_row_keys(train)).value_counts()
    matches = repeats.reindex(_row_keys(held_out), fill_value=0).to_numpy()
    rows = int(np.count_nonzero(matches))
    # A fresh row meets a training row about as often as one training row meets another.
    chance = (repeats[repeats > 1].sum() + 1) / (len(train) + 2)
    variance = len(held_out) * chance * (1 - chance) * (1 + 2 * len(held_out) / len(train))
    warns = rows > len(held_out) * chance + BEYOND_CHANCE * np.sqrt(variance)
    # Rows that were duplicated before the split recur within training as well.
    least, suspects = (
        _LEAST_COPIED_SHARE * len(held_out),
        np.flatnonzero((matches > 0) & (matches < 3)),
    )
    if not warns and len(suspects) >= max(least, 2):
        warns = _distinctive(train, held_out.take(suspects)).sum() >= max(least, 2)
    return judged(
        "train_overlap", bool(warns), counted(gate, "rows", rows, share=rows / len(held_out))
    )


def _row_keys(rows: Rows) -> NDArray[np.uint64]:
    keys = pd.util.hash_array(rows.target)
    for _, values in rows.frame.items():
        comparable = values.astype(float) if pd.api.types.is_float_dtype(values) else values
        hashed = pd.util.hash_pandas_object(comparable, index=False).to_numpy()
        keys = keys * np.uint64(1_000_003) + hashed
    return keys


def _distinctive(train: Rows, rows: Rows) -> NDArray[np.bool_]:
    """Whether a row's rarest few values would hardly meet by chance in any training row.

    More values would make every wide row look rare, since columns depend on each other.
    """
    rarest = np.ones((_TELLING_VALUES, len(rows)))
    for name, values in train.frame.items():
        frequency = values.value_counts(normalize=True).reindex(rows.frame[name]).fillna(1)
        rarest = np.sort(np.vstack([rarest, frequency.to_numpy()]), axis=0)[:_TELLING_VALUES]
    return rarest.prod(axis=0) * len(train) < _COINCIDENCE


def identifiers(subject: Subject, gate: Gate) -> list[Check]:
    rows = subject.known
    least = max(gate.minimum, _LEAST_ROWS)
    offenders: dict[str, Facts] = {}
    for column in subject.model.columns:
        values = rows.frame[column.name].dropna()
        if len(values) >= least and _identifies(values, column.name, column.kind != "number"):
            offenders[column.name] = {"distinct": values.nunique(), "rows": len(values)}
    return by_feature("identifier", offenders)


def _identifies(values: pd.Series, name: str, is_label: bool) -> bool:
    """Whole numbers identify if they are named so, or repeat far less than chance would have it."""
    rows = len(values)
    if is_label:
        return values.nunique() > _DISTINCT_LABELS * rows
    numbers = values.to_numpy()
    if not (np.isfinite(numbers) & (numbers == np.round(numbers))).all():
        return False
    distinct = values.nunique()
    if distinct < _DISTINCT_NAMED * rows:
        return False
    low, high = np.quantile(numbers, [0.25, 0.75])
    by_chance = rows**2 / (4 * (high - low + 1))
    return bool(ID_NAME.search(name)) or by_chance > 10 * (rows - distinct + 1)


def target_leak(subject: Subject, leading: list[int], seed: int, gate: Gate) -> list[Check]:
    if subject.unscored:
        return [skipped("target_leak", subject.unscored)]
    task = subject.model.task
    rows = sample_of(subject.held_out, _SCREENED_ROWS, generator(seed, "screened"), task)
    if len(rows) < max(gate.minimum, _LEAST_ROWS):
        return [skipped("target_leak", "not_applicable")]
    offenders = {}
    for column in leading:
        is_label = subject.model.columns[column].kind != "number"
        bins = _bins(rows.frame.iloc[:, column], is_label)
        offenders[subject.features[column]] = (
            _gives_away_number(rows, bins)
            if task == "regression"
            else _gives_away_class(rows, bins, task, len(subject.classes))
        )
    if task == "regression" and not any(offenders.values()):
        offenders = _computed_from(subject, rows, leading, gate)
    return by_feature("target_leak", offenders)


def _computed_from(
    subject: Subject, rows: Rows, leading: list[int], gate: Gate
) -> dict[str, Facts | None]:
    """The first of a few columns that give the target together, with the others as its facts."""
    numbers = [column for column in leading if subject.model.columns[column].kind == "number"]
    rows = rows.thinned(_FORMULA_ROWS)
    values = rows.frame.iloc[:, numbers].to_numpy(np.float64)
    if not (found := formula_of(values, rows.target, max(gate.minimum, _LEAST_ROWS))):
        return {}
    first, *others = (subject.features[numbers[index]] for index in found[1])
    return {first: {"form": found[0], **{f"with_{n}": name for n, name in enumerate(others, 1)}}}


def _bins(values: pd.Series, is_label: bool) -> Indices:
    """Levels, or runs of neighbouring numbers. Missing values are a bin of their own."""
    count = min(_BINS, len(values) // _ROWS_PER_BIN)
    if not is_label and values.nunique() > count:
        values = (values.rank() * count / values.count()).round()
    return pd.factorize(values, use_na_sentinel=False)[0]


def _from_others(rows: Rows, bins: Indices, target: Floats) -> Floats:
    """For each row, the mean target of the other rows in its bin; if it is alone, of all rows."""
    weights = rows.full_weights
    totals = np.bincount(bins, weights * target)[bins] - weights * target
    others = np.bincount(bins, weights)[bins] - weights
    overall = np.full(len(rows), np.average(target, weights=weights))
    return np.divide(totals, others, out=overall, where=others > 0)


def _gives_away_number(rows: Rows, bins: Indices) -> Facts | None:
    """Bins cannot follow a long tail, so the target's ranks are tried as well."""
    r2 = metric_for("regression", "r2")
    score = max(
        r2.score(target, _from_others(rows, bins, target), rows.weights)
        for target in (rows.target, pd.Series(rows.target).rank().to_numpy())
    )
    return {"metric": "r2", "score": score} if score >= _LEAK_R2 else None


def _gives_away_class(rows: Rows, bins: Indices, task: Task, classes: int) -> Facts | None:
    alone = np.column_stack([_from_others(rows, bins, rows.target == k) for k in range(classes)])

    def score(name: MetricName, predictions: Floats) -> float:
        return metric_for(task, name).score(rows.target, predictions, rows.weights)

    if task == "binary" and (auc := score("auc", alone)) >= _LEAK_AUC:
        return {"metric": "auc", "score": auc}
    accuracy = score("accuracy", alone)
    if (
        skill(False, accuracy, score("accuracy", constant(rows, rows, classes).predictions))
        >= _LEAK_ACCURACY_SKILL
    ):
        return {"metric": "accuracy", "score": accuracy}
    return None
