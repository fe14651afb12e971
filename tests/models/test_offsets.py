"""Offsets, against each library's own way to take one."""

from functools import cache

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reportgen.errors import UnsupportedModelError
from reportgen.measures.metrics import metric_for
from reportgen.measures.permutation import shuffle_losses
from reportgen.measures.predictions import featureless, predicted
from reportgen.measures.shap import explain
from reportgen.measures.stages import staged_scores
from reportgen.models.loading import from_object
from reportgen.models.own_predictions import own_output
from reportgen.rows import Rows
from tests.oracle import brute_force

RNG = np.random.default_rng(0)
GIVEN = pd.DataFrame(RNG.normal(size=(600, 3)), columns=["a", "b", "c"])
EXPOSURE = RNG.uniform(0.1, 3, 600)
OFFSET = np.log(EXPOSURE)
CLAIMS = RNG.poisson(EXPOSURE * np.exp(1 + GIVEN.a / 2 - GIVEN.b / 4)).astype(float)
ROWS, R2 = Rows(GIVEN, CLAIMS, offset=OFFSET), metric_for("regression", "r2")
ROUNDS = 8


def by_lightgbm():
    own = lightgbm.LGBMRegressor(objective="poisson", n_estimators=ROUNDS, verbose=-1, n_jobs=1)
    own.fit(GIVEN, CLAIMS, init_score=OFFSET)
    return own, lambda rows: own.predict(rows) * EXPOSURE


def by_xgboost(*steps):
    library = pytest.importorskip("xgboost")
    own = library.XGBRegressor(objective="count:poisson", n_estimators=ROUNDS, n_jobs=1)
    own, key = (make_pipeline(*steps, own), "xgbregressor__") if steps else (own, "")
    own.fit(GIVEN, CLAIMS, **{f"{key}base_margin": OFFSET})
    return own, lambda rows: own.predict(rows, base_margin=OFFSET)


def by_bare_xgboost():
    own, predict = by_xgboost()
    return own.get_booster(), predict


def by_catboost():
    library = pytest.importorskip("catboost")
    quietly = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    own = library.CatBoostRegressor(ROUNDS, 0.1, 3, loss_function="Poisson", **quietly)
    own.fit(GIVEN, CLAIMS, baseline=OFFSET)
    return own, lambda rows: own.predict(library.Pool(rows, baseline=OFFSET))


def by_rates():
    own = ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=ROUNDS)
    own.fit(GIVEN, CLAIMS / EXPOSURE, sample_weight=EXPOSURE)
    return own, lambda rows: own.predict(rows) * EXPOSURE


def by_residuals():
    own = ensemble.GradientBoostingRegressor(n_estimators=ROUNDS, random_state=0)
    own.fit(GIVEN, CLAIMS - OFFSET)
    return own, lambda rows: own.predict(rows) + OFFSET


KINDS = {
    "lightgbm": by_lightgbm,
    "xgboost": by_xgboost,
    "bare xgboost": by_bare_xgboost,
    "pipeline": lambda: by_xgboost(StandardScaler()),
    "catboost": by_catboost,
    "rates": by_rates,
    "residuals": by_residuals,
}


@cache
def read(kind):
    own, predict = KINDS[kind]()
    return from_object(own).for_offset(), predict


@pytest.mark.parametrize("kind", KINDS)
def test_scores_and_stages_are_of_the_librarys_own_predictions(kind):
    model, predict = read(kind)
    np.testing.assert_allclose(predicted(model, ROWS).predictions, predict(GIVEN), rtol=1e-5)
    np.testing.assert_allclose(own_output(model, GIVEN)[:, 0], model.predict(GIVEN), rtol=1e-5)
    last = staged_scores(model, ROWS, R2, [1, ROUNDS])[-1]
    assert last == pytest.approx(metrics.r2_score(CLAIMS, predict(GIVEN)), abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_shuffle_leaves_each_row_its_offset(kind):
    (model, predict), order = read(kind), np.arange(len(GIVEN))
    np.random.RandomState(np.random.RandomState(5).randint(2**31, dtype=np.int64)).shuffle(order)
    shuffled = GIVEN.assign(a=GIVEN.a.to_numpy()[order])
    plain, worse = (metrics.r2_score(CLAIMS, predict(rows)) for rows in (GIVEN, shuffled))
    found = shuffle_losses(model, ROWS, R2, repeats=1, seed=5)
    assert found.losses[0, 0] == pytest.approx(plain - worse, abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_refit_learns_beside_the_offset(kind):
    model, predict = read(kind)
    found = predicted(model.refit(ROWS), ROWS).predictions
    np.testing.assert_allclose(found, predict(GIVEN), rtol=1e-4, atol=1e-6)


def test_xgboosts_values_add_up_without_its_intercept():
    model, rows, background = read("xgboost")[0], GIVEN[:3], GIVEN[5:9]
    found = explain(model, rows, "interventional", background)
    values, base = brute_force(model, rows, "interventional", background)
    np.testing.assert_allclose(found.values, values, atol=1e-5)
    np.testing.assert_allclose(found.base_values, base, atol=1e-5)


def test_the_baseline_is_the_mean_rate_times_the_exposure():
    found = featureless(read("lightgbm")[0], ROWS.take(slice(300)), ROWS).predictions
    np.testing.assert_allclose(found, EXPOSURE * CLAIMS[:300].sum() / EXPOSURE[:300].sum())


def test_scikit_learn_refits_no_classifier_with_an_offset():
    own = ensemble.HistGradientBoostingClassifier(max_iter=2).fit(GIVEN, CLAIMS > 2)
    with pytest.raises(UnsupportedModelError, match="with an offset"):
        from_object(own).refit(Rows(GIVEN, (CLAIMS > 2).astype(int), offset=OFFSET))
