"""The direction rule, on SHAP values whose shape is known."""

import numpy as np
import pandas as pd
import pytest

from reportgen.measures.directions import Contributions, Curve, level_effects
from reportgen.record.privacy import Gate
from reportgen.record.rows import RARE_LABEL

COUNT = 1000
X, NOISE = np.random.default_rng(0).uniform(-2, 2, (2, COUNT))
BORNE_OUT = 5.0  # standard errors


def contributions(shap, support=BORNE_OUT, *, spread=2.0, weights=None):
    ones = np.ones(len(shap))
    weights = ones if weights is None else weights
    return Contributions(np.asarray(shap, float), weights, ones, None, spread, support, Gate(10))


def direction(values, shap, *given, **named):
    return Curve(values, contributions(shap, *given, **named)).summary("x", 0)


@pytest.mark.parametrize(
    ("shap", "way", "mixed_by"),
    [
        (X, "increasing", None),
        (-np.tanh(X), "decreasing", None),
        (X > 1.9, "increasing", None),
        (np.minimum(X, 1) - 0.3 * np.maximum(X - 1, 0), "increasing", None),
        (np.abs(X), "mixed", "values"),
        (np.sin(2 * X), "mixed", "values"),
        (X * NOISE, "mixed", "others"),
        (0 * X, "flat", None),
        (1e-3 * X, "flat", None),
    ],
    ids=["line", "curve", "tail", "slight turn", "v", "wave", "product", "unused", "tiny"],
)
def test_a_shape_gets_its_direction_and_its_mirror_image_the_opposite(shap, way, mixed_by):
    found = direction(X, shap)
    assert (found.direction, found.mixed_by) == (way, mixed_by)
    opposite = {"increasing": "decreasing", "decreasing": "increasing"}.get(way, way)
    assert direction(-X, shap).direction == direction(X, -1.0 * shap).direction == opposite


def test_a_small_steady_effect_counts_only_if_outcomes_bear_it_out():
    ways = [direction(X, 0.05 * X, support).direction for support in (BORNE_OUT, 1.0, None)]
    assert ways == ["increasing", "flat", "flat"]


def test_a_large_effect_is_told_even_if_outcomes_contradict_it():
    assert {direction(X, X, support).direction for support in (-9.0, None)} == {"increasing"}


def test_the_bands_are_the_means_of_tenths():
    found, tenths = direction(X, X**3), np.sort(X).reshape(10, -1)
    assert found.rows == [COUNT // 10] * 10
    assert found.effects == pytest.approx((tenths**3).mean(axis=1), abs=0.01)
    assert found.values == pytest.approx(np.median(tenths, axis=1), abs=0.05)


def test_the_range_that_goes_the_other_way_is_where_it_was_planted():
    curve = Curve(X, contributions(np.interp(X, [-2, -0.6, 0.6, 2], [-2, 1, -1, 2])))
    fall = curve.stretch(-1)
    assert (fall.low, fall.high) == pytest.approx((-0.6, 0.6), abs=0.15)
    assert Curve(X, contributions(X + 0.3 * NOISE)).stretch(-1) is None


def test_weights_decide_whose_effect_counts():
    is_first = np.arange(COUNT) % 2 == 0
    shap = np.where(is_first, X, -X)
    ways = [direction(X, shap, weights=1 + 99.0 * side).direction for side in (is_first, ~is_first)]
    assert ways == ["increasing", "decreasing"]


def test_an_effect_of_being_missing_is_not_taken_for_one_of_the_values():
    is_missing = NOISE > 1
    found = direction(np.where(is_missing, np.nan, X), is_missing + 0.01 * X)
    assert (found.direction, found.mixed_by) == ("mixed", "missing")
    assert found.missing == pytest.approx(1, abs=0.01)


def test_the_levels_at_both_ends_are_named_however_uncommon():
    codes = np.repeat(np.arange(14), [12, *[80] * 12, 12])
    labels = pd.Series([f"level {code}" for code in codes])
    found = level_effects("x", 0, labels, contributions(codes - 6.5))
    named = [f"level {code}" for code in (13, 12, 11, 10, 9, 4, 3, 2, 1, 0)]
    assert (found.direction, found.levels) == ("levels", [*named[:5], RARE_LABEL, *named[5:]])
    assert sum(found.rows) == len(codes)


def test_nothing_is_shown_of_too_few_people():
    labels = pd.Series(["a", "b"] * 50 + ["one family"] * 9)
    found = level_effects("x", 0, labels, contributions([1, -1] * 50 + [77] * 9))
    assert (found.levels, found.effects) == (["a", "b"], [1, -1])
    values = np.append(X, [np.nan] * 9)
    assert direction(values, np.nan_to_num(values, nan=77)).missing is None
    few = direction(X[:9], X[:9])
    assert (few.values, few.effects) == ([], [])
