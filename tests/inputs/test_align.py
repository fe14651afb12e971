import numpy as np
import pandas as pd
import pytest

from reportgen.errors import DataError
from reportgen.inputs.align import align, encode_target
from reportgen.models.loading import from_object
from tests.inputs.samples import classifier, customers, features, subject_in

TABLE = customers()
X = features(TABLE)


@pytest.fixture(scope="module")
def native():
    return classifier(X, TABLE.churn)


def test_columns_in_another_order_with_recoded_labels_predict_as_in_training(native):
    model = from_object(native)
    data = TABLE[TABLE.columns[::-1]].rename(columns=str.upper).set_index(TABLE.index + 7)
    data["CITY"] = pd.Categorical(data.CITY, sorted(set(data.CITY), reverse=True))
    np.testing.assert_allclose(model.predict(align(data, model)), native.predict_proba(X))


def test_labels_of_a_frame_are_taken_as_the_library_would_take_them(native):
    data = TABLE.head(4).assign(plan=["Gold", "gold", "?", None])
    plan = align(data, from_object(native)).plan
    assert list(plan.cat.categories) == ["Basic", "Gold", "None", "?", "gold"]
    assert plan.cat.codes.tolist() == [1, 4, 3, -1]


def test_float_arrays_and_frames_are_not_copied():
    array = np.random.default_rng(0).normal(size=(200, 3))
    model = from_object(classifier(array, TABLE.churn))
    for data in (array, pd.DataFrame(array, columns=list("abc"), copy=False)):
        assert np.shares_memory(align(data, model).to_numpy(), array)


def test_nullable_and_boolean_columns_become_floats():
    model = from_object(classifier(np.zeros((200, 2)), TABLE.churn))
    data = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": pd.array([None, True], "boolean")})
    np.testing.assert_array_equal(align(data, model), [[1, np.nan], [np.nan, 1]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TABLE.rename(columns={"income": "incomes"}), "needs 'income'.*Did you mean 'incomes'"),
        (TABLE.assign(income="high"), "row 1, column 'income'.*model.categories"),
        (TABLE.assign(income=pd.Timestamp("2024-01-01")), "column 'income'.*takes numbers"),
        (TABLE.assign(income="12%"), "a fraction or a number of percent"),
        (TABLE.assign(plan=[[1]] * 200), "lists"),
        (np.zeros((5, 3)), "takes 7 columns, and there are 3"),
        (np.zeros(7), "shape"),
    ],
)
def test_data_that_does_not_fit_the_model_is_refused(data, message, native):
    with pytest.raises(DataError, match=message):
        align(data, from_object(native))


def test_two_columns_that_lightgbm_would_store_alike_are_refused(native):
    data = TABLE.rename(columns={"id": "monthly_charge"})
    with pytest.raises(DataError, match="columns 1 and 2"):
        align(data, from_object(native))


def test_targets_follow_the_stored_classes_even_if_some_are_absent(native):
    assert encode_target(["Yes", "Yes"], from_object(native)).tolist() == [1, 1]
    assert encode_target([True, False], from_object(native.booster_)).tolist() == [1, 0]
    with pytest.raises(DataError, match=r"row 2.*'Maybe' is not one of the model's classes"):
        encode_target(["Yes", "Maybe"], from_object(native))


@pytest.mark.parametrize(
    ("trained", "written"),
    [
        ([1, 2, 10], ["1", "2.0", "10"]),
        ([7, 80, 900], ["007", "080", "900"]),
        (["007", "080", "900"], ["7", "80", "900"]),
        (["01", "1", "10"], ["01", "1", "10"]),
        ([0.5, 1.5, 2.0], ["0,5", "1,5", "2"]),
        ([False, True], ["FALSE", "true"]),
        ([" ?", " Private", " State"], ["?", "Private", " State "]),
        (["A", "NA", "None", "a"], ["A", "NA", "None", "a"]),
        (["2024-01-31", "2024-02-01"], ["31/01/2024", "01/02/2024"]),
        (["2024-01-31", "2024-02-01"], ["45322", "45323"]),
    ],
)
def test_a_files_labels_find_the_levels_that_they_were_trained_as(trained, written, tmp_path):
    codes = np.arange(200) % len(trained)
    model = classifier(pd.DataFrame({"x": pd.Categorical.from_codes(codes, trained)}), codes == 1)
    table = pd.DataFrame({"x": np.array(written)[codes], "churn": codes == 1})
    column = subject_in(tmp_path, table, model=model).held_out.frame.x
    assert list(column.cat.categories) == trained
    assert column.cat.codes.tolist() == codes.tolist()


def test_unseen_labels_are_kept_and_shared_by_both_files(native, tmp_path):
    TABLE.assign(plan=["Tin", *TABLE.plan[1:]]).to_csv(tmp_path / "train.csv", index=False)
    table = TABLE.assign(plan=["Silver", "?", *TABLE.plan[2:]])
    subject = subject_in(tmp_path, table, model=native, train="train.csv")
    for split in (subject.held_out, subject.train):
        assert list(split.frame.plan.cat.categories) == ["Basic", "Gold", "None", "Silver", "Tin"]
    assert subject.held_out.frame.plan.cat.codes[:2].tolist() == [3, -1]


def test_a_model_of_a_bare_array_takes_the_files_columns_in_order(tmp_path):
    numbers = ["monthly charge", "income"]
    model = classifier(TABLE[numbers].to_numpy(), TABLE.churn)
    subject = subject_in(tmp_path, TABLE[["id", "churn", *numbers]], model=model, id="id")
    assert [column.name for column in subject.model.columns] == numbers
    np.testing.assert_array_equal(subject.held_out.frame, TABLE[numbers])
    with pytest.raises(DataError, match=r"match by position.*data\.exclude"):
        subject_in(tmp_path, model=model)


@pytest.mark.parametrize("trained", [[" 01", " 02"], ["01", "02"], [1, 2]])
def test_catboost_gets_labels_spelled_as_it_hashed_them(trained, tmp_path):
    catboost = pytest.importorskip("catboost")
    codes = np.arange(60) % 2
    data = pd.DataFrame({"x": np.array(trained)[codes]})
    model = catboost.CatBoostRegressor(
        iterations=3, cat_features=["x"], thread_count=1, verbose=0, allow_writing_files=False
    ).fit(data, codes)
    model.save_model(str(tmp_path / "model.cbm"))
    table = pd.DataFrame({"churn": codes, "x": np.array([" 01", " 02"])[codes]})
    subject = subject_in(tmp_path, table, tables={"model": {"path": "model.cbm"}})
    np.testing.assert_allclose(subject.model.predict(subject.held_out.frame), model.predict(data))
