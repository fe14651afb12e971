"""Shapley values of many games at once, from nothing but the worth of coalitions.

A game is a row set against one background row. Small games are enumerated. Larger ones are sampled
by walking a random order of the players forwards and backwards, which is exact for effects of one
or two players (Mitchell, Cooper, Frank and Holmes, 2022).
"""

from collections.abc import Callable
from math import comb

import numpy as np
from numpy.typing import NDArray

from reportgen.rows import Floats, Indices

Coalitions = NDArray[np.bool_]  # (coalitions, players)
# The worth (coalitions, outputs) of each coalition, in the game that is given beside it.
Worth = Callable[[Indices, Coalitions], Floats]


def enumerated(worth: Worth, games: Indices, plays: Coalitions) -> Floats:
    """Exact values (games, players, outputs). Only the players that a game `plays` can matter."""
    sizes, found = plays.sum(axis=1), {}
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        players = np.nonzero(plays[alike])[1].reshape(len(alike), size)
        subsets, weights = _subsets(size)
        coalitions = np.zeros((len(alike), len(subsets), plays.shape[1]), np.bool_)
        np.put_along_axis(coalitions, players[:, None], subsets[None], axis=2)
        worths = worth(np.repeat(games[alike], len(subsets)), np.concatenate(coalitions))
        worths = worths.reshape(len(alike), len(subsets), -1)
        found[size] = alike, players, _weighed(worths, weights)
    values = np.zeros((*plays.shape, worths.shape[2]))
    for alike, players, own in found.values():
        values[alike[:, None], players] = own
    return values


def _subsets(size: int) -> tuple[Coalitions, Floats]:
    """Every subset, numbered by its bits, and the weight of what one more player adds to it."""
    subsets = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(np.bool_)
    by_size = [1 / (size * comb(size - 1, members)) for members in range(size)]
    return subsets, np.array([*by_size, 0.0])[subsets.sum(axis=1)]


def _weighed(worths: Floats, weights: Floats) -> Floats:
    """Differences come first, so that a player who never matters gets exactly 0."""
    numbers = np.arange(len(weights))
    values = np.empty((len(worths), len(weights).bit_length() - 1, worths.shape[2]))
    for player in range(values.shape[1]):
        without = numbers[(numbers >> player & 1) == 0]
        added = worths[:, without + (1 << player)] - worths[:, without]
        values[:, player] = np.einsum("gso,s->go", added, weights[without])
    return values


def walked(
    worth: Worth,
    games: Indices,
    plays: Coalitions,
    ends: tuple[Floats, Floats],
    rng: np.random.Generator,
) -> Floats:
    """Unbiased values (games, players, outputs), from one order and its reverse for each game.

    `ends` are each game's worth with no player and with all. The values add up to the difference.
    """
    empty, full = ends
    count, players = plays.shape
    # Those who do not play come last, and cost nothing.
    order = np.argsort(rng.random(plays.shape) + ~plays, axis=1)
    place = np.argsort(order, axis=1).astype(np.int32)
    game, last = np.nonzero(np.arange(1, players) < plays.sum(axis=1)[:, None])
    joined = place[game] <= last[:, None].astype(np.int32)

    # What the first so many players are worth, less what all the others are.
    leads = np.repeat((full - empty)[:, None], players + 1, axis=1)
    leads[:, 0] = empty - full
    if len(game):
        both = worth(np.tile(games[game], 2), np.concatenate([joined, ~joined]))
        leads[game, last + 1] = both[: len(game)] - both[len(game) :]
    return np.diff(leads, axis=1)[np.arange(count)[:, None], place] / 2
