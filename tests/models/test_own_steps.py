"""Steps that do not say what they take: the user's own, and those of other packages."""

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as pre
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import reportgen
from reportgen.config.file import make_config
from reportgen.errors import DataError
from reportgen.studies.review.subject.building import subject_from_files, subject_from_objects
from tests.models import random_pipelines as made
from tests.models.test_own_scores import ROUTES, files, no_trial_process, subject_of  # noqa: F401
from tests.models.zoo import assert_close, lgb, xgb

pytestmark = pytest.mark.filterwarnings("ignore")

COLUMNS = made.columns(np.random.default_rng(0))


def rows_of(*names):
    X = pd.DataFrame({name: COLUMNS[name][0] for name in names})
    return X, sum(np.sin(2 * COLUMNS[name][1]) for name in names)


def assert_predicts_alike(model, X, y, folder, routes=ROUTES):
    model.fit(X[:250], y[:250])
    for route in routes:
        found = subject_of(route, model, X, y, folder)
        assert_close(found.model.predict(found.held_out.frame), model.predict(X[250:]), 1e-6)
    return found


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("category_encoders", "TargetEncoder"),
        ("category_encoders", "BinaryEncoder"),
        ("feature_engine.encoding", "OneHotEncoder"),
        ("skrub", "TableVectorizer"),
    ],
)
def test_another_packages_encoder_gets_its_labels_and_is_traced(module, name, tmp_path):
    encoder = getattr(pytest.importorskip(module), name)()
    X, y = rows_of("digits", "float", "category")
    found = assert_predicts_alike(make_pipeline(encoder, lgb()), X, y, tmp_path)
    assert set(found.model.groups) == {0, 1, 2}


class Derive(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return pd.DataFrame({"m": X["date"].dt.month, "d": X["digits"].str[0].astype(int)})


def test_a_first_step_that_records_no_columns_takes_those_that_are_given(tmp_path):
    X, y = rows_of("date", "digits", "int")
    assert_predicts_alike(make_pipeline(Derive(), lgb()), X, y, tmp_path)


def with_ratio(frame):
    return frame.assign(ratio=frame["float"] / frame["int"])


def test_categories_that_pass_through_an_own_step_are_read_as_such(tmp_path):
    X, y = rows_of("float", "int", "category", "int_category")
    model = make_pipeline(pre.FunctionTransformer(with_ratio), lgb())
    assert assert_predicts_alike(model, X, y, tmp_path, ["csv"]).checks[0].status == "passed"


def test_a_vectorizer_takes_one_column_of_documents(tmp_path):
    X, y = rows_of("category")
    X = X.astype(str)
    model = make_pipeline(TfidfVectorizer(), xgb()).fit(X["category"], y)
    values = reportgen.shap_values(model, X["category"], mode="tree_path_dependent")
    assert_close(values.values[:, 0] + values.base_values, model.predict(X["category"]), 1e-5)
    found = subject_of("csv", model, X, y, tmp_path)
    assert_close(
        found.model.predict(found.held_out.frame), model.predict(X["category"][250:]), 1e-6
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("trees", [xgb(max_depth=6), lgb(num_leaves=40, min_data_in_bin=1)])
def test_short_decimals_in_a_csv_get_the_precision_of_training(dtype, trees, tmp_path):
    random = np.random.default_rng(1)
    X = pd.DataFrame(random.normal(3, 1, size=(400, 3)).round(2)).add_prefix("x").astype(dtype)
    model = make_pipeline(pre.StandardScaler(), trees)
    found = assert_predicts_alike(model, X, random.normal(size=400), tmp_path, ["csv"])
    assert set(found.model.as_given(found.held_out.frame)[0].dtypes) == {np.dtype(dtype)}


def first_digit(frame):
    return frame.apply(lambda column: column.astype(str).str[0].astype(int))


@pytest.mark.parametrize(
    ("name", "step", "key", "table", "setting"),
    [
        ("padded", first_digit, "data.categorical", "data", {"categorical": ["padded"]}),
        (
            *("category", made.codes, "model.categories", "model"),
            {"categories": {"category": ["high", "low", "mid", "top"]}},
        ),
    ],
)
def test_what_a_csv_leaves_open_is_refused_with_a_key_that_settles_it(
    name, step, key, table, setting, tmp_path
):
    X, y = rows_of(name)
    X = X.replace("041", "141")
    model = make_pipeline(pre.FunctionTransformer(step), lgb()).fit(X, y)
    config = files("csv", model, X, y, tmp_path)
    with pytest.raises(DataError, match=key):
        subject_from_files(make_config(config, {}), trust_pickle=True)
    config[table] |= setting
    found = subject_from_files(make_config(config, {}), trust_pickle=True)
    assert_close(found.model.predict(found.held_out.frame), model.predict(X[250:]), 1e-9)


def test_two_level_names_reach_the_steps():
    X, y = rows_of("int", "float")
    X.columns = pd.MultiIndex.from_tuples([("shop", "first"), ("x", "mean")])
    step = pre.FunctionTransformer(lambda rows: rows["shop"] & 3)
    model = make_pipeline(step, lgb()).fit(X, y)
    found = subject_from_objects(make_config({}, {}), model, X, y, train=None)
    assert_close(found.model.predict(found.held_out.frame), model.predict(X), 1e-9)


def test_a_whole_review_refits_and_explains_columns_of_every_kind():
    X, y = rows_of("date", "digits", "nullable_bool", "huge")
    steps = make_column_transformer(
        (pre.FunctionTransformer(made.months), ["date"]),
        (TfidfVectorizer(), "digits"),
        (pre.FunctionTransformer(made.negated), ["nullable_bool"]),
        (pre.FunctionTransformer(made.last_bits), ["huge"]),
    )
    model = make_pipeline(steps, lgb()).fit(X[:250], y[:250])
    config = {"stability": {"repeats": 1, "folds": 2}}
    record = reportgen.review(
        model, X[250:], y[250:], train=(X[:250], y[:250]), config=config, n_jobs=1, cache=False
    )
    assert record.study.scores[0].held_out == pytest.approx(model.score(X[250:], y[250:]))
    assert record.study.skipped == []
    assert "refit_mismatch" not in [warning.code for warning in record.warnings]
