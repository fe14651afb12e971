"""A review's measures side by side, and the gap between the two modes."""

import numpy as np

from tests.display.blur import slack
from tests.display.charts import drawn_at
from tests.display.claims import covers, on
from tests.display.reading import assert_cell, assert_says
from tests.display.records import (
    METHODS,
    METRICS,
    MODES,
    evidence,
    importance,
    leading,
    modes_finding,
    shap_stamp,
    shares,
    shuffle_stamp,
)
from tests.display.studies import REVIEWS

SIDE_BY_SIDE = [*MODES, "permutation", "gain"]


@covers(REVIEWS, "importance", table="Shares and ranks")
def test_the_table_of_shares_and_ranks(table, study):
    names = [item.name for item in study.evidence]
    rows = [{"Feature": name} for name in names]
    for method in SIDE_BY_SIDE:
        share, rank = f"{METHODS[method]}: Share", f"{METHODS[method]}: Rank"
        for name, row in zip(names, rows, strict=True):
            row[share] = importance(study, method)[name]
            row[rank] = importance(study, method, "rank")[name]
    table.assert_rows(rows)


@covers(REVIEWS, "importance", figure="measures for the leading features")
def test_each_measure_has_its_own_bars(figure, record, study):
    names, noise = leading(record), [study.noise_line.share] if study.noise_line else []
    panels = figure.titled(METHODS[method] for method in SIDE_BY_SIDE)
    for method, panel in zip(SIDE_BY_SIDE, panels, strict=True):
        assert panel.names == names
        assert panel.references() == drawn_at(noise if method in MODES else [])
        if method == "permutation":
            assert_losses_with_their_spread(panel, study, evidence(study, names))
        else:
            assert panel.lengths() == drawn_at(shares(study, names, method))
    assert_says(" ".join(figure.key), *noise)
    assert_says(figure.stamp, *shap_stamp(study, MODES), *shuffle_stamp(study), record.id)


def assert_losses_with_their_spread(panel, study, items):
    assert panel.axis_labels == [f"Score lost ({METRICS[study.verdict_metric]})"]
    assert panel.lengths() == drawn_at({item.name: item.shuffle.value for item in items})
    for ends, sign in zip(panel.intervals(), (-1, 1), strict=True):
        assert ends == drawn_at({e.name: e.shuffle.value + sign * e.shuffle.spread for e in items})


@on(*REVIEWS)
def test_the_note_on_noise_and_sampling(report, study):
    parts = []
    if noise := study.noise_line:
        every = importance(study, study.attribution.mode).values()
        parts = [noise.copies, noise.share, sum(0 < share <= noise.share for share in every)]
    (note,) = report.sections["importance"].paragraphs
    assert_says(note, *parts, 100 * study.attribution.sampling_error, "points")


@covers(["multiclass"], "importance", figure="each class")
def test_the_shares_by_class(figure, record, study):
    mode, names, cells = study.attribution.mode, leading(record, 10), figure.matrix()
    expected = {
        (item.feature, item.label): item.share
        for item in study.class_importance
        if item.method == mode and item.feature in names
    }
    assert cells.keys() == expected.keys()
    for place, text in cells.items():
        assert_cell(text, expected[place], place)
    assert_says(figure.caption, len(study.data.classes), len(study.data.classes))
    assert_says(figure.stamp, *shap_stamp(study, [mode]), record.id)


@covers(REVIEWS, "modes", figure="gap between the modes")
def test_the_gap_by_feature(figure, record, study):
    names = list(dict.fromkeys([*leading(record, 8), study.mode_gap.feature]))
    path, interventional = (importance(study, mode) for mode in MODES)
    panel = figure.panels[0]
    assert (panel.title, panel.names) == ("Interventional minus path-dependent share", names)
    assert panel.lengths() == drawn_at({n: 100 * (interventional[n] - path[n]) for n in names})
    assert_says(figure.stamp, *shap_stamp(study, MODES), record.id)


@covers(REVIEWS, "modes", figure="gap between the modes")
def test_each_step_of_the_histogram_counts_its_rows(figure, report):
    (_, panel), gaps = figure.panels, report.rows["mode_gap"]
    (outline,) = panel.marks("area")
    x, heights = np.array(panel.x(outline[:, 0])), np.array(panel.y(outline[:, 1]))
    steps = np.flatnonzero(np.diff(x) > 1e-9)
    below = [(gaps < edge).sum() for edge in x[steps[1:]]]
    assert np.abs(heights[steps].cumsum()[:-1].round() - below).max() <= slack(report.record)
    assert round(heights[steps].sum()) == len(gaps)
    assert_says(panel.title, len(gaps))


@on(*REVIEWS)
def test_the_summary_of_the_modes(report, study):
    gap, (summary,) = study.mode_gap, report.sections["modes"].paragraphs
    by_row = ["median", gap.row_gap_quantiles["0.5"], "hundred", gap.row_gap_quantiles["0.99"]]
    assert_says(summary, *modes_finding(study), gap.rank_correlation, *by_row, gap.leader_differs)


@covers(REVIEWS, csv="^importance.csv")
def test_the_file_of_importance(csv, study):
    csv.assert_rows(study.importance)


@covers(["multiclass"], csv="^class_importance.csv")
def test_the_file_of_importance_by_class(csv, study):
    csv.assert_rows(study.class_importance)
