from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from reportgen.studies.experiment.formula import parse_formula
from reportgen.studies.experiment.truth import score_against_truth, true_contributions

FEATURES = pd.DataFrame(np.random.default_rng(0).standard_normal((40, 5)), columns=list("abcde"))
EXPLAINED, REFERENCE = np.arange(6), np.arange(6, 40)


def contributions_of(text):
    terms = parse_formula(text).terms(list(FEATURES), {})
    return true_contributions(terms, FEATURES, EXPLAINED, REFERENCE)


def test_contributions_are_the_mean_gain_over_every_order_of_the_whole_function():
    def whole(x):
        a, b, c, d, _ = x.T
        return 2 * a * b - np.sin(a + c * d) + 3 * (b > 0) + 7

    data = FEATURES.to_numpy()
    orders = list(permutations(range(5)))
    expected = np.zeros((len(EXPLAINED), 5))
    for row in EXPLAINED:
        for order in orders:
            mixed = data[REFERENCE]
            for j in order:
                before = whole(mixed).mean()
                mixed[:, j] = data[row, j]
                expected[row, j] += (whole(mixed).mean() - before) / len(orders)
    actual = contributions_of("2*a*b - sin(a + c*d) + 3*(b > 0) + 7")
    np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_an_effect_given_by_row_equals_the_same_effect_as_a_formula():
    terms = {("b",): FEATURES["b"].to_numpy() ** 2}
    actual = true_contributions(terms, FEATURES, EXPLAINED, REFERENCE)
    np.testing.assert_allclose(actual, contributions_of("b**2"), atol=1e-12)


def test_a_feature_that_cancels_contributes_exactly_nothing():
    values = contributions_of("a*(1 + 0*b) + 0.1*c + 0.2*c - 0.3*c")
    assert values[:, 0].all()
    assert not values[:, 1:].any()


def test_scores_match_a_case_worked_by_hand():
    truth = np.array([[4.0, 3.9, 2.1, 0.0], [-4.0, -3.9, -2.1, 0.0]])
    given = np.array([[1.0, 5.0, 2.0, 2.0], [-1.0, -5.0, -2.0, -2.0]])
    score = score_against_truth("interventional", np.abs(given).mean(axis=0), truth, given)
    assert score.misattribution == pytest.approx(0.2)
    assert score.share_error == pytest.approx((0.3 + 0.11 + 0.01 + 0.2) / 2)
    assert score.row_error == pytest.approx((3 + 1.1 + 0.1 + 2) / 10)
    # The first two are too close to have an order; a tie in the last pair is an error.
    assert (score.rank_errors, score.rank_pairs) == (3, 5)
