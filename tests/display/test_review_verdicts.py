"""The evidence behind a review's verdicts."""

import pytest

from tests.display.charts import drawn_at
from tests.display.claims import covers, on
from tests.display.reading import assert_says
from tests.display.records import METRICS, evidence, leading, listed, shuffle_stamp, spoken
from tests.display.studies import REFITTED, REVIEWS
from tests.display.test_review_selection import limit_in

TITLES = {"shuffle": "Shuffled, in the reviewed model", "refit": "Dropped, in a refit"}
ENDS = {"value": "Loss", "low": "At least", "high": "At most"}


def metrics(study):
    """Of each test that was made."""
    refit = {"refit": METRICS[study.drop_design.metric]} if study.drop_design else {}
    return {"shuffle": METRICS[study.verdict_metric], **refit}


def cells(study, item):
    row = {"Verdict": spoken(item.verdict)}
    for test, metric in metrics(study).items():
        heading = {"shuffle": "Shuffled", "refit": "Refitted without"}[test]
        for end, title in ENDS.items():
            joint = item.together if (test, end) == ("refit", "high") else None
            row[f"{heading} ({metric}): {title}"] = (item[test] or joint or {}).get(end)
    return row


@covers(REVIEWS, "verdicts", table="The evidence")
def test_the_table_of_features(table, record, study):
    names = leading(record)
    items = sorted(
        study.evidence, key=lambda e: e.name not in names and e.verdict in ("no_evidence", "unused")
    )
    rows = [{"Feature": item.name, **cells(study, item)} for item in items]
    if any(item.stand_ins for item in items):
        for row, item in zip(rows, items, strict=True):
            row["Likely stand-ins"] = " and ".join(item.stand_ins[:2])
    table.assert_rows(rows)


@covers(REVIEWS, "verdicts", table="named features")
def test_the_table_of_groups(table, study):
    groups = sorted(study.groups, key=lambda group: -group.shuffle.value)
    table.assert_rows([{"Group": tuple(group.members), **cells(study, group)} for group in groups])


@covers(REVIEWS, "verdicts", figure="loss of (held-out )?score")
def test_each_point_and_interval_is_under_its_own_test(figure, record, study):
    names, design = leading(record), study.drop_design
    panels = figure.titled(TITLES[test] for test in metrics(study))
    for (test, metric), panel in zip(metrics(study).items(), panels, strict=True):
        effects = {item.name: item[test] for item in evidence(study, names) if item[test]}
        assert panel.names == names
        assert panel.axis_labels == [f"Score lost ({metric})"]
        assert panel.references() == drawn_at([design.margin] if test == "refit" else [])
        for places, end in zip((panel.points(), *panel.intervals()), ENDS, strict=True):
            assert places == drawn_at({name: effect[end] for name, effect in effects.items()})
    refits = [design.folds, design.scored_rows] if design else []
    assert_says(figure.stamp, *shuffle_stamp(study), *refits, 1 - study.alpha, record.id)


@on(*REFITTED)
def test_the_design_and_the_fidelity_of_refits(report, study):
    section, refit, design = report.sections["verdicts"], study.refit, study.drop_design
    assert_says(section.paragraph("guide"), 1 - study.alpha)
    (held_out,) = (score.held_out for score in study.scores if score.metric == study.metric)
    assert refit.score == pytest.approx(held_out) and not refit.shortened
    folds = [design.learned_rows, design.folds, design.scored_rows]
    margin = [design.margin, METRICS[design.metric], design.margin / design.gain]
    assert_says(section.paragraphs[-1], *folds, *margin, refit.training_rows, "same predictions")


def with_verdict(items, verdict):
    return [item for item in items if item.verdict == verdict]


def needed(study):
    items = sorted(with_verdict(study.evidence, "needed"), key=lambda item: -item.refit.value)
    return [*listed([item.name for item in items]), "needed"]


def replaceable(study):
    names, design = [e.name for e in with_verdict(study.evidence, "replaceable")], study.drop_design
    return names and [*listed(names), "replaceable", design.margin, METRICS[design.metric]]


def joint_shuffle(text, study):
    shuffle = study.no_evidence.shuffle
    loss = shuffle.value if shuffle.low > 0 else limit_in(text, "lose at most", shuffle.high)
    return [loss, METRICS[study.verdict_metric]]


def joint_refit(text, study):
    refit, metric = study.no_evidence.refit, METRICS[study.drop_design.metric]
    if refit.high <= 0:
        return ["improved", metric, -refit.value]
    if refit.value <= 0:
        return ["no loss", limit_in(text, "any loss is at most", refit.high), metric]
    return [refit.value, metric, limit_in(text, "and at most", refit.high)]


@on(*REFITTED)
def test_the_summary_and_the_joint_tests(report, study):
    section, metric = report.sections["verdicts"], METRICS[study.drop_design.metric]
    summary, parts = " ".join(section.items), needed(study)
    alone = {item.name for item in with_verdict(study.evidence, "needed")}
    groups = [g for g in with_verdict(study.groups, "needed") if not alone & set(g.members)]
    for group in sorted(groups, key=lambda group: -group.refit.value)[:1]:
        parts += [*group.members, group.refit.value, metric]
    parts += replaceable(study)
    if items := with_verdict(study.evidence, "undecided"):
        limit = limit_in(summary, "at most", max((e.refit or e.together).high for e in items))
        parts += [*(item.name for item in items), "undecided", limit, metric]
    assert_says(summary, *parts)
    if joint := study.no_evidence:
        text = section.paragraphs[0]
        assert_says(
            text, len(joint.members), *joint_shuffle(text, study), *joint_refit(text, study)
        )


def file_row(item, *details):
    row = {key: item[key] for key in ("verdict", "stand_ins", *details)}
    for test in TITLES:
        for field in ("value", "low", "high", "detectable"):
            row[f"{test}_{field}"] = item[test] and item[test][field]
    return row | {"shuffle_spread": item.shuffle.spread}


@covers(REVIEWS, csv="^verdicts.csv")
def test_the_file_of_verdicts(csv, study):
    def joint(item):
        return {
            f"together_{key}": item.together and item.together[key] for key in ("features", "high")
        }

    csv.assert_rows(
        [{"feature": e.name, **file_row(e, "group"), **joint(e)} for e in study.evidence]
    )


@covers(REVIEWS, csv="^groups.csv")
def test_the_file_of_groups(csv, study):
    csv.assert_rows(
        [{"group": g.name, **file_row(g, "members", "association")} for g in study.groups]
    )
