"""What changed, on its own page and as a section, worked out again from the two records."""

from collections import Counter
from typing import Any, NamedTuple

import pandas as pd
import pytest

from tests.display.charts import drawn_at
from tests.display.claims import covers, on
from tests.display.reading import assert_says
from tests.display.records import METHODS, importance, spoken
from tests.display.studies import COMPARED, COMPARISONS

TOLERANCE = 0.005
KINDS = {
    "Leader": "leading",
    "Verdict": "verdict",
    "Check": "check",
    "Score": "score",
    "Share": "share",
    "Rank": "rank",
}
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
        for metric, score in scores.items():
            put("Score", score, metric, label)
        for item in results.importance:
            put("Share", item.share, item.feature, METHODS[item.method], label)
            put("Rank", item.rank, item.feature, METHODS[item.method], label)
            if item.rank == 1:
                put("Leader", item.feature, METHODS[item.method], label)
    for item in record.study.get("evidence", []) + record.study.get("groups", []):
        put("Verdict", spoken(item.verdict), " + ".join(sorted(item.members)) or item.name)
    for check in record.checks:
        put("Check", check.status, check.code, check.feature)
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
            counts = abs(new - old) > TOLERANCE * (old if subject in ("rmse", "mae") else 1)
        moves[kind, subject] = Move(old, new, counts)
    return moves


@covers(COMPARED, "changes", table="Differences in the results")
def test_each_moved_result_has_its_earlier_and_later_value(table, records):
    moves = moves_of(records)
    shown = {(row["What"], row["Of"]): moves[row["What"], row["Of"]] for row in table.rows}
    rows = [
        {"What": kind, "Of": of, "Earlier": old, "Later": new, "Counts": "yes" if counts else "no"}
        for (kind, of), (old, new, counts) in shown.items()
    ]
    table.assert_rows(rows)
    assert_says(table.caption, len(rows), len(moves))

    def priority(key):
        old, new, counts = moves[key]
        size = abs(new - old) if key[0] in ("Score", "Share", "Rank") else 0
        return not counts, list(KINDS).index(key[0]), -size

    assert list(map(priority, shown)) == sorted(map(priority, moves))[: len(shown)]


def differences(records, read):
    before, after = map(read, records)
    pairs = {key: (before.get(key), after.get(key)) for key in before | after}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def settings(field):
    return lambda record: {setting.key: setting[field] for setting in record.settings}


def hashes(record):
    return {ROLES[source.role]: source.sha256[:16] for source in record.inputs}


@covers(COMPARED, "changes", table="what went in")
def test_each_changed_input_has_its_earlier_and_later_value(table, records):
    readers = {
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


@covers(COMPARED, "changes", figure="Shares in the two records")
def test_the_upper_bar_is_the_earlier_share_and_the_lower_the_later(figure, records):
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


@on(*COMPARED)
def test_page_one_counts_what_moved_and_names_the_causes(report, report_name, records):
    front, (old, _) = report.sections["front"], records
    tally = Counter(kind for (kind, _), move in moves_of(records).items() if move.counts)
    parts = ["differ", old.id, old.created]
    for kind, noun in KINDS.items():
        plural = "s" * (tally[kind] > 1)
        parts += [tally[kind], noun if kind == "Leader" else noun + plural] if tally[kind] else []
    parts += ["the model"] * ("Model" in differences(records, hashes))
    parts += differences(records, settings("asked")) | differences(records, settings("used"))
    texts = [front.status, *front.findings] if report_name in COMPARISONS else front.paragraphs
    assert_says(" ".join(texts), *parts)
    assert_says(report.sections["changes"].paragraph("guide"), TOLERANCE, TOLERANCE)


@on(*COMPARISONS)
def test_a_comparison_names_its_records(report, records):
    old, new = (f"{record.id} ({record.created})" for record in records)
    assert report.sections["front"].facts == [("Earlier", old), ("Later", new)]
