"""Writing a default out never changes a result."""

import pytest

import reportgen
from reportgen.config.schema import Config, ExperimentConfig
from reportgen.studies.review import workload
from tests.studies.review.planted import fit, halves, normal


def spelled_out(given):
    defaults = Config(experiment=ExperimentConfig() if "experiment" in given else None)
    tables = defaults.model_dump(exclude_none=True)
    return tables | {name: tables[name] | table for name, table in given.items()}


@pytest.mark.parametrize("is_costly", [False, True])
def test_in_a_review(monkeypatch, is_costly):
    if is_costly:
        monkeypatch.setattr(workload, "_COSTLY_LEAVES", 1)
    X, noise = normal("abz", rows=400)
    train, held_out = halves(X, X.a + noise)
    model = fit(train, n_estimators=5)
    plain, spelled = (
        reportgen.review(model, *held_out, train=train, config=config)
        for config in ({}, spelled_out({}))
    )
    assert (spelled.study, spelled.checks) == (plain.study, plain.checks)
    assert plain.study.stability.repeats == (1 if is_costly else 3)


@pytest.mark.parametrize("scenario", [{}, {"formula": "2*a", "features": ["a", "b"]}])
def test_in_an_experiment(scenario):
    given = {"experiment": {"rows": 200, "seeds": [0], **scenario}}
    assert reportgen.build(spelled_out(given)).study == reportgen.build(given).study
