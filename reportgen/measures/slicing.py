"""Cutting rows into segments by one column, so that no segment stands for too few people."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, maximum_flow

from reportgen.record.privacy import Gate
from reportgen.rows import Floats, Indices

Kind = Literal["named", "missing", "pooled"]
Period = Literal["month", "quarter", "year", "auto"]

MOST_SEGMENTS = 100
_FEW_NUMBERS = 12
_FEW_PERIODS = 18
_LONG = 10_000
_FREQUENCIES = {"month": "M", "quarter": "Q", "year": "Y"}
_LEAST_BAND = 2  # in minimums, since blurring moves the edges


@dataclass(frozen=True)
class Slicing:
    codes: Indices  # of each row's segment
    names: list[tuple[Kind, str]]  # of each segment, in the order to show them

    @cached_property
    def members(self) -> list[Indices]:
        order = np.argsort(self.codes, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.codes))[:-1])


def slice_by(
    values: pd.Series,
    gate: Gate,
    weights: Floats | None = None,
    people: Floats | None = None,
    *,
    bands: int = 5,
    period: Period = "auto",
) -> Slicing:
    """Labels by size, numbers in bands and dates in periods. Every row must carry weight."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = _by_size(values)
    elif values.dtype.kind == "M":
        levels = _periods(values, period)
    else:
        levels = _bands(values.to_numpy(), gate, weights, bands)
    names: list[tuple[Kind, str]] = [("named", str(label)) for label in levels.categories]
    names.append(("missing", ""))
    codes = levels.codes.astype(np.intp) % len(names)

    kept = _kept(codes, len(names), gate, weights, people)
    places = np.full(len(names), len(kept))
    places[kept] = np.arange(len(kept))
    codes, names = places[codes], [names[level] for level in kept]
    if codes.max() == len(kept):
        names.append(("pooled", ""))
    return Slicing(codes, names)


def differ_by_few(first: Slicing, second: Slicing, gate: Gate) -> bool:
    """Whether some segments of one, less some of the other, leave only a few rows.

    Towns within regions do, if a region has a small town that was pooled. Such rows are a small
    cut in the graph that joins two segments by the rows that they share.
    """
    shared = csr_array((np.ones(len(first.codes), np.int32), (first.codes, second.codes)))
    links, size = shared.tocoo(), sum(shared.shape)
    # SciPy 1.11 finds flows only over 32-bit indices.
    sides = np.array([links.row, links.col + shared.shape[0]], np.int32)
    places = np.concatenate(sides), np.concatenate(sides[::-1])
    graph = csr_array((np.tile(links.data, 2), places), shape=(size, size))
    if gate.allows(shared.data.min()):
        return False
    # Any cut of a component parts its first segment from some other.
    components = connected_components(graph, directed=False)[1]
    roots = np.unique(components, return_index=True)[1][components]
    ends = [(root, node) for node, root in enumerate(roots.tolist()) if root != node]
    return any(maximum_flow(graph, *pair).flow_value < gate.minimum for pair in ends)


def _kept(
    codes: Indices, count: int, gate: Gate, weights: Floats | None, people: Floats | None
) -> Indices:
    """The levels that stay apart. The pool must be enough too, or the totals would give it away."""
    rows = np.bincount(codes, minlength=count)
    persons, totals = (np.bincount(codes, each, count) for each in (people, weights))
    heaviest = np.zeros(count)
    np.maximum.at(heaviest, codes, 1.0 if weights is None else weights)

    def is_enough(levels: Indices) -> bool:
        is_lopsided = not gate.allows(1) and 2 * heaviest[levels].max() > totals[levels].sum()
        return gate.allows(persons[levels].sum()) and not is_lopsided

    present = np.flatnonzero(rows)
    largest = present[np.argsort(-rows[present], kind="stable")][:MOST_SEGMENTS]
    kept = [level for level in largest if is_enough(np.array([level]))]
    while kept and len(pool := np.setdiff1d(present, kept)) and not is_enough(pool):
        kept.pop()
    return np.sort(np.array(kept, np.intp))


def _by_size(labels: pd.Series) -> pd.Categorical:
    counts = labels.value_counts(sort=False)
    order = np.lexsort((counts.index.astype(str), -counts.to_numpy()))
    return pd.Categorical(labels).reorder_categories(list(counts.index[order]))


def _periods(dates: pd.Series, period: Period) -> pd.Categorical:
    for frequency in _FREQUENCIES.values() if period == "auto" else [_FREQUENCIES[period]]:
        levels = pd.Categorical(dates.dt.to_period(frequency))
        if len(levels.categories) <= _FEW_PERIODS:
            break
    return levels


def _bands(numbers: Floats, gate: Gate, weights: Floats | None, count: int) -> pd.Categorical:
    """A band includes its upper edge, so that a mass of zeros gets one of its own."""
    present = ~np.isnan(numbers)
    edges = np.unique(numbers[present])
    if len(edges) <= _FEW_NUMBERS:
        labels = list(map(_written, edges))
    else:
        count = min(count, max(int(present.sum()) // (_LEAST_BAND * gate.minimum), 2))
        edges = _edges(numbers, gate, weights, count)
        texts = list(map(_edge, edges))
        labels = [f"≤ {text}" for text in texts[:1]]
        labels += [f"{low} \N{EN DASH} {high}" for low, high in pairwise(texts)]
        labels.append(f"> {texts[-1]}" if texts else "")
    codes = np.where(present, np.searchsorted(edges, numbers), -1)
    return pd.Categorical.from_codes(codes, pd.Index(labels))


def _edges(numbers: Floats, gate: Gate, weights: Floats | None, count: int) -> Floats:
    """Blurred quantiles, with two digits of the narrowest band."""
    marks = gate.quantiles(numbers, np.linspace(0, 1, count + 1).tolist(), weights) or []
    if len(steps := np.diff(np.unique(marks))):
        marks = [round(mark, 1 - math.floor(math.log10(steps.min()))) for mark in marks]
    return np.unique(marks[1:-1])


def _edge(number: float) -> str:
    """A hyphen would blur with a band's dash. Four digits may be a year."""
    is_long = abs(number) >= _LONG and number == round(number)
    return (f"{number:,.0f}" if is_long else _written(number)).replace("-", "\N{MINUS SIGN}")


def _written(number: float) -> str:
    return np.format_float_positional(number + 0.0, trim="-")
