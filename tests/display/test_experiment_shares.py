"""An experiment's set-up, its shares, and the appendix of all trials."""

from tests.display import trials
from tests.display.claims import covers, on
from tests.display.reading import assert_says
from tests.display.records import FULL_NAMES, METHODS, METRICS, without
from tests.display.studies import EXPERIMENTS
from tests.display.trials import by_condition, by_trial, rows_of, share_table, with_role

SCORES = {
    "Held-out": "held_out_score",
    "Constant baseline": "baseline_score",
    "Training": "training_score",
}


@covers(EXPERIMENTS, "performance", table="Model fit")
def test_the_table_of_scores(table, study):
    scores = by_trial(study, lambda trial: {title: trial[key] for title, key in SCORES.items()})
    table.assert_rows(rows_of(by_condition(scores)))
    assert_says(table.caption, METRICS[study.metric])


@on(*EXPERIMENTS)
def test_the_roles_and_the_counts_of_rows(report, study):
    (summary,), trial = report.sections["performance"].paragraphs, study.trials[0]
    roles = {"depends on": "signal", "contributing nothing": "proxy", "noise": "noise"}
    parts = [part for words, role in roles.items() for part in (words, *with_role(study, role))]
    assert_says(summary, *parts, trial.training_rows, "holds out", trial.held_out_rows)


@covers(EXPERIMENTS, "shares", tables="shares, as the mean over seeds")
def test_each_methods_table_of_shares(tables, study):
    for table, method in zip(tables, study.methods, strict=True):
        assert table.caption.startswith(f"{FULL_NAMES[method]}:")
        table.assert_rows(rows_of(by_condition(share_table(study, method))))


def assert_shares_drawn(figures, record):
    study = record.study
    tables = {FULL_NAMES[method]: share_table(study, method) for method in study.methods}
    tables["True share"] = share_table(study, None)
    expected = {
        title: {label: table[title] for label, table in tables.items()}
        for title in trials.tracked(study)
    }
    trials.assert_panels(figures, study, expected)
    for figure in figures:
        trials.assert_stamp(figure, record, study.methods)


@covers(["experiment", "rerun"], "front", figures="beside the true share")
def test_page_one_draws_each_trials_share_and_their_mean(figures, record):
    assert_shares_drawn(figures, record)


@covers(["grid"], "shares", figures="beside the true share")
def test_a_grid_draws_each_trials_share_and_their_mean(figures, record):
    assert_shares_drawn(figures, record)


@covers(EXPERIMENTS, "shares", table="came first")
def test_the_table_of_leaders(table, study):
    first = trials.leaders(study)
    rows = [
        {"Feature": name} | {METHODS[m]: (first[m] == name).sum() or None for m in study.methods}
        for name in first.stack().value_counts().index
    ]
    table.assert_rows(rows)
    assert_says(table.caption, len(study.trials))


@covers(EXPERIMENTS, "trials", tables="single trials")
def test_the_tables_of_all_trials(tables, study):
    columns = {
        f"{FULL_NAMES[method]}: {name}": share_table(study, method)[name]
        for method in study.methods
        for name in with_role(study, "signal", "proxy", "noise")
    }
    for table in tables:
        table.assert_rows(rows_of({key: columns.pop(key) for key in table.header if ": " in key}))
        assert_says(table.caption, len(study.trials), len(study.trials))
    assert not columns


@covers(EXPERIMENTS, csv="^importance.csv")
def test_the_file_of_importance(csv, study):
    csv.assert_rows(trials.file_rows(study, lambda trial: trial.importance))


@covers(EXPERIMENTS, csv="^trials.csv")
def test_the_file_of_trials(csv, study):
    elsewhere = ("condition", "features", "importance", "truth", "stages", "verdicts")
    csv.assert_rows(trials.file_rows(study, lambda trial: [without(trial, *elsewhere)]))
