"""Permutation importance (Breiman, 2001), with the shuffles that scikit-learn draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import even_slices, in_order
from reportgen.engine.predictions import Predictor
from reportgen.engine.shuffles import SHUFFLES
from reportgen.measures.intervals import standard_error
from reportgen.measures.metrics import Metric, Scorer
from reportgen.models.base import Model, Parts
from reportgen.models.links import shifted
from reportgen.rows import Floats, Rows

Seed = int | np.random.RandomState | None
Sets = Sequence[Sequence[int]]
Orders = NDArray[np.int64]  # (repeats, rows)

# Predictions held at once. Sets are shuffled in batches that stay below it.
_BATCH_CELLS = 2**24


@dataclass(frozen=True)
class Shuffled:
    score: float  # before shuffling
    losses: Floats  # (sets, repeats); positive where shuffling hurt
    standard_errors: Floats | None  # (sets,) of the mean loss, over samples of rows


def shuffle_losses(
    model: Model,
    rows: Rows,
    metric: Scorer,
    *,
    repeats: int,
    seed: Seed,
    sets: Sets | None = None,
    with_errors: bool = False,
    threads: int = 1,
) -> Shuffled:
    """How much the score suffers when each set of columns is shuffled together.

    By default each column is a set of its own. Standard errors need a `Metric`.
    """
    sets = [[column] for column in range(len(model.columns))] if sets is None else sets
    frame, target, weights = rows.frame, rows.target, rows.weights
    parts = model.parts
    source = _Engine(model, parts, rows, threads) if parts else _Library(model, rows)
    plain = source.plain()
    score = metric.score(target, plain, weights)
    influence = None
    if with_errors and isinstance(metric, Metric):
        influence = partial(metric.influence, target, weights=weights)
    unshuffled = influence(plain) if influence else 0.0
    orders = _draw_orders(len(frame), repeats, seed)

    def judge(shuffles: Iterator[Floats]) -> tuple[list[float], float]:
        losses, paired = [], np.zeros(len(frame))
        for predictions in shuffles:
            losses.append(metric.loss_of(score, metric.score(target, predictions, weights)))
            if influence:
                paired += influence(predictions) - unshuffled
        return losses, standard_error(paired, rows.groups) / repeats if influence else 0.0

    judged = list(in_order(judge, source.shuffled(sets, orders), threads))
    losses = np.array([losses for losses, _ in judged]).reshape(len(sets), repeats)
    errors = np.array([error for _, error in judged]) if influence else None
    return Shuffled(score, losses, errors)


def _draw_orders(rows: int, repeats: int, seed: Seed) -> Orders:
    """scikit-learn shuffles a running index, and applies it to the already shuffled column."""
    outer = seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
    random = np.random.RandomState(outer.randint(2**31, dtype=np.int64))
    orders = np.empty((repeats, rows), np.int64)
    index, order = np.arange(rows), np.arange(rows)
    for repeat in range(repeats):
        random.shuffle(index)
        order = orders[repeat] = order[index]
    return orders


class _Engine:
    """Predictions from the model's forest, or from those of its members."""

    def __init__(self, model: Model, parts: Parts, rows: Rows, threads: int) -> None:
        self._model, self._parts, self._offset = model, parts, rows.offset
        matrix = model.encode(rows.frame)
        self._predictors = [Predictor(forest, matrix, threads) for forest in parts.forests]

    def plain(self) -> Floats:
        pairs = zip(self._predictors, self._parts.forests, strict=True)
        return self._link([predictor.sums() + forest.offset for predictor, forest in pairs])

    def shuffled(self, sets: Sets, orders: Orders) -> Iterator[Iterator[Floats]]:
        """For each set, its predictions in each repeat."""
        groups = self._model.groups
        outputs = sum(forest.n_outputs for forest in self._parts.forests)
        limit = max(1, _BATCH_CELLS // (orders.size * outputs))
        for batch in _disjoint_batches(sets, limit):
            columns = [np.flatnonzero(np.equal.outer(members, groups).any(0)) for members in batch]
            blocks = [
                [predictor.shuffled(columns, orders[repeats]) for predictor in self._predictors]
                for repeats in even_slices(len(orders), SHUFFLES)
            ]
            for index in range(len(batch)):
                by_repeat = (zip(*(raw[index] for raw in block), strict=True) for block in blocks)
                yield map(self._link, [raws for each in by_repeat for raws in each])

    def _link(self, raws: Sequence[Floats]) -> Floats:
        # A forest's votes tie often, and rounding in the division by its size must not part them.
        raws = [raw.round(12) for raw in raws] if self._model.unit == "probability" else raws
        return self._parts.link([shifted(raw, self._offset) for raw in raws])


class _Library:
    """Predictions from the library itself, where no forest gives them."""

    def __init__(self, model: Model, rows: Rows) -> None:
        self._model, self._frame, self._offset = model, rows.frame, rows.offset

    def plain(self) -> Floats:
        return self._model.predict(self._frame, self._offset)

    def shuffled(self, sets: Sets, orders: Orders) -> Iterator[Iterator[Floats]]:
        for members in sets:
            yield map(partial(self._predict, members), orders)

    def _predict(self, members: Sequence[int], order: NDArray[np.int64]) -> Floats:
        frame = self._frame.copy(deep=False)
        for column in members:
            frame.isetitem(column, self._frame.iloc[:, column].array.take(order))
        return self._model.predict(frame, self._offset)


def _disjoint_batches(sets: Sets, limit: int) -> Iterator[Sets]:
    """Runs of at most `limit` consecutive sets that share no column."""
    batch: list[Sequence[int]] = []
    taken: set[int] = set()
    for members in sets:
        if len(batch) == limit or not taken.isdisjoint(members):
            yield batch
            batch, taken = [], set()
        batch.append(members)
        taken.update(members)
    if batch:
        yield batch
