"""What a review's results may hold, and what they may depend on."""

import json

import numpy as np
import pandas as pd
import pytest

from reportgen.errors import DataError
from reportgen.models.base import Model
from reportgen.record import rows as names
from reportgen.tasks.cache import Cache
from reportgen.tasks.runner import Runner
from tests.studies.review.planted import NO_REFITS, fit, halves, normal, outcome_of, skips

ASKED = {"data": {"id": "person"}, "cases": {"ids": ["SECRET-ID-900"]}}


@pytest.fixture(scope="module")
def people():
    X, noise = normal("ab")
    labels = np.array(["north", "south", "east"] * 400, dtype=object)
    labels[::100] = "SECRET-TOWN"
    X["town"] = pd.Categorical(labels)
    X.loc[900, "a"] = 987654.321
    y = X.b + (X.town == "north") + noise
    model = fit(halves(X, y)[0])
    return model, *halves(X.assign(person=[f"SECRET-ID-{i}" for i in range(len(X))]), y)


def text_of(outcome):
    parts = [outcome.study, *outcome.checks]
    return "".join(part.model_dump_json() for part in parts) + json.dumps(outcome.used)


def test_no_id_rare_label_or_cell_is_recorded(people):
    outcome = outcome_of(*people, **ASKED)
    assert "SECRET" not in text_of(outcome) and "98765" not in text_of(outcome)
    towns = outcome.rows[names.value_column("town")]
    assert set(towns) == {"north", "south", "east", names.RARE_LABEL}
    case = outcome.study.cases[-1]
    bands = {each.feature: each.band for each in case.contributions}
    assert (case.position, bands["a"], bands["town"]) == (301, "top_10", "rare_level")


def test_a_refit_that_refuses_rows_is_skipped_without_quoting_them(people, monkeypatch):
    def refuse(*_, **__):
        raise DataError("Found the unknown label 'SECRET-TOWN'.")

    monkeypatch.setattr(Model, "refit", refuse)
    outcome = outcome_of(*people)
    assert skips(outcome.study)["drop_column"] == "unsupported"
    assert "SECRET" not in text_of(outcome)


def test_values_are_shown_when_the_config_asks(people):
    case = outcome_of(*people, **ASKED, **NO_REFITS, privacy={"show_values": True}).study.cases[-1]
    shown = {each.feature: each.shown_value for each in case.contributions}
    assert (case.shown_id, shown["a"], shown["town"]) == (
        "SECRET-ID-900",
        "987654.321",
        "SECRET-TOWN",
    )


def test_results_depend_on_neither_threads_nor_presentation_nor_the_cache(people, tmp_path):
    stability = {"repeats": 1, "folds": 2}
    plain = outcome_of(*people, stability=stability)
    for _ in ("cold", "warm"):
        runner = Runner(jobs=2, cache=Cache(tmp_path))
        other = outcome_of(*people, runner, stability=stability, report={"top_features": 1})
        assert text_of(other) == text_of(plain)
        pd.testing.assert_frame_equal(other.rows, plain.rows, check_exact=True)


@pytest.mark.parametrize("change", ["cell", "target", "weights", "metric", "seed"])
def test_the_cache_never_answers_for_other_inputs(people, tmp_path, change):
    model, (X, y), held_out = people
    runner, settings = Runner(cache=Cache(tmp_path)), {"stability": {"repeats": 1, "folds": 2}}
    before = outcome_of(model, (X, y), held_out, runner, **settings)
    train = {
        "cell": (X.assign(b=X.b.mask(X.index == 5, 9.0)), y),
        "target": (X, y.mask(y.index == 5, 9.0)),
        "weights": (X, y, np.linspace(1, 2, len(y))),
    }.get(change, (X, y))
    settings |= {"metric": {"data": {"metric": "mae"}}, "seed": {"seed": 1}}.get(change, {})
    cached, fresh = (outcome_of(model, train, held_out, r, **settings) for r in (runner, None))
    assert text_of(cached) == text_of(fresh) != text_of(before)
