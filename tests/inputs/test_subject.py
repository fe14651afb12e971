from typing import get_args

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy import sparse
from xgboost import XGBRegressor

from reportgen import shap_values
from reportgen.config.file import make_config
from reportgen.errors import ConfigError, DataError, InputError
from reportgen.rows import Rows
from reportgen.studies.review.subject.building import subject_from_objects
from reportgen.terms import Library
from tests.inputs.samples import classifier, customers, features, subject_in

TABLE = customers()
X = features(TABLE)
LEAVES = (TABLE.churn == "Yes").to_numpy()
THIRDS = pd.qcut(TABLE["monthly charge"], 3, labels=False).to_numpy()


@pytest.fixture(scope="module")
def binary():
    return classifier(X, LEAVES)


@pytest.fixture(scope="module")
def three_way():
    return classifier(X, THIRDS)


def labelled(labels, codes):
    return TABLE.assign(churn=np.array(labels)[codes.astype(int)])


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (["No", "Yes"], "sorted"),
        (["False", "True"], "sorted"),
        (["2", "10"], "sorted"),
        (["bad", "good"], "sorted"),
        (["good", "bad"], "predictions"),
        (["Stayed", "Left"], "predictions"),
    ],
)
def test_a_model_that_stores_no_labels_is_not_inverted(labels, order, binary, tmp_path):
    subject = subject_in(tmp_path, labelled(labels, LEAVES), model=binary)
    assert (subject.classes, subject.positive) == (labels, 1)
    assert subject.held_out.target.tolist() == LEAVES.tolist()
    assert subject.used["data.class_order"] == order


@pytest.mark.parametrize("labels", [["No", "Yes"], ["Yes", "No"], ["good", "bad"], ["bad", "good"]])
def test_the_positive_class_says_what_to_explain_and_keeps_the_order(labels, binary, tmp_path):
    asked = min(labels)
    subject = subject_in(tmp_path, labelled(labels, LEAVES), model=binary, positive_class=asked)
    assert (subject.classes, subject.classes[subject.positive]) == (labels, asked)
    assert subject.held_out.target.tolist() == LEAVES.tolist()


def test_a_model_that_predicts_the_opposite_is_not_flattered(binary, tmp_path):
    subject = subject_in(tmp_path, labelled([1, 0], LEAVES), model=binary)
    assert subject.held_out.target.tolist() == (~LEAVES).tolist()


def test_classes_coded_by_hand_are_told_from_the_predictions(three_way, tmp_path):
    subject = subject_in(tmp_path, labelled(["low", "medium", "high"], THIRDS), model=three_way)
    assert subject.classes == ["low", "medium", "high"]
    assert subject.held_out.target.tolist() == THIRDS.tolist()


def test_held_out_rows_may_lack_a_class(three_way, tmp_path):
    table = labelled(["a", "b", "c"], THIRDS)
    table.to_csv(tmp_path / "train.csv", index=False)
    kept = THIRDS != 1
    for given, settings in (
        (table, {"train": "train.csv"}),
        (table, {"tables": {"model.categories": {"churn": ["a", "b", "c"]}}}),
        (labelled([0, 1, 2], THIRDS), {}),
        (labelled([3, 4, 5], THIRDS), {}),
    ):
        subject = subject_in(tmp_path, given[kept], model=three_way, **settings)
        assert subject.held_out.target.tolist() == THIRDS[kept].tolist()
    with pytest.raises(DataError, match=r"3 classes.*has 2: 'a', 'c'.*model\.categories"):
        subject_in(tmp_path, table[kept], model=three_way)


def test_labels_that_were_encoded_before_training_are_matched(three_way):
    y = np.array([1, 2, 3])[THIRDS]
    subject = subject_from_objects(make_config({}), three_way, X, y, train=None)
    assert subject.classes == ["1", "2", "3"]
    assert subject.held_out.target.tolist() == THIRDS.tolist()


@pytest.mark.parametrize("with_model", [True, False])
def test_rows_with_no_target_are_left_out_and_counted(with_model, binary, tmp_path):
    table = TABLE.assign(churn=["", "?", "NA", *TABLE.churn[3:]], w=TABLE.index + 1.0)
    subject = subject_in(tmp_path, table, model=binary if with_model else None, weight="w", id="id")
    rows = subject.held_out.take([5, 0])
    assert (subject.rows_without_target, subject.classes) == (3, ["No", "Yes"])
    assert rows.weights.tolist() == rows.positions.tolist()
    assert rows.ids.tolist() == TABLE.id[rows.positions - 1].tolist()
    assert rows.frame.income.tolist() == TABLE.income[rows.positions - 1].tolist()
    assert subject.ignored_columns == ["id"]


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (
            TABLE.assign(w=[1, -1] * 100),
            {"weight": "w"},
            "line 3, column 'w': '-1' is not a weight",
        ),
        (TABLE.assign(w=0), {"weight": "w"}, "every weight is 0"),
        (TABLE.assign(churn=["Yse", *TABLE.churn[1:]]), {}, "line 2, column 'churn': 'Yse'"),
        (TABLE.assign(churn="Yes"), {}, "'Yes'"),
        (TABLE, {"positive_class": "Maybe"}, "Choose 'No' or 'Yes'"),
        (TABLE, {"exclude": ["income"]}, "which the model takes"),
        (TABLE, {"target": "income"}, "is one of the model's inputs"),
        (TABLE, {"task": "regression"}, "the model's task is binary"),
    ],
)
def test_what_contradicts_the_model_is_refused(table, settings, message, binary, tmp_path):
    with pytest.raises(InputError, match=message):
        subject_in(tmp_path, table, model=binary, **settings)


@pytest.mark.parametrize(
    ("target", "asked", "task", "classes"),
    [
        (TABLE.income, None, "regression", []),
        (THIRDS / 2, None, "regression", []),
        (THIRDS + 8, None, "multiclass", ["8", "9", "10"]),
        (THIRDS + 8, "regression", "regression", []),
        (LEAVES * 1.0, None, "binary", ["0", "1"]),
        (LEAVES, None, "binary", ["False", "True"]),
        (TABLE.region, None, "multiclass", ["APAC", "EU", "NA"]),
    ],
)
def test_the_target_decides_the_task(target, asked, task, classes, tmp_path):
    subject = subject_in(tmp_path, TABLE.assign(churn=target), task=asked)
    assert (subject.model.task, subject.classes, subject.used["data.task"]) == (task, classes, task)


def test_a_split_keeps_class_rates_and_trains_on_every_class(tmp_path):
    subject = subject_in(tmp_path, TABLE.assign(churn=["a"] + ["b"] * 2 + ["c"] * 97 + ["d"] * 100))
    assert np.bincount(subject.held_out.target).tolist() == [0, 1, 29, 30]
    assert sorted([*subject.train.positions, *subject.held_out.positions]) == list(range(1, 201))


def test_groups_and_time_also_cut_the_held_out_rows(tmp_path):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(TABLE.index % 40, "D")
    table = TABLE.assign(day=days.strftime("%d/%m/%Y"))
    by = {"stability.column": "day"}
    timed = subject_in(tmp_path, table, tables=by | {"stability.split": "time"})
    assert set((timed.held_out.positions - 1) % 40) == set(range(28, 40))
    grouped = subject_in(tmp_path, table, tables=by | {"stability.split": "grouped"})
    assert not set(grouped.train.groups) & set(grouped.held_out.groups)
    assert "day" in grouped.ignored_columns


def test_only_what_cannot_be_a_feature_is_left_out(tmp_path):
    subject = subject_in(
        tmp_path, TABLE.assign(blank="", same=1, code=THIRDS), categorical=["code"]
    )
    assert subject.ignored_columns == ["id", "blank"]
    assert subject.used["data.identifiers"] == ["id"]
    assert subject.used["data.categorical"] == ["city", "plan", "region", "zip", "code"]
    assert list(subject.train.frame.zip.cat.categories) == ["00501", "01234", "90210"]


def test_na_is_a_missing_label_only_where_it_is_a_missing_number(tmp_path):
    assert "NA" in subject_in(tmp_path, TABLE).train.frame.region.cat.categories
    TABLE.to_csv(tmp_path / "data.csv", index=False, na_rep="NA")
    frame = subject_in(tmp_path).train.frame
    assert list(frame.region.cat.categories) == ["APAC", "EU"]
    assert "None" in frame.plan.cat.categories


def test_held_out_rows_have_no_say_in_the_fit(tmp_path):
    TABLE[:150].to_csv(tmp_path / "train.csv", index=False)
    honest = subject_in(tmp_path, TABLE[150:], train="train.csv")
    other = subject_in(tmp_path, labelled(["Yes", "No"], LEAVES)[150:], train="train.csv")
    assert (len(honest.train), len(honest.held_out)) == (150, 50)
    assert honest.model.fingerprint() == other.model.fingerprint()
    assert [given.role for given in honest.inputs] == ["data", "train"]


@pytest.mark.parametrize("library", get_args(Library))
def test_a_refit_on_the_training_rows_reproduces_the_fitted_model(library, tmp_path):
    if library in ("xgboost", "catboost"):
        pytest.importorskip(library)
    subject = subject_in(tmp_path, TABLE, tables={"model.library": library})
    model, train, frame = subject.model, subject.train, subject.held_out.frame
    again = model.refit(Rows(train.frame, train.target, train.weights))
    np.testing.assert_allclose(again.predict(frame), model.predict(frame))


def test_objects_give_what_their_file_gives(tmp_path):
    config = make_config({"model": {"params": {"n_estimators": 10}}})
    from_file = subject_in(tmp_path, TABLE)
    for y in ("churn", TABLE.churn):
        subject = subject_from_objects(config, None, TABLE, y, train=None)
        assert subject.model.fingerprint() == from_file.model.fingerprint()
        assert subject.inputs[0].content_sha256 == from_file.inputs[0].content_sha256
        assert (subject.target_name, subject.inputs[0].path) == ("churn", None)
    with pytest.raises(DataError, match="X has 200 rows, and y has 3 values"):
        subject_from_objects(config, None, X, [1, 2, 3], train=None)


def test_a_review_needs_a_target(tmp_path):
    with pytest.raises(ConfigError, match="--target"):
        subject_in(tmp_path, TABLE, target=None)


def test_padded_labels_in_objects_match_between_training_and_held_out_rows():
    config = make_config({"model": {"params": {"n_estimators": 10}}})
    X, y = " " + TABLE[["plan"]], " " + TABLE.churn
    subject = subject_from_objects(config, None, X[150:], y[150:], train=(X[:150], y[:150]))
    assert subject.held_out.frame.plan.tolist() == TABLE.plan[150:].tolist()
    assert subject.held_out.target.tolist() == LEAVES[150:].tolist()


def test_a_mistyped_label_does_not_become_a_third_class(tmp_path):
    with pytest.raises(DataError, match="line 2, column 'churn': 'Yse' is neither"):
        subject_in(tmp_path, TABLE.assign(churn=["Yse", *TABLE.churn[1:]]))


@pytest.mark.parametrize("model", [XGBRegressor(), LGBMRegressor(verbose=-1)], ids=["xgb", "lgb"])
def test_the_gaps_of_a_sparse_matrix_are_read_as_the_library_reads_them(model, tmp_path):
    rows = sparse.random(200, 3, density=0.5, format="csr", random_state=0)
    rows.data[::7] = 0  # a stored 0 is no gap
    target = rows @ np.arange(1, 4)
    expected = model.set_params(n_estimators=5, n_jobs=1).fit(rows, target).predict(rows)

    found = shap_values(model, rows, mode="tree_path_dependent")
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), expected, atol=1e-5)
    config = make_config({}, None, folder=tmp_path)
    subject = subject_from_objects(config, model, rows, target, train=(rows, target))
    for split in (subject.held_out, subject.train):
        np.testing.assert_allclose(subject.model.predict(split.frame), expected, atol=1e-5)
