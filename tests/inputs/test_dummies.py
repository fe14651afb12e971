from dataclasses import replace
from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import reportgen
from reportgen.config.file import make_config
from reportgen.errors import ConfigError
from reportgen.inputs.dummies import find_dummies
from reportgen.measures.shap import explain
from reportgen.models.base import copy_name
from reportgen.studies.review.subject.building import subject_from_objects
from tests.inputs.samples import subject_in

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": RANDOM.normal(size=600),
        "shop": RANDOM.choice(["New York", "New Delhi", "Rome"], 600),
        "shop_size": RANDOM.choice(["big", "small"], 600),
        "plan": RANDOM.choice(["a", "b_1", "b_2", "c"], 600, p=[0.4, 0.3, 0.29, 0.01]),
    }
)
Y = TABLE.x * (TABLE.shop == "Rome") + 2 * (TABLE.shop == "New York") * (TABLE.plan == "a")
X = pd.get_dummies(TABLE)


def trees():
    return LGBMRegressor(n_estimators=15, num_leaves=6, learning_rate=0.3, n_jobs=1, verbose=-1)


@pytest.fixture(scope="module")
def model():
    return trees().fit(X, Y)


def subject_of(model, rows=X, **tables):
    return subject_from_objects(make_config(tables), model, rows, Y, train=None)


def found(frame):
    return {each.name: each.levels for each in find_dummies([frame.astype(float)])}


@pytest.mark.parametrize("mark", ["_", "=", ".", " - ", "__", ":"])
@pytest.mark.parametrize("step", ["", "cat__", "is_"])
def test_sets_are_told_apart_whatever_marks_their_names(step, mark):
    frame = pd.get_dummies(TABLE, prefix_sep=mark).add_prefix(step)
    levels = {step + name: (*sorted(set(TABLE[name])),) for name in TABLE.columns[1:]}
    assert found(frame) == levels
    assert found(frame[sorted(frame.columns)]) == levels


def test_a_dropped_first_level_is_the_rest_and_a_lone_dummy_stays():
    assert found(pd.get_dummies(TABLE, drop_first=True)) == {
        "shop": ("New York", "Rome", "(other)"),
        "plan": ("b_1", "b_2", "c", "(other)"),
    }


def test_a_flag_with_the_same_prefix_stays_out_and_an_absent_level_comes_in():
    frame = X.assign(plan_paid=TABLE.x > 0, plan_z=False, shop=1.5)
    assert found(frame)["plan"] == ("a", "b_1", "b_2", "c", "z")
    assert found(frame)["shop_*"] == ("New Delhi", "New York", "Rome")


def test_many_sets_under_one_word_are_found():
    labels = pd.DataFrame(np.random.default_rng(0).integers(3, size=(200, 60))).add_prefix("item_")
    assert set(found(pd.get_dummies(labels, columns=labels.columns))) == set(labels)


def test_one_row_with_two_ones_or_a_gap_is_no_set():
    for value in (1, np.nan):
        frame = X.filter(like="shop_size").astype(float)
        frame.iloc[-1] = value
        assert not find_dummies([frame[:300], frame[300:]])


def test_independent_flags_are_hardly_ever_joined():
    random, joined = np.random.default_rng(0), 0
    for _ in range(400):
        rows, count = random.choice([30, 200, 2000]), random.choice([2, 3, 10, 80])
        rates = 10 ** random.uniform(-2.5, random.uniform(-2, 0), count)
        joined += bool(found(pd.DataFrame(random.random((rows, count)) < rates).add_prefix("tag_")))
    assert joined <= 2


def shapley_values(predict, row, background):
    """From the definition, on the columns of labels."""
    names, values = list(TABLE), np.zeros(TABLE.shape[1])
    worth = {
        known: predict(background.assign(**row[list(known)])).mean()
        for size in range(5)
        for known in combinations(names, size)
    }
    for known, value in worth.items():
        for name in known:
            weight = factorial(len(known) - 1) * factorial(4 - len(known)) / factorial(4)
            without = tuple(other for other in known if other != name)
            values[names.index(name)] += weight * (value - worth[without])
    return values


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (trees(), {}),
        (XGBRegressor(n_estimators=10, max_depth=3, n_jobs=1), {"drop_first": True, "dtype": int}),
        (make_pipeline(StandardScaler(), trees()), {"dtype": float}),
    ],
)
def test_the_values_are_the_shapley_values_of_the_original_columns(estimator, options):
    rows = pd.get_dummies(TABLE, **options)
    subject = subject_of(estimator.fit(rows, Y), rows)
    frame = subject.held_out.frame

    def predict(table):
        return estimator.predict(pd.get_dummies(table).reindex(columns=rows.columns, fill_value=0))

    values = explain(subject.model, frame[:2], "interventional", frame[10:30]).values[:, :, 0]
    order = [subject.features.index(n) for n in ("x", "shop", "plan")]
    for at in range(2):
        truth = shapley_values(predict, TABLE.iloc[at], TABLE[10:30])
        np.testing.assert_allclose(values[at, order], truth[[0, 1, 3]], atol=1e-5)
    assert frame["plan"].astype(str).replace("(other)", "a").tolist() == TABLE.plan.tolist()


def test_a_refit_drops_and_copies_a_whole_set(model):
    subject = subject_of(model)
    rows = subject.held_out.without([subject.features.index("shop")])
    rows = replace(
        rows, frame=rows.frame.assign(**{copy_name("plan"): rows.frame.plan.array[::-1]})
    )
    own = X.drop(columns=["shop_New York", "shop_New Delhi", "shop_Rome"])
    own = own.join(X.filter(like="plan")[::-1].reset_index(drop=True).add_suffix("_copy"))
    refit = subject.model.refit(rows)
    np.testing.assert_allclose(refit.predict(rows.frame), trees().fit(own, Y).predict(own))
    assert [column.name for column in refit.columns] == list(rows.frame)


@pytest.mark.parametrize(
    ("tables", "joined"),
    [
        ({"data": {"separate_dummies": True}}, None),
        ({"data": {"separate_dummies": ["shop"]}}, ["shop_size", "plan"]),
        ({"groups": {"named": {"plans": ["plan_a", "plan_c"]}}}, ["shop", "shop_size"]),
        ({"segments": {"columns": ["plan_a", "x"]}}, ["shop", "shop_size"]),
    ],
)
def test_the_config_keeps_dummies_apart(tables, joined, model):
    subject = subject_of(model, **tables)
    assert subject.used.get("data.dummies") == joined
    assert all(subject.features[each.feature] == each.name for each in subject.named.values())


def test_a_misspelt_column_to_keep_apart_is_refused(model):
    with pytest.raises(ConfigError, match=r"'shpo'.*Did you mean 'shop'"):
        subject_of(model, data={"separate_dummies": ["shpo"]})


def test_dummies_in_a_file_are_joined_with_or_without_a_model(model, tmp_path):
    for given in (model, None):
        frame = subject_in(tmp_path, X.assign(churn=Y), model=given).held_out.frame
        assert list(frame) == list(TABLE) and set(frame.shop) == set(TABLE.shop)


def test_a_review_names_the_columns_and_hides_a_rare_dummy():
    rows = X.rename(columns={"plan_c": "plan_Only-Mrs-Ito"})
    config = {"stability": {"repeats": 1, "folds": 2}}
    fitted, train = trees().fit(rows[:300], Y[:300]), (rows[:300], Y[:300])
    record = reportgen.review(fitted, rows[300:], Y[300:], train=train, config=config, n_jobs=1)
    verdicts = record.tables["verdicts"].set_index("feature").verdict
    assert set(verdicts.index) == set(TABLE) and verdicts["shop"] == "needed"
    assert not record.study.skipped and not record.warnings
    page = record._repr_html_()
    assert "data.separate_dummies" in page and "New York" in page
    assert "Mrs-Ito" not in page + record.model_dump_json()
