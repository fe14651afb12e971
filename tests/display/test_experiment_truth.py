"""An experiment's methods against the truth, at the end of training and along it."""

import math
from statistics import mean, median

from tests.display import trials
from tests.display.charts import drawn_at
from tests.display.claims import covers
from tests.display.reading import assert_says
from tests.display.records import FULL_NAMES, METRICS, MODES, without
from tests.display.studies import EXPERIMENTS
from tests.display.trials import truth_table

ERRORS = {
    "Misattribution": "misattribution",
    "Misplaced share": "share_error",
    "Per-row error": "row_error",
}


@covers(EXPERIMENTS, "truth", table="distance from the truth")
def test_the_table_of_distances(table, study):
    rows = []
    for method in study.methods:
        scores = truth_table(study, method)
        row = {title: scores[error].mean() for title, error in ERRORS.items()}
        row["Pairs out of order"] = (scores.rank_errors.sum(), scores.rank_pairs.sum())
        absent = {} if method in MODES else {"Per-row error": None}
        rows.append({"Method": FULL_NAMES[method]} | row | absent)
    table.assert_rows(rows)


@covers(EXPERIMENTS, "truth", figures="distance from the truth")
def test_each_trials_distance_is_drawn(figures, record, study):
    expected = {
        title: {FULL_NAMES[method]: truth_table(study, method)[error] for method in study.methods}
        for title, error in ERRORS.items()
    }
    trials.assert_panels(figures, study, expected)
    for figure in figures:
        trials.assert_stamp(figure, record, study.methods)


def conditions(study):
    return {
        condition.rho: [trial for trial in study.trials if trial.condition == index]
        for index, condition in enumerate(study.conditions)
    }


@covers(["experiment"], "stages", figure="by boosting round")
def test_the_mean_curves_and_their_marks_at_the_best_round(figure, record, study):
    readings = {
        f"Held-out {METRICS[study.metric]}": lambda stage: stage.held_out_score,
        "Misattribution": lambda stage: stage.truth.misattribution,
        "Per-row error": lambda stage: stage.truth.row_error,
    }
    for rho, seeds in conditions(study).items():
        colour, best = figure.key[f"rho {rho}"], median(trial.best_round for trial in seeds)
        stages = [{stage.round: stage for stage in trial.stages} for trial in seeds]
        rounds = sorted(set(stages[0]).intersection(*stages))
        for panel, read in zip(figure.titled(readings), readings.values(), strict=True):
            x, heights = panel.curve(colour)
            assert x == drawn_at(rounds)
            assert heights == drawn_at([mean(read(at[n]) for at in stages) for n in rounds])
            ((marker,),) = panel.marks("marker", colour)
            assert panel.x(marker[0]) == drawn_at(
                min(rounds, key=lambda n: abs(math.log(n / best)))
            )
    assert_says(figure.caption, len(study.conditions), len(study.conditions))
    trials.assert_stamp(figure, record, [study.stage_mode])


@covers(["experiment"], "stages", table="The median round")
def test_the_table_of_stages(table, study):
    rows = []
    for rho, seeds in conditions(study).items():
        moments = zip(*map(trials.moments, seeds), strict=True)
        row = {"rho": rho}
        for when, stages in zip(("Best", "Closest", "Last"), moments, strict=True):
            row[f"Round: {when}"] = median(stage.round for stage in stages)
            row[f"Misattribution: {when}"] = mean(stage.truth.misattribution for stage in stages)
            row[f"Per-row error: {when}"] = mean(stage.truth.row_error for stage in stages)
        rows.append(without(row, "Round: Last", "Misattribution: Closest"))
    table.assert_rows(rows)


@covers(EXPERIMENTS, csv="^truth.csv")
def test_the_file_of_true_shares(csv, study):
    csv.assert_rows(trials.file_rows(study, lambda trial: trial.features))


@covers(EXPERIMENTS, csv="^truth_scores.csv")
def test_the_file_of_distances(csv, study):
    csv.assert_rows(trials.file_rows(study, lambda trial: trial.truth))


@covers(["experiment"], csv="^stages.csv")
def test_the_file_of_stages(csv, study):
    def flat(stage):
        return without(stage, "truth") | {f"truth.{key}": v for key, v in stage.truth.items()}

    csv.assert_rows(trials.file_rows(study, lambda trial: map(flat, trial.stages)))
