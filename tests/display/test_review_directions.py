"""Which way each feature acts: in words, in curves and in small pictures."""

import re

import numpy as np
import pytest

from tests.display.charts import drawn_at
from tests.display.claims import covers, on
from tests.display.reading import assert_says
from tests.display.records import leading, listed, shap_stamp
from tests.display.studies import REVIEWS
from tests.display.test_review_effects import class_note


def directions(study, names=None):
    by_name = {found.feature: found for found in study.directions}
    return [by_name[name] for name in names or [item.name for item in study.evidence]]


def outcome(study, output=0):
    label = study.attribution.outputs[output]
    return [study.data.target, label] if study.model.task == "binary" else [label]


def in_words(study, found):
    target = outcome(study, found.output)
    match found.direction, found.mixed_by:
        case "increasing", _:
            return ("Higher", "raise", *target)
        case "decreasing", _:
            return ("Higher", "lower", *target)
        case "levels", _:
            return (found.levels[0], "raises", *target, found.levels[-1], "lowers")
        case "mixed", "values":
            peak, trough = (found["values"][pick(found.effects)] for pick in (np.argmax, np.argmin))
            return ("Mixed", *target, "highest", peak, "lowest", trough)
        case "mixed", "others":
            return ("Mixed", "other features")
    assert found.direction == "flat"
    return ("No clear effect",)


def assert_shape(heights, found):
    """The heights are the effects, at some positive scale."""
    effects = np.array(found.effects)
    scale = np.dot(heights, effects) / (np.dot(effects, effects) or 1)
    assert scale > 0 or found.direction == "flat"
    assert heights == pytest.approx(scale * effects, abs=0.07)


@on("regression", "binary")
def test_the_sentences_name_each_number_that_has_a_direction(report, study):
    rising, falling, mixed = (
        listed([found.feature for found in directions(study) if found.direction == way])
        for way in ("increasing", "decreasing", "mixed")
    )
    (summary,), target = report.sections["effects"].paragraphs, outcome(study)
    assert_says(summary, *rising, "raise", *target, *falling, "lower", *target, "mixed", *mixed)


@covers(REVIEWS, "effects", figure="The mean SHAP value")
def test_each_curve_and_bar_is_a_mean_effect(figure, record, study):
    clear = [found for found in directions(study, leading(record)) if found.direction != "flat"][:6]
    titles = (f"{found.feature} {class_note(study, found.output)}".strip() for found in clear)
    for panel, found in zip(figure.titled(titles), clear, strict=True):
        if found.levels:
            assert panel.lengths() == drawn_at(dict(zip(found.levels, found.effects, strict=True)))
            continue
        points = np.concatenate(panel.marks("marker"))
        assert panel.x(points[:, 0]) == drawn_at(found["values"])
        assert panel.y(points[:, 1]) == drawn_at(found.effects)
        missing = [panel.y(line[0, 1]) for line in panel.marks("dashes")]
        assert missing == drawn_at([] if found.missing is None else [found.missing])
    assert_says(figure.stamp, *shap_stamp(study, [study.attribution.mode]), record.id)


@covers(REVIEWS, "effects", table="direction")
def test_the_table_of_every_direction(table, report, study):
    every = directions(study)
    table.assert_rows(
        [{"Feature": f.feature, "Effect": "", "Direction": in_words(study, f)} for f in every]
    )
    pictures = report.sections["effects"].element.findall(".//span[@class='picture']/{*}svg")
    for (_, path), found in zip(pictures, every, strict=True):
        tops = np.array(re.findall(r"\d+\.\d", path.get("d")), float)
        assert_shape(8 - tops, found)


@covers(REVIEWS, csv="^directions.csv")
def test_the_file(csv, study):
    outputs = study.attribution.outputs
    csv.assert_rows([found | {"output": outputs[found.output]} for found in directions(study)])
    assert list(csv.rows[0])[:2] == ["feature", "direction"]
