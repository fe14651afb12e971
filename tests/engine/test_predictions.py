import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from reportgen.engine import predictions
from reportgen.engine.predictions import Predictor
from reportgen.engine.routing import goes_left
from reportgen.engine.shuffles import SHUFFLES
from tests import oracle
from tests.engine.forests import CODES, NUMBERS, random_case, random_forest, random_rows


def test_routing_follows_the_rules_of_the_forest():
    forest = random_forest(np.random.default_rng(0), 6, [200])
    nodes = np.flatnonzero(forest.left >= 0)
    values = [*NUMBERS, *CODES, np.nan, np.inf, 2.0**31, 2.0**32]
    expected = [[oracle.goes_left(forest, node, value) for value in values] for node in nodes]
    assert_array_equal(goes_left(forest, nodes, values), expected)


@pytest.mark.parametrize("small_up_to", [0, 256], ids=["walked", "blended"])
@pytest.mark.parametrize("seed", range(8))
def test_shuffled_predictions_equal_predictions_of_shuffled_rows(seed, small_up_to, monkeypatch):
    monkeypatch.setattr(predictions, "MAX_LEAVES", small_up_to)
    forest, groups, features = random_case(seed)
    rng = np.random.default_rng(seed)
    rows = np.asarray(random_rows(rng, 70 if seed else 300, forest.n_columns), order="CF"[seed % 2])
    sets = [np.flatnonzero(groups == feature) for feature in range(seed % 2, features)]
    orders = np.array([rng.permutation(len(rows)) for _ in range(1 + seed % SHUFFLES)])

    predictor = Predictor(forest, rows)
    assert_allclose(predictor.sums() + forest.offset, oracle.predict(forest, rows), atol=1e-12)
    for columns, by_order in zip(sets, predictor.shuffled(sets, orders), strict=True):
        for order, ours in zip(orders, by_order, strict=True):
            shuffled = rows.copy()
            shuffled[:, columns] = rows[order][:, columns]
            assert_allclose(ours, oracle.predict(forest, shuffled), atol=1e-12)


@pytest.mark.parametrize("splits", [255, 256])
def test_trees_on_both_sides_of_the_size_limit_predict_alike_on_any_threads(splits):
    rng = np.random.default_rng(0)
    forest, rows = random_forest(rng, 5, [splits, 3]), random_rows(rng, 600, 5)
    order = rng.permutation(600)
    shuffled = np.where([0, 1, 0, 0, 1], rows[order], rows)
    one, three = (
        Predictor(forest, rows, threads).shuffled([np.array([1, 4])], order[None])[0, 0]
        for threads in (1, 3)
    )
    assert_array_equal(one, three)
    assert_allclose(one, oracle.predict(forest, shuffled), atol=1e-12)
    # AUC counts ties, so the same leaves must give the very same number by either route.
    assert_array_equal(one, Predictor(forest, shuffled).sums() + forest.offset)
