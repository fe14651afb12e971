"""Interventional SHAP values from a model's own predictions, with their standard errors.

Every row is set against every background row, with orders of its own. A row gets more orders until
its error is small enough, or is enumerated once that is the cheaper way.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import ceil, pi, sqrt

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.blocks import even_slices, in_order
from reportgen.errors import DataError
from reportgen.measures.sampling import generator
from reportgen.measures.shapley import Coalitions, enumerated, walked
from reportgen.rows import Floats, Indices

Predict = Callable[[pd.DataFrame], Floats]  # gives (rows, outputs)

# A row's summed standard errors over its summed |values|. Its actual error averages 0.8 of that.
TARGET_ERROR = 0.012
MOST_PAIRS = 6_400
# The spread of a background row's pairs gives the error, which needs two of them.
LEAST_PAIRS_EACH = 2
_FIRST_PAIRS = 200
# What a row usually takes to reach the target.
USUAL_PAIRS = 600
_ALWAYS_ENUMERATED, _MOST_ENUMERATED = 4, 16  # columns
# Of the frame that the model gets in one call. Results depend on these, and not on the threads.
_CALL_ROWS, _CALL_CELLS = 2**16, 2**22
_BLOCK_ROWS, _BLOCK_CELLS = 16, 2**21
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Effort:
    """How many pairs of orders a row may take in all. Each background row gets at least two."""

    most_pairs: int = MOST_PAIRS
    seed: int = 0
    target: float = TARGET_ERROR


LEAST_EFFORT = Effort(most_pairs=0)


@dataclass(frozen=True)
class Estimate:
    values: Floats  # (rows, columns, outputs)
    base_values: Floats  # (outputs,)
    standard_errors: Floats | None  # like `values`; None if every row was enumerated


def estimate(
    predict: Predict,
    frame: pd.DataFrame,
    background: pd.DataFrame,
    effort: Effort,
    threads: int = 1,
) -> Estimate:
    mixer = Mixer(predict, frame, background)
    empty = mixer.predict(background)
    cells = empty.size * frame.shape[1]
    blocks = even_slices(len(frame), int(np.clip(_BLOCK_CELLS // cells, 1, _BLOCK_ROWS)))

    def work(rows: slice) -> tuple[Floats, Floats, bool]:
        return _Block(mixer, rows, empty, effort).solved()

    values, errors, are_exact = zip(*in_order(work, blocks, threads), strict=True)
    return Estimate(
        np.concatenate(values),
        empty.mean(axis=0),
        None if all(are_exact) else np.concatenate(errors),
    )


def predictions_per_pair(columns: int) -> int:
    return max(2 * (columns - 1), 1)


def is_enumerated(columns: int, background_rows: int, pairs: float) -> bool:
    """Whether every subset takes no more predictions than so many pairs of orders, or few."""
    return columns <= _ALWAYS_ENUMERATED or (
        columns <= _MOST_ENUMERATED
        and background_rows * 2**columns <= pairs * predictions_per_pair(columns)
    )


def relative_error(values: Floats, standard_errors: Floats) -> float:
    """A bound on Σ|estimate − truth| over Σ|truth|, which holds at least nine times in ten.

    The errors are expected to sum to 0.8 of the standard errors. The second term allows for
    chance, even if all of a row's errors move together.
    """
    by_row = standard_errors.sum(axis=(1, 2))
    return float((by_row.sum() + np.linalg.norm(by_row)) / (np.abs(values).sum() or 1.0))


def unbiased_sizes(values: Floats, standard_errors: Floats) -> Floats:
    """|values|, less what normal noise of that size adds to them: noise never cancels in |x|."""
    from scipy.special import ndtr

    sizes = np.abs(values)
    z = np.divide(sizes, standard_errors, out=np.zeros_like(sizes), where=standard_errors > 0)
    return sizes - 2 * standard_errors * (np.exp(-z * z / 2) / sqrt(2 * pi) - z * ndtr(-z))


class Mixer:
    """Predicts rows that take some columns from an explained row, and the rest from another."""

    def __init__(self, predict: Predict, frame: pd.DataFrame, background: pd.DataFrame) -> None:
        self._predict, self.frame, self.background_rows = predict, frame, len(background)
        pairs = zip(background.items(), frame.items(), strict=True)
        # Each column holds the background's values, and then the explained rows'.
        self._columns = [_joined(other, own) for (_, other), (_, own) in pairs]
        self.call_rows = int(np.clip(_CALL_CELLS // frame.shape[1], 1, _CALL_ROWS))

    def predict(self, frame: pd.DataFrame) -> Floats:
        outputs = self._predict(frame)
        if not np.isfinite(outputs).all():
            raise DataError(
                "The model predicts NaN or infinity for rows that mix the values of an explained "
                "row and a background row, so it has no SHAP values. Make its predict give a "
                "number for any mix of the columns' values."
            )
        return outputs

    def differs(self, games: Indices) -> Coalitions:
        """The columns in which each game's two rows differ. A game is row × background + other."""
        own, other = self._places(games)
        stored = (getattr(column, "codes", column) for column in self._columns)
        pairs = ((column[own], column[other]) for column in stored)
        return np.column_stack([(a != b) & ((a == a) | (b == b)) for a, b in pairs])

    def worth(self, games: Indices, coalitions: Coalitions) -> Floats:
        parts = even_slices(len(games), self.call_rows)
        return np.concatenate([self.predict(self._mixed(games[p], coalitions[p])) for p in parts])

    def _mixed(self, games: Indices, coalitions: Coalitions) -> pd.DataFrame:
        own, other = self._places(games)
        step, taken = own - other, np.ascontiguousarray(coalitions.T)
        columns = zip(self.frame.columns, self._columns, taken, strict=True)
        mixed = {name: column.take(other + step * is_own) for name, column, is_own in columns}
        return pd.DataFrame(mixed, copy=False)

    def _places(self, games: Indices) -> tuple[Indices, Indices]:
        row, other = np.divmod(games, self.background_rows)
        return row + self.background_rows, other


def _joined(other: pd.Series, own: pd.Series) -> Floats | pd.Categorical:
    if not isinstance(own.dtype, pd.CategoricalDtype):
        return np.concatenate([other.to_numpy(), own.to_numpy()])
    known, others = own.cat.categories, other.cat.categories
    unseen = others[~others.isin(known)]
    levels = known.append(unseen) if len(unseen) else known
    codes = [other.cat.set_categories(levels).cat.codes, own.cat.codes]
    return pd.Categorical.from_codes(np.concatenate(codes), levels)


class _Block:
    """A few rows, and the running means and spreads of their games."""

    def __init__(self, mixer: Mixer, rows: slice, empty: Floats, effort: Effort) -> None:
        self._mixer, self._empty, self._effort = mixer, empty, effort
        self._rng = generator(effort.seed, "orders", rows.start)
        self._full = mixer.predict(mixer.frame.iloc[rows])
        self._others, self._columns = len(empty), mixer.frame.shape[1]
        self._first_game = rows.start * self._others
        games = np.arange(len(self._full) * self._others)
        self._plays = mixer.differs(games + self._first_game)
        shape = (len(games), self._columns, empty.shape[1])
        self._means, self._squares = np.zeros(shape), np.zeros(shape)
        self._pairs = np.zeros(len(self._full), np.intp)  # of each of a row's games so far
        self._is_exact = np.zeros(len(self._full), np.bool_)

    def solved(self) -> tuple[Floats, Floats, bool]:
        """Values, standard errors, and whether all rows were enumerated."""
        most = max(self._effort.most_pairs // self._others, LEAST_PAIRS_EACH)
        first = int(np.clip(ceil(_FIRST_PAIRS / self._others), LEAST_PAIRS_EACH, most))
        usual = max(min(USUAL_PAIRS, self._effort.most_pairs), first * self._others)
        if is_enumerated(self._columns, self._others, usual):
            self._enumerate(np.arange(len(self._pairs)))
        wanted = np.full_like(self._pairs, first)
        while (more := np.where(self._is_exact, 0, wanted - self._pairs)).any():
            cheaper = [is_enumerated(self._columns, 1, pairs) for pairs in more.tolist()]
            self._enumerate(np.flatnonzero(cheaper))
            self._walk(np.where(self._is_exact, 0, more))
            wanted = np.clip(self._needed(), self._pairs, most)
        return *self._summary(), bool(self._is_exact.all())

    def _needed(self) -> Indices:
        """The pairs for each game that would bring a row's error down to the target."""
        values, errors = self._summary()
        allowed = self._effort.target * np.abs(values).sum(axis=(1, 2))
        excess = errors.sum(axis=(1, 2)) / np.maximum(allowed, np.finfo(np.float32).tiny)
        return np.ceil(self._pairs * np.minimum(excess, 100) ** 2).astype(np.intp)

    def _summary(self) -> tuple[Floats, Floats]:
        shape = (len(self._pairs), self._others, *self._means.shape[1:])
        divisor = np.maximum(self._pairs * (self._pairs - 1), 1)[:, None, None]
        errors = np.sqrt(self._squares.reshape(shape).sum(axis=1) / divisor) / self._others
        errors[errors < _ROUNDING * np.abs(self._empty).max()] = 0
        return self._means.reshape(shape).mean(axis=1), errors

    def _enumerate(self, rows: Indices) -> None:
        for games in self._batches(self._games_of(rows), 2**self._columns):
            played = games + self._first_game
            self._means[games] = enumerated(self._mixer.worth, played, self._plays[games])
            self._squares[games] = 0
        self._is_exact[rows] = True

    def _walk(self, more: Indices) -> None:
        """So many more pairs for each of a row's games."""
        games = np.repeat(np.arange(len(self._means)), np.repeat(more, self._others))
        counts = np.repeat(self._pairs, self._others)
        for batch in self._batches(games, predictions_per_pair(self._columns)):
            row, other = np.divmod(batch, self._others)
            ends, played = (self._empty[other], self._full[row]), batch + self._first_game
            found = walked(self._mixer.worth, played, self._plays[batch], ends, self._rng)
            self._absorb(batch, found, counts)
        self._pairs += more

    def _absorb(self, batch: Indices, found: Floats, counts: NDArray[np.intp]) -> None:
        """Chan's update, for several values of a game at once."""
        games, starts, added = np.unique(batch, return_index=True, return_counts=True)
        means = np.add.reduceat(found, starts) / added[:, None, None]
        squares = np.add.reduceat(np.square(found - np.repeat(means, added, axis=0)), starts)
        shift, part = means - self._means[games], (added / (counts[games] + added))[:, None, None]
        self._means[games] += part * shift
        self._squares[games] += squares + part * counts[games, None, None] * np.square(shift)
        counts[games] += added

    def _games_of(self, rows: Indices) -> Indices:
        return (rows[:, None] * self._others + np.arange(self._others)).ravel()

    def _batches(self, games: Indices, predictions_each: int) -> Iterator[Indices]:
        if len(games):
            limit = max(self._mixer.call_rows // predictions_each, 1)
            yield from (games[part] for part in even_slices(len(games), limit))
