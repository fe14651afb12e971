"""SHAP values of a model's own columns (Lundberg and Lee, 2017; Lundberg et al., 2020)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.engine.treeshap import ReadRows, TreeShap
from reportgen.errors import DataError
from reportgen.measures.sampling import weighted_draw
from reportgen.measures.weighted import mean_size
from reportgen.models.base import Model
from reportgen.rows import Floats, Rows
from reportgen.terms import Mode

# The mode that describes the model alone, whatever rows its trees happened to be grown on.
LEADING_MODE: Mode = "interventional"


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
    if not model.has("forest") and (own := model.library_shap(frame, mode, background)):
        return Explanation(*own, source="library")
    engine = engine_for(model, mode, background, threads)
    values, base = engine.values(_reader(model, frame), len(frame))
    return Explanation(values, base + model.forest.offset)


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
) -> Explanation:
    """Interaction values among `columns`: (rows, columns, columns, outputs).

    As in shap, each side of the matrix holds half of a pair's value. The diagonal is a column's
    SHAP value less all its interactions, including those with columns that are not listed.
    """
    engine = engine_for(model, mode, background, threads)
    listed = np.asarray(columns, np.intp)
    matrix, base = engine.interactions(_reader(model, frame), len(frame), listed)
    return Explanation(matrix, base + model.forest.offset)


def engine_for(model: Model, mode: Mode, background: pd.DataFrame | None, threads: int) -> TreeShap:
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
