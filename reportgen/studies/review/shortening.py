"""How many trees a refit needs in order to stand in for the model.

The answer follows from sizes alone, never from a clock, so it is the same everywhere.
"""

from math import ceil
from typing import Literal

from reportgen.models.base import Length, Model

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


def refit_length(model: Model, rows: int, asked: int | Literal["all", "auto"]) -> Length | None:
    """None for the model's own."""
    if not rows or asked == "all" or not model.has("refit") or (own := model.length) is None:
        return None
    trees = _enough(model, own, rows) if asked == "auto" else asked
    return _of(own, trees) if trees < own.trees else None


def longer(model: Model, length: Length) -> Length | None:
    """The next to try, if that one did not reproduce the model. None once little is saved."""
    own, trees = model.length, round(length.trees * _LONGER)
    return _of(own, trees) if own and trees <= own.trees / 2 else None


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
