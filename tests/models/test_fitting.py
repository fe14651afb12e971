"""fit_model, for every library that it offers."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor

from reportgen.errors import ConfigError
from reportgen.models.fitting import check_params, fit_model
from reportgen.rows import Rows
from reportgen.terms import Library
from tests import oracle
from tests.models.zoo import assert_close, table, target_of

LIBRARIES = get_args(Library)
BOOSTERS = ["lightgbm", "xgboost", "catboost", "gradient_boosting", "hist_gradient_boosting"]
COMMON = {"n_estimators": 6, "learning_rate": 0.4, "max_depth": 3}
NAMES = ['{"a": [1]}', "<script> b", "種　類", "c, d"]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("task", "kind"), [("regression", "number"), ("binary", "two"), ("multiclass", "three")]
)
def test_any_names_labels_and_gaps_are_fitted_with_the_common_parameters(library, task, kind):
    frame, signal = table("labels")
    frame.columns, target = NAMES, target_of(signal, kind)
    model = fit_model(library, task, Rows(frame, target), params=COMMON, seed=1)
    assert [column.name for column in model.columns] == NAMES
    assert (model.task, model.rounds) == (task, 6 if library in BOOSTERS else None)
    predictions = model.predict(frame)
    guess = predictions if task == "regression" else predictions @ np.arange(target.max() + 1)
    assert np.corrcoef(guess, target)[0, 1] > 0.3  # Chance would give about 0.05.
    assert_close(model.refit(Rows(frame, target)).predict(frame), predictions, 1e-6)
    fewer = frame.drop(columns="種　類")
    assert len(model.refit(Rows(fewer, target), 0).columns) == 3
    other = table("labels", seed=1)[0].set_axis(NAMES, axis=1)[:50]
    other["種　類"] = other["種　類"].cat.rename_categories({"L03": "new"})
    other.iloc[:5, 3] = np.nan
    raw = model.raw_predict(other)
    if library != "catboost":
        assert_close(oracle.predict(model.forest, model.encode(other)), raw, model.tolerance)


def test_lightgbm_is_exactly_its_scikit_learn_wrapper():
    frame, target = table("labels")
    params = {"n_estimators": 300, "learning_rate": 0.05}
    expected = LGBMRegressor(**params, random_state=3, n_jobs=1, verbose=-1).fit(frame, target)
    model = fit_model("lightgbm", "regression", Rows(frame, target), params=params, seed=3)
    np.testing.assert_array_equal(model.predict(frame), expected.predict(frame))


@pytest.mark.parametrize("library", BOOSTERS)
def test_boosting_stops_at_the_best_round_of_the_validation_rows(library):
    (frame, target), (held_out, truth) = table("gaps"), table("gaps", seed=1)
    params = {"learning_rate": 0.9, "max_depth": 3}
    validation = Rows(held_out, truth)
    model = fit_model(
        library, "regression", Rows(frame, target), params=params, seed=0, validation=validation
    )
    assert model.rounds <= model.rounds_stored < 300
    assert model.forest.n_trees == model.rounds
    if library != "catboost":  # It cuts its own trees off at the best round.
        assert np.std(model.predict(held_out) - truth) < np.std(
            model.all_rounds().predict(held_out) - truth
        )


@pytest.mark.parametrize("library", LIBRARIES)
def test_weights_count(library):
    frame, _ = table("plain")
    target, weights = np.arange(len(frame)) % 2.0, 1 + 99 * (np.arange(len(frame)) % 2.0)
    model = fit_model(library, "regression", Rows(frame, target, weights), params=COMMON, seed=0)
    assert model.predict(frame).mean() > 0.9


@pytest.mark.parametrize("library", LIBRARIES)
def test_bad_parameters_are_config_errors(library):
    check_params(library, "multiclass", COMMON)
    with pytest.raises(ConfigError, match="Did you mean 'max_depth'"):
        check_params(library, "regression", {"max_dept": 3})
    with pytest.raises(ConfigError, match=r"model\.params"):
        check_params(library, "regression", {"max_depth": "deep"})


@pytest.mark.parametrize("library", BOOSTERS)
@pytest.mark.parametrize(
    "params", [{"n_estimators": 0}, {"n_estimators": 2.5}, {"learning_rate": -1}], ids=str
)
def test_impossible_values_are_config_errors_and_print_nothing(library, params, capfd):
    with pytest.raises(ConfigError, match=r"model\.params"):
        check_params(library, "regression", params)
    assert capfd.readouterr() == ("", "")


def test_an_objective_for_another_task_is_refused():
    with pytest.raises(ConfigError, match="is for regression"):
        check_params("lightgbm", "binary", {"objective": "poisson"})


@pytest.mark.parametrize("library", ["lightgbm", "random_forest"])
def test_class_weights_by_label_are_refused_with_the_remedy(library):
    with pytest.raises(ConfigError, match="Number the classes from 0"):
        fit_model(
            library,
            "binary",
            Rows(table("plain")[0][:20], np.arange(20) % 2),
            params={"class_weight": {"Yes": 5}},
            seed=0,
        )


@pytest.mark.parametrize("library", ["lightgbm", "catboost", "random_forest"])
def test_threads_do_not_change_a_fit(library):
    pytest.importorskip("sklearn" if library == "random_forest" else library)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(6000, 6))).add_prefix("x")
    frame["label"] = pd.Categorical(rng.choice([*"abcde"], len(frame)))
    rows = Rows(frame, (frame.x0 * frame.x1 + rng.normal(size=len(frame))).to_numpy())
    params = {"n_estimators": 4, "max_depth": 5}
    one, two = (
        fit_model(library, "regression", rows, params=params, seed=1, threads=n) for n in (1, 2)
    )
    assert one.fingerprint() == two.fingerprint()
    assert one.refit(rows).fingerprint() == one.refitting_on(2).refit(rows).fingerprint()
