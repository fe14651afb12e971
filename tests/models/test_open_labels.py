"""Before 3.1, XGBoost stores no labels. Reading it ahead of the rows must not guess their order."""

import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

import reportgen
from reportgen.errors import DataError

ORDER = ["low", "mid", "high"]
X = pd.DataFrame({"a": np.arange(90.0), "grade": pd.Categorical(ORDER * 30, ORDER)})
Y = 3.0 * X["grade"].cat.codes
TEXT, CODES = X.astype({"grade": str}), X.assign(grade=X["grade"].cat.codes)


def unlabelled(*steps):
    model = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True, n_jobs=1)
    pipeline = make_pipeline(*steps, model).fit(X, Y)
    document = json.loads(model.get_booster().save_raw("json")) | {"version": [2, 1, 0]}
    document["learner"]["gradient_booster"]["model"].pop("cats", None)
    model.get_booster().load_model(bytearray(json.dumps(document).encode()))
    return pipeline if steps else model


def in_a_pipeline():
    kept = make_column_transformer(("passthrough", [*X]), verbose_feature_names_out=False)
    return unlabelled(kept.set_output(transform="pandas"))


@pytest.mark.parametrize("make", [unlabelled, in_a_pipeline, lambda: [unlabelled(), unlabelled()]])
def test_text_is_refused_where_only_a_categorical_gives_the_order(make):
    with pytest.raises(DataError, match="does not store the labels of 'grade'"):
        reportgen.shap_values(reportgen.read_model(make()), TEXT, mode="tree_path_dependent")


@pytest.mark.parametrize("first", [None, X])
@pytest.mark.parametrize(
    ("rows", "background"),
    [(X, TEXT), (X, TEXT.astype({"grade": "category"})), (CODES[CODES["grade"] > 0], CODES)],
)
def test_other_forms_of_the_rows_get_the_codes_of_training(first, rows, background):
    model = unlabelled()
    snapshot, expected = reportgen.read_model(model, first), model.predict(X)
    found = reportgen.shap_values(snapshot, rows, mode="interventional", background=background)
    assert found.base_values[0] == pytest.approx(expected.mean(), abs=1e-4)
    totals = found.values.sum(axis=1) + found.base_values
    np.testing.assert_allclose(totals, expected[rows.index], atol=1e-4)
