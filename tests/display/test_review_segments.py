"""A review's segments, protected columns and reasons, which only a config turns on."""

import numpy as np
import pytest

from tests.display.charts import drawn_at
from tests.display.pages import Report
from tests.display.reading import assert_says, span
from tests.studies.review.loans import applicants, reviewed, training

CONFIG = {
    "report": {"sections": ["segments", "reasons"]},
    "segments": {"columns": ["channel", "plan"], "protected": ["sex"]},
    "reasons": {"cutoff": 0.45, "top": 2, "background": "approved"},
    "refit": {"max_features": 1},
    "stability": {"repeats": 0},
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("segments") / "report"
    reviewed(CONFIG, *applicants(900), train=training(), output=folder, formats=["html"])
    return Report(folder)


def file_of(report, name):
    (found,) = (file for _, file in report.blocks("csv") if file.caption == f"{name}.csv")
    return found


def test_the_sections_hold_only_what_is_checked_here(report):
    sections = report.sections["segments"], report.sections["reasons"]
    assert [(len(s.figures), len(s.tables)) for s in sections] == [(3, 3), (1, 1)]


@pytest.mark.parametrize("index", [0, 1])
def test_the_figure_of_a_column(report, study, index):
    figure, items = report.sections["segments"].figures[index], study.segments[index].segments
    names = [f"{'Weak: ' * s.is_weak}{s.label} ({s.rows})" for s in items]
    scores, means = figure.titled(["AUC, higher is better", "default: 1"])
    assert scores.names == names
    assert ("Weak" in figure.key) == (index == 0)

    def of(field, is_weak=None):
        pairs = zip(names, items, strict=True)
        return drawn_at({n: s[field] for n, s in pairs if is_weak in (None, s.is_weak)})

    for label in figure.key.keys() & {"Score, 95% interval", "Weak"}:
        colour, is_weak = figure.key[label], label == "Weak"
        assert scores.points(colour) == of("score", is_weak)
        assert scores.intervals(colour) == (of("low", is_weak), of("high", is_weak))
    assert scores.references() == drawn_at([study.scores[0].held_out])
    for field in ("predicted", "observed"):
        assert means.points(figure.key[field.title()]) == of(field)
    notes = {means.row_at(text.y): text.text for text in means.texts if text.x > means.right}
    assert notes == {n: ", ".join(s.leading) for n, s in zip(names, items, strict=True)}


@pytest.mark.parametrize("index", [0, 1])
def test_the_table_of_a_column(report, study, index):
    rows = [
        {"Segment": s.label, "Rows": s.rows}
        | {f"AUC: {field.title()}": s[field] for field in ("score", "low", "high")}
        | ({"Status": "weak" * s.is_weak} if index == 0 else {})
        | {f"default: 1: {field.title()}": s[field] for field in ("predicted", "observed")}
        | {"Leading features": tuple(part for pair in s.leading.items() for part in pair)}
        for s in study.segments[index].segments
    ]
    report.sections["segments"].tables[index].assert_rows(rows)


def test_the_file_of_segments(report, study):
    rows = [
        {"column": result.column, "segment": s.label, "metric": "auc", "weak": s.is_weak}
        | {key: s[key] for key in s.keys() - {"label", "is_weak"}}
        for result in study.segments
        for s in result.segments
    ]
    file = file_of(report, "segments")
    file.assert_rows(rows)
    assert list(file.rows[0])[:6] == ["column", "segment", "rows", "score", "low", "high"]


def test_the_warnings_stand_on_page_one(report, record):
    weak, proxy = (
        next(c.facts for c in record.checks if c.code == code) for code in ("weak_segment", "proxy")
    )
    items = report.sections["front"].items
    said = [next(i for i in items if word in i).split(" Section")[0] for word in ("broker", "sex")]
    assert_says(said[0], "channel", "broker", weak.rows, "AUC", weak.score, weak.rest)
    assert_says(said[1], "district", "sex", proxy.share, "F", "M", proxy.auc)


def test_page_one_says_so_if_no_segment_is_weak():
    record = reviewed({"segments": {"columns": ["day"]}}, *applicants(600))
    (finding,) = (text for text in record.findings if "segments" in text)
    scores = [segment.score for segment in record.study.segments[0].segments]
    assert_says(finding, "None", 3, "day", "AUC", span(scores))


def test_the_gap_in_words(report, study):
    guide, text = report.sections["segments"].paragraphs
    (result,) = study.protected
    (gap,) = result.gaps
    assert "no legal finding" in guide
    means = [gap.group.predicted, "F", result.reference.predicted, "M"]
    share = gap.parts[0].value / gap.value
    carried = ["more than that"] if share > 1 else [share]
    assert_says(text, "sex", *means, "log-odds", gap.value, "district", *carried, gap.auc, 0.5)


def test_the_figure_of_a_gap(report, study):
    figure, (gap,) = report.sections["segments"].figures[2], study.protected[0].gaps
    (panel,) = figure.titled(["F, against M"])
    parts = {part.feature: part.value for part in gap.parts}
    assert panel.lengths() == drawn_at(parts | {"Whole gap": gap.value})
    assert list(panel.lengths(figure.key["Proxy"])) == ["district"]


def test_the_table_and_the_files_of_a_gap(report, study):
    (result,) = study.protected
    (gap,), reference = result.gaps, result.reference
    table, first = report.sections["segments"].tables[2], gap.parts[0]
    assert_says(table.caption, "sex", "M", reference.rows, reference.predicted, 0.95)
    table.assert_rows(
        [
            {"Group": "F", "Rows": gap.group.rows, "Predicted": gap.group.predicted}
            | {"Gap: Mean": gap.value, "Gap: Low": gap.low, "Gap: High": gap.high}
            | {"AUC, all features": gap.auc, "Largest part: Feature": first.feature}
            | {"Largest part: Part": first.value, "Largest part: AUC alone": first.auc}
        ]
    )
    pair = {"column": "sex", "group": "F", "reference": "M", "output": "1"}
    file_of(report, "gaps").assert_rows(
        [
            pair
            | {"gap": gap.value, "low": gap.low, "high": gap.high, "auc": gap.auc}
            | {"rows": gap.group.rows, "predicted": gap.group.predicted}
            | {"reference_rows": reference.rows, "reference_predicted": reference.predicted}
        ]
    )
    scale = (gap.group.predicted - reference.predicted) / gap.value
    file_of(report, "proxies").assert_rows(
        [
            pair
            | {"feature": p.feature, "part": p.value, "predicted_part": scale * p.value}
            | {"auc": p.auc, "proxy": p.is_proxy}
            for p in gap.parts
        ]
    )


def test_the_reasons_in_words(report, study):
    (text,), found = report.sections["reasons"].paragraphs, study.reasons
    rule, top = [found.adverse_rows, found.rows, found.cutoff, "1"], found.counts[0]
    others = [found.compared_rows, found.mode_differs, found.refit_differs, found.refits]
    assert_says(text, *rule, top.name, top.first / found.adverse_rows, *others)


def test_the_figure_table_and_file_of_reasons(report, study):
    section, found = report.sections["reasons"], study.reasons
    (figure,), (table,), total = section.figures, section.tables, found.adverse_rows
    first = {c.name: c.first for c in found.counts}
    first |= {"All others": found.other_rows} if found.other_rows else {}
    listed = {c.name: c.listed for c in found.counts}
    assert np.sum([*first.values()]) == total
    titles = {"First reason": first, "Among the reasons": listed}
    for panel, counts in zip(figure.titled(titles), titles.values(), strict=True):
        assert panel.lengths() == drawn_at({name: rows / total for name, rows in counts.items()})
    assert f"{found.background_rows} approved rows" in figure.stamp
    table.assert_rows(
        [
            {"Reason": name}
            | {f"{title}: Rows": counts.get(name) for title, counts in titles.items()}
            | {f"{title}: Part": c.get(name) and c[name] / total for title, c in titles.items()}
            for name in first
        ]
    )
    file_of(report, "first_reasons").assert_rows(found.counts)
