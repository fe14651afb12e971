"""Which training rows each refit of the cross-validation learns from, and which it scores."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import ConfigError
from reportgen.studies.review.context import Context
from reportgen.studies.review.sampling import Indices
from reportgen.studies.review.subject import Split

Kind = Literal["random", "stratified", "grouped", "time"]
LEARNED, SCORED = 1, 2
# The order of time is fixed, so repeats differ by learning from a part of the earlier rows.
_TIME_SAMPLE = 0.8
_LEAST_LEARNED_ROWS = 20


def fold_kind(context: Context) -> Kind:
    """The kind of folds. Raises ConfigError if the settings do not allow it."""
    settings, train = context.config.stability, context.subject.train
    is_regression = context.model.task == "regression"
    kind = settings.split or ("random" if is_regression else "stratified")
    if kind == "stratified" and is_regression:
        raise ConfigError(
            'stability.split is "stratified", which needs classes, but the model is a regression. '
            'Use "random", "grouped" or "time".'
        )
    if kind in ("random", "stratified") and settings.column is not None:
        raise ConfigError(
            f"stability.column is {settings.column!r}, but {kind} folds do not use it. "
            'Set stability.split to "grouped" or "time", or remove the column.'
        )
    if kind == "grouped" and train is not None and train.fold_column is None:
        raise ConfigError(
            'stability.split is "grouped", which needs a column of the training data that names '
            "each row's group. Set stability.column."
        )
    return kind


def cut_folds(context: Context, training: Split, kind: Kind) -> NDArray[np.int8]:
    """LEARNED, SCORED or 0 for each (refit, row), without the folds that cannot be trained."""
    folds, roles = context.config.stability.folds, []
    for repeat in range(context.stability_repeats):
        rng = context.generator("folds", 1, repeat)
        if kind == "time":
            block = _time_blocks(training, folds + 1)
            drawn = rng.random(len(training)) < _TIME_SAMPLE
            parts = [((block <= fold) & drawn, block == fold + 1) for fold in range(folds)]
        else:
            dealt = _deal(training, kind, folds, rng)
            parts = [(dealt != fold, dealt == fold) for fold in range(folds)]
        roles += [
            (LEARNED * learned + SCORED * scored).astype(np.int8)
            for learned, scored in parts
            if _counted(training, scored).any() and _can_learn(context, training, learned)
        ]
    return np.array(roles, dtype=np.int8).reshape(len(roles), len(training))


def _deal(training: Split, kind: Kind, folds: int, rng: np.random.Generator) -> Indices:
    if kind == "grouped":
        groups, names = pd.factorize(training.fold_column)
        return rng.permutation(len(names))[groups] % folds
    order = rng.permutation(len(training))
    if kind == "stratified":
        order = order[np.argsort(training.target[order], kind="stable")]
    return np.argsort(order) % folds


def _time_blocks(training: Split, blocks: int) -> Indices:
    """Equal times share a block. With no column, the rows are in order as they stand."""
    times = training.fold_column
    times = pd.Series(training.positions) if times is None else times
    earlier = times.rank(method="min").to_numpy(dtype=np.intp) - 1
    return earlier * blocks // len(training)


def _counted(training: Split, rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return rows if training.weights is None else rows & (training.weights > 0)


def _can_learn(context: Context, training: Split, learned: NDArray[np.bool_]) -> bool:
    learned = _counted(training, learned)
    targets = len(np.unique(training.target[learned]))
    rows = int(learned.sum())
    return rows >= _LEAST_LEARNED_ROWS and targets >= max(len(context.subject.classes), 2)
