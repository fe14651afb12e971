"""Whatever the types of its columns, a model is reviewed with the score that it has."""

import joblib
import pytest
from sklearn.metrics import r2_score

import reportgen
from reportgen.config.file import make_config
from reportgen.errors import DataError
from reportgen.models import loading
from reportgen.studies.review.subject.building import subject_from_files, subject_from_objects
from tests.models.random_pipelines import random_case

pytestmark = pytest.mark.filterwarnings("ignore")

ROUTES = ("objects", "csv", "parquet")


@pytest.fixture(autouse=True)
def no_trial_process(monkeypatch):
    monkeypatch.setattr(loading, "check_in_sandbox", lambda *_: None)


def files(route, model, X, y, folder):
    joblib.dump(model, folder / "model.pkl")
    for name, rows in (("train", slice(250)), ("test", slice(250, None))):
        getattr(X.assign(y=y)[rows], f"to_{route}")(folder / f"{name}.{route}", index=False)
    paths = {"path": str(folder / f"test.{route}"), "train": str(folder / f"train.{route}")}
    return {"model": {"path": str(folder / "model.pkl")}, "data": {"target": "y", **paths}}


def subject_of(route, model, X, y, folder):
    if route == "objects":
        train = (X[:250], y[:250])
        return subject_from_objects(make_config({}, {}), model, X[250:], y[250:], train=train)
    config = make_config(files(route, model, X, y, folder), {})
    return subject_from_files(config, trust_pickle=True)


def outcomes(seed, folder):
    """For each route, "same" or the message of a refusal."""
    model, X, y = random_case(seed)
    model.fit(X[:250], y[:250])
    for route in ROUTES:
        try:
            subject = subject_of(route, model, X, y, folder)
        except DataError as error:
            yield route, str(error)
            continue
        for split, rows in ((subject.train, X[:250]), (subject.held_out, X[250:])):
            ours = subject.model.predict(split.frame)
            assert ours == pytest.approx(model.predict(rows), abs=1e-5), route
        assert subject.checks[0].status == "passed", route
        yield route, "same"


@pytest.mark.parametrize("seed", [0, 2, 3, 12, 17, 26, 154])
def test_a_random_model_predicts_as_it_does_for_the_user_or_is_refused(seed, tmp_path):
    for route, outcome in outcomes(seed, tmp_path):
        is_left_open = route != "objects" and "predictions depend on it" in outcome
        assert outcome == "same" or is_left_open


def test_the_record_has_the_models_own_score(tmp_path):
    model, X, y = random_case(1)
    model.fit(X[:250], y[:250])
    config = files("parquet", model, X, y, tmp_path) | {"refit": {"enabled": False}}
    record = reportgen.build(config, trust_pickle=True)
    expected = r2_score(y[250:], model.predict(X[250:]))
    assert record.study.scores[0].held_out == pytest.approx(expected, abs=1e-6)
