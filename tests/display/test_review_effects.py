"""How features move a review's output, alone and in pairs. The clouds are read as pixels."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.spatial import KDTree

from tests.display.blur import bounds, distances, slack
from tests.display.claims import covers
from tests.display.reading import assert_cell, assert_says
from tests.display.records import leading, shap_stamp
from tests.display.studies import REVIEWS

DOT = 1.4  # points from a dot's centre to the last pixel that it tints


def shap_values(report, output, name):
    return report.rows[f"{report.record.study.attribution.mode}:{output}:{name}"]


def class_note(study, output):
    return f"class: {study.attribution.outputs[output]}" if study.model.task == "multiclass" else ""


def ink(panel):
    """The place on the page of each tinted pixel, and its lightness."""
    pixels, x, y = panel.picture()
    rows, columns = np.nonzero(pixels[..., 3] > 127)
    return np.column_stack([x[columns], y[rows]]), pixels[rows, columns, :3] @ [0.2, 0.7, 0.1]


def assert_dots(tinted, *ranges):
    """Each row's dot is drawn within its range on each axis, and nothing else is."""
    apart = distances(tinted, *ranges)
    assert apart.min(axis=0).max() < 0.5, "A row has no dot"
    assert apart.min(axis=1).max() < DOT, "A dot is no row's"


def assert_rows_of_dots(panel, ranges):
    """Dots are scattered across a row, so only their place along it says anything."""
    places, _ = ink(panel)
    middles = np.array(list(panel.rows))
    for middle, name in panel.rows.items():
        # At the very edge of a row, a dot of the next one can reach in.
        own = places[np.abs(places[:, 1] - middle) < 0.42 * np.diff(middles).mean(), :1]
        assert_dots(np.unique(own, axis=0), panel.x.place_of(ranges[name]))


def assert_effect(panel, report, name, contributions, partner):
    known, values = contributions.notna(), report.rows[f"value:{name}"]
    heights = bounds(contributions, report.record)[known]
    if not is_numeric_dtype(values):
        assert_boxes(panel, dict(list(heights.groupby(values, observed=True))))
        return
    # The outermost values are drawn at the edge.
    x = bounds(values, report.record)[known].apply(
        lambda end: end.clip(*end.quantile([0.005, 0.995], interpolation="nearest"))
    )
    assert_cloud(panel, x, heights)
    if is_numeric_dtype(colours := report.rows[f"value:{partner}"]) and not slack(report.record):
        assert_lighter_with(panel, x.low.dropna(), heights.low, colours)


def assert_cloud(panel, x, y):
    """Missing values have a strip of their own, behind an upright line."""
    (places, _), missing = ink(panel), x.low.isna()
    borders = [line[0, 0] for line in panel.marks("line") if np.ptp(line[:, 0]) == 0]
    assert len(borders) == ("missing" in panel.x_ticks.values()) == missing.any()
    apart = places[:, 0] < max(borders, default=0)
    assert_dots(places[~apart], panel.x.place_of(x[~missing]), panel.y.place_of(y[~missing]))
    if borders:
        assert_dots(places[apart, 1:], panel.y.place_of(y[missing]))


def assert_lighter_with(panel, x, y, partner):
    places, lightness = ink(panel)
    dots = np.column_stack([panel.x.place_of(x), panel.y.place_of(y[x.index])])
    shades = pd.Series(lightness[KDTree(places).query(dots)[1]], x.index)
    # Dots hide one another, so the agreement is not perfect.
    assert shades.corr(partner, method="spearman") > 0.5


def assert_boxes(panel, by_level):
    assert sorted(panel.names) == sorted(by_level)
    assert_rows_of_dots(panel, by_level)
    edges = {name: [] for name in by_level}
    for line in panel.marks("line"):
        if np.ptp(line[:, 1]) < panel.bottom - panel.top - 1:
            edges[panel.row_at(line[:, 1].mean())] += line[:, :1].tolist()
    for name, ranges in by_level.items():
        quantiles = ranges.quantile([0.05, 0.25, 0.5, 0.75, 0.95])
        apart = distances(edges[name], panel.x.place_of(quantiles))
        assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 0.01, name


@covers(REVIEWS, "effects", figure="Signed SHAP values")
def test_each_row_of_the_swarm_is_its_features_values(figure, report, record, study):
    outputs = range(len(study.attribution.outputs))
    names = leading(record, 8 if len(outputs) > 1 else 12)
    panels = figure.titled(class_note(study, output) for output in outputs)
    for output, panel in zip(outputs, panels, strict=True):
        assert panel.names == names
        assert_rows_of_dots(
            panel, {name: bounds(shap_values(report, output, name), record) for name in names}
        )
    stamp = shap_stamp(study, [study.attribution.mode], rows=len(report.rows))
    assert_says(figure.stamp, *stamp, record.id)


@covers(REVIEWS, "effects", figures="strongest interacting feature")
def test_each_dot_is_a_rows_value_against_its_contribution(figures, report, study):
    panels = [panel for figure in figures for panel in figure.panels]
    for panel, item in zip(panels, study.dependence[:6], strict=True):
        assert panel.title == f"{item.feature} {class_note(study, item.output)}".strip()
        contributions = shap_values(report, item.output, item.feature)
        assert_effect(panel, report, item.feature, contributions, item.partner)


def interaction_cells(found):
    return {
        (first, second): value
        for first, row in zip(found.features, found.matrix, strict=True)
        for second, value in zip(found.features, row, strict=True)
    }


@covers(REVIEWS, "interactions", figure="Mean absolute interaction values")
def test_each_cell_of_the_matrix(figure, report, record, study):
    found, cells = study.interactions, figure.matrix()
    numbers = {name: f"[{place}]" for place, name in enumerate(found.features[:8], 1)}
    expected = {
        (f"{first} {numbers[first]}", numbers[second]): value
        for (first, second), value in interaction_cells(found).items()
        if first in numbers and second in numbers
    }
    assert cells.keys() == expected.keys()
    for place, text in cells.items():
        assert_cell(text, expected[place], place)
    assert_says(figure.stamp, *shap_stamp(study, [found.mode], rows=found.rows), record.id)
    top, (summary,) = found.pairs[0], report.sections["interactions"].paragraphs
    assert_says(summary, found.share, top.first, top.second, top.value)


@covers(REVIEWS, "interactions", figure="The strongest pairs")
def test_each_dot_is_a_rows_value_against_its_interaction(figure, report, study):
    pairs = study.interactions.pairs[:2]
    for index, (panel, pair) in enumerate(zip(figure.panels, pairs, strict=True)):
        name, _, note = panel.title.partition(" ")
        (other,) = {pair.first, pair.second} - {name}
        assert note == class_note(study, pair.output)
        assert_effect(panel, report, name, report.rows[f"pair:{index}"], other)


@covers(REVIEWS, csv="^interactions.csv")
def test_the_file_of_interactions(csv, study):
    cells = interaction_cells(study.interactions).items()
    csv.assert_rows([{"first": a, "second": b, "value": value} for (a, b), value in cells])
