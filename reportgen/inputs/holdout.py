"""Choosing rows to hold out."""

import numpy as np
import pandas as pd

from reportgen.errors import DataError
from reportgen.inputs.table import Indices, Mask


def held_out_rows(
    classes: Indices, size: float, seed: int, split: str | None, column: pd.Series | None
) -> Mask:
    """About `size` of the rows: the latest, whole groups, or so much of each class.

    Every class keeps a row for training. A regression is one class.
    """
    # The legacy generator, since its stream is the same in every NumPy version.
    random = np.random.RandomState(seed)
    if column is None or split not in ("grouped", "time"):
        return _stratified(classes, size, random)
    units, distinct = pd.factorize(column, sort=True)
    if split == "grouped":
        units = random.permutation(len(distinct))[units]
    before = np.cumsum(np.bincount(units))[:-1]
    aside = units > np.abs(before - (1 - size) * len(units)).argmin() if len(before) else units >= 0
    if np.setdiff1d(classes, classes[~aside]).size:
        raise DataError(
            f"A {split} split by stability.column leaves a class, or the whole model, with no "
            "rows to train on. Give the training rows in data.train, or choose another split."
        )
    return aside


def _stratified(classes: Indices, size: float, random: np.random.RandomState) -> Mask:
    # Shuffled once for all classes, so that their names and order do not affect who is chosen.
    order = random.permutation(len(classes))
    aside = np.zeros(len(classes), dtype=bool)
    for label in np.unique(classes):
        rows = order[classes[order] == label]
        aside[rows[: min(max(round(size * len(rows)), 1), len(rows) - 1)]] = True
    return aside
