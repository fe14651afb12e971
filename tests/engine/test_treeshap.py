from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from reportgen.engine.treeshap import TreeShap
from reportgen.terms import MODES
from tests import oracle
from tests.engine.forests import random_case, random_rows

assert_exact = partial(assert_allclose, rtol=0, atol=1e-9)


def engine_and_game(forest, groups, features, mode, rows, background):
    if mode == "interventional":
        predict = partial(oracle.predict, forest)
        game = oracle.interventional_game(predict, rows, background, groups)
        return TreeShap(forest, groups, features, background), game
    game = oracle.path_dependent_game(forest, rows, groups)
    return TreeShap(forest, groups, features, None), game


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seed", range(24))
def test_values_and_interactions_equal_brute_force(mode, seed):
    forest, groups, features = random_case(seed)
    rng = np.random.default_rng(seed)
    sizes = [(1, 1), (3, 40), (40, 3), (9, 9)][seed % 4]
    rows, background = (random_rows(rng, size, forest.n_columns) for size in sizes)
    engine, game = engine_and_game(forest, groups, features, mode, rows, background)
    matrix = oracle.shapley_interactions(game, features)

    values, base = engine.values(rows.__getitem__, len(rows))
    assert_exact(values, matrix.sum(axis=2))
    assert_exact(base + forest.offset, game(np.zeros(features, bool))[0])
    for kept in (np.arange(features), rng.permutation(features)[:2]):
        ours, _ = engine.interactions(rows.__getitem__, len(rows), kept)
        assert_exact(ours, matrix[:, kept][:, :, kept])
