"""The reasons for adverse decisions: the Shapley values that push a row furthest the wrong way."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.blocks import even_slices
from reportgen.engine.treeshap import TreeShap
from reportgen.measures.predictions import predicted
from reportgen.measures.shap import Outputs
from reportgen.models.base import Model
from reportgen.rows import Floats, Indices, Rows

NO_REASON = -1
_CELLS = 2**23  # of contributions, held at one time
_NEAR = 1e-4  # well beyond what the engine and any library differ by
_ROUNDING = 1e-12  # of a row's summed |contributions|


@dataclass(frozen=True)
class Decision:
    """The rule that turns a prediction into an adverse decision."""

    cutoff: float
    adverse: Literal["high", "low"]
    positive: int | None  # the class whose probability is cut; None for a regression

    def adverse_rows(self, model: Model, rows: Rows, threads: int = 1) -> NDArray[np.bool_]:
        values = self._of(predicted(model, rows, threads=threads).predictions)
        # At the cutoff the last bit decides, and the user's own decision came from the library.
        near = np.flatnonzero(np.abs(values - self.cutoff) <= _NEAR * np.abs(values).mean())
        if len(near):
            close = rows.take(near)
            offset = 0.0 if close.offset is None else close.offset[:, None]
            values[near] = self._of(model.link(model.raw_predict(close.frame) + offset))
        return values >= self.cutoff if self.adverse == "high" else values < self.cutoff

    def _of(self, predictions: Floats) -> Floats:
        return predictions if self.positive is None else predictions[:, self.positive]


class Ranked(NamedTuple):
    """(rows, places), the most adverse first. A row's unused places hold `NO_REASON`."""

    players: Indices
    contributions: Floats


def rank_reasons(
    model: Model,
    players: NDArray[np.int32],
    decision: Decision,
    frame: pd.DataFrame,
    background: pd.DataFrame | None,
    top: int,
    *,
    rows: Indices | None = None,
    threads: int = 1,
) -> Ranked:
    """Of those `rows`, or all. With no background, the values are path-dependent.

    Columns that share a number in `players` join the game as one. That is not the sum of their
    own values, which would give a group more of an interaction for having more columns.
    """
    rows = np.arange(len(frame)) if rows is None else rows
    count, outputs = int(players.max()) + 1, Outputs.for_model(model, decision.positive)
    encoded = None if background is None else model.encode(background)
    engine = TreeShap(model.forest, players[model.groups], count, encoded, threads)
    shape = len(rows), min(top, count)
    ranked = Ranked(np.empty(shape, np.intp), np.empty(shape))
    sign = 1.0 if decision.adverse == "high" else -1.0

    def contributions(chosen: Indices) -> Floats:
        values, _ = engine.values(lambda part: model.encode(frame.iloc[chosen[part]]), len(chosen))
        return outputs.of(values)[..., 0]

    for block in even_slices(len(rows), max(_CELLS // count, 1)) if len(rows) else ():
        values = contributions(rows[block])
        order = np.argsort(-sign * values, axis=1, kind="stable")[:, :top]
        ranked.contributions[block] = leading = np.take_along_axis(values, order, axis=1)
        is_adverse = sign * leading > _ROUNDING * np.abs(values).sum(axis=1, keepdims=True)
        ranked.players[block] = np.where(is_adverse, order, NO_REASON)
    return ranked
