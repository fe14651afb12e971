"""Recorded distributions, against the rows that they describe."""

import numpy as np
import pandas as pd
import pytest

from reportgen.measures.distributions import Describer
from reportgen.measures.divergence import divergence, is_exchange, swapped
from reportgen.record.privacy import Gate

SOURCES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 1.5, n),
    "whole": lambda rng, n: rng.integers(72, size=n) * 1.0,
    "rare ones": lambda rng, n: 1.0 * (rng.random(n) < 0.04),
    "mostly missing": lambda rng, n: np.where(rng.random(n) < 0.84, np.nan, rng.normal(size=n)),
    "rarely missing": lambda rng, n: np.where(rng.random(n) < 0.04, np.nan, rng.normal(size=n)),
}


def describer(count, groups=None):
    return Describer(np.ones(count), groups, Gate(10))


def described(values, groups=None):
    return describer(len(values), groups).numbers(values)


@pytest.mark.parametrize("source", SOURCES)
def test_two_samples_of_one_source_seldom_differ_at_any_size(source):
    rng = np.random.default_rng(0)
    sizes = [(240, 100)] * 15 + [(600, 600)] * 10 + [(20_000, 20_000)] * 2
    pairs = ([described(SOURCES[source](rng, n)) for n in pair] for pair in sizes)
    chances = sorted(divergence(*pair).chance for pair in pairs)
    assert chances[0] > 0.001 and chances[3] > 0.03


def test_rows_of_one_group_count_as_one():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(100), 20)
    pairs = [[rng.normal(size=100)[groups] for _ in range(2)] for _ in range(8)]
    grouped = [divergence(*(described(v, groups) for v in pair)).chance for pair in pairs]
    ungrouped = [divergence(*map(described, pair)).chance for pair in pairs]
    assert max(ungrouped) < 0.001 < min(grouped)


def test_psi_is_that_of_the_earlier_tenths():
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=20_000), rng.normal(0.5, 1, 20_000)
    later = np.bincount(np.quantile(old, np.arange(1, 10) / 10).searchsorted(new)) / len(new)
    truth = ((later - 0.1) * np.log(later / 0.1)).sum()
    assert divergence(described(old), described(new)).psi == pytest.approx(truth, rel=0.05)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("count", [45, 130, 700])
def test_no_recorded_step_is_a_few_people(source, count):
    values = SOURCES[source](np.random.default_rng(count), count)
    found, present = described(values), np.count_nonzero(~np.isnan(values))
    steps = np.diff([0, *np.column_stack([found.below, found.up_to]).ravel(), 1]) * present
    steps = [*steps[: 2 * len(found.edges) + bool(found.edges)], found.missing * count]
    assert all(round(step) == 0 or round(step) >= 10 for step in steps)


def test_only_labels_whose_outcomes_changed_places_look_swapped():
    rng = np.random.default_rng(0)

    def side(**effects):
        labels = pd.Series(rng.choice(list(effects), 900))
        return describer(900).labels(labels, labels.map(effects).to_numpy() + rng.normal(size=900))

    old = side(a=1.0, b=0.0, c=-1.0)
    assert sorted(swapped(old, side(a=-1.0, b=0.0, c=1.0), 0.01)) == ["a", "c"]
    assert swapped(old, side(a=3.0, b=0.0, c=-3.0), 0.01) == []


@pytest.mark.parametrize(("later", "expected"), [((500, 200, 300), True), ((400, 300, 300), False)])
def test_parts_that_changed_places_are_told_from_another_mix(later, expected):
    old, new = (
        describer(1000).labels(pd.Series(np.repeat(list("abc"), counts)), None)
        for counts in ((500, 300, 200), later)
    )
    assert is_exchange(old, new) == expected
