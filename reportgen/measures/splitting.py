"""Which rows a model learns from, and which score it. Groups stay whole, and time runs forward."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import model_selection

from reportgen.errors import DataError
from reportgen.models.plumbing import quiet
from reportgen.rows import Indices, Rows
from reportgen.terms import SplitKind

# The order of time is fixed, so repeats differ by learning from a part of the earlier rows.
_TIME_SAMPLE = 0.8
_NEVER_SCORED = 1 / 3  # the earliest rows, so that the first refit has enough to learn from
_GROUPS_ASIDE = 0.4
_LEAST_LEARNED_ROWS = 20


class Fold(NamedTuple):
    learned: Indices
    scored: Indices


def split_kind(rows: Rows, asked: SplitKind) -> SplitKind:
    """Rows that have times or groups are cut by them, whatever was asked."""
    if asked == "time" or rows.times is not None:
        return "time"
    return asked if rows.groups is None else "grouped"


def hold_out(rows: Rows, kind: SplitKind, size: float, seed: int, has_classes: bool) -> Fold:
    """Score about `size` of the rows: the latest, whole groups, or so much of each class."""
    every, kind = np.arange(len(rows)), split_kind(rows, kind)
    if kind == "time":
        scored = np.flatnonzero(_elapsed(rows) >= 1 - size)
    elif kind == "grouped" and rows.groups is not None:
        groups, names = pd.factorize(rows.groups)
        scored = np.flatnonzero(np.isin(groups, _drawn(np.arange(len(names)), size, seed)))
    elif has_classes:
        # By first appearance, so that the classes' names do not affect who is chosen.
        strata = pd.factorize(rows.target)[0]
        drawn = [_drawn(every[strata == stratum], size, seed) for stratum in np.unique(strata)]
        scored = np.concatenate(drawn)
    else:
        scored = _drawn(every, size, seed)
    learned = np.setdiff1d(every, scored)
    if not len(scored) or (has_classes and np.setdiff1d(rows.target, rows.target[learned]).size):
        raise DataError(
            f"A {kind} split leaves no rows to hold out, or a class with none to train on. "
            "Give the training rows in data.train, or choose another stability.split."
        )
    return Fold(learned, np.sort(scored))


def _drawn(units: Indices, size: float, seed: int) -> Indices:
    """At least one is drawn and one is left; a single one is left."""
    if len(units) < 2:
        return units[:0]
    count = min(max(round(size * len(units)), 1), len(units) - 1)
    return model_selection.train_test_split(units, test_size=count, random_state=seed)[1]


def keeps_apart(learned: Rows, scored: Rows) -> bool:
    """Whether no group is on both sides, and no learned row is later than a scored one."""
    if learned.times is not None and scored.times is not None:
        return bool(learned.times.max() <= scored.times.min())
    if learned.groups is not None and scored.groups is not None:
        return not np.isin(scored.groups, learned.groups).any()
    return True


def cut_folds(
    rows: Rows,
    kind: SplitKind,
    count: int,
    rng: np.random.Generator,
    classes: int,
    most_learned: int | None = None,
) -> list[Fold]:
    """One cross-validation, without the folds that cannot be trained or scored."""
    folds = _forward(rows, count, rng) if kind == "time" else _dealt(rows, kind, count, rng)
    folds = (Fold(_at_most(rows, f.learned, most_learned, rng), f.scored) for f in folds)
    return [fold for fold in folds if _is_usable(rows, fold, classes)]


def _at_most(rows: Rows, learned: Indices, most: int | None, rng: np.random.Generator) -> Indices:
    """Random rows, or random whole groups."""
    if most is None or len(learned) <= most:
        return learned
    units = learned if rows.groups is None else rows.groups[learned]
    return np.sort(learned[np.argsort(rng.permutation(units.max() + 1)[units])[:most]])


def _dealt(rows: Rows, kind: SplitKind, count: int, rng: np.random.Generator) -> Iterator[Fold]:
    units = pd.factorize(rows.groups)[0] if kind == "grouped" else np.arange(len(rows))
    distinct = np.unique(units)
    strata = rows.target if kind == "stratified" else np.zeros_like(distinct)
    if (count := min(count, np.bincount(strata).max())) < 2:
        return
    splitter = model_selection.StratifiedKFold(
        count, shuffle=True, random_state=rng.integers(2**31)
    )
    with quiet():  # a class with fewer rows than folds is simply absent from some
        parts = list(splitter.split(distinct, strata))
    for _, part in parts:
        is_scored = np.isin(units, part)
        yield Fold(np.flatnonzero(~is_scored), np.flatnonzero(is_scored))


def _forward(rows: Rows, count: int, rng: np.random.Generator) -> Iterator[Fold]:
    """Blocks of later rows, each scored from the rows before it, of other groups if any."""
    blocks = np.floor((_elapsed(rows) - _NEVER_SCORED) / (1 - _NEVER_SCORED) * count)
    drawn = rng.random(len(rows)) < _TIME_SAMPLE
    for block in range(count):
        learned, scored = (blocks < block) & drawn, blocks == block
        if rows.groups is not None and np.isin(rows.groups[scored], rows.groups[learned]).any():
            is_aside = (rng.random(rows.groups.max() + 1) < _GROUPS_ASIDE)[rows.groups]
            learned, scored = learned & ~is_aside, scored & is_aside
        yield Fold(np.flatnonzero(learned), np.flatnonzero(scored))


def _elapsed(rows: Rows) -> np.ndarray:
    """The part of the rows that are earlier. With no times, they are in order as they stand.

    scikit-learn's TimeSeriesSplit would part rows that have the same time.
    """
    times = pd.Series(np.arange(len(rows)) if rows.times is None else rows.times)
    return (times.rank(method="min").to_numpy() - 1) / len(rows)


def _is_usable(rows: Rows, fold: Fold, classes: int) -> bool:
    learned, scored = (np.intersect1d(part, rows.counted) for part in fold)
    outcomes = len(np.unique(rows.target[learned]))
    return len(scored) > 0 and len(learned) >= _LEAST_LEARNED_ROWS and outcomes >= max(classes, 2)
