"""The estimator and the audit by enumeration, against brute force."""

from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest

from reportgen.engine.treeshap import TreeShap
from reportgen.errors import DataError
from reportgen.measures.enumeration import enumeration_error
from reportgen.measures.estimates import LEAST_EFFORT, Effort, estimate, relative_error
from reportgen.measures.exactness import check_exactness, exactness_checks
from reportgen.measures.shap import Explanation, explain, explain_pairs
from reportgen.models.loading import from_object
from reportgen.studies.review.workload import Workload
from reportgen.terms import MODES
from tests import oracle


def rows_of(count, columns, seed=0):
    """Rounded, so that rows often share a value."""
    values = np.random.default_rng(seed).normal(size=(count, columns)).round(1)
    return pd.DataFrame(values).add_prefix("x")


def tangled(frame):
    """Two outputs, with effects of three and four columns, and none of the last."""
    x = np.nan_to_num(frame.to_numpy(), nan=2.0).T
    first = x[0] * x[1] * x[2] + np.tanh(x[:-1].sum(axis=0))
    return np.column_stack([first, np.maximum.reduce(x[:4]) - x[-2]])


def truth_of(predict, rows, background):
    return oracle.shapley(oracle.interventional_game(predict, rows, background), rows.shape[1])


@pytest.fixture(scope="module")
def booster():
    frame = rows_of(1500, 12)
    fitted = lightgbm.LGBMRegressor(n_estimators=15, verbose=-1, n_jobs=1)
    return from_object(fitted.fit(frame, tangled(frame)[:, 0]))


@pytest.mark.parametrize("columns", [1, 2, 5, 6])
def test_few_columns_are_enumerated(columns):
    frame = rows_of(60, columns)
    frame.iloc[::3, 0] = np.nan

    def predict(mixed):
        return np.cos(np.nan_to_num(mixed.to_numpy()).prod(axis=1, keepdims=True) + 1)

    found = estimate(predict, frame[:7], frame[7:], Effort())
    values, base = truth_of(predict, frame[:7], frame[7:])
    assert found.standard_errors is None
    np.testing.assert_allclose(found.values, values, atol=1e-13)
    np.testing.assert_allclose(found.base_values, base)


def test_effects_of_one_or_two_columns_are_exact_at_the_least_effort():
    frame, rng = rows_of(30, 8), np.random.default_rng(1)
    pairs = rng.normal(size=(8, 8))

    def predict(mixed):
        x = mixed.to_numpy()
        return np.einsum("ri,ij,rj->r", np.sin(x), pairs, x)[:, None]

    found = estimate(predict, frame[:5], frame[5:], LEAST_EFFORT)
    np.testing.assert_allclose(found.values, truth_of(predict, frame[:5], frame[5:])[0], atol=1e-12)
    assert not found.standard_errors.any()


@pytest.mark.parametrize("others", [1, 3, 40])
def test_every_row_is_within_two_percent_and_adds_up(others):
    rows, background = rows_of(8, 9), rows_of(others, 9, seed=1)
    found, truth = (
        estimate(tangled, rows, background, Effort()),
        truth_of(tangled, rows, background)[0],
    )
    assert (abs(found.values - truth).sum(axis=(1, 2)) < 0.02 * abs(truth).sum(axis=(1, 2))).all()
    np.testing.assert_allclose(
        found.values.sum(axis=1) + found.base_values, tangled(rows), atol=1e-12
    )
    assert not found.values[:, -1].any()


@pytest.mark.parametrize("effort", [LEAST_EFFORT, Effort(target=0.03)], ids=["least", "adaptive"])
def test_the_stated_errors_cover_the_truth_even_for_one_row(booster, effort):
    rows, background = rows_of(80, 12, seed=2), rows_of(30, 12, seed=3)
    truth = explain(booster, rows, "interventional", background).values
    found = estimate(booster.raw_predict, rows, background, effort)
    misses, errors = abs(found.values - truth), found.standard_errors
    assert 0.9 < (misses <= 2 * errors + 1e-12)[errors > 0].mean() < 0.98
    actual = misses.sum(axis=(1, 2)) / abs(truth).sum(axis=(1, 2))
    stated = [relative_error(found.values[[i]], errors[[i]]) for i in range(len(rows))]
    assert (actual <= stated).mean() > 0.9
    assert 1 < relative_error(found.values, errors) / (misses.sum() / abs(truth).sum()) < 1.7


def test_noise_does_not_raise_mean_sizes():
    rng = np.random.default_rng(0)
    truth, errors = rng.normal(size=(40_000, 1, 1)), np.full((40_000, 1, 1), 0.4)
    noisy = truth + errors * rng.normal(size=truth.shape)
    corrected = Explanation(noisy, np.zeros(1), "estimate", errors).sizes(None)
    assert abs(noisy).mean() > 1.07 * abs(truth).mean()
    assert corrected.item() == pytest.approx(abs(truth).mean(), rel=0.01)


def test_the_seed_decides_the_result_and_the_threads_do_not():
    rows, background = rows_of(40, 10), rows_of(10, 10, seed=1)
    one, three, other = (
        estimate(tangled, rows, background, replace(LEAST_EFFORT, seed=seed), threads).values
        for seed, threads in ((0, 1), (0, 3), (1, 1))
    )
    assert np.array_equal(one, three) and not np.array_equal(one, other)


def test_labels_are_mixed_whatever_categories_each_side_lists():
    rows = pd.DataFrame({"shop": pd.Categorical(["b", None]), "size": [1.0, 2.0]})
    background = pd.DataFrame({"shop": pd.Categorical(["a", "b", "c"]), "size": [3.0, 2.0, 0.0]})

    def predict(mixed):
        worth = mixed["shop"].astype(object).map({"a": 1, "b": 2, "c": 5}).fillna(9)
        return (worth * mixed["size"]).to_numpy(float)[:, None]

    found = estimate(predict, rows, background, Effort())
    np.testing.assert_allclose(found.values, truth_of(predict, rows, background)[0])


def test_a_mix_that_the_model_cannot_predict_is_named():
    rows, background = (
        pd.DataFrame({"a": [5.0], "b": [4.0]}),
        pd.DataFrame({"a": [1.0], "b": [0.0]}),
    )
    with pytest.raises(DataError, match="NaN or infinity for rows that mix"):
        estimate(
            lambda f: (f.a - f.b).where(f.a > f.b).to_numpy()[:, None], rows, background, Effort()
        )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("columns", [5, 12])
def test_enumeration_passes_the_engine_and_catches_a_fault_in_it(mode, columns, monkeypatch):
    frame = rows_of(400, columns)
    fitted = lightgbm.LGBMClassifier(n_estimators=4, verbose=-1, n_jobs=1)
    model = from_object(fitted.fit(frame, np.digitize(tangled(frame)[:, 0], [-0.5, 0.5])))
    rows, background = frame[:3], frame[3:20] if mode == "interventional" else None
    monkeypatch.setattr(type(model), "audit", lambda *_: None)

    def audit():
        found = explain(model, rows, mode, background)
        return exactness_checks([check_exactness(model, rows, mode, background, found, 3)])[1]

    assert (audit().status, audit().facts["by"]) == ("passed", "enumeration")
    right = oracle.brute_force(model, rows, mode, background)[0] if columns == 5 else None
    assert right is None or enumeration_error(model, rows, background, right) < 1e-12

    def swapped(engine, *arguments, values=TreeShap.values):
        found, base = values(engine, *arguments)
        return found[:, ::-1], base

    monkeypatch.setattr(TreeShap, "values", swapped)
    assert audit().status == "warning"


def test_a_huge_forest_is_audited_on_its_first_trees(booster, monkeypatch):
    monkeypatch.setattr("reportgen.measures.enumeration._MOST_NODES", 200)
    rows = rows_of(3, 12)
    ours = explain(booster, rows, "tree_path_dependent").values
    assert enumeration_error(booster, rows, None, ours) < 1e-12


def test_known_values_give_the_same_interactions(booster):
    given = booster, rows_of(5, 12), "interventional", rows_of(9, 12, seed=1)
    quick = explain_pairs(*given, [2, 0], known=explain(*given).values)
    np.testing.assert_allclose(quick.values, explain_pairs(*given, [2, 0]).values, atol=1e-12)


def test_the_default_work_falls_as_the_model_grows(booster):
    def predictions(cost, columns):
        model = booster.with_columns(booster.columns[:1] * columns)
        model.prediction_cost = cost
        model.lacks = lambda _: "It has no trees."
        work = Workload.of(model)
        pairs = max(work.most_pairs(), 2 * work.background_rows())
        return work.explained_rows() * pairs * 2 * columns

    assert predictions(3_000, 30) * 3_000 < 1e9
    assert predictions(100, 300) * 400 < 1e9
    assert predictions(10_000, 12) < predictions(10, 12) / 5
