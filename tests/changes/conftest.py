import pytest

from tests.changes.quarters import quarter, reviewed, trained

ANALYSES = {
    "segments": {"columns": ["region"], "protected": ["region"]},
    "reasons": {"cutoff": 11.0},
    "report": {"labels": {"age": "Years lived"}},
}


@pytest.fixture(scope="package")
def train():
    return quarter(0)


@pytest.fixture(scope="package")
def model(train):
    return trained(train)


@pytest.fixture(scope="package")
def approved(model, train):
    return reviewed(model, quarter(1), train, ANALYSES)


@pytest.fixture(scope="package")
def fresh(model, train):
    return reviewed(model, quarter(2), train, ANALYSES)
