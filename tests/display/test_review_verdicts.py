"""The evidence behind a review's verdicts."""

from tests.display.charts import drawn_at
from tests.display.claims import covers, on
from tests.display.reading import assert_says
from tests.display.records import METRICS, evidence, leading, shuffle_stamp, spoken
from tests.display.studies import REFITTED, REVIEWS

HEADINGS = {"shuffle": "Shuffled", "refit": "Refitted without"}
TITLES = {"shuffle": "Shuffled, in the reviewed model", "refit": "Dropped, in a refit"}


def made(study):
    return ["shuffle", "refit"] if study.refit else ["shuffle"]


def cells(study, item):
    row = {"Verdict": spoken(item.verdict)}
    for test in made(study):
        effect, heading = item[test], HEADINGS[test]
        row[f"{heading}: Loss"] = effect and effect.value
        row[f"{heading}: Margin"] = effect and effect.value - effect.low
        row[f"{heading}: Detectable"] = effect and effect.detectable
    return row


@covers(REVIEWS, "verdicts", table="The evidence")
def test_the_table_of_features(table, record, study):
    names = leading(record)
    items = [
        item
        for item in study.evidence
        if item.name in names or item.verdict not in ("no_evidence", "unused")
    ]
    rows = [{"Feature": item.name, **cells(study, item)} for item in items]
    if any(item.stand_ins for item in items):
        for row, item in zip(rows, items, strict=True):
            row["Likely stand-ins"] = ", ".join(item.stand_ins[:2])
    table.assert_rows(rows)
    assert_says(table.caption, METRICS[study.verdict_metric], len(items), len(study.evidence))


@covers(REVIEWS, "verdicts", table="dropped together")
def test_the_table_of_groups(table, study):
    groups = sorted(study.groups, key=lambda group: -group.shuffle.value)
    table.assert_rows([{"Group": tuple(group.members), **cells(study, group)} for group in groups])
    assert_says(table.caption, len(groups), len(groups))


@covers(REVIEWS, "verdicts", figure="loss of held-out score")
def test_each_point_and_interval_is_under_its_own_test(figure, record, study):
    names = leading(record)
    panels = figure.titled(TITLES[test] for test in made(study))
    for test, panel in zip(made(study), panels, strict=True):
        effects = {item.name: item[test] for item in evidence(study, names) if item[test]}
        assert panel.names == names
        assert panel.axis_labels == [f"Score lost ({METRICS[study.verdict_metric]})"]
        drawn = zip((panel.points(), *panel.intervals()), ("value", "low", "high"), strict=True)
        for places, field in drawn:
            assert places == drawn_at({name: effect[field] for name, effect in effects.items()})
    refits = [study.refit.training_rows] if study.refit else []
    assert_says(figure.stamp, *shuffle_stamp(study), *refits, 1 - study.alpha, record.id)


@on(*REFITTED)
def test_the_confidence_and_the_fidelity_of_refits(report, study):
    section, refit = report.sections["verdicts"], study.refit
    assert_says(section.paragraph("guide"), 1 - study.alpha)
    (held_out,) = (score.held_out for score in study.scores if score.metric == study.metric)
    dropped = sum(item.refit is not None for item in study.evidence)
    scores = [refit.score, METRICS[study.metric], held_out, refit.mean_difference]
    (note,) = section.paragraphs
    assert_says(note, refit.training_rows, *scores, dropped, len(study.evidence))


def file_row(item, *details):
    row = {key: item[key] for key in ("verdict", "stand_ins", *details)}
    for test in HEADINGS:
        for field in ("value", "low", "high", "detectable"):
            row[f"{test}_{field}"] = item[test] and item[test][field]
    return row | {"shuffle_spread": item.shuffle.spread}


@covers(REVIEWS, csv="^verdicts.csv")
def test_the_file_of_verdicts(csv, study):
    csv.assert_rows([{"feature": e.name, **file_row(e, "group")} for e in study.evidence])


@covers(REVIEWS, csv="^groups.csv")
def test_the_file_of_groups(csv, study):
    csv.assert_rows(
        [{"group": g.name, **file_row(g, "members", "association")} for g in study.groups]
    )
