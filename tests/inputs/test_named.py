import numpy as np
import pandas as pd
import pytest

from reportgen.config.file import make_config
from reportgen.errors import DataError
from reportgen.studies.review.run import sampled_rows
from reportgen.studies.review.settings import resolve
from reportgen.studies.review.subject.building import subject_from_objects
from tests.inputs.samples import classifier, customers, features, subject_in

BASE = customers()
X, DAYS = features(BASE), pd.Series(pd.date_range("2023-12-25", periods=len(BASE), unit="ms"))
TABLE = BASE.assign(Day=DAYS, sex=np.where(BASE.index % 3, "f", "m"), member=BASE.index % 2 == 0)
NAMES = {"columns": ["income", "plan", "member", "day"], "protected": ["sex"]}


@pytest.fixture(scope="module")
def model():
    return classifier(X, BASE.churn)


def subject_of(model, rows, train=None, **tables):
    return subject_from_objects(make_config(tables), model, rows, "churn", train=train)


@pytest.mark.parametrize("is_fitted", [True, False])
def test_named_columns_follow_their_rows(is_fitted, model, tmp_path):
    table = TABLE.assign(churn=TABLE.churn.mask(TABLE.index % 7 == 0))
    given = {"model": None if is_fitted else model, "tables": {"segments": NAMES}}
    subject = subject_in(tmp_path, table, date="day", **given)
    few = make_config({"permutation": {"rows": 20}, "refit": {"rows": 30}})
    sampled = sampled_rows(subject, resolve(few, subject))
    both = sampled.known.joined(subject.held_out)
    for rows in (subject.held_out, subject.known, sampled.held_out, both):
        for named in subject.named.values():
            truth = TABLE[named.name].iloc[rows.positions - 1]
            truth = truth.astype(str) if named.kind == "label" else truth
            assert named.of(rows).tolist() == truth.tolist()
    kinds = {name: named.kind for name, named in subject.named.items() if named.kind != "label"}
    assert kinds == {"income": "number", "day": "date"} and subject.date is subject.named["day"]
    assert subject.features[subject.named["plan"].feature] == "plan"
    assert subject.named["sex"].feature is subject.date.feature is None


def test_both_sides_share_their_labels_and_training_rows_may_lack_a_column(model):
    train = TABLE.drop(columns="Day").assign(sex=["x", "f"] * 100)
    subject = subject_of(model, TABLE, (train, "churn"), segments=NAMES)
    sex, day = subject.named["sex"], subject.named["day"]
    assert sex.of(subject.train).tolist() == train.sex.tolist()
    assert sex.of(subject.train).dtype == sex.of(subject.held_out).dtype
    assert day.of(subject.train).isna().all()


def test_a_model_without_names_is_not_given_the_named_columns():
    numbers = TABLE[["income", "monthly charge"]]
    model = classifier(numbers.to_numpy(), BASE.churn)
    rows = TABLE[["sex", "income", "Day", "monthly charge", "churn"]]
    segments = {"columns": ["income"], "protected": ["sex"]}
    subject = subject_of(model, rows, segments=segments, data={"date": "Day"})
    np.testing.assert_array_equal(subject.held_out.frame, numbers)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((text, "2024-04-01") for text in ("2024-04", "2024Q2", "2024年4月", "Apr 2024", 202404)),
        *((text, "2024-04-13") for text in (20240413, "13/04/2024", pd.Period("2024-04-13"))),
        (2024, "2024-01-01"),
        ("2024-04-01T00:30:00+09:00", "2024-04-01 00:30"),
        (pd.Timestamp("2024-04-01", tz="Asia/Tokyo"), "2024-04-01"),
    ],
)
def test_a_date_or_a_period_is_read_on_the_local_clock(written, meant, model):
    rows = BASE.assign(when=pd.Series([written] * 199 + [None]))
    subject = subject_of(model, rows, data={"date": "when"})
    assert subject.date.of(subject.held_out)[-2:].tolist() == [pd.Timestamp(meant), pd.NaT]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"data": {"date": "dai"}}, "no column 'dai', which data.date names"),
        ({"segments": {"columns": ["plam"]}}, "segments.columns names. Did you mean 'plan'"),
        ({"segments": {"protected": ["sx"]}}, "which segments.protected names"),
        ({"data": {"date": "income"}}, "column 'income': '.*' is not a date"),
    ],
)
def test_a_wrong_name_is_refused(tables, message, model):
    with pytest.raises(DataError, match=message):
        subject_of(model, TABLE, **tables)
