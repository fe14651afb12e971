"""Where an experiment's methods part: the two modes, and the features that contribute nothing."""

from tests.display import trials
from tests.display.claims import covers, on
from tests.display.reading import assert_says, span
from tests.display.records import FULL_NAMES, METHODS, MODES
from tests.display.studies import EXPERIMENTS
from tests.display.trials import by_condition, mode_gaps, rows_of, share_table, with_role


@on("experiment")
def test_the_summary_of_the_modes(report, study):
    (summary,) = report.sections["modes"].paragraphs
    row_gaps = by_condition(trials.by_trial(study, lambda trial: trial.row_gap))
    assert_says(summary, *trials.order_by_mode(study), span(row_gaps))


@covers(["experiment"], "modes", figure="Interventional share minus path-dependent")
def test_each_trials_gap_is_drawn_with_its_sign(figure, record, study):
    expected = {title: {"": mode_gaps(study)[title]} for title in trials.tracked(study)}
    trials.assert_panels([figure], study, expected)
    trials.assert_stamp(figure, record, MODES)


@covers(["experiment"], "modes", table="The largest gap")
def test_the_table_of_largest_gaps(table, study):
    rows = []
    for label, gaps in mode_gaps(study)[trials.tracked(study)].items():
        row = {"Feature": label, "Interventional gives more": ((gaps > 0).sum(), len(gaps))}
        for heading, values in (("By seed means", by_condition(gaps)), ("In one trial", gaps)):
            row[f"{heading}: Gap"] = values.abs().max()
            row[f"{heading}: Where"] = trials.place(study, values.abs().idxmax())
        for mode in MODES:
            row[f"In one trial: {METHODS[mode]}"] = share_table(study, mode)[label][
                gaps.abs().idxmax()
            ]
        rows.append(row)
    table.assert_rows(rows)


@covers(["experiment"], "modes", table="Interventional share minus path-dependent")
def test_the_table_of_gaps_by_condition(table, study):
    table.assert_rows(rows_of(by_condition(mode_gaps(study)[trials.tracked(study)])))


@on(*EXPERIMENTS)
def test_the_ranges_of_the_noise(report, study):
    (summary,), parts = report.sections["misattribution"].paragraphs, []
    for word, methods in trials.families(study).items():
        shares = [share_table(study, method)[trials.noise_label(study)] for method in methods]
        parts += [word, *with_role(study, "noise")]
        parts += [span([m for share in shares for m in by_condition(share)]), "by condition"]
        parts += [span([value for share in shares for value in share]), "by trial"]
    assert_says(summary, *parts)


@covers(EXPERIMENTS, "misattribution", table="The range of each share")
def test_the_table_of_ranges(table, study):
    rows = []
    for label in [*with_role(study, "proxy"), trials.noise_label(study)]:
        for method in study.methods:
            shares = share_table(study, method)[label]
            row = {"Feature": label, "Method": FULL_NAMES[method]}
            for heading, values in (("By condition", by_condition(shares)), ("By trial", shares)):
                row[f"{heading}: Lowest"], row[f"{heading}: Highest"] = span(values)
            rows.append(row | {"Exactly 0": ((shares == 0).sum(), len(shares))})
    table.assert_rows(rows)


@covers(EXPERIMENTS, "misattribution", table="The total share")
def test_the_table_of_noise_by_condition(table, study):
    label = trials.noise_label(study)
    means = {method: by_condition(share_table(study, method)[label]) for method in study.methods}
    columns = {f"Share: {METHODS[method]}": values for method, values in means.items()}
    for other in means.keys() & {"tree_path_dependent", "permutation"}:
        gaps = (means["interventional"] - means[other]).abs()
        columns[f"Gap between interventional and: {METHODS[other]}"] = gaps
    table.assert_rows(rows_of(columns))
    assert_says(table.caption, *with_role(study, "noise"))
