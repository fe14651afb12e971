"""The experiment that `reportgen init --experiment` writes."""

import tomllib

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.metrics import r2_score, roc_auc_score

from reportgen.config.file import make_config
from reportgen.errors import UnsupportedModelError
from reportgen.starter import experiment_config
from reportgen.studies.experiment.run import run_experiment
from reportgen.tasks.runner import Runner

BOOSTED = {"n_estimators": 20, "num_leaves": 6, "learning_rate": 0.3, "verbose": -1, "n_jobs": 1}
OUTLIER = 987654.0


def households(rows=3000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 6))).add_prefix("dust ")
    table["年 収"] = rng.lognormal(size=rows).round(6)
    table["class"] = rng.choice(['it\'s "a"', "b\\", "c"], rows)
    table.loc[:4, "class"], table.loc[0, "年 収"] = "Zanzibar", OUTLIER
    score = np.log(table["年 収"]) + 2 * (table["class"] == "c") + 5 * (table.index < 5)
    table["class"] = table["class"].astype("category")
    return table, score + 1.5 * rng.normal(size=rows)


@pytest.mark.parametrize(
    ("model", "cuts", "library", "kept"),
    [
        (LGBMRegressor(**BOOSTED), None, "lightgbm", {"num_leaves": 6, "n_estimators": 20}),
        (LGBMClassifier(**BOOSTED), [2], "lightgbm", {"learning_rate": 0.3}),
        (LGBMClassifier(**BOOSTED), [-1, 0.5], "lightgbm", {"num_leaves": 6}),
        (
            HistGradientBoostingRegressor(max_iter=20, max_depth=3, learning_rate=0.3),
            None,
            "hist_gradient_boosting",
            {"max_depth": 3, "n_estimators": 20},
        ),
        (
            RandomForestClassifier(8, max_features=None, max_depth=4, random_state=0),
            [1],
            "random_forest",
            {"max_features": 1.0, "n_estimators": 8},
        ),
    ],
)
def test_trials_fit_the_models_like_and_score_as_it_does(model, cuts, library, kept, tmp_path):
    X, y = households()
    X = X.drop(columns="class") if library == "random_forest" else X
    y = y if cuts is None else np.digitize(y, cuts)
    joblib.dump(model.fit(X[:2000], y[:2000]), tmp_path / "model.joblib")
    files = {"train": tmp_path / "train.csv", "data": tmp_path / "test.csv"}
    for path, rows in zip(files.values(), (slice(2000), slice(2000, None)), strict=True):
        X.assign(y=y, unread=1.5)[rows].to_csv(path, index=False)
    text = experiment_config(
        tmp_path, model=tmp_path / "model.joblib", target="y", trust_pickle=True, **files
    )
    tables = tomllib.loads(text)
    assert (
        tables["model"]["library"] == library and kept.items() <= tables["model"]["params"].items()
    )
    assert "Zanzibar" not in text
    assert ("commonest" in text) == (len(cuts or ()) > 1)
    assert [
        value
        for value in X["年 収"]
        if f"{value:.6f}" in text or (value > 1e5 and f"{value:.0f}" in text)
    ] == []

    quick = {"experiment.grid": {}, "experiment.methods": ["permutation"], "permutation.repeats": 1}
    trials = run_experiment(make_config(tables, quick, folder=tmp_path), Runner()).study.trials
    if cuts is None:
        score = r2_score(y[2000:], model.predict(X[2000:]))
    else:
        score = roc_auc_score(y[2000:] == len(cuts), model.predict_proba(X[2000:])[:, -1])
    assert np.mean([trial.held_out_score for trial in trials]) == pytest.approx(score, abs=0.04)
    assert [truth.feature for truth in trials[0].features] == list(X)
    assert {t.feature for t in trials[0].features if t.share > 0.2} == {"年 収", "class"} & {*X}


def test_an_average_of_one_kind_is_fitted_as_its_first_member(tmp_path):
    X, y = households(300)
    X = X.drop(columns="class")
    X.assign(y=y).to_csv(tmp_path / "a.csv", index=False)
    models = [
        *(LGBMRegressor(**BOOSTED | {"num_leaves": leaves}) for leaves in (3, 4)),
        HistGradientBoostingRegressor(max_iter=3),
    ]
    paths = [tmp_path / f"{number}.joblib" for number in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        joblib.dump(model.fit(X, y), path)
    given = {"data": tmp_path / "a.csv", "target": "y", "train": None, "trust_pickle": True}
    text = experiment_config(tmp_path, model=paths[:2], **given)
    assert "first member" in text and tomllib.loads(text)["model"]["params"]["num_leaves"] == 3
    with pytest.raises(UnsupportedModelError, match="several kinds"):
        experiment_config(tmp_path, model=paths, **given)
