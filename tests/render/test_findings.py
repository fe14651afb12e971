"""Findings follow the numbers: plant another result, and the sentence changes."""

import reportgen
from reportgen.record.review import Effect
from tests import small


def test_a_grid_in_which_the_proxy_wins_says_so(small_experiment):
    record = small_experiment.model_copy(deep=True)
    for trial in record.study.trials[1:]:
        for item in trial.importance:
            item.feature = {"x1": "x2", "x2": "x1"}.get(item.feature, item.feature)
    assert small_experiment.findings[0].startswith("x1 came first in 12 of 12")
    assert record.findings[0].startswith(
        "x2 came first in 9 of 12 measurements. x1 came first in 3. "
        "The true contribution of x2 is zero."
    )


def test_modes_that_name_different_leaders_are_counted(small_experiment):
    record = small_experiment.model_copy(deep=True)
    for item in record.study.trials[0].importance:
        if (item.method, item.feature) == ("interventional", "z1"):
            item.share = 2.0
    assert "changed the leading feature in 1 of 4 trials" in record.findings[0]


def test_one_method_and_one_condition_are_enough_for_a_report(tmp_path):
    config = small.EXPERIMENT | {"experiment": {"rows": 200, "seeds": [3], "methods": ["gain"]}}
    record = reportgen.build(config, tmp_path, formats=["html"])
    assert "x1 came first in 1 of 1" in record.findings[0]
    assert "SHAP" not in " ".join(record.findings)


def test_replaceable_features_are_never_said_to_go_together(awkward_review):
    record = awkward_review.model_copy(deep=True)
    for item in record.study.evidence[:2]:
        item.verdict = "replaceable"
    assert any("does not mean that they can all go at once" in text for text in record.findings)


def test_a_refit_that_is_clearly_better_is_not_called_indistinguishable(awkward_review):
    record = awkward_review.model_copy(deep=True)
    strongest = max(record.study.evidence, key=lambda item: item.shuffle.value)
    strongest.verdict = "replaceable"
    strongest.refit = Effect(value=-0.25, low=-0.3, high=-0.2, detectable=0.07)
    assert any("improved the score by 0.25" in text for text in record.findings)


def test_no_evidence_comes_with_the_loss_that_could_have_been_missed(awkward_review):
    record = awkward_review.model_copy(deep=True)
    last = record.study.evidence[-1]
    last.verdict, last.shuffle = "no_evidence", Effect(value=0, low=-5, high=5, detectable=7.25)
    assert any("a loss of up to 7.25" in text for text in record.findings)
