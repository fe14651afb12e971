"""The tools of the privacy rule, against counts made by hand."""

import numpy as np
import pandas as pd
import pytest

from reportgen.record.privacy import Gate, power_of_ten

GATE = Gate(10)


def awkward_values(seed):
    """Any size and scale, with a long tail, ties and gaps."""
    rng = np.random.default_rng(seed)
    values = rng.standard_cauchy(rng.integers(10, 300)) * 10.0 ** rng.integers(-8, 9)
    values[rng.random(len(values)) < rng.choice([0, 0.05, 0.8])] = values[0]
    return np.append(values, [np.nan] * 3)


def test_a_blurred_value_is_shared_or_is_nobodys_and_order_is_kept():
    for seed in range(200):
        values = awkward_values(seed)
        blurred = GATE.blurred(values)
        assert (np.isnan(blurred) == np.isnan(values)).all()
        values, blurred = values[:-3], blurred[:-3]
        holders = (values == blurred[:, None]).sum(axis=1)
        assert ((holders == 0) | (holders >= 10)).all()
        assert (np.diff(blurred[np.argsort(values)]) >= 0).all()


@pytest.mark.parametrize("others", [np.zeros(50), np.full(9, 5.0), np.arange(50.0)])
def test_an_extreme_leaves_no_trace(others):
    first, second = (GATE.blurred(np.append(others, extreme)) for extreme in (987654.0, 4321.0))
    assert first.tolist() == second.tolist()
    assert first.max() <= 1.1 * others.max()


def test_blurring_and_quantiles_stay_near_the_truth():
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=2000), rng.uniform(0, 2, 2000)
    assert np.median(np.abs(GATE.blurred(values) - values)) < 0.01
    exact = np.quantile(values, [0.25, 0.5], weights=weights, method="inverted_cdf")
    assert GATE.quantiles(values, [0.25, 0.5], weights) == pytest.approx(exact, abs=0.02)


def test_too_few_people_give_nothing():
    nine, rows, one_person = np.arange(9.0), np.full(30, 987654.0), np.full(30, 1 / 30)
    assert GATE.blurred(nine) is GATE.mean(nine) is GATE.quantiles(nine, [0.5]) is None
    assert GATE.blurred(rows, one_person) is GATE.mean(rows, None, one_person) is None
    assert GATE.band(rows, 0.1, None, one_person) is None
    assert GATE.mean(rows, np.arange(30.0) // 21) is None
    assert GATE.common(pd.Series(["a"] * 9 + ["b"] * 10 + ["c"] * 11)) == ["c", "b"]


def test_a_mean_gives_away_neither_a_lone_value_nor_a_heavy_row():
    values = np.append(np.zeros(39), 987654.0)
    assert GATE.mean(values) == GATE.mean(values, np.append(np.ones(39), 1e9)) == 20_000


def test_a_band_widens_until_it_holds_enough_people():
    keys = np.arange(200.0)
    assert GATE.band(-keys, 0.1).tolist() == list(range(199, 179, -1))
    assert len(GATE.band(keys, 0.1, None, np.full(200, 0.25))) == 40


def test_a_minimum_of_one_hides_nothing():
    values = np.random.default_rng(0).normal(size=20)
    assert Gate(1).blurred(values).tolist() == values.tolist()
    assert Gate(1).mean(values) == values.mean()


def test_a_bound_is_a_power_of_ten():
    assert [power_of_ten(value) for value in (0, 0.000987654, 100, 101)] == [0, 0.001, 100, 1000]
