"""How a review's shares move: over refits, and over boosting rounds."""

from tests.display.charts import drawn_at
from tests.display.claims import covers, on
from tests.display.reading import assert_says
from tests.display.records import METRICS, leading, shap_stamp, shares, stability_finding
from tests.display.studies import REFITTED, REVIEWS


def shown(record, names):
    by_name = {item.feature: item for item in record.study.stability.features}
    return {name: by_name[name] for name in names}


@covers(REFITTED, "stability", table="refits")
def test_the_table_of_refits(table, record, study):
    rows = [
        {
            "Feature": name,
            "Share: Mean": item.mean_share,
            "Share: Out of fold": item.out_of_fold_share,
            "Rank: Best": item.best_rank,
            "Rank: Worst": item.worst_rank,
            "Rank: Times first": item.first,
            "Interventional minus path: Points": 100 * item.mode_gap,
            "Interventional minus path: Times > 0": item.mode_gap_positive,
        }
        for name, item in shown(record, [item.name for item in study.evidence]).items()
    ]
    table.assert_rows(rows)
    assert_says(table.caption, study.stability.refits)


@covers(REFITTED, "stability", figure="Shares in the refits")
def test_the_refits_range_beside_the_models_share(figure, record, study):
    items, (panel,), refits = (
        shown(record, leading(record, 10)),
        figure.panels,
        figure.key["Refits: mean and range"],
    )
    assert panel.names == list(items)
    assert panel.points(figure.key["Reviewed model"]) == drawn_at(shares(study, items))
    drawn = (panel.points(refits), *panel.intervals(refits))
    for places, field in zip(drawn, ("mean_share", "low_share", "high_share"), strict=True):
        assert places == drawn_at({name: item[field] for name, item in items.items()})
    assert_says(figure.stamp, study.stability.refits, study.stability.rows, record.id)


@on(*REFITTED)
def test_the_summary_of_the_refits(report, study):
    section, result = report.sections["stability"], study.stability
    assert_says(section.paragraph("guide"), result.folds, result.repeats)
    scores = [METRICS[study.metric], min(result.scores), max(result.scores)]
    (summary,) = section.paragraphs
    assert_says(summary, *stability_finding(study), *scores)


@covers(REVIEWS, "stages", figure="by boosting round")
def test_the_curves_by_round(figure, record, study):
    stages, names = study.stages.checkpoints, leading(record, 5)
    scores = {"Held-out": [stage.held_out_score for stage in stages]}
    if study.data.training_rows:
        scores["Training"] = [stage.training_score for stage in stages]
    expected = {
        METRICS[study.metric]: scores,
        "Share": {name: [stage.shares[name] for stage in stages] for name in names},
        "Rank": {name: [stage.ranks[name] for stage in stages] for name in names},
    }
    for panel in figure.titled(expected):
        assert panel.references() == drawn_at([study.stages.best_round])
        assert len(panel.marks("line")) == len(expected[panel.title])
        for label, values in expected[panel.title].items():
            rounds, heights = panel.curve(figure.key[label])
            assert rounds == drawn_at([stage.round for stage in stages])
            assert heights == drawn_at(values), (panel.title, label)
    stamp = shap_stamp(study, [study.stages.mode], rows=study.stages.rows)
    assert_says(figure.stamp, *stamp, record.id)


@on(*REVIEWS)
def test_the_best_round_against_the_last(report, study):
    (summary,), last = report.sections["stages"].paragraphs, study.stages.checkpoints[-1]
    (best,) = (s for s in study.stages.checkpoints if s.round == study.stages.best_round)
    parts = [last.round]
    if best is not last:
        name = max(last.shares, key=lambda name: abs(last.shares[name] - best.shares[name]))
        scores = [METRICS[study.metric], best.held_out_score, last.held_out_score]
        parts = [best.round, *scores, last.round, name, best.shares[name], last.shares[name]]
    assert_says(summary, *parts)


@covers(REFITTED, csv="^stability.csv")
def test_the_file_of_stability(csv, study):
    csv.assert_rows(study.stability.features)


@covers(REVIEWS, csv="^stages.csv")
def test_the_file_of_stages(csv, study):
    rows = [
        {key: stage[key] for key in ("round", "training_score", "held_out_score")}
        | {"feature": name, "share": share, "rank": stage.ranks[name]}
        for stage in study.stages.checkpoints
        for name, share in stage.shares.items()
    ]
    csv.assert_rows(rows)
