"""What changed, on its own page and as a section, worked out again from the two records."""

from collections import Counter
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest

from reportgen.render.wording import Words
from tests.display.charts import drawn_at
from tests.display.claims import covers, on
from tests.display.reading import ABSENT, assert_cell, assert_says
from tests.display.records import METHODS, METRICS, importance, spoken
from tests.display.studies import COMPARED, COMPARISONS, REBUILT

TOLERANCE = 0.005
KINDS = ("Leader", "Verdict", "Check", "Score", "Share", "Rank")
TITLES = Words("en").phrases
OF_REVIEWS = ("retrained", "review_comparison")
ROLES = {"model": "Model", "data": "Data", "train": "Training data"}


class Move(NamedTuple):
    old: Any
    new: Any
    counts: bool


@pytest.fixture
def records(reports, report_name):
    return [reports(name).record for name in COMPARED[report_name]]


def results_of(study):
    """A review, or each trial of an experiment, by its label, with its scores."""
    if study.kind == "review":
        return {"": (study, {score.metric: score.held_out for score in study.scores})}
    return {
        f"rho={study.conditions[trial.condition].rho}, seed={trial.seed}": (
            trial,
            {study.metric: trial.held_out_score},
        )
        for trial in study.trials
    }


def values_of(record):
    """All that is compared, by the first two cells of its row."""

    def put(kind, value, *subject):
        values[kind, ", ".join(filter(None, subject))] = value

    values = {}
    for label, (results, scores) in results_of(record.study).items():
        for metric, score in scores.items() if label else ():  # a review's have their own table
            put("Score", score, METRICS[metric], label)
        for item in results.importance:
            put("Share", item.share, item.feature, METHODS[item.method], label)
            put("Rank", item.rank, item.feature, METHODS[item.method], label)
            if item.rank == 1:
                put("Leader", item.feature, METHODS[item.method], label)
    for item in record.study.get("evidence", []) + record.study.get("groups", []):
        put("Verdict", spoken(item.verdict), " + ".join(sorted(item.members)) or item.name)
    for check in record.checks:
        put("Check", check.status, TITLES[f"check.{check.code}.title"], check.feature)
    return values


def moves_of(records):
    before, after = map(values_of, records)
    moves = {}
    for kind, subject in before | after:
        old, new = before.get((kind, subject)), after.get((kind, subject))
        if old == new or (kind in ("Share", "Rank") and None in (old, new)):
            continue
        counts = "warning" in (old, new) if kind == "Check" else kind != "Rank"
        if kind in ("Share", "Score"):
            counts = abs(new - old) > TOLERANCE
        counts &= "undecided" not in (old, new) and "Drop-column" not in subject
        moves[kind, subject] = Move(old, new, counts)
    return moves


@covers(COMPARED, "changes", table="Differences in the results")
def test_every_moved_result_is_listed_with_its_earlier_and_later_value(table, records):
    moves = moves_of(records)
    shown = [row for row in table.rows if row["What"] in KINDS]
    keys = [(row["What"], row["Of"]) for row in shown]
    assert sorted(keys) == sorted(moves)
    for row, (old, new, counts) in zip(shown, map(moves.get, keys), strict=True):
        assert_cell(row["Earlier"], old, row)
        assert_cell(row["Later"], new, row)
        assert row["Counts"] == ("yes" if counts else "no"), row
    assert_says(table.caption, sum(row["Counts"] == "yes" for row in table.rows), len(table.rows))

    def priority(key):
        old, new, counts = moves[key]
        size = abs(new - old) if key[0] in ("Score", "Share", "Rank") else 0
        return not counts, KINDS.index(key[0]), -size

    assert list(map(priority, keys)) == sorted(map(priority, moves))


@covers(OF_REVIEWS, "changes", table="Differences in the results")
def test_the_other_analyses_are_listed_too(table, records):
    def read(study):
        (total,), found = study.outcomes.totals, study.interactions
        values = {("Predicted less observed", ABSENT): total.predicted - total.observed}
        values["Interaction", "all pairs"] = found.share
        for (i, first), (j, second) in permutations(enumerate(found.features), 2):
            part = 2 * found.matrix[i][j] / np.sum(found.matrix)
            values["Interaction", f"{first} + {second}"] = part
        for each in study.directions:
            values["Direction", each.feature] = TITLES[f"change.value.{each.direction}"]
        for name in (item.name for item in study.evidence):
            is_kept = name in study.selection.kept or not study.selection.confirmed
            values["Sufficient set", name] = "kept" if is_kept else "left out"
        return values

    sides = [read(record.study) for record in records]
    rows = [row for row in table.rows if row["What"] not in KINDS]
    assert {"Interaction", "Sufficient set", "Predicted less observed"} <= {
        row["What"] for row in rows
    }
    for row in rows:
        for when, values in zip(("Earlier", "Later"), sides, strict=True):
            assert_cell(row[when], values[row["What"], row["Of"]], row)


def scores_of(record):
    return {s.metric: s.held_out for s in record.study.scores + record.study.outcomes.scores}


@covers(OF_REVIEWS, "changes", table="Held-out scores in the two")
def test_each_score_has_its_difference_and_its_paired_interval(table, records):
    (old, new), rows = map(scores_of, records), []
    counted = {m.subject for m in records[1].baseline.movements if m.kind == "score" and m.counts}
    assert counted >= {"r2", "rmse", "mae"}
    for score in records[1].baseline.scores:
        was, now = old[score.metric], new[score.metric]
        rows.append(
            {"Metric": TITLES[f"metric.{score.metric}"], "Earlier": was, "Later": now}
            | {"Difference": now - was, "Counts": "yes" if score.metric in counted else None}
            | {"95% interval: From": score.low, "95% interval: To": score.high}
        )
    assert len(rows) == len(new)
    table.assert_rows(rows)
    assert_says(table.caption, records[1].study.data.held_out_rows)


@covers(OF_REVIEWS, "changes", table="How far each feature")
def test_contributions_are_ranked_by_how_far_they_moved_in_the_rows(table, reports):
    old, new = (reports(n).rows.filter(like="interventional:0:") for n in COMPARED["retrained"])
    sizes = (new - old).abs().mean().rename(lambda name: name.split(":")[-1])
    table.assert_rows(
        [
            {"Feature": name, "Mean change of a contribution": float(f"{size:.3g}")}
            for name, size in sizes[sizes > 0].sort_values(ascending=False).items()
        ]
    )
    assert_says(table.caption, len(new))


def differences(records, read):
    before, after = map(read, records)
    pairs = {key: (before.get(key), after.get(key)) for key in before | after}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def settings(field):
    return lambda record: {setting.key: setting[field] for setting in record.settings}


def model_of(record):
    return record.study.get("model", {})


def model_size(record):
    return {key: model_of(record).get(key) for key in ("trees", "leaves")}


def hashes(record):
    return {ROLES[source.role]: source.sha256[:16] for source in record.inputs}


@covers(COMPARED, "changes", table="what went in")
def test_each_changed_input_has_its_earlier_and_later_value(table, records):
    readers = {
        "Model": (model_size, None),
        "Parameter": (lambda record: model_of(record).get("params", {}), "default"),
        "Input": (hashes, None),
        "Setting, as asked": (settings("asked"), "default"),
        "Setting, as used": (settings("used"), None),
    }
    rows = [
        {"What": kind, "Of": subject}
        | {
            when: absent if v is None else v
            for when, v in zip(("Earlier", "Later"), pair, strict=True)
        }
        for kind, (read, absent) in readers.items()
        for subject, pair in differences(records, read).items()
    ]
    table.assert_rows(rows)


@covers(REBUILT, "changes", figure="Shares in the two records")
def test_a_report_draws_both_shares(figure, records):
    assert_the_upper_bar_is_the_earlier_share(figure, records)


@covers(COMPARISONS, "front", figure="Shares in the two records")
def test_a_comparison_draws_them_on_page_one(figure, records):
    assert_the_upper_bar_is_the_earlier_share(figure, records)


def assert_the_upper_bar_is_the_earlier_share(figure, records):
    (earlier,) = figure.key.values()
    for method, panel in zip(METHODS, figure.titled(METHODS.values()), strict=True):
        old, new = (
            pd.DataFrame(importance(r, method) for r, _ in results_of(record.study).values()).mean()
            for record in records
        )
        both = old.index.intersection(new.index)
        (later,) = panel.colours("area") - {earlier}
        assert panel.lengths(earlier) == drawn_at(old[both].to_dict())
        assert panel.lengths(later) == drawn_at(new[both].to_dict())
        assert panel.marks("area", earlier)[0][0, 1] < panel.marks("area", later)[0][0, 1]
    assert_says(figure.stamp, "Earlier", records[0].id, "later", records[1].id)


def opening(report, report_name):
    front = report.sections["front"]
    if report_name in COMPARISONS:
        return " ".join([front.status, *front.findings])
    (text,) = front.texts("div[@id='question-changes']/p")
    return text


@on(*OF_REVIEWS)
def test_a_new_model_opens_with_the_conclusion_the_score_and_the_causes(
    report, report_name, records
):
    (old, new), found = records, records[1].baseline
    score, paired = found.scores[0], found.paired
    parts = ["differ", old.id, old.created, "scores worse", "R²"]
    parts += [scores_of(old)["r2"], scores_of(new)["r2"], score.difference, paired.rows]
    parts += ["95%", score.low, score.high]
    for name, ends in differences(records, lambda record: record.study.model.params).items():
        parts += [name, *ends]
    parts += [paired.moved, paired.material, *list(paired.contributions)[:3]]
    parts += ["the model"]
    parts += differences(records, settings("asked")) | differences(records, settings("used"))
    assert_says(opening(report, report_name), *parts)
    assert_says(report.sections["changes"].paragraph("guide"), TOLERANCE, TOLERANCE)


@on("rerun", "experiment_comparison")
def test_an_experiment_opens_with_a_count_of_what_moved(report, report_name, records):
    tally = Counter(kind for (kind, _), move in moves_of(records).items() if move.counts)
    parts = ["differ", records[0].id, records[0].created]
    for kind in filter(tally.get, KINDS):
        noun = "leading" if kind == "Leader" else kind.lower() + "s" * (tally[kind] > 1)
        parts += [tally[kind], noun]
    parts += differences(records, settings("asked")) | differences(records, settings("used"))
    assert_says(opening(report, report_name), *parts)


@on(*COMPARISONS)
def test_a_comparison_names_its_records(report, records):
    old, new = (f"{record.id} ({record.created})" for record in records)
    assert report.sections["front"].facts[:2] == [("Earlier", old), ("Later", new)]
