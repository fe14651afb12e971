"""The review's verdicts as a method of an experiment."""

import pytest

import reportgen
from reportgen.config.file import make_config
from reportgen.render.experiment import verdicts
from reportgen.render.sections import view_of
from reportgen.studies.experiment.fitted import fit_trial
from reportgen.studies.experiment.plan import plan_experiment
from tests.display.reading import assert_says

CONFIG = {
    "experiment": {
        "formula": "2*a + b",
        "features": ["a", "b", "twin", "dust"],
        "correlations": {"b,twin": 0.999},
        "rows": 500,
        "seeds": [3, 4],
        "methods": ["verdicts"],
    },
    "model": {"params": {"n_estimators": 15, "learning_rate": 0.3, "num_leaves": 6}},
    "verdicts": {"margin": 0.05},
    "refit": {"trees": 10},
}


@pytest.fixture(scope="module")
def record():
    return reportgen.build(CONFIG, cache=False, n_jobs=1)


def test_a_trial_gets_the_verdicts_of_a_review_of_its_model(record):
    settings = plan_experiment(make_config(CONFIG), None)[0][0].settings
    fitted = fit_trial(settings.source.draw(None, 3, 500, 0.3), settings, 3)
    train, held_out = ((rows.frame, rows.target) for rows in (fitted.training, fitted.held_out))
    config = {
        "seed": 3,
        "verdicts": CONFIG["verdicts"],
        "refit": CONFIG["refit"],
        "stability": {"repeats": 0},
    }
    config["shap"] = {"audit_rows": 0, "interaction_rows": 0}
    review = reportgen.review(
        fitted.model, *held_out, train=train, config=config, cache=False
    ).study
    said = {item.feature: item for item in record.study.trials[0].verdicts.features}
    assert said["a"].verdict == "needed"
    for item in review.evidence:
        assert said[item.name].verdict == item.verdict
        assert said[item.name].high == pytest.approx(item.refit and item.refit.high, rel=1e-3)


def test_the_report_counts_the_verdicts_of_each_kind(record):
    table = record.tables["trial_verdicts"]
    rates = record.tables["verdict_rates"].query("count > 0").set_index(["role", "verdict"]).rate
    assert rates.to_dict() == table.groupby("role").verdict.value_counts(normalize=True).to_dict()
    assert_says(record.findings[0], 2, 4, 0, 2)
    section = verdicts.section(view_of(record))
    assert "In 2 of 2 trials, the refits had fewer trees" in section.guide
    by_kind, needed, errors = section.blocks
    assert [row[:3] for row in by_kind.rows] == [
        ["Real", "4", "50.0%"],
        ["Related null", "2", "0.0%"],
        ["Unrelated null", "2", "0.0%"],
    ]
    assert needed.rows == [["2 of 2", "0 of 2", "0 of 2"]]
    missed = table.high < table.groupby("feature").loss.transform("mean")
    assert errors.rows == [["0 of 2", f"{missed.sum()} of {table.high.count()}"]]
