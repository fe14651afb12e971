"""What a review says in cases that the display tests' reports do not hold."""

import lightgbm
import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.record.common import Check
from reportgen.record.review import Pair, Shortening
from reportgen.record.rows import RARE_LABEL, value_column
from reportgen.render.charts.later import draw
from reportgen.render.report import report_of
from reportgen.render.review import effects, interactions
from reportgen.render.review.directions import direction_of
from reportgen.render.review.front import front
from reportgen.render.sections import module_of, view_of
from reportgen.render.wording import plain
from tests.small import presented

QUICK = {"shap": {"background_rows": 20, "audit_rows": 0}}
RISKY, COMMON = "Riskiest", [f"common {n}" for n in range(12)]


def text_of(record, entry):
    blocks = module_of(entry).section(view_of(record)).blocks
    return plain(" ".join(getattr(block, "text", "") for block in blocks))


def drawn(record, name):
    (figure,) = (figure for figure in report_of(view_of(record)).figures if figure.name == name)
    draw([figure])
    return figure


@pytest.fixture
def review(awkward_review):
    return awkward_review.model_copy(deep=True)


@pytest.fixture(scope="module")
def shops():
    """The level with the largest effect is the least common of thirteen."""
    generator = np.random.default_rng(0)
    shop = pd.Categorical(generator.permutation(np.repeat([RISKY, *COMMON], [25, *[50] * 12])))
    rows = pd.DataFrame({"shop": shop, "size": generator.normal(size=len(shop))})
    target = (9.0 * (shop == RISKY) + rows["size"] * (1 + shop.codes % 2)).rename("loss")
    params = {"min_data_per_group": 5, "cat_smooth": 1, "learning_rate": 0.5, "verbose": -1}
    model = lightgbm.LGBMRegressor(n_estimators=8, n_jobs=1, **params).fit(rows, target)
    return model, rows, reportgen.review(model, rows, target, config=QUICK, n_jobs=1)


def test_a_dependence_plot_names_the_riskiest_level_and_not_the_commonest(shops):
    *_, record = shops
    for name in ("dependence-1", "effects", "beeswarm", "summary"):
        assert RISKY in drawn(record, name).svg, name


def test_a_caption_speaks_of_colour_only_over_coloured_dots(shops):
    *_, record = shops
    coloured = drawn(record, "dependence-1")
    assert "colour" in coloured.caption and coloured.svg.count(">size<") == 2  # a title and a key
    view = view_of(record)
    view.rows[value_column("shop")], view.rows[value_column("size")] = RARE_LABEL, 1.0
    (grey,) = (b for b in effects.section(view).blocks if getattr(b, "name", "") == "dependence-1")
    assert "colour" not in grey.caption


def test_the_strongest_pair_is_in_the_matrix(wide_review):
    record = wide_review.model_copy(deep=True)
    found = record.study.interactions
    assert len(found.features) > interactions.MOST_IN_MATRIX + 1
    first, second = found.features[-2:]
    found.pairs.insert(0, Pair(first=first, second=second, output=0, value=9))
    figure = drawn(record, "interactions")
    assert f"{first} and {second}" in plain(figure.description)
    assert f">{first} [" in figure.svg and f">{second} [" in figure.svg


@pytest.mark.parametrize(("positive", "asks"), [(None, True), ("Left", False)])
def test_the_order_of_classes_is_not_questioned_once_the_user_has_confirmed_it(positive, asks):
    rows = pd.DataFrame({"x": np.linspace(-1, 1, 300)})
    params = {"objective": "binary", "verbose": -1, "num_threads": 1}
    model = lightgbm.train(params, lightgbm.Dataset(rows, rows.x > 0), 5)
    config = QUICK | ({"data": {"positive_class": positive}} if positive else {})
    record = reportgen.review(model, rows, np.where(rows.x > 0, "Left", "Stayed"), config=config)
    assert record.study.data.classes == ["Stayed", "Left"]
    for text in (" ".join(front(view_of(record)).caveats), text_of(record, "review.data")):
        assert ("Confirm" in text) == asks


def test_page_one_without_a_target_gives_directions_and_no_verdicts(shops):
    model, rows, _ = shops
    record = reportgen.review(model, rows, config=QUICK, n_jobs=1)
    svg, page = drawn(record, "summary").svg, front(view_of(record))
    assert "Higher values raise the prediction" in svg and "Verdict" not in svg
    assert page.title == "What the model’s predictions rest on"
    assert "Target" not in dict(page.facts)
    record.study.directions[0].direction = "flat"
    assert "Without outcomes" in direction_of(view_of(record), "shop")
    assert len(page.answers["good"]) == len(page.answers["can_go"]) == 1


def warning(code, feature=None, **facts):
    return Check(code=code, status="warning", feature=feature, facts=facts)


def test_the_gravest_warning_comes_first_and_each_links_to_its_evidence(review):
    name = review.study.evidence[0].name
    gap = {"form": "rate", "label": "bad", "column": "loan", "predicted": 0.4, "observed": 0.05}
    review.checks = [
        warning("identifier", name, distinct=90, rows=99),
        warning("unexpected_direction", name, form="decreasing", low=20.0, high=45.0, part=1.0),
        warning("miscalibrated", **gap),
    ]
    report = report_of(view_of(review))
    told = [(plain(each.text), each.section_in(report).name) for each in report.front.warnings]
    assert report.front.tone == "warning"
    assert [section for _, section in told] == ["performance", "effects", "checks"]
    assert "expects loan to be bad in 40% of the rows, but it is in 5%" in told[0][0]
    assert f"fall with {name}, but it rises between 20 and 45" in told[1][0]
    assert "In a shaded range" in next(f.caption for f in report.figures if f.name == "effects")


def test_many_warnings_of_one_check_still_name_their_columns(review):
    names = [item.name for item in review.study.evidence]
    review.checks = [warning("new_missing", name, rows=20) for name in names]
    text = plain(" ".join(answer.text for answer in front(view_of(review)).warnings))
    assert [name for name in names if name not in text] == []


def test_of_many_columns_that_can_go_page_one_names_the_few_to_keep(wide_review, review):
    record = wide_review.model_copy(deep=True)
    kept = {"confirmed": True, "kept": ["x_10", "x_39"]}
    record.study.selection = review.study.selection.model_copy(update=kept)
    text = plain(front(view_of(record)).answers["can_go"][0].text)
    assert text.startswith("2 of 40") and text.endswith("Those to keep: x_10, x_39.")


def test_page_one_says_once_that_refits_describe_another_model(review):
    review.checks = [warning("refit_mismatch", refit=0.5, held_out=0.9, metric="auc")]
    answers = front(view_of(review)).answers["can_go"]
    assert sum("describe the refit" in answer.text for answer in answers) == 1


@pytest.mark.parametrize(
    ("rates", "phrase"),
    [
        (
            {"rate": 0.25, "own_rate": 0.01},
            "40 rounds at a rate of 0.25, in place of the model’s 1,000 at 0.01",
        ),
        ({}, "40 of the model’s 1,000 trees"),
    ],
)
def test_shorter_refits_are_not_said_to_have_the_models_parameters(review, rates, phrase):
    refit = review.study.refit
    refit.shortened, refit.score = Shortening(trees=40, own_trees=1000, **rates), 0.4321
    text = text_of(review, "review.verdicts")
    assert phrase in text and "scores 0.4321" in text
    assert "parameters" not in text and "same predictions" not in text


def test_rounded_refits_are_stated(review):
    assert "rounded" not in text_of(review, "review.verdicts")
    review.study.refit.levels = 64
    assert "rounded to at most 64 values" in text_of(review, "review.verdicts")


@pytest.mark.parametrize(("score", "excused"), [(0.505, True), (0.6, False)])
def test_a_set_that_scored_well_but_was_not_confirmed_is_explained(review, score, excused):
    tested = {"confirmed": False, "full_score": 0.5, "score": score, "margin": 0.01}
    review.study.selection = review.study.selection.model_copy(update=tested)
    assert ("cannot rule out" in text_of(review, "review.selection")) == excused


def test_long_names_of_classes_and_levels_stay_apart_in_a_chart(review):
    found = next(found for found in review.study.directions if found.levels)
    stem = "Permanently employed in the private sector"
    found.direction, found.levels, found.effects = "levels", [f"{stem} (A)", f"{stem} (B)"], [1, -1]
    review.study.attribution.outputs[found.output] = "Adelie Penguin (Pygoscelis adeliae)"
    high, low = direction_of(view_of(review), found.feature, brief=True).split(";")
    assert "(A)" in high and "(B)" in low and stem not in high
    assert high.endswith("the chance of Adelie Penguin")


@pytest.mark.parametrize(
    ("asked", "signed"),
    [
        ({"sections": ["default", "stages"]}, False),
        ({"sections": ["default", "signoff"]}, True),
        ({"reviewers": ["Audit"]}, True),
    ],
)
def test_an_experiment_is_signed_only_on_request(small_experiment, asked, signed):
    view = view_of(presented(small_experiment, **asked))
    assert (module_of("shared.signoff").section(view) is not None) == signed
