"""Page one of a review."""

from tests.display.charts import drawn_at
from tests.display.claims import covers, on
from tests.display.reading import assert_says
from tests.display.records import (
    FULL_NAMES,
    METRICS,
    MODES,
    evidence,
    inline,
    leading,
    listed,
    modes_finding,
    shap_stamp,
    shares,
    spoken,
    stability_finding,
)
from tests.display.studies import REVIEWS

FRONTS = (*REVIEWS, "retrained")


@covers(FRONTS, "front", figure="leading features")
def test_each_bar_is_its_features_share(figure, record, study):
    names, (panel,) = leading(record, 10), figure.panels
    assert panel.names == names
    for mode in MODES:
        assert panel.lengths(figure.key[FULL_NAMES[mode]]) == drawn_at(shares(study, names, mode))
    assert len(panel.marks("area")) == len(MODES) * len(names)
    assert_says(figure.caption, len(names), len(study.evidence))
    assert_says(figure.stamp, *shap_stamp(study, MODES), record.id)


@covers(FRONTS, "front", figure="leading features")
def test_each_bar_has_its_verdict_beside_it_and_in_the_description(figure, record, study):
    items, (panel,) = evidence(study, leading(record, 10)), figure.panels
    tags = {panel.row_at(text.y): text.text for text in panel.texts if text.x > panel.right}
    assert tags == {item.name: spoken(item.verdict) for item in items}
    share = shares(study, tags)
    parts = [part for e in items for part in (e.name, share[e.name], spoken(e.verdict))]
    stamp = [*shap_stamp(study, MODES), record.id]
    assert_says(figure.description, len(items), len(study.evidence), *parts, *stamp)


@covers(FRONTS, "front", figure="leading features")
def test_the_noise_line_is_where_its_label_says(figure, study):
    line = [study.noise_line.share] if study.noise_line else []
    assert figure.panels[0].references() == drawn_at(line)
    assert_says(" ".join(figure.key), *line)


@on(*FRONTS)
def test_the_facts_and_the_score(report, record, study):
    front, data = report.sections["front"], study.data
    facts = dict(front.facts)
    assert_says(facts["Held-out rows"], data.held_out_rows)
    assert facts["Target"] == " = ".join(filter(None, [data.target, data.positive_class]))
    assert (facts["Date"], facts["Record id"]) == (record.created, record.id)
    (score,) = (score for score in study.scores if score.metric == study.metric)
    parts = [METRICS[study.metric], score.held_out, score.baseline, "constant"]
    training = [] if score.training is None else [score.training, "training"]
    (reconciled,) = (check.facts.rows for check in record.checks if check.code == "reconciled")
    assert_says(front.paragraph("performance"), *parts, *training, reconciled)


@on(*FRONTS)
def test_the_findings(report, study):
    kinds = (attributed, needed, replaceable, relied_on, without_evidence)
    expected = [
        parts for kind in (*kinds, modes_finding, stability_finding) if (parts := kind(study))
    ]
    findings = report.sections["front"].findings
    assert len(findings) == min(len(expected), 5)
    for finding, parts in zip(findings, expected, strict=False):
        assert_says(finding, *parts)


def test_the_reviews_give_every_verdict(reports):
    given = {item.verdict for name in REVIEWS for item in reports(name).record.study.evidence}
    assert given == {"needed", "replaceable", "relied_on", "no_evidence", "unused"}


def with_verdict(items, verdict):
    return [item for item in items if item.verdict == verdict]


def counted(items):
    return "one" if len(items) == 1 else len(items)


def names_of(items):
    return listed([item.name for item in items])


def attributed(study):
    share = shares(study, [item.name for item in study.evidence])
    largest = sorted(share.items(), key=lambda pair: -pair[1])[:3]
    return [inline(study.attribution.mode), *(part for pair in largest for part in pair)]


def needed(study):
    if not study.refit:
        return None
    metric = METRICS[study.verdict_metric]
    items, groups = (
        sorted(with_verdict(items, "needed"), key=lambda item: -item.refit.value)
        for items in (study.evidence, study.groups)
    )
    parts = [
        counted(items),
        "needed",
        *names_of(items),
        items[0].name,
        items[0].refit.value,
        metric,
    ]
    for group in groups:
        if not set(group.members) & {item.name for item in items}:
            return [*parts, *group.members, "group", group.refit.value, metric]
    return parts


def replaceable(study):
    if not (items := with_verdict(study.evidence, "replaceable")):
        return None
    first = max(items, key=lambda item: item.shuffle.value)
    parts = [counted(items), "replaceable", *names_of(items), "Shuffling", first.name]
    parts += [first.shuffle.value, METRICS[study.verdict_metric], "refitting"]
    if first.refit.high < 0:
        return [*parts, "improved", -first.refit.value, *first.stand_ins]
    return [*parts, first.refit.value, *(first.stand_ins or [first.refit.detectable])]


def relied_on(study):
    items = with_verdict(study.evidence, "relied_on")
    return items and ["Shuffling", len(items), *names_of(items)]


def without_evidence(study):
    items, unused = (with_verdict(study.evidence, verdict) for verdict in ("no_evidence", "unused"))
    names, parts = [item.name for item in items], []
    if items:
        share, missed = sum(shares(study, names).values()), max(e.shuffle.detectable for e in items)
        parts += [counted(items), share, missed, METRICS[study.verdict_metric]]
        hidden = [g for g in study.groups if g.shuffle.low > 0 and set(g.members) <= set(names)]
        parts += hidden[0].members if hidden else []
    return [*parts, "never", *names_of(unused)] if unused else parts
