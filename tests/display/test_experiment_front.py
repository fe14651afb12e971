"""Page one of an experiment. Its chart of shares is checked with the other shares."""

from statistics import mean

from tests.display import trials
from tests.display.claims import covers, on
from tests.display.reading import assert_says, span
from tests.display.records import FULL_NAMES, METRICS, inline
from tests.display.studies import EXPERIMENTS
from tests.display.trials import by_condition, by_trial, share_table, truth_table, with_role

FRONTS = (*EXPERIMENTS, "rerun")


@on(*FRONTS)
def test_the_facts_and_the_score(report, record, study):
    front = report.sections["front"]
    facts = dict(front.facts)
    assert_says(facts["Trials"], len(study.trials), len(study.conditions), len(study.seeds))
    assert (facts["Scenario"], facts["Record id"]) == (study.scenario, record.id)
    scores = by_trial(study, lambda t: {"model": t.held_out_score, "constant": t.baseline_score})
    held_out, baseline = (span(means) for _, means in by_condition(scores).items())
    assert_says(front.paragraph("performance"), METRICS[study.metric], held_out, baseline)


@covers(["grid"], "front", figure="misplaced|mean distance")
def test_a_grids_chart_is_the_error_that_its_caption_names(figure, record, study):
    title, error = "Per-row error", "row_error"
    if "misplaced" in figure.caption:
        title, error = "Misplaced share", "share_error"
    series = {FULL_NAMES[m]: truth_table(study, m)[error] for m in trials.modes_of(study)}
    trials.assert_panels([figure], study, {title: series})
    trials.assert_stamp(figure, record, trials.modes_of(study))


def leader(study):
    first = trials.leaders(study)
    (name, count), *rivals = first.stack().value_counts().items()
    parts = [name, count, first.size]
    for rival, wins in rivals[:1]:
        under = [inline(method) for method in first if rival in first[method].tolist()]
        parts += [rival, wins, *(under if 2 * len(under) <= len(study.methods) else [])]
    parts += [name for name, _ in rivals if name not in with_role(study, "signal")]
    return parts + (trials.order_by_mode(study) if len(trials.modes_of(study)) == 2 else [])


def stages(study):
    def held(stages, score):
        return mean(stage.truth[score] for stage in stages)

    best, closest, last = zip(*map(trials.moments, study.trials), strict=True)
    before = sum(low.round < top.round for low, top in zip(closest, best, strict=True))
    return [
        *(held(at, score) for score in ("misattribution", "row_error") for at in (best, last)),
        *(before, len(study.trials), held(closest, "row_error")),
    ]


def mode_gap(study):
    gaps = trials.mode_gaps(study)[with_role(study, "signal", "proxy", "noise")]
    means, (proxy,) = by_condition(gaps).abs(), with_role(study, "proxy")
    parts = [proxy]
    for sizes in (means[proxy], gaps[proxy].abs()):
        parts += [sizes.max(), trials.place(study, sizes.idxmax())]
    parts += [int((gaps[proxy] > 0).sum()), len(gaps)]
    widest = means.max().idxmax()
    return parts if widest == proxy else [*parts, means[widest].max(), widest]


def handed(study, label):
    parts = []
    for word, methods in trials.families(study).items():
        means = [m for method in methods for m in by_condition(share_table(study, method)[label])]
        parts += [span(means), word]
    return parts


def noise(study):
    return [*with_role(study, "noise"), *handed(study, trials.noise_label(study))]


def proxy(study):
    (name,), method = with_role(study, "proxy"), study.methods[0]
    peak = by_condition(share_table(study, method)[name]).idxmax()
    return [name, *handed(study, name), FULL_NAMES[method], trials.place(study, peak)]


def against_truth(study):
    scores = {method: truth_table(study, method) for method in study.methods}
    parts = [p for m in trials.modes_of(study) for p in (scores[m].share_error.mean(), inline(m))]
    parts.append(scores[study.methods[0]].rank_pairs.sum())
    wrong = {method: table.rank_errors.sum() for method, table in scores.items()}
    if any(wrong.values()):
        parts += [part for method, count in wrong.items() for part in (count, inline(method))]
    return parts


FINDINGS = {
    "came first": leader,
    "best held-out round": stages,
    "two modes’ shares": mode_gap,
    "Pure noise": noise,
    "adds nothing": proxy,
    "Against the true shares": against_truth,
}


@on(*FRONTS)
def test_the_findings(report, study):
    for finding in report.sections["front"].findings:
        if finding.startswith("Moving "):  # checked with the effects of the axes
            continue
        kinds = [kind for phrase, kind in FINDINGS.items() if phrase in finding]
        assert len(kinds) == 1, f"Add this finding to FINDINGS: {finding}"
        assert_says(finding, *kinds[0](study))


def test_the_experiments_state_every_kind_of_finding(reports):
    stated = " ".join(text for name in FRONTS for text in reports(name).sections["front"].findings)
    assert [phrase for phrase in FINDINGS if phrase not in stated] == []
