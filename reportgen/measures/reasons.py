"""The reasons for adverse decisions: the Shapley values that push a row furthest the wrong way."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.blocks import even_slices
from reportgen.engine.treeshap import TreeShap
from reportgen.measures.estimates import LEAST_EFFORT, Effort, estimate
from reportgen.measures.predictions import predicted
from reportgen.measures.shap import Outputs
from reportgen.models.base import Model
from reportgen.rows import Floats, Indices, Rows

NO_REASON = -1
_CELLS = 2**23  # of contributions, held at one time
_NEAR = 1e-4  # well beyond what the engine and any library differ by
_DOUBT = 2.0  # standard errors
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
            values[near] = self._of(model.predict(close.frame, close.offset))
        return values >= self.cutoff if self.adverse == "high" else values < self.cutoff

    def _of(self, predictions: Floats) -> Floats:
        return predictions if self.positive is None else predictions[:, self.positive]


class Ranked(NamedTuple):
    """(rows, places), the most adverse first. A row's unused places hold `NO_REASON`."""

    players: Indices
    contributions: Floats
    errors: Floats  # standard errors, which are 0 unless the values are estimates
    is_close: NDArray[np.bool_]  # an estimate that cannot be told from the next one, or from 0


@dataclass(frozen=True)
class Ranker:
    """With no background, the values are path-dependent.

    Columns that share a number in `players` join the game as one. That is not the sum of their
    own values, which would give a group more of an interaction for having more columns.
    """

    model: Model
    players: NDArray[np.int32]
    decision: Decision
    background: pd.DataFrame | None
    effort: Effort = LEAST_EFFORT  # for a row whose estimates are close
    threads: int = 1

    def rank(self, frame: pd.DataFrame, top: int, rows: Indices | None = None) -> Ranked:
        """Of those `rows`, or all."""
        rows = np.arange(len(frame)) if rows is None else rows
        shape = len(rows), min(top, self._count)
        ranked = Ranked(*(np.zeros(shape, kind) for kind in (np.intp, float, float, np.bool_)))
        rank = self._exactly if self.model.has("forest") else self._by_estimates
        for block in even_slices(len(rows), max(_CELLS // self._count, 1)) if len(rows) else ():
            _put(ranked, block, rank(frame.iloc[rows[block]], top))
        return ranked

    @property
    def _count(self) -> int:
        return int(self.players.max()) + 1

    @cached_property
    def _engine(self) -> TreeShap:
        model, background = self.model, self.background
        encoded = None if background is None else model.encode(background)
        players = self.players[model.groups]
        return TreeShap(model.forest, players, self._count, encoded, self.threads)

    def _exactly(self, frame: pd.DataFrame, top: int) -> Ranked:
        values, _ = self._engine.values(lambda at: self.model.encode(frame.iloc[at]), len(frame))
        return self._ordered(values, None, top)

    def _by_estimates(self, frame: pd.DataFrame, top: int) -> Ranked:
        """Most rows' order is plain from a rough estimate, so only the others get a fine one."""
        rough = Effort(most_pairs=0, seed=self.effort.seed)
        ranked = self._ordered(*self._estimated(frame, rough), top)
        close = np.flatnonzero(ranked.is_close.any(axis=1))
        if len(close) and self.effort.most_pairs:
            fine = self._estimated(frame.iloc[close], self.effort)
            _put(ranked, close, self._ordered(*fine, top))
        return ranked

    def _estimated(self, frame: pd.DataFrame, effort: Effort) -> tuple[Floats, Floats | None]:
        """The estimator sees one column for each player, which names a row that has its values."""
        assert self.background is not None
        both = pd.concat([self.background, frame])
        sources = pd.DataFrame(
            {p: _first_alike(both.iloc[:, self.players == p]) for p in range(self._count)}
        )
        columns = [(name, column.array) for name, column in both.items()]

        def predict(mixed: pd.DataFrame) -> Floats:
            pairs = zip(columns, self.players, strict=True)
            taken = {name: values.take(mixed[p].to_numpy()) for (name, values), p in pairs}
            return self.model.raw_predict(pd.DataFrame(taken, copy=False))

        own, others = sources.iloc[-len(frame) :], sources.iloc[: -len(frame)]
        found = estimate(predict, own, others, effort, self.threads)
        return found.values, found.standard_errors

    def _ordered(self, values: Floats, errors: Floats | None, top: int) -> Ranked:
        outputs = Outputs.for_model(self.model, self.decision.positive)
        sign = 1.0 if self.decision.adverse == "high" else -1.0
        harms = sign * outputs.of(values)[..., 0]
        spreads = np.zeros_like(harms) if errors is None else np.abs(outputs.of(errors))[..., 0]
        rounding = _ROUNDING * np.abs(harms).sum(axis=1, keepdims=True)
        order = np.argsort(-harms, axis=1, kind="stable")[:, : top + 1]
        # One place more than is kept, for the last to be held against.
        harms, spreads = (
            np.pad(np.take_along_axis(each, order, axis=1), [(0, 0), (0, int(top >= self._count))])
            for each in (harms, spreads)
        )
        leads = harms[:, :-1] - np.maximum(harms[:, 1:], 0)
        is_close = leads < _DOUBT * np.hypot(spreads[:, :-1], spreads[:, 1:] * (harms[:, 1:] > 0))
        is_adverse = harms[:, :-1] > rounding
        players = np.where(is_adverse, order[:, :top], NO_REASON)
        return Ranked(players, sign * harms[:, :-1], spreads[:, :-1], is_close & is_adverse)


def _put(ranked: Ranked, rows: slice | Indices, part: Ranked) -> None:
    for whole, values in zip(ranked, part, strict=True):
        whole[rows] = values


def _first_alike(frame: pd.DataFrame) -> Indices:
    """For each row, the first that has the same values."""
    hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts[places]
