"""The sections that close every record's report: checks, limits and method."""

import json
from numbers import Real

from tests.display.claims import covers, on
from tests.display.pages import text_of
from tests.display.reading import NUMBER, assert_says, shows
from tests.display.records import FULL_NAMES, METHODS, METRICS
from tests.display.studies import EXPERIMENTS, REBUILT, REVIEWS

STUDIES = (*REVIEWS, *EXPERIMENTS)
# The facts in the order of the sentence, where two of them could be taken for each other.
FACT_ORDER = {
    "weak_model": ("held_out", "baseline"),
    "overfit": ("training", "held_out"),
    "refit_mismatch": ("refit", "held_out"),
}


def assert_message(text, checks):
    """Every number is a fact of the check, and the feature and the metric are the check's own."""
    numbers = NUMBER.findall(text)
    facts = [value for check in checks for value in check.facts.values() if isinstance(value, Real)]
    assert [n for n in numbers if not any(shows(n, fact) for fact in facts)] == [], text
    first = checks[0]
    assert all(check.feature in text for check in checks if check.feature)
    if first.code in FACT_ORDER and first.status != "skipped":
        assert METRICS[first.facts.metric] in text
        assert_says(text, *(first.facts[key] for key in FACT_ORDER[first.code]))


@covers(STUDIES, "checks", table="Every check")
def test_the_table_of_checks(table, record):
    ordered = sorted(record.checks, key=lambda c: ["warning", "passed", "skipped"].index(c.status))
    alike = {}
    for check in ordered:
        key = check.reason if check.status == "skipped" else check.code
        alike.setdefault((check.status, key), []).append(check)
    assert table.header == ["Check", "Code", "Status", "Result"]
    for row, checks in zip(table.rows, alike.values(), strict=True):
        assert row["Code"].split(", ") == list({check.code: None for check in checks})
        assert row["Status"] == checks[0].status
        assert_message(row["Result"], checks)


@on("binary")
def test_a_reason_for_skipping_is_given_once(report, record, study):
    reason = "No training rows were given."
    assert sum(check.reason == "no_training_data" for check in record.checks) > 2
    assert sum(skipped.reason == "no_training_data" for skipped in study.skipped) > 2
    for name in ("checks", "limits"):
        assert text_of(report.sections[name].element).count(reason) == 1


@on(*REVIEWS)
def test_the_audit_passes_only_with_every_mode_audited(record, study):
    (audit,) = (check for check in record.checks if check.code == "shap_audit")
    audited = {
        item.mode: item.audit_by for item in record.exactness if item.audit_error is not None
    }
    assert audit.status == "passed"
    assert study.attribution.mode in audited
    # shap misreads a category in the interventional mode, and the message must not credit it.
    assert (audited["interventional"], audit.facts.by) == ("enumeration", "both")


@on(*STUDIES, *REBUILT)
def test_page_one_counts_the_checks(report, record):
    warned, passed, skipped = (
        len({check.code for check in record.checks if check.status == status})
        for status in ("warning", "passed", "skipped")
    )
    parts = [warned or "No check", "warning", passed, "passed"]
    assert_says(report.sections["front"].status, *parts, *([skipped, "skipped"] * bool(skipped)))


@covers(STUDIES, "checks", table="How exact")
def test_the_table_of_exactness(table, record):
    library, shap = "Sum, against the library’s prediction", "Values, against the audit"
    rows = [
        {
            "Mode": FULL_NAMES[item.mode],
            f"{library}: Rows": item.rows,
            f"{library}: Largest difference": item.additivity_error,
            f"{shap}: Rows": None if item.audit_error is None else item.audit_rows,
            f"{shap}: Largest difference": item.audit_error,
        }
        for item in record.exactness
    ]
    table.assert_rows(rows)


@on(*STUDIES)
def test_the_limits_count_the_rows_or_the_seeds(report, study):
    count = len(study.seeds) if study.kind == "experiment" else study.data.held_out_rows
    alpha = [study.alpha] if study.kind == "review" else []
    assert_says(" ".join(report.sections["limits"].items), count, *alpha)


@on(*REVIEWS)
def test_the_limits_speak_of_refits_only_if_there_are_any(report, study):
    text = " ".join(report.sections["limits"].items)
    assert ("A refit’s upper bound" in text) == bool(study.drop_design)
    assert ("do not cover the randomness of training" in text) == (not study.drop_design)


@on(*REVIEWS, *EXPERIMENTS)
def test_only_a_review_asks_for_a_decision(report, study):
    assert ("signoff" in report.sections) == (study.kind == "review")
    if study.kind == "review":
        choices = dict(report.sections["signoff"].facts)["Decision"].split("□")[1:]
        assert [*map(str.strip, choices)] == ["Approve", "Approve with conditions", "Reject"]


def typed(value):
    """The names and numbers of a setting, in order."""
    if isinstance(value, dict):
        return tuple(part for key, item in value.items() for part in (key, *typed(item)))
    if isinstance(value, list):
        return tuple(part for item in value for part in typed(item))
    return (json.dumps(value) if value is None or isinstance(value, bool) else value,)


def as_used(setting):
    return ("none",) if setting.used in (None, [], {}) else typed(setting.used)


@covers(STUDIES, "method", table="Settings")
def test_every_setting_is_in_the_table_or_among_the_defaults(table, report, record):
    keys = {row["Setting"] for row in table.rows}
    rows = [
        {
            "Setting": setting.key,
            "As asked": "default" if setting.asked is None else typed(setting.asked),
            "As used": as_used(setting),
        }
        for setting in record.settings
        if setting.key in keys or setting.asked is not None
    ]
    table.assert_rows(rows)
    defaults, facts = {}, dict(report.sections["method"].facts)
    for setting in record.settings:
        if setting.key not in keys:
            group, _, key = setting.key.rpartition(".")
            defaults.setdefault(f"[{group}]" if group else "", []).extend([key, *as_used(setting)])
    for group, parts in defaults.items():
        assert_says(facts[group], *parts)


@on(*STUDIES)
def test_the_versions_and_hashes(report, record):
    facts = report.sections["method"].facts
    assert_says(dict(facts)["Versions"], *typed(record.versions))
    hashes = [value for label, value in facts if label == "SHA-256"]
    assert hashes == [source.sha256 for source in record.inputs]


@on(*REVIEWS)
def test_the_models_size_and_base_values(report, study):
    facts, model = dict(report.sections["method"].facts), study.model
    assert_says(facts["Size"], model.trees, model.leaves, model.rounds, model.rounds_stored)
    bases = {METHODS[mode].lower(): v for mode, v in study.attribution.base_values.items()}
    assert_says(facts["Base values"], *typed(bases))
    assert_says(facts["Parameters"], *typed(model.params))


@covers(STUDIES, csv="^checks.csv")
def test_the_file_of_checks(csv, record):
    rows = []
    for row, check in zip(csv.rows, record.checks, strict=True):
        assert_message(row["message"], [check])
        fields = {key: check[key] for key in ("code", "status", "feature")}
        rows.append(fields | {"message": row["message"]})
    csv.assert_rows(rows)


@covers(STUDIES, csv="^exactness.csv")
def test_the_file_of_exactness(csv, record):
    csv.assert_rows(record.exactness)


@covers(STUDIES, csv="^settings.csv")
def test_the_file_of_settings(csv, record):
    csv.assert_rows(record.settings)
