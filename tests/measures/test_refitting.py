"""Short refits against refits with all of the model's trees."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostRegressor
from sklearn import ensemble

import reportgen
from reportgen.measures.drop_column import refit_without, row_losses
from reportgen.measures.metrics import metric_for
from reportgen.measures.refitting import refit
from reportgen.measures.shap import importance
from reportgen.models.base import Length
from reportgen.rows import Rows

R2 = metric_for("regression", "r2")


def planted(count, seed=0, columns=4):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(count, columns))).add_prefix("x")
    return Rows(frame, (frame.x0 + 0.5 * frame.x1 + rng.normal(size=count)).to_numpy())


def read(estimator, rows):
    return reportgen.read_model(estimator.fit(rows.frame, rows.target))


@pytest.fixture(scope="module")
def forest():
    return read(ensemble.RandomForestRegressor(80, random_state=0), planted(400))


def test_a_short_forest_gives_the_losses_of_the_full_one(forest):
    learned, scored = planted(400), planted(3000, seed=1)
    full = refit_without(forest, learned, scored, [], 99)[0]
    short = [
        refit_without(forest.refitting_at(Length(4)), learned, scored, [], 2 * seed)[0]
        for seed in range(12)
    ]
    plain = np.mean([R2.score(scored.target, each.predictions, None) for each in short])
    assert plain < full.score(R2) - 0.06
    assert np.mean([each.score(R2) for each in short]) == pytest.approx(full.score(R2), abs=0.015)
    losses = [row_losses(each, "r2").mean() for each in short]
    assert np.mean(losses) == pytest.approx(row_losses(full, "r2").mean(), abs=0.025)


def test_a_short_forest_gives_noise_the_importance_that_the_full_one_does(forest):
    learned, frame = planted(400), planted(200, seed=1).frame

    def of_noise(refitted):
        return importance(refitted.values(frame, "interventional", frame[:30]), None)[2:].mean()

    short = forest.refitting_at(Length(10))
    found = np.mean([of_noise(refit(short, learned, 2 * seed)) for seed in range(6)])
    halves = [refit(short, learned, 2 * seed) for seed in range(6)]
    plain = np.mean([of_noise(type(each)(each.parts, 0.0)) for each in halves])
    full = of_noise(refit(forest, learned, 99))
    assert plain > 1.2 * full and found == pytest.approx(full, rel=0.12)


BOOSTERS = {
    "lightgbm": lambda n, rate: lightgbm.LGBMRegressor(
        n_estimators=n, learning_rate=rate, verbose=-1, n_jobs=1
    ),
    "xgboost": lambda n, rate: xgboost.XGBRegressor(n_estimators=n, learning_rate=rate, n_jobs=1),
    "catboost": lambda n, rate: CatBoostRegressor(
        n, rate, verbose=0, allow_writing_files=False, thread_count=1
    ),
    "gradient": lambda n, rate: ensemble.GradientBoostingRegressor(
        n_estimators=n, learning_rate=rate, random_state=0
    ),
    "hist": lambda n, rate: ensemble.HistGradientBoostingRegressor(max_iter=n, learning_rate=rate),
}


@pytest.mark.parametrize("make", BOOSTERS.values(), ids=BOOSTERS)
def test_a_short_booster_is_the_one_that_its_library_would_train(make):
    rows = planted(300)
    model = read(make(20, 0.0625), rows)
    assert model.length == (20, 0.0625)
    found = refit(model.refitting_at(Length(5, 0.25)), rows).predictions(rows)[0]
    expected = make(5, 0.25).fit(rows.frame, rows.target).predict(rows.frame)
    assert found == pytest.approx(expected, abs=1e-5)


def test_a_booster_that_drops_trees_has_no_shorter_form():
    rows = planted(100)
    dart = lightgbm.LGBMRegressor(boosting_type="dart", n_estimators=5, verbose=-1)
    assert read(dart, rows).length is None
    assert (
        read(xgboost.XGBRegressor(n_estimators=5, booster="dart", rate_drop=0.5), rows).length
        is None
    )


@pytest.mark.parametrize(("max_features", "expected"), [("sqrt", 3), (0.34, 3), (3, 3), (1.0, 8)])
def test_a_forest_keeps_its_candidates_when_a_column_is_dropped(max_features, expected):
    rows = planted(60, columns=9)
    model = read(ensemble.RandomForestRegressor(2, max_features=max_features), rows)
    assert model.refit(rows.without([8]))._fitted.estimators_[0].max_features_ == expected


@pytest.mark.parametrize(
    "estimator",
    [
        lightgbm.LGBMRegressor(
            boosting_type="rf",
            n_estimators=8,
            colsample_bytree=0.5,
            min_child_samples=3,
            verbose=-1,
        ),
        xgboost.XGBRFRegressor(n_estimators=8, colsample_bytree=0.5, colsample_bynode=1),
    ],
    ids=["lightgbm", "xgboost"],
)
def test_the_boosting_libraries_forests_keep_theirs_too(estimator):
    rows = planted(400, columns=8)
    trees = read(estimator, rows).refit(rows.without([5, 6, 7])).forest
    used = np.split(trees.column, trees.tree_start[1:-1])
    assert max(len(set(columns[columns >= 0])) for columns in used) == 4
