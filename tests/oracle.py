"""Shapley values by brute force, straight from their definitions, with no code of the engine.

A game maps a coalition, given as one bool per player, to its worth: (rows, outputs).
"""

from itertools import combinations, product
from math import factorial, isnan

import numpy as np
import pandas as pd

from reportgen.engine.forest import ZERO_BAND


def _worths(game, players):
    coalitions = product([False, True], repeat=players)
    return {members: game(np.array(members)) for members in coalitions}


def _with(members, *joining):
    return tuple(member or player in joining for player, member in enumerate(members))


def shapley(game, players):
    """Values (rows, players, outputs) and base values (outputs,)."""
    worth = _worths(game, players)
    nobody = worth[(False,) * players]
    values = np.zeros((len(nobody), players, nobody.shape[1]))
    for members, i in product(worth, range(players)):
        if not members[i]:
            size = sum(members)
            weight = factorial(size) * factorial(players - size - 1) / factorial(players)
            values[:, i] += weight * (worth[_with(members, i)] - worth[members])
    return values, nobody[0]


def shapley_interactions(game, players):
    """(rows, players, players, outputs): half of a pair on each side, main effects between."""
    worth = _worths(game, players)
    values, _ = shapley(lambda members: worth[tuple(members)], players)
    matrix = np.zeros((len(values), players, players, values.shape[2]))
    for members, (i, j) in product(worth, combinations(range(players), 2)):
        if not members[i] and not members[j]:
            size = sum(members)
            weight = factorial(size) * factorial(players - size - 2) / factorial(players - 1)
            together = worth[_with(members, i, j)] + worth[members]
            apart = worth[_with(members, i)] + worth[_with(members, j)]
            matrix[:, i, j] += weight * (together - apart) / 2
            matrix[:, j, i] = matrix[:, i, j]
    for i in range(players):
        matrix[:, i, i] = values[:, i] - matrix[:, i].sum(axis=1)
    return matrix


def interventional_game(predict, rows, background, groups=None):
    """Absent players take their values from each background row in turn.

    `rows` and `background` are both arrays or both DataFrames; `groups` gives each column's player.
    """
    own = np.repeat(np.arange(len(rows)), len(background))
    other = len(rows) + np.tile(np.arange(len(background)), len(rows))
    is_frame = isinstance(rows, pd.DataFrame)
    both = pd.concat([rows, background]) if is_frame else np.vstack([rows, background])

    def game(members):
        known = members if groups is None else members[groups]
        if is_frame:
            columns = zip(both.columns, known, strict=True)
            mixed = pd.DataFrame({c: both[c].array.take(own if k else other) for c, k in columns})
        else:
            mixed = np.where(known, both[own], both[other])
        raw = np.asarray(predict(mixed), dtype=np.float64)
        return raw.reshape(len(rows), len(background), -1).mean(axis=1)

    return game


def goes_left(forest, node, value):
    if isnan(value) or (forest.zero_missing[node] and abs(value) <= ZERO_BAND):
        return bool(forest.missing_left[node])
    words = forest.category_bits[forest.category_start[node] : forest.category_start[node + 1]]
    if not len(words):
        return value <= forest.threshold[node]
    return -1 < value < 32 * len(words) and bool(words[int(value) // 32] >> int(value) % 32 & 1)


def path_dependent_game(forest, matrix, groups=None):
    """At a split on an absent player, both branches are taken, weighed by their covers."""
    lefts = {
        node: np.array([goes_left(forest, node, x) for x in matrix[:, forest.column[node]]], float)
        for node in np.flatnonzero(forest.left >= 0)
    }

    def game(members):
        known = members if groups is None else members[groups]
        raw = np.tile(forest.offset, (len(matrix), 1))
        for root, output in zip(forest.tree_start, forest.tree_output, strict=False):
            pending = [(root, np.ones(len(matrix)))]
            while pending:
                node, weight = pending.pop()
                left, right = forest.left[node], forest.right[node]
                if left < 0:
                    value = forest.value[node]
                    raw[:, output : output + len(value)] += np.outer(weight, value)
                    continue
                total = forest.cover[left] + forest.cover[right]
                by_cover = forest.cover[left] / total if total else 0.5
                part = lefts[node] if known[forest.column[node]] else by_cover
                pending += [(left, weight * part), (right, weight * (1 - part))]
        return raw

    return game


def predict(forest, matrix):
    """The forest's raw output, (rows, outputs)."""
    return path_dependent_game(forest, matrix)(np.ones(forest.n_columns, bool))


def model_game(model, frame, mode, background=None):
    """A Model's game: over the library's own raw predictions, or over the forest's covers."""
    if mode == "interventional":
        return interventional_game(model.raw_predict, frame, background)
    return path_dependent_game(model.forest, model.encode(frame), model.groups)


def brute_force(model, frame, mode, background=None):
    """A Model's values (rows, columns, outputs) and base values (outputs,), for aligned frames."""
    return shapley(model_game(model, frame, mode, background), len(model.columns))
