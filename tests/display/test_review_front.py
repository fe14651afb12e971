"""Page one of a review."""

import re

import numpy as np

from tests.display.charts import drawn_at
from tests.display.claims import covers, on
from tests.display.reading import assert_cell, assert_says
from tests.display.records import (
    FULL_NAMES,
    METRICS,
    MODES,
    evidence,
    inline,
    leading,
    listed,
    shap_stamp,
    shares,
    spoken,
)
from tests.display.studies import REVIEWS
from tests.display.test_review_directions import assert_shape, directions, in_words
from tests.display.test_review_performance import observed, outside_folds
from tests.display.test_review_selection import statement
from tests.display.test_review_verdicts import (
    joint_refit,
    joint_shuffle,
    needed,
    replaceable,
    with_verdict,
)

FRONTS = (*REVIEWS, "retrained")


def lines_of(panel):
    """By feature: its share, its direction and its verdict, as written from left to right."""
    columns = {name: {} for name in panel.names}
    for text in sorted(panel.texts, key=lambda text: (round(text.x), text.y)):
        if text.x > panel.right - 1:
            columns[panel.row_at(text.y)].setdefault(round(text.x), []).append(text.text)
    return {name: [*map(" ".join, found.values())] for name, found in columns.items()}


@covers(FRONTS, "front", figure="leading features")
def test_each_bar_is_a_share_and_each_tick_the_other_modes(figure, record, study):
    names, (panel,) = leading(record, 10), figure.panels
    (other,) = set(MODES) - {mode := study.attribution.mode}
    assert panel.names == names
    assert panel.lengths(figure.key[FULL_NAMES[mode]]) == drawn_at(shares(study, names))
    assert panel.points(figure.key[FULL_NAMES[other]]) == drawn_at(shares(study, names, other))
    assert len(panel.marks("area")) == len(names)
    assert_says(figure.caption, len(names), len(study.evidence))
    assert_says(figure.stamp, *shap_stamp(study, MODES), record.id)


@covers(FRONTS, "front", figure="leading features")
def test_each_line_and_the_description_give_share_direction_and_verdict(figure, record, study):
    names = leading(record, 10)
    lines, share, parts = lines_of(figure.panels[0]), shares(study, names), []
    for item, found in zip(evidence(study, names), directions(study, names), strict=True):
        expected = share[item.name], in_words(study, found), spoken(item.verdict)
        for text, value in zip(lines[item.name], expected, strict=True):
            assert_cell(text, value, item.name)
        parts += [item.name, expected[0], *expected[1], expected[2]]
    stamp = [*shap_stamp(study, MODES), record.id]
    assert_says(figure.description, len(names), len(study.evidence), *parts, *stamp)


@covers(FRONTS, "front", figure="leading features")
def test_each_small_picture_has_the_shape_of_its_features_effect(figure, record, study):
    (panel,), (plate,), drawn = figure.panels, figure.plates, {}
    for path in plate.findall("{*}g/{*}path"):
        heights = np.array(re.findall(r"-?[\d.]+", path.get("d")), float)[1::2]
        drawn.setdefault(panel.row_at(heights.mean()), []).append(heights)
    for found in directions(study, leading(record, 10)):
        (zero, _), *marks = drawn[found.feature]
        tops = [bar[-1] for bar in marks] if found.levels else marks[0]
        if found.direction != "flat":
            assert_shape(zero - np.array(tops), found)
        else:
            assert np.ptp(tops) < 4  # points, of the 13 that a clear effect may take


@covers(FRONTS, "front", figure="leading features")
def test_the_noise_line_is_where_its_label_says(figure, study):
    line = [study.noise_line.share] if study.noise_line else []
    assert figure.panels[0].references() == drawn_at(line)
    assert_says(" ".join(figure.key), *line)


@on(*FRONTS)
def test_the_facts_and_the_four_questions(report, record, study):
    front, data = report.sections["front"], study.data
    facts = dict(front.facts)
    assert_says(facts["Held-out rows"], data.held_out_rows)
    assert facts["Target"] == " = ".join(filter(None, [data.target, data.positive_class]))
    assert (facts["Date"], facts["Record id"]) == (record.created, record.id)
    assert front.texts("div/h2") == [
        *["What changed"] * bool(record.baseline),
        "Is anything wrong?",
        "How good is it?",
        "What drives it, and which way?",
        "What can go?",
    ]
    (reconciled,) = (check.facts.rows for check in record.checks if check.code == "reconciled")
    assert_says(*front.texts(".//p[@class='aside reconciled']"), reconciled)


def assert_answers(report, question, expected):
    """`expected` holds a section's name, then the parts of its sentence, for each answer."""
    answers = report.sections["front"].answers(question)
    expected = [line for line in expected if line[1:]]
    for (text, link), (section, *parts) in zip(answers.items(), expected, strict=True):
        assert_says(text, *parts)
        assert link == (section if section in report.sections else None)


@on(*FRONTS)
def test_how_good_it_is(report, reports, record, study):
    score, every = study.scores[0], {score.metric: score.held_out for score in study.scores}
    parts = [METRICS[study.metric], score.held_out, 0.95, score.low, score.high, score.baseline]
    parts += [] if score.training is None else [score.training, "training"]
    if record.baseline:
        parts += ["earlier", reports("regression").record.study.scores[0].held_out]
    parts += {"r2": [every.get("mae")], "log_loss": [every.get("accuracy")]}.get(study.metric, [])
    lines = (parts, observed(study), outside_folds(study))
    assert_answers(report, "good", [("performance", *line) for line in lines])


@on(*FRONTS)
def test_what_drives_it(report, record, study):
    largest = [part for pair in shares(study, leading(record)[:3]).items() for part in pair]
    assert_answers(report, "drives", [("importance", inline(study.attribution.mode), *largest)])


@on(*FRONTS)
def test_what_can_go(report, study):
    first, *_, last = report.sections["front"].answers("can_go")
    found, relied = study.selection, [e.name for e in with_verdict(study.evidence, "relied_on")]
    if not found:
        lines = [(None, "No set", "No training rows"), ("verdicts", len(relied), *listed(relied))]
    else:
        going = [e.name for e in study.evidence if found.confirmed and e.name not in found.kept]
        lines = [("selection", *statement(first, study), *going), ("verdicts", *needed(study))]
        lines += [] if found.confirmed else [("verdicts", *replaceable(study))]
    assert_answers(report, "can_go", [*lines, ("verdicts", *without_evidence(last, study))])


def without_evidence(text, study):
    names, unused = (
        [item.name for item in with_verdict(study.evidence, verdict)]
        for verdict in ("no_evidence", "unused")
    )
    parts = [len(names) if names[1:] else "one", sum(shares(study, names).values())] * bool(names)
    if joint := study.no_evidence:
        parts += (joint_refit if joint.refit else joint_shuffle)(text, study)
    return [*parts, "never", *listed(unused)] if unused else parts


def test_the_reviews_give_every_verdict(reports):
    given = {item.verdict for name in FRONTS for item in reports(name).record.study.evidence}
    assert given == {"needed", "replaceable", "undecided", "relied_on", "no_evidence", "unused"}
