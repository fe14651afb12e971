"""Pipelines are explained on their original columns, or declined."""

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer
from sklearn.inspection import permutation_importance
from sklearn.pipeline import make_pipeline
from xgboost import XGBRegressor

import reportgen
from reportgen.errors import DataError, UnsupportedModelError
from reportgen.inputs.align import align
from reportgen.inputs.table import table_of
from reportgen.measures.shap import explain
from reportgen.models.loading import from_object
from reportgen.rows import Rows
from tests import oracle
from tests.models.zoo import assert_close, assert_reads, case, lgb, piped, table


def test_a_one_hot_column_gets_its_shapley_value_and_not_the_sum_of_its_parts():
    found = case("pipeline-one-hot")
    rows, background = found.X[:15], found.X[15:30]
    expected, _ = oracle.shapley(
        oracle.interventional_game(found.estimator.predict, rows, background), 4
    )
    actual = reportgen.shap_values(
        found.estimator, rows, mode="interventional", background=background
    )
    assert_close(actual.values, expected[..., 0], 1e-9)
    assert found.model.audit(found.frame[:15], "interventional", found.frame[15:30]) is None


def doubled(values):
    return values * 2


@pytest.mark.parametrize(
    "step",
    [
        PCA(3),
        pre.Normalizer(),
        pre.PolynomialFeatures(),
        KNNImputer(),
        pre.FunctionTransformer(doubled),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_step_that_may_mix_columns_is_declined_for_shap_but_shuffled_and_refitted(step):
    X, y = table("plain")
    estimator = make_pipeline(step, lgb()).fit(X, y)
    model = from_object(estimator)
    with pytest.raises(UnsupportedModelError, match=type(step).__name__):
        explain(model, X, "tree_path_dependent", None)
    options = {"n_repeats": 1, "random_state": 0}
    actual = reportgen.permutation_importance(estimator, X, y, **options).importances
    assert_close(actual, permutation_importance(estimator, X, y, **options).importances, 1e-9)
    assert_close(model.refit(Rows(X, y)).predict(X), estimator.predict(X), 1e-9)
    fewer = X.drop(columns="a")
    assert np.std(model.refit(Rows(fewer, y), 0).predict(fewer) - y) > np.std(model.predict(X) - y)


def test_any_step_on_a_single_column_is_traced_to_it():
    X, y = table("plain")
    steps = make_column_transformer(
        (pre.FunctionTransformer(doubled), ["b"]), (pre.SplineTransformer(), ["c", "a"])
    )
    estimator = make_pipeline(steps, lgb()).fit(X, y)
    model = from_object(estimator)
    assert [column.name for column in model.columns] == ["a", "b", "c"]
    assert model.groups.tolist() == [1] + [2] * 7 + [0] * 7
    assert_reads(model, X.assign(kind="never read"), estimator.predict(X))


def test_a_pipeline_trained_on_an_array_matches_by_position():
    X, y = table("plain")
    steps = make_column_transformer((pre.OneHotEncoder(), [1]), (pre.StandardScaler(), [3, 0]))
    estimator = make_pipeline(steps, make_pipeline(pre.MaxAbsScaler(), lgb())).fit(X.to_numpy(), y)
    model = from_object(estimator)
    assert not model.has_names
    assert_reads(model, X.to_numpy(), estimator.predict(X.to_numpy()))


def test_an_encoder_that_refuses_a_label_gives_a_message_but_its_refits_do_not():
    X, y = table("filled")
    model = from_object(piped(pre.OneHotEncoder(), lgb()).fit(X, y))
    with pytest.raises(DataError, match="unknown categories"):
        model.predict(align(X.assign(kind="new"), model))
    frame, kept = align(X, model), (X["kind"] != "L02").to_numpy()
    assert np.isfinite(model.refit(Rows(frame[kept], y[kept]), 0).predict(frame)).all()


def test_the_fingerprint_covers_the_steps():
    X, y = table("plain")
    estimator = make_pipeline(pre.StandardScaler(), lgb()).fit(X, y)
    before = from_object(estimator).fingerprint()
    estimator[0].mean_[0] += 1
    assert from_object(estimator).fingerprint() != before


@pytest.mark.parametrize("form", ["float32 array", "float32 and int8", "sparse"])
def test_the_steps_get_rows_in_the_form_that_they_were_given_in(form):
    stored = sparse.random(300, 3, density=0.5, format="csr", random_state=0)
    array = stored.toarray().astype(np.float32)
    frame = pd.DataFrame(array).add_prefix("x").assign(n=np.arange(300).astype(np.int8) % 3)
    rows = {"float32 array": array, "float32 and int8": frame, "sparse": stored}[form]
    target = np.random.default_rng(0).normal(size=300)
    trees = XGBRegressor(n_estimators=10, n_jobs=1)
    scaler = pre.StandardScaler(with_mean=form != "sparse")
    pipeline = make_pipeline(scaler, trees).fit(rows, target)

    given = table_of(rows, "X")
    model = from_object(pipeline, data=rows).for_rows(given.fetch)
    assert model.fingerprint() != from_object(pipeline).fingerprint()
    aligned = align(rows, model)
    for read in (model, model.refit(Rows(aligned, target))):
        np.testing.assert_allclose(read.predict(aligned), pipeline.predict(rows), atol=1e-5)


def test_a_float32_parquet_file_gives_the_pipelines_own_score(tmp_path):
    generator = np.random.default_rng(0)
    rows = pd.DataFrame(generator.normal(size=(300, 3)).astype(np.float32)).add_prefix("x")
    target = generator.normal(size=300)
    pipeline = make_pipeline(pre.StandardScaler(), XGBRegressor(n_estimators=10, n_jobs=1))
    joblib.dump(pipeline.fit(rows, target), tmp_path / "model.joblib")
    rows.assign(y=target).to_parquet(tmp_path / "test.parquet")
    config = {
        "model": {"path": str(tmp_path / "model.joblib")},
        "data": {"path": str(tmp_path / "test.parquet"), "target": "y"},
    }
    scores = reportgen.build(config, trust_pickle=True).study.scores
    assert scores[0].held_out == pytest.approx(pipeline.score(rows, target), abs=1e-6)
