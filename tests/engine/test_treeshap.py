from fractions import Fraction
from functools import partial
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from reportgen.engine.predictions import Predictor
from reportgen.engine.tables import LEAST_ROWS, suit_tables
from reportgen.engine.treeshap import TreeShap
from reportgen.terms import MODES
from tests import oracle
from tests.engine.forests import assemble, random_case, random_forest, random_rows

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


def chain(depth, ratios):
    """One path through `depth` features. Only the leaf at its end, all the way left, has value."""
    splits = np.arange(depth)
    left = [*(splits + 1), *[-1] * (depth + 1)]
    right = [*(splits + depth + 1), *[-1] * (depth + 1)]
    reach = np.cumprod([1, *ratios])
    value = np.zeros((2 * depth + 1, 1))
    value[depth] = 1
    column = [*splits, *[-1] * (depth + 1)]
    cover = np.concatenate([reach, -np.diff(reach)])
    return assemble(left, right, column, [0, 2 * depth + 1], cover=cover, value=value)


def index_of_product(present, absent, players):
    """The Shapley (interaction) index of `players` in a game that is a product, in fractions."""
    by_size, change = [Fraction(1)], Fraction(1)
    for i, (s, p) in enumerate(zip(present.tolist(), absent.tolist(), strict=True)):
        s, p = Fraction(s), Fraction(p)
        if i in players:
            change *= s - p
        else:
            by_size = [a * p + b * s for a, b in zip([*by_size, 0], [0, *by_size], strict=True)]
    n = len(by_size)
    return float(change * sum(worth / (n * comb(n - 1, k)) for k, worth in enumerate(by_size)))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("depth", [9, 32, 33, 70])
def test_long_paths_equal_exact_arithmetic(mode, depth):
    rng = np.random.default_rng(depth)
    ratios = rng.choice([1 / 2, 7 / 8, 63 / 64], depth)
    players = [0, depth // 2, depth - 2, depth - 1]
    rows, background = -np.ones((24, depth)), -np.ones((4, depth))
    rows[0, [0, depth - 1]] = rows[1, depth - 2] = rows[2, depth - 1] = 1
    background[0, 1:-2] = background[1, depth - 1] = background[2, [0, depth - 2]] = 1
    is_path = mode == "tree_path_dependent"
    engine = TreeShap(
        chain(depth, ratios), np.arange(depth), depth, None if is_path else background
    )
    values, _ = engine.values(rows.__getitem__, len(rows))
    matrix, _ = engine.interactions(rows.__getitem__, len(rows), np.array(players))

    def expected(row, *among):
        absences = [ratios] if is_path else background < 0
        return np.mean([index_of_product(rows[row] < 0, absent, among) for absent in absences])

    for row in range(4):
        # Relative, because most of these values are tiny.
        assert_allclose(values[row, players, 0], [expected(row, i) for i in players], rtol=1e-9)
        pairs = [expected(row, i, players[-1]) / 2 for i in players[:-1]]
        assert_allclose(matrix[row, -1, :-1, 0], pairs, rtol=1e-9)


@pytest.mark.parametrize("mode", MODES)
def test_a_tree_of_more_than_32767_nodes_equals_brute_force(mode):
    rng = np.random.default_rng(0)
    forest = random_forest(rng, 2, [16_500])
    rows, background = random_rows(rng, 2, 2), random_rows(rng, 2, 2)
    engine, game = engine_and_game(forest, np.arange(2), 2, mode, rows, background)
    assert_exact(engine.values(rows.__getitem__, 2)[0], oracle.shapley(game, 2)[0])


@pytest.mark.parametrize("background_rows", [5000, LEAST_ROWS + 5])
def test_every_row_of_a_large_background_counts(background_rows):
    rng = np.random.default_rng(0)
    forest = random_forest(rng, 4, [12] * 11, outputs=2)
    rows, background = random_rows(rng, 3, 4), random_rows(rng, background_rows, 4)
    game = oracle.interventional_game(
        lambda mixed: Predictor(forest, mixed).sums(), rows, background
    )
    ours = TreeShap(forest, np.arange(4), 4, background).values(rows.__getitem__, 3)
    for found, expected in zip(ours, oracle.shapley(game, 4), strict=True):
        assert_exact(found, expected)


@pytest.mark.parametrize("background_rows", [0, 150, 5000])
def test_a_rows_values_depend_on_neither_threads_nor_other_rows(background_rows):
    rng = np.random.default_rng(1)
    forest = random_forest(rng, 14, [200, 40, 5])
    rows = random_rows(rng, 4500, 14)
    background = random_rows(rng, background_rows, 14) if background_rows else None

    def explained(threads, rows):
        engine = TreeShap(forest, np.arange(14), 14, background, threads)
        values, base = engine.values(rows.__getitem__, len(rows))
        assert_exact(values.sum(axis=1) + base, Predictor(forest, rows).sums())
        return values, engine.interactions(rows.__getitem__, min(len(rows), 100), np.arange(3))[0]

    whole = explained(1, rows)
    for threads, count in [(3, 4500), (2, 70), (1, 1)]:
        for part, expected in zip(explained(threads, rows[:count]), whole, strict=True):
            assert_array_equal(part, expected[:count])


def tabled(engine, rows):
    return suit_tables(engine._plan, engine._trees, rows).tolist()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seed", range(24))
def test_values_from_tables_equal_brute_force(mode, seed):
    forest, groups, features = random_case(seed)
    rng = np.random.default_rng(seed)
    rows, background = (random_rows(rng, size, forest.n_columns) for size in (LEAST_ROWS + seed, 9))
    checked = [*range(6), *range(-6, 0)]
    engine, game = engine_and_game(forest, groups, features, mode, rows[checked], background)
    assert tabled(engine, len(rows)) == [False, True, True, True, True]
    values, base = engine.values(rows.__getitem__, len(rows))
    expected, expected_base = oracle.shapley(game, features)
    assert_exact(values[checked], expected)
    assert_exact(base + forest.offset, expected_base)


@pytest.mark.parametrize("background_rows", [0, 40])
def test_deep_trees_give_the_same_values_from_tables_on_any_threads(background_rows):
    rng = np.random.default_rng(2)
    forest = random_forest(rng, 60, [25, 60, 100, 4000], outputs=2)
    rows = random_rows(rng, 9000, 60)
    background = random_rows(rng, background_rows, 60) if background_rows else None
    one, three = (TreeShap(forest, np.arange(60), 60, background, threads) for threads in (1, 3))
    assert tabled(one, len(rows)) == [True, True, True, False]
    assert not any(tabled(one, LEAST_ROWS - 1))
    values, base = one.values(rows.__getitem__, len(rows), slice(3))
    alone, alone_base = one.values(rows[-300:].__getitem__, 300, slice(3))
    assert_exact(values[-300:], alone)
    assert_exact(base, alone_base)
    assert_exact(values.sum(axis=1) + base, Predictor(forest, rows).sums(slice(3)))
    assert_array_equal(three.values(rows.__getitem__, len(rows), slice(3))[0], values)


def test_tables_give_exactly_nothing_to_a_column_that_never_varies():
    rng = np.random.default_rng(4)
    forest, rows = random_forest(rng, 5, [40] * 5), random_rows(rng, LEAST_ROWS, 5)
    rows[:, 1] = 0.25
    values, _ = TreeShap(forest, np.arange(5), 5, rows[:77]).values(rows.__getitem__, len(rows))
    assert values.any(axis=(0, 2)).tolist() == [True, False, True, True, True]


def test_interactions_take_known_values_and_a_forest_can_be_cut_short():
    rng = np.random.default_rng(3)
    forest, rows = random_forest(rng, 4, [9, 5, 7]), random_rows(rng, 40, 4)
    engine, read = TreeShap(forest, np.arange(4), 4, rows[:9]), rows.__getitem__
    known, listed = engine.values(read, 40)[0], np.array([2, 0])
    assert_exact(
        engine.interactions(read, 40, listed, known)[0], engine.interactions(read, 40, listed)[0]
    )
    short = TreeShap(forest.within(forest.tree_start[2] + 1), np.arange(4), 4, rows[:9])
    assert_exact(short.values(read, 40)[0], engine.values(read, 40, slice(2))[0])
