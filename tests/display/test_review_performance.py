"""A review's scores, and its predictions against what was observed."""

import numpy as np

from tests.display.charts import drawn_at
from tests.display.claims import covers, on
from tests.display.reading import assert_says
from tests.display.records import METRICS, without
from tests.display.studies import REVIEWS

LOWER_IS_BETTER = ("rmse", "mae", "log_loss", "brier", "deviance")


def every_score(study):
    return [*study.scores, *study.outcomes.scores]


def interval(item):
    return {"95% interval: From": item.low, "95% interval: To": item.high}


def observed(study):
    """Page one says this, and so does the section. The same goes for the next."""
    total = max(study.outcomes.totals, key=lambda total: abs(total.predicted - total.observed))
    counts = [total.events, study.data.held_out_rows]
    opening = {
        "regression": [study.data.target],
        "binary": [*counts, study.data.target, total.label],
        "multiclass": [total.label, *counts],
    }
    return [*opening[study.model.task], total.predicted, total.observed]


def outside_folds(study):
    folds, score = study.stability.scores if study.stability else [], study.scores[0]
    if not folds or min(folds) <= score.held_out <= max(folds):
        return []
    is_better = (score.held_out < min(folds)) == (score.metric in LOWER_IS_BETTER)
    return ["better" if is_better else "worse", len(folds), min(folds), max(folds)]


@covers(REVIEWS, "performance", table="Scores")
def test_the_table_of_scores(table, study):
    rows = [
        {
            "Metric": METRICS[score.metric],
            "Better when": "lower" if score.metric in LOWER_IS_BETTER else "higher",
            "Held-out": score.held_out,
            **interval(score),
            "Constant baseline": score.baseline,
            **({"Training": score.training} if study.data.training_rows else {}),
        }
        for score in every_score(study)
    ]
    table.assert_rows(rows)


@covers(["multiclass", "binary"], "performance", table="by class")
def test_the_table_of_classes(table, study):
    totals = {total.label: total for total in study.outcomes.totals}
    rows = [
        {
            "Class": score.label,
            "Rows": score.rows,
            "Precision": score.precision,
            "Recall": score.recall,
            "One-vs-rest AUC": score.auc,
            **{
                k.title(): totals[score.label][k]
                for k in ("predicted", "observed")
                if len(totals) > 1
            },
        }
        for score in study.class_scores
    ]
    table.assert_rows(rows)


@on(*REVIEWS)
def test_the_folds_the_totals_and_the_residuals(report, study):
    (text,), found = report.sections["performance"].paragraphs, study.outcomes.residuals
    residuals = [found[level] for level in ("0.25", "0.75", "0.05", "0.95") if found]
    assert_says(text, *outside_folds(study), *observed(study), *residuals)


@covers(REVIEWS, "performance", figure="Predicted against observed")
def test_each_point_and_interval_is_a_band(figure, record, study):
    bins = study.outcomes.bins
    x, y, low, high = (
        np.array([b[k] for b in bins]) for k in ("predicted", "observed", "low", "high")
    )
    gaps = low - x, y - x, high - x
    if all(band.residuals for band in bins):
        gaps = np.array([band.residuals for band in bins]).T
    for panel, (bottom, middle, top) in zip(figure.panels, [(low, y, high), gaps], strict=True):
        points, spans = np.concatenate(panel.marks("marker")), np.array(panel.marks("line"))
        assert panel.x(points[:, 0]) == panel.x(spans[:, 0, 0]) == drawn_at(x)
        drawn = spans[:, 0, 1], points[:, 1], spans[:, 1, 1]
        for heights, values in zip(drawn, (bottom, middle, top), strict=True):
            assert panel.y(heights) == drawn_at(values)
    left, (ideal,) = figure.panels[0], figure.panels[0].marks("dashes")
    assert left.x(ideal[:, 0]) == drawn_at(left.y(ideal[:, 1]))
    label = filter(None, [study.data.positive_class])
    assert_says(figure.stamp, study.data.held_out_rows, *label, record.id)


@covers(REVIEWS, "performance", table="Predicted against observed")
def test_the_table_of_bands(table, study):
    rows = [
        {"Band": number, "Rows": b.rows, "Predicted": b.predicted, "Observed": b.observed}
        | interval(b)
        for number, b in enumerate(study.outcomes.bins, 1)
    ]
    table.assert_rows(rows)


@covers(REVIEWS, csv="^calibration.csv")
def test_the_file_of_bands(csv, study):
    bins = enumerate(study.outcomes.bins, 1)
    csv.assert_rows([{"bin": number} | without(band, "residuals") for number, band in bins])
    assert list(csv.rows[0])[:4] == ["bin", "rows", "predicted", "observed"]


@covers(REVIEWS, csv="^scores.csv")
def test_the_file_of_scores(csv, study):
    csv.assert_rows(every_score(study))


@covers(["multiclass", "binary"], csv="^class_scores.csv")
def test_the_file_of_scores_by_class(csv, study):
    csv.assert_rows(study.class_scores)
