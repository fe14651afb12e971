"""SHAP values of a model's own columns (Lundberg and Lee, 2017; Lundberg et al., 2020)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.engine.treeshap import ReadRows, TreeShap
from reportgen.errors import DataError, UnsupportedModelError
from reportgen.measures.estimates import (
    LEAST_EFFORT,
    Effort,
    estimate,
    relative_error,
    unbiased_sizes,
)
from reportgen.measures.sampling import weighted_draw
from reportgen.measures.weighted import mean_size
from reportgen.models.base import Model
from reportgen.rows import Floats, Rows
from reportgen.terms import MODES, Mode

# The mode that describes the model alone, whatever rows its trees happened to be grown on.
LEADING_MODE: Mode = "interventional"

_ROUGH_NODES = 200_000

# From the trees; or from predictions alone, for some orders of the columns or for every subset.
Source = Literal["engine", "estimate", "enumeration"]


@dataclass(frozen=True)
class Outputs:
    """The raw outputs that a report explains: of two classes, only the positive one."""

    indices: tuple[int, ...]
    sign: float = 1.0

    @classmethod
    def for_model(cls, model: Model, positive: int | None) -> "Outputs":
        if positive is None:
            return cls(tuple(range(model.n_outputs)))
        if model.n_outputs == 1:
            return cls((0,), sign=1.0 if positive == 1 else -1.0)
        return cls((positive,))

    def of(self, values: Floats) -> Floats:
        """Select from an array whose last axis is the model's raw outputs."""
        if self.sign == 1 and len(self.indices) == values.shape[-1]:
            return values
        return self.sign * values[..., list(self.indices)]


@dataclass(frozen=True)
class Explanation:
    """For each row, `base_values` plus its `values` is the model's raw output."""

    values: Floats  # (rows, columns, outputs)
    base_values: Floats  # (outputs,)
    source: Source = "engine"
    standard_errors: Floats | None = None  # of an estimate, like `values`

    @property
    def error(self) -> float | None:
        """Of an estimate: a bound on its summed |errors| over the summed |values|."""
        errors = self.standard_errors
        return None if errors is None else relative_error(self.values, errors)

    def sizes(self, weights: Floats | None) -> Floats:
        """Mean |SHAP| (columns, outputs), without the upward bias that an estimate's noise adds."""
        if self.standard_errors is None:
            return mean_size(self.values, weights)
        sizes = unbiased_sizes(self.values, self.standard_errors)
        return np.maximum(np.average(sizes, axis=0, weights=weights), 0)

    def first(self, rows: int) -> "Explanation":
        errors = self.standard_errors
        errors = None if errors is None else errors[:rows]
        return replace(self, values=self.values[:rows], standard_errors=errors)

    def of(self, outputs: Outputs) -> "Explanation":
        errors = self.standard_errors
        errors = None if errors is None else np.abs(outputs.of(errors))
        values, base_values = outputs.of(self.values), outputs.of(self.base_values)
        return Explanation(values, base_values, self.source, errors)


def modes_of(model: Model) -> tuple[Mode, ...]:
    """The path-dependent mode is defined by trees over the model's own columns."""
    return MODES if model.has("forest") else (LEADING_MODE,)


def explain(
    model: Model,
    frame: pd.DataFrame,
    mode: Mode,
    background: pd.DataFrame | None = None,
    *,
    threads: int = 1,
    effort: Effort = LEAST_EFFORT,
) -> Explanation:
    """Exact SHAP values; or, for a model that has no forest, an estimate made with `effort`.

    The interventional mode uses every row of `background`; the other mode ignores it.
    """
    if why := model.lacks("forest"):
        if mode != LEADING_MODE:
            raise UnsupportedModelError(
                f"{why} So it has no {mode} values. Use mode={LEADING_MODE!r} with a background, "
                "which estimates SHAP values from the model's predictions."
            )
        found = estimate(model.raw_predict, frame, _required(background), effort, threads)
        source: Source = "enumeration" if found.standard_errors is None else "estimate"
        return Explanation(found.values, found.base_values, source, found.standard_errors)
    engine = engine_for(model, mode, background, threads)
    values, base = engine.values(_reader(model, frame), len(frame))
    return Explanation(values, base + model.forest.offset)


def rough_sizes(
    model: Model, rows: Rows, background: pd.DataFrame, outputs: Outputs, threads: int
) -> Floats:
    """Each column's mean |SHAP|, up to a factor: a large bagged forest's first trees serve."""
    if model.rounds is None and model.has("forest"):
        forest, encoded = model.forest.within(_ROUGH_NODES), model.encode(background)
        engine = TreeShap(forest, model.groups, len(model.columns), encoded, threads)
        found = Explanation(*engine.values(_reader(model, rows.frame), len(rows)))
    else:
        found = explain(model, rows.frame, LEADING_MODE, background, threads=threads)
    return found.of(outputs).sizes(rows.weights).sum(axis=1)


def importance(values: Floats, weights: Floats | None) -> Floats:
    """Each column's mean |SHAP|, summed over outputs."""
    return mean_size(values, weights).sum(axis=1)


def row_gaps(by_mode: Sequence[Floats], total: float) -> Floats:
    """Each row's Σ|difference between the modes' values|, over the `total` importance."""
    return np.abs(by_mode[0] - by_mode[1]).sum(axis=(1, 2)) / (total or 1.0)


def choose_background(
    offered: Rows,
    count: int,
    choice: Literal["random", "first"],
    rng: np.random.Generator | np.random.RandomState,
) -> pd.DataFrame:
    """So many of the offered rows, in random order."""
    if choice == "first":
        return offered.frame.iloc[rng.permutation(min(count, len(offered)))]
    return offered.frame.iloc[weighted_draw(offered, count, rng)]


def explain_pairs(
    model: Model,
    frame: pd.DataFrame,
    mode: Mode,
    background: pd.DataFrame | None,
    columns: Sequence[int],
    *,
    threads: int = 1,
    known: Floats | None = None,
) -> Explanation:
    """Interaction values among `columns`: (rows, columns, columns, outputs).

    As in shap, each side of the matrix holds half of a pair's value. The diagonal is a column's
    SHAP value less all its interactions, including those with columns that are not listed.
    `known` are the rows' SHAP values for all raw outputs. They save a pass, and with it the base
    values, which are then NaN.
    """
    engine = engine_for(model, mode, background, threads)
    listed = np.asarray(columns, np.intp)
    matrix, base = engine.interactions(_reader(model, frame), len(frame), listed, known)
    return Explanation(matrix, base + (model.forest.offset if known is None else np.nan))


def engine_for(model: Model, mode: Mode, background: pd.DataFrame | None, threads: int) -> TreeShap:
    encoded = model.encode(_required(background)) if mode == "interventional" else None
    return TreeShap(model.forest, model.groups, len(model.columns), encoded, threads)


def _required(background: pd.DataFrame | None) -> pd.DataFrame:
    if background is None or not len(background):
        raise DataError(
            "The interventional mode needs a background, and no rows were given. "
            "Pass rows that stand for typical inputs, such as a sample of the training data."
        )
    return background


def _reader(model: Model, frame: pd.DataFrame) -> ReadRows:
    return lambda rows: model.encode(frame.iloc[rows])
