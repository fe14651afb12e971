import numpy as np
import pandas as pd
import pytest

from reportgen.errors import ConfigError, DataError
from tests.inputs.samples import classifier, customers, features, subject_in

TABLE = customers()
BARE = TABLE.drop(columns="churn")


@pytest.fixture(scope="module")
def model():
    return classifier(features(TABLE), TABLE.churn)


@pytest.fixture
def folder(tmp_path):
    TABLE.to_csv(tmp_path / "train.csv", index=False)
    BARE.to_csv(tmp_path / "bare.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("table", "data", "classes"),
    [
        (BARE, {"target": None}, ["0", "1"]),
        (TABLE, {"target": None}, ["0", "1"]),
        (TABLE.assign(churn=None), {}, ["0", "1"]),
        (TABLE.assign(churn="NA"), {"positive_class": "Yes"}, ["No", "Yes"]),
        (BARE, {"train": "train.csv"}, ["No", "Yes"]),
        (TABLE.assign(churn=None), {"train": "bare.csv"}, ["0", "1"]),
    ],
)
def test_rows_with_no_target_are_all_kept(table, data, classes, model, folder):
    subject = subject_in(folder, table, model=model, **data)
    assert (subject.unscored, subject.classes) == ("no_target", classes)
    assert subject.rows_without_target == 0
    own = model.predict_proba(features(TABLE))
    np.testing.assert_allclose(subject.model.predict(subject.held_out.frame), own)


def test_training_rows_may_lack_the_target_alone(model, folder):
    subject = subject_in(folder, TABLE, model=model, train="bare.csv")
    assert not subject.unscored and not subject.train.has_target
    assert subject.labelled is subject.held_out


def test_a_model_is_fitted_on_labelled_training_rows_to_explain_new_ones(folder):
    subject = subject_in(folder, BARE, train="train.csv")
    assert (subject.unscored, subject.classes) == ("no_target", ["No", "Yes"])


def test_the_config_can_name_the_classes_of_an_absent_target(model, folder):
    tables = {"model.categories": {"churn": ["stays", "leaves"]}}
    assert subject_in(folder, BARE, model=model, tables=tables).output_names == ["leaves"]


@pytest.mark.parametrize(
    ("table", "data", "message"),
    [
        (TABLE, {"target": "chrun"}, "no column 'chrun'.*Did you mean 'churn'"),
        (BARE, {"train": "bare.csv"}, "no column 'churn', which data.target names"),
        (BARE.assign(churned=TABLE.churn), {"train": "train.csv"}, "Did you mean 'churned'"),
        (BARE, {"target": None, "positive_class": "bad"}, "which output that is"),
    ],
)
def test_a_target_that_may_be_misnamed_is_refused(table, data, message, model, folder):
    with pytest.raises((DataError, ConfigError), match=message):
        subject_in(folder, table, model=model, **data)


def test_a_fit_needs_a_target(folder):
    with pytest.raises(ConfigError, match=r"needs data.target to fit one"):
        subject_in(folder, TABLE, target=None)
    with pytest.raises(DataError, match="no row has a target"):
        subject_in(folder, TABLE.assign(churn=None))
    with pytest.raises(DataError, match=r"bare.csv: there is no column 'churn'"):
        subject_in(folder, TABLE, train="bare.csv")


@pytest.mark.parametrize("is_fitted", [True, False])
def test_reasons_get_the_rows_that_are_not_held_out(is_fitted, model, folder):
    table = TABLE.assign(churn=TABLE.churn.mask(TABLE.index < 9))
    table.loc[0, "plan"] = "Platinum"
    given = {"model": None if is_fitted else model, "tables": {"reasons": {"cutoff": 0.5}}}
    subject = subject_in(folder, table, id="id", **given)
    rows = subject.held_out.joined(subject.others)
    assert sorted(rows.ids) == TABLE.id.tolist()
    assert isinstance(rows.frame.plan.dtype, pd.CategoricalDtype)
    assert rows.frame.plan.tolist() == table.plan.iloc[rows.positions - 1].tolist()
