"""Reviews whose SHAP values are estimates, and reviews that score nothing."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRanker

import reportgen
from tests.display.charts import drawn_at
from tests.display.pages import Report, text_of
from tests.display.reading import assert_says
from tests.display.records import METHODS, MODES, importance, leading, shares
from tests.display.studies import FEATURES

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(240, len(FEATURES))), columns=FEATURES)


class Formula:
    def predict(self, X):
        return 2 * X["age"] + X["income"] * X["debt"] * X["tenure"] + np.tanh(X.sum(axis=1))


def built(folder, *given, sections, **options):
    config = {"shap": {"rows": 120, "background_rows": 30}, "report": {"sections": sections}}
    reportgen.review(*given, config=config, output=folder, formats=["html"], n_jobs=1, **options)
    return Report(folder)


@pytest.fixture(scope="module")
def estimated(tmp_path_factory):
    folder, target = tmp_path_factory.mktemp("estimated"), Formula().predict(ROWS).to_numpy()
    sections = ["importance", "effects", "cases", "checks", "method"]
    return built(folder, Formula(), ROWS[100:], target[100:], train=ROWS[:100], sections=sections)


@pytest.fixture(scope="module")
def ranked(tmp_path_factory):
    grades = np.digitize(Formula().predict(ROWS), [-1, 1])
    model = LGBMRanker(n_estimators=5, verbose=-1, n_jobs=1).fit(ROWS, grades, group=[24] * 10)
    sections = ["performance", "importance", "verdicts", "selection", "limits"]
    return built(tmp_path_factory.mktemp("ranked"), model, ROWS, sections=sections)


def test_every_figure_of_estimates_carries_their_error(estimated):
    made, figures = estimated.record.study.attribution, estimated.blocks("figure")
    assert made.source == "estimate" and 0 < made.estimate_error < 0.02
    assert {section for section, _ in figures} == {"front", "importance", "effects", "cases"}
    for _, figure in figures:
        assert_says(figure.stamp.split("·")[0], "Estimated", made.estimate_error)
    assert "TreeSHAP" not in text_of(estimated.page.find("body/main"))


def test_page_one_and_the_note_give_the_error(estimated):
    made = estimated.record.study.attribution
    front = text_of(estimated.sections["front"].element)
    assert f"their error is up to {made.estimate_error:.1%}" in front
    assert "estimated interventional SHAP attributed" in front
    (note,) = estimated.sections["importance"].paragraphs
    assert_says(note, "estimated", made.estimate_error, "corrected", 100 * made.sampling_error)


def test_the_bars_are_the_corrected_shares(estimated):
    (figure,), record = estimated.sections["importance"].figures, estimated.record
    assert figure.panels[0].lengths() == drawn_at(shares(record.study, leading(record)))
    assert "SHAP is estimated" in figure.caption


def test_the_files_give_the_error_beside_each_estimate(estimated):
    study, files = estimated.record.study, {f.caption: f for _, f in estimated.blocks("csv")}
    error = study.attribution.estimate_error
    files["importance.csv"].assert_rows(
        [
            row | {"estimate_error": error if row.method in MODES else None}
            for row in study.importance
        ]
    )
    for name in ("cases.csv", "directions.csv", "drift.csv"):
        assert {float(row["estimate_error"]) for row in files[name].rows} == {error}


def test_page_one_says_that_nothing_was_scored_and_what_the_output_is(ranked):
    (answer,) = ranked.sections["front"].answers("good")
    assert_says(answer, "Nothing was scored", "ranking score")
    assert not {"performance", "verdicts", "selection"} & set(ranked.sections)
    assert "untested" not in text_of(ranked.sections["front"].element)
    assert any("scores, shuffles and verdicts" in item for item in ranked.sections["limits"].items)


def test_without_a_target_only_shap_and_gain_are_drawn(ranked):
    (figure,), record = ranked.sections["importance"].figures, ranked.record
    methods = [*MODES, "gain"]
    for method, panel in zip(methods, figure.titled(METHODS[m] for m in methods), strict=True):
        assert panel.lengths() == drawn_at(shares(record.study, leading(record), method))
    assert not importance(record.study, "permutation")
    assert "Permutation" not in figure.stamp + figure.caption
