import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.config.file import make_config
from reportgen.errors import DataError
from reportgen.studies.review.subject.building import subject_from_objects
from tests.inputs.samples import classifier, customers, features, subject_in

CITIES = [f"{a}{b}" for a in "北上深成広南東西" for b in "京海圳都州山"]


def rows(labels, name, count=120):
    return pd.DataFrame({"x": np.arange(count), name: pd.Categorical(np.resize(labels, count))})


def fitted(labels, name="label"):
    train = rows(labels, name)
    return lightgbm.LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1).fit(train, train.x)


def review(known, new, name="label", count=120, **data):
    X, config = rows(new, name, count), make_config({"data": data})
    return subject_from_objects(config, fitted(known, name), X, X.x.to_numpy(), train=None)


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("gbk", "北京 上海 深圳 成都"),
        ("cp1251", "Москва Казань Омск Уфа"),
        ("euc_kr", "서울 부산 대구 인천"),
    ],
)
def test_labels_in_another_code_page_stop_the_build(encoding, cities, tmp_path):
    table = customers().assign(city=cities.split() * 50)
    model = classifier(features(table), table.churn)
    table.to_csv(tmp_path / "data.csv", index=False, encoding=encoding)
    with pytest.raises(DataError, match=r"data\.csv.*encoding"):
        subject_in(tmp_path, model=model)
    frame = subject_in(tmp_path, model=model, encoding=encoding).held_out.frame
    assert frame.city.tolist() == table.city.tolist()


STOPPED = {
    "codes for labels": (["low", "high"], [0, 1]),
    "another language": (["red", "blue", "pink"], ["rot", "blau", "pink"]),
    "few serials": (["S10", "S20"], ["S1", "S2"]),
    "case, among many": ([f"shop{n}" for n in range(90)], [f"SHOP{n}" for n in range(90)]),
    "garbled, among many": (CITIES, [c.encode().decode("latin-1") for c in CITIES], "city", 60),
    "months spelled out": (["Jan", "Feb"], ["January", "February"], "month"),
}
PASSED = {
    "a minority": (["a", "b"], ["a", "b", "c"]),
    "a few in an empty column": (["a", "b"], ["c"] * 5 + [None] * 115),
    "identifiers": (CITIES, [city + last for city in CITIES for last in "山海"]),
    "other customers": ([f"C-{n:03}" for n in range(30)], [f"C-{n:03}" for n in range(30, 40)]),
    "later months": (["2023-11", "2023-12"], ["2024-01", "2024-02"]),
    "a later year": ([2022, 2023], [2024]),
    "named months": (["Jan", "Feb"], ["Mar"], "Month"),
}


@pytest.mark.parametrize("case", STOPPED)
def test_mostly_unknown_labels_stop_a_review(case):
    with pytest.raises(DataError, match=r"rows have labels that the model never saw.*encoding"):
        review(*STOPPED[case])


@pytest.mark.parametrize("case", PASSED)
def test_labels_that_are_new_by_nature_or_few_are_reviewed(case):
    assert len(review(*PASSED[case]).held_out) == 120


@pytest.mark.parametrize("known", [["北京", "上海"], ["北京", "上海", "深圳", "成都"]])
def test_catboost_is_asked_whether_it_knows_the_labels(known):
    X = rows(known, "city").assign(idle=pd.Categorical(list("ppppqqqq") * 15))
    y = 10.0 * (X.city == "北京").to_numpy() + X.x.to_numpy() / 100
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    model = catboost.CatBoostRegressor(8, 0.5, 2, cat_features=["city", "idle"], **quiet).fit(X, y)
    subject_from_objects(make_config({}), model, X, y, train=None)
    garbled = X.city.cat.rename_categories(lambda label: label.encode("gbk").decode("cp1252"))
    with pytest.raises(DataError, match=r"'city'.*never saw.*encoding"):
        subject_from_objects(make_config({}), model, X.assign(city=garbled), y, train=None)


def test_the_config_can_say_that_labels_are_meant_to_be_new():
    subject = review(["north", "south"], ["west"], new_labels=["label"])
    assert set(subject.held_out.frame.label) == {"west"}


def test_the_python_functions_explain_unknown_labels_as_the_library_does():
    model, X = fitted(["a", "b"]), rows(["c"], "label")
    found = reportgen.shap_values(model, X, mode="tree_path_dependent")
    np.testing.assert_allclose(found.values.sum(axis=1) + found.base_values, model.predict(X))
