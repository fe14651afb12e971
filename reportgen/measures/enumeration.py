"""An audit of the engine that needs no shap: Shapley values by their definition.

The leading columns play alone and the others in teams, so that every coalition can be tried. The
engine is asked for the values of the same players.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.engine.forest import Forest
from reportgen.engine.routing import goes_left
from reportgen.engine.treeshap import TreeShap
from reportgen.measures.estimates import Mixer
from reportgen.measures.shapley import Coalitions, enumerated
from reportgen.models.base import Model
from reportgen.models.trees import levels_of
from reportgen.rows import Floats, Indices

MOST_PLAYERS = 8
_LEAST_PLAYERS = 3
_MOST_BACKGROUND_ROWS = 4
# For one audited row, so that the cost does not grow with the model.
_WALKS_PER_ROW = 1_000_000  # of a tree, by the library
_NODES_PER_ROW = 5_000_000
_MOST_NODES = 300_000  # in the path-dependent mode, where both sides can leave trees out
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Teams:
    of_column: Indices
    count: int

    @classmethod
    def affordable(cls, values: Floats, coalitions: int) -> "Teams":
        """The columns with the largest `values` play alone; the rest are dealt to two teams."""
        columns = values.shape[1]
        count = min(max(coalitions.bit_length() - 1, _LEAST_PLAYERS), MOST_PLAYERS)
        if columns <= count:
            return cls(np.arange(columns), columns)
        rank = np.argsort(np.argsort(-np.abs(values).sum(axis=(0, 2)), kind="stable"))
        return cls(np.where(rank < count, rank, count - 1 - rank % 2), count)


def enumeration_error(
    model: Model, sample: pd.DataFrame, background: pd.DataFrame | None, ours: Floats
) -> float:
    """The engine's largest difference from the definition; path-dependent without a background."""
    forest, used = model.forest, None
    if background is None:
        forest = forest.within(_MOST_NODES)
        teams = Teams.affordable(ours, _NODES_PER_ROW // len(forest.left))
        truth = _path_dependent(model, forest, sample, teams)
    else:
        used = background.iloc[:_MOST_BACKGROUND_ROWS]
        teams = Teams.affordable(ours, _WALKS_PER_ROW // (forest.n_trees * len(used)))
        truth = _interventional(model, sample, used, teams)
    is_cut = background is not None and len(background) > _MOST_BACKGROUND_ROWS
    if is_cut or forest.n_trees < model.forest.n_trees or teams.count < len(model.columns):
        groups, rows = teams.of_column[model.groups].astype(np.int32), model.encode(sample)
        engine = TreeShap(forest, groups, teams.count, None if used is None else model.encode(used))
        ours = engine.values(rows.__getitem__, len(rows))[0]
    return float(np.abs(truth - ours).max())


def _interventional(
    model: Model, sample: pd.DataFrame, background: pd.DataFrame, teams: Teams
) -> Floats:
    """From the library's own predictions, so our reading of the trees is audited too."""
    mixer, games = Mixer(model.raw_predict, sample, background), len(sample) * len(background)
    values = enumerated(
        lambda played, coalitions: mixer.worth(played, coalitions[:, teams.of_column]),
        np.arange(games),
        np.ones((games, teams.count), np.bool_),
    )
    return values.reshape(len(sample), len(background), teams.count, -1).mean(axis=1)


def _path_dependent(model: Model, forest: Forest, sample: pd.DataFrame, teams: Teams) -> Floats:
    """No library gives this mode's worths, so they come from a plain walk over our trees."""
    walk = _CoverWalk(forest, model.encode(sample), teams.of_column[model.groups])
    everyone = np.ones((len(sample), teams.count), np.bool_)
    return enumerated(walk.worth, np.arange(len(sample)), everyone)


class _CoverWalk:
    """A row follows the splits on a coalition's columns, and the covers at all others."""

    def __init__(self, forest: Forest, rows: Floats, player_of: Indices) -> None:
        self._forest, self._player = forest, player_of[forest.column]
        levels = levels_of(forest.left, forest.right, forest.tree_start)
        self._splits = [level[forest.left[level] >= 0] for level in levels]
        left, right = forest.cover[forest.left], forest.cover[forest.right]
        total = left + right
        self._left_part = np.divide(left, total, out=np.full(len(left), 0.5), where=total > 0)
        self._goes_left = _sides(forest, rows)
        self._leaves = np.flatnonzero(forest.left < 0)
        first = np.repeat(forest.tree_output, np.diff(forest.tree_start))[self._leaves]
        self._outputs = first[:, None] + np.arange(forest.value.shape[1])

    def worth(self, rows: Indices, coalitions: Coalitions) -> Floats:
        from scipy.sparse import csr_array

        forest, outputs = self._forest, self._outputs
        places = outputs.ravel(), np.repeat(self._leaves, outputs.shape[1])
        shape = forest.n_outputs, len(forest.left)
        values = csr_array((forest.value[self._leaves].ravel(), places), shape=shape)
        step = max(_CELLS_AT_ONCE // len(forest.left), 1)
        parts = (slice(start, start + step) for start in range(0, len(rows), step))
        return np.hstack([values @ self._reach(rows[p], coalitions[p]) for p in parts]).T

    def _reach(self, rows: Indices, coalitions: Coalitions) -> Floats:
        """The weight that arrives at each node, (nodes, coalitions)."""
        forest = self._forest
        reach = np.ones((len(forest.left), len(rows)))
        for nodes in self._splits:
            is_known = coalitions.T[self._player[nodes]]
            part = np.where(is_known, self._goes_left[nodes][:, rows], self._left_part[nodes, None])
            reach[forest.left[nodes]] = reach[nodes] * part
            reach[forest.right[nodes]] = reach[nodes] * (1 - part)
        return reach


def _sides(forest: Forest, rows: Floats) -> Coalitions:
    """Whether each row goes left at each node, (nodes, rows), in one pass over the nodes."""
    sides = np.zeros((len(forest.left), len(rows)), np.bool_)
    for column, nodes in pd.Series(forest.column).groupby(forest.column).indices.items():
        if column >= 0:
            sides[nodes] = goes_left(forest, nodes, rows[:, column])
    return sides
