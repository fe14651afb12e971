"""SHAP values of a model's own columns, from the engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.blocks import even_slices
from reportgen.engine.predictions import Predictor
from reportgen.engine.treeshap import ReadRows, TreeShap
from reportgen.errors import DataError, UnsupportedModelError
from reportgen.models.base import Floats, Model
from reportgen.terms import Mode

_ENCODED_CELLS = 2**24  # of the input, at one time


@dataclass(frozen=True)
class Explanation:
    """For each row, `base_values` plus its `values` is the model's raw output."""

    values: Floats  # (rows, columns, outputs)
    base_values: Floats  # (outputs,)
    source: Literal["engine", "library"] = "engine"


def explain(
    model: Model,
    frame: pd.DataFrame,
    mode: Mode,
    background: pd.DataFrame | None = None,
    *,
    threads: int = 1,
) -> Explanation:
    """Exact SHAP values, or the library's own for a model that has no forest.

    The interventional mode uses every row of `background`; the other mode ignores it.
    """
    try:
        engine = _engine(model, mode, background, threads)
    except UnsupportedModelError:
        own = model.library_shap(frame, mode, background)
        if own is None:
            raise
        return Explanation(*own, source="library")
    values, base = engine.values(_reader(model, frame), len(frame))
    return Explanation(values, base + model.forest.offset)


def explain_stages(
    model: Model,
    frame: pd.DataFrame,
    mode: Mode,
    background: pd.DataFrame | None,
    rounds: Sequence[int],
    *,
    threads: int = 1,
) -> Iterator[Explanation]:
    """The model as it stood after each of these ascending numbers of boosting rounds."""
    engine, encoded = _engine(model, mode, background, threads), model.encode(frame)
    so_far = Explanation(np.zeros(()), model.forest.offset)
    for trees in _stages(model, rounds):
        values, base = engine.values(encoded.__getitem__, len(frame), trees)
        so_far = Explanation(so_far.values + values, so_far.base_values + base)
        yield so_far


def predict_raw(model: Model, frame: pd.DataFrame, *, threads: int = 1) -> Floats:
    """The raw output (rows, outputs), from the forest if the model has one."""
    try:
        forest = model.forest
    except UnsupportedModelError:
        return model.raw_predict(frame)
    blocks = even_slices(len(frame), max(1, _ENCODED_CELLS // forest.n_columns))
    sums = [Predictor(forest, model.encode(frame.iloc[rows]), threads).sums() for rows in blocks]
    return np.concatenate(sums) + forest.offset


def staged_raw(
    model: Model, frame: pd.DataFrame, rounds: Sequence[int], *, threads: int = 1
) -> Iterator[Floats]:
    """The raw output (rows, outputs) after each of these ascending numbers of rounds."""
    predictor = Predictor(model.forest, model.encode(frame), threads)
    sums = np.zeros((len(frame), model.n_outputs))
    for trees in _stages(model, rounds):
        sums += predictor.sums(trees)
        yield sums + model.forest.offset


def explain_pairs(
    model: Model,
    frame: pd.DataFrame,
    mode: Mode,
    background: pd.DataFrame | None,
    columns: Sequence[int],
    *,
    threads: int = 1,
) -> Explanation:
    """Interaction values among `columns`: (rows, columns, columns, outputs).

    As in shap, each side of the matrix holds half of a pair's value. The diagonal is a column's
    SHAP value less all its interactions, including those with columns that are not listed.
    """
    engine = _engine(model, mode, background, threads)
    listed = np.asarray(columns, np.intp)
    matrix, base = engine.interactions(_reader(model, frame), len(frame), listed)
    return Explanation(matrix, base + model.forest.offset)


def _engine(model: Model, mode: Mode, background: pd.DataFrame | None, threads: int) -> TreeShap:
    encoded = None
    if mode == "interventional":
        if background is None or not len(background):
            raise DataError(
                "The interventional mode needs a background, and no rows were given. "
                "Pass rows that stand for typical inputs, such as a sample of the training data."
            )
        encoded = model.encode(background)
    return TreeShap(model.forest, model.groups, len(model.columns), encoded, threads)


def _reader(model: Model, frame: pd.DataFrame) -> ReadRows:
    return lambda rows: model.encode(frame.iloc[rows])


def _stages(model: Model, rounds: Sequence[int]) -> Iterator[NDArray[np.bool_]]:
    """Which trees each stage adds."""
    for start, stop in pairwise([0, *rounds]):
        yield (model.forest.tree_round >= start) & (model.forest.tree_round < stop)
