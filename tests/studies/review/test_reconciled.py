"""A review stops if its predictions are not the user's, and says what they were matched with."""

import joblib
import numpy as np
import pandas as pd
import pytest
import xgboost
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import reportgen
from reportgen.config.file import make_config
from reportgen.errors import ConfigError, DataError, ModelError
from reportgen.render.messages import message_of
from reportgen.render.wording import Words
from reportgen.studies.review.subject.building import subject_from_files, subject_from_objects
from tests.models.test_own_scores import no_trial_process  # noqa: F401
from tests.models.zoo import NAMES, case, lgb, table, target_of

X, Y = table("plain")


def subject(model, rows=X, y=Y, **data):
    return subject_from_objects(make_config({"data": data}, {}), model, rows, y, train=None)


def codes(found):
    return [(check.code, check.status) for check in found.checks if "reconciled" in check.code]


class Rescaling(LGBMRegressor):
    def predict(self, X):
        return super().predict(X.assign(a=X["a"] / 10))


class Logging(LGBMRegressor):
    def predict(self, X):
        return super().predict(X)


class Reversing(LGBMClassifier):
    def predict(self, X):
        return super().predict(-X)


class Cautious(LGBMClassifier):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.6).astype(int)


@pytest.mark.parametrize("name", NAMES)
def test_no_kind_of_model_gives_a_false_alarm(name):
    found = case(name)
    assert codes(subject(found.estimator, found.X, found.y_other)) == [("reconciled", "passed")]


def test_a_bare_booster_is_compared_at_its_best_round():
    rows, noise = xgboost.DMatrix(X, Y), xgboost.DMatrix(X, Y[::-1])
    booster = xgboost.train(
        {"nthread": 1}, rows, 30, evals=[(noise, "noise")], early_stopping_rounds=5, verbose_eval=0
    )
    assert booster.best_iteration + 1 < booster.num_boosted_rounds()
    assert codes(subject(booster)) == [("reconciled", "passed")]


def assert_read_by_its_predict(found):
    assert not found.model.has("forest")
    expected = lgb(Rescaling).fit(X, Y).predict(X)
    np.testing.assert_allclose(found.model.predict(found.held_out.frame), expected)


@pytest.mark.parametrize("steps", [[], [FunctionTransformer().fit(X)]])
def test_a_predict_that_changes_its_rows_is_reviewed_in_place_of_its_trees(steps):
    model = lgb(Rescaling).fit(X, Y)
    assert_read_by_its_predict(subject(make_pipeline(*steps, model) if steps else model))


def test_so_is_its_pickle(tmp_path):
    joblib.dump(lgb(Rescaling).fit(X, Y), tmp_path / "model.pkl")
    X.assign(y=Y).to_csv(tmp_path / "rows.csv", index=False)
    data = {"path": str(tmp_path / "rows.csv"), "target": "y"}
    config = make_config({"model": {"path": str(tmp_path / "model.pkl")}, "data": data}, {})
    assert_read_by_its_predict(subject_from_files(config, trust_pickle=True))


def test_a_subclass_may_log_or_move_the_threshold_and_keep_its_trees():
    labels = target_of(Y, "two")
    assert subject(lgb(Logging).fit(X, Y)).model.has("forest")
    assert subject(lgb(Cautious).fit(X, labels), y=labels).model.has("forest")
    assert not subject(lgb(Reversing).fit(X, labels), y=labels).model.has("forest")


def test_a_step_that_reads_the_index_is_refused():
    by_index = FunctionTransformer(lambda rows: rows.assign(a=rows.index))
    rows = X.set_axis(np.argsort(np.argsort(Y)))
    with pytest.raises(ModelError, match="may read the index"):
        subject(make_pipeline(by_index, lgb()).fit(rows, Y), rows)


def test_a_snapshot_is_compared_once(monkeypatch):
    model, calls = make_pipeline(StandardScaler(), lgb(Logging)).fit(X, Y), []
    predict = Logging.predict
    monkeypatch.setattr(Logging, "predict", lambda *given: calls.append(1) or predict(*given))
    snapshot = reportgen.read_model(model, X)
    for row in range(3):
        reportgen.shap_values(snapshot, X[row : row + 1], mode="tree_path_dependent")
    assert len(calls) == 1


def significant(values):
    return [float(f"{value:.3g}") for value in values]


RECORDED = {
    "lightgbm": [
        lambda m, X: m.predict(X),
        lambda m, X: m.predict(X).round(2),
        lambda m, X: m.predict(X).round(2).astype(np.float32),
        lambda m, X: np.trunc(m.predict(X) * 100) / 100,
        lambda m, X: significant(m.predict(X)),
        lambda m, X: np.where(X["c"] > 0, m.predict(X), np.nan),
    ],
    "lightgbm-poisson": [lambda m, X: m.predict(X, raw_score=True).round(4)],
    "lightgbm-binary": [
        lambda m, X: m.predict_proba(X)[:, 1].round(3),
        lambda m, X: m.predict_proba(X)[:, 0].round(3),
        lambda m, X: (100 * m.predict_proba(X)[:, 1]).round(),
        lambda m, X: [f"{p:.1%}" for p in m.predict_proba(X)[:, 1]],
        lambda m, X: m.predict(X, raw_score=True).round(3),
        lambda m, X: m.predict(X),
        lambda m, X: m.predict_proba(X)[:, 1] > 0.4,
    ],
    "lightgbm-classes": [
        lambda m, X: m.predict(X),
        lambda m, X: m.predict_proba(X).argmax(axis=1),
        lambda m, X: m.predict_proba(X).max(axis=1).round(3),
        lambda m, X: m.predict_proba(X)[:, 1].round(3),
    ],
}


@pytest.mark.parametrize(("name", "record"), [(n, r) for n in RECORDED for r in RECORDED[n]])
def test_recorded_predictions_match_in_any_form_unless_a_column_was_changed(name, record):
    found = case(name)
    rows = found.X.assign(scored=record(found.estimator, found.X))
    matched = subject(found.estimator, rows, found.y_other, prediction="scored")
    assert matched.checks[1].facts == {"rows": rows["scored"].count(), "column": "scored"}
    assert matched.ignored_columns == []
    with pytest.raises(DataError, match=r"X, row \d+, column 'scored'.*likely column is 'a'"):
        subject(found.estimator, rows.assign(a=-rows["a"]), found.y_other, prediction="scored")


def test_one_row_that_is_off_by_more_than_rounding_is_named():
    model = lgb().fit(X, Y)
    recorded = model.predict(X).round(3)
    recorded[17] += 0.002
    with pytest.raises(DataError, match=r"row 18, .* worst of 1 "):
        subject(model, X.assign(scored=recorded), prediction="scored")


def test_predictions_rounded_to_nothing_prove_nothing():
    model = lgb().fit(X, Y / 100)
    with pytest.raises(DataError, match="rounded too far"):
        subject(model, X.assign(scored=0), Y / 100, prediction="scored")


def test_the_column_is_never_a_feature():
    nameless = lgb().fit(X.to_numpy(), Y)
    rows = pd.concat([pd.Series(nameless.predict(X.to_numpy()), name="scored"), X], axis=1)
    config = make_config({"data": {"prediction": "scored"}}, {})
    found = subject_from_objects(config, nameless, rows, Y, train=(X, Y))
    assert list(found.held_out.frame) == list(X)
    with pytest.raises(ConfigError, match="takes as input"):
        subject(lgb().fit(X, Y), prediction="a")
    with pytest.raises(ConfigError, match="no model to compare"):
        subject(None, rows, prediction="scored")


@pytest.mark.parametrize(
    ("prediction", "words"), [({}, "not reconciled"), ({"prediction": "scored"}, "on 400 held-out")]
)
def test_a_model_file_says_what_it_was_reconciled_with(prediction, words, tmp_path):
    model = lgb().fit(X, Y)
    model.booster_.save_model(tmp_path / "model.txt")
    X.assign(y=Y, scored=model.predict(X).round(4)).to_csv(tmp_path / "rows.csv", index=False)
    data = {"path": str(tmp_path / "rows.csv"), "target": "y", **prediction}
    config = make_config({"model": {"path": str(tmp_path / "model.txt")}, "data": data}, {})
    check = subject_from_files(config, trust_pickle=False).checks[0]
    assert words in message_of(check, Words("en"))


@pytest.mark.parametrize("explain", [reportgen.shap_values, reportgen.shap_interaction_values])
def test_the_trees_of_a_predict_that_changes_its_rows_are_never_explained(explain):
    with pytest.raises(reportgen.ReportgenError):
        explain(lgb(Rescaling).fit(X, Y), X, mode="tree_path_dependent")
