"""How many trees, and how many values of a column, a refit needs to stand in for the model.

What is tried follows from sizes alone, never from a clock, so it is the same everywhere.
"""

from collections.abc import Iterator
from math import ceil
from typing import Literal

from reportgen.measures.rounding import find_levels
from reportgen.models.base import Length, Model
from reportgen.rows import Rows

_CHEAP_CELLS = 5_000_000  # rows times columns times trees, below which nothing is worth saving
_GROWN_TREE = 10  # a forest's tree costs about as much as so many of a booster's
# A booster takes fewer and larger steps. Past this rate it starts to fit worse.
_HIGHEST_RATE = 0.2
_LEAST_ROUNDS = 50
_LONGER = 1.4
# The chance that a forest's trees add to a mean loss falls with trees times rows.
_TREE_ROWS = 120_000
_LEAST_TREES = 10
_LEAST_VOTING_TREES = 20  # a log loss needs finer probabilities
# Rounding pays where trying splits takes longer than going through the rows.
_LEVELS, _MOST_ROUNDED_ROWS, _LEAST_ROUNDED_COLUMNS = 64, 25_000, 20


def refit_length(model: Model, rows: int, asked: int | Literal["all", "auto"]) -> Length | None:
    """None for the model's own."""
    if not rows or asked == "all" or not model.has("refit") or (own := model.length) is None:
        return None
    trees = _enough(model, own, rows) if asked == "auto" else asked
    return _of(own, trees) if trees < own.trees else None


def lengths_from(model: Model, length: Length) -> Iterator[Length]:
    """Those to try in turn, for as long as they save half of the trees."""
    while (own := model.length) and length.trees <= own.trees / 2:
        yield length
        length = _of(own, round(length.trees * _LONGER))


def refit_levels(model: Model, training: Rows, rows: int) -> int | None:
    """For refits on so many of the `training` rows. None for all values."""
    if not model.rounds or rows > _MOST_ROUNDED_ROWS:
        return None
    columns = len(find_levels(model, training, 2 * _LEVELS))
    return _LEVELS if columns >= _LEAST_ROUNDED_COLUMNS else None


def _of(own: Length, trees: int) -> Length:
    if own.rate is None:
        return Length(trees - trees % 2)  # it is grown as two halves
    return Length(trees, float(f"{own.rate * own.trees / trees:.3g}"))


def _enough(model: Model, own: Length, rows: int) -> int:
    if own.rate is None:
        least = _LEAST_VOTING_TREES if model.n_classes else _LEAST_TREES
        trees = max(least, _TREE_ROWS // rows)
    else:
        trees = max(_LEAST_ROUNDS, ceil(round(own.trees * own.rate / _HIGHEST_RATE, 6)))
    cells = rows * len(model.columns) * own.trees * (model.n_outputs if own.rate else _GROWN_TREE)
    return trees if cells > _CHEAP_CELLS and trees <= own.trees / 2 else own.trees
