import pytest

from reportgen.comparison.compare import compare
from reportgen.errors import ConfigError, RecordError
from reportgen.record.common import Check
from tests.record.samples import SHARES, evidence, experiment, input_file, review

MOVED = {"a": 0.5, "b": 0.4, "c": 0.1}


def counted(comparison):
    assert comparison.agree == (not any(m.counts for m in comparison.movements))
    return [(m.kind, m.subject) for m in comparison.movements if m.counts]


def listed(comparison):
    return [(change.kind, change.subject) for change in comparison.changes]


@pytest.mark.parametrize("make", [review, experiment])
def test_new_versions_alone_leave_the_results_in_agreement(make):
    found = compare(make(), make(versions={"shap": "0.54.0", "xgboost": "3.4"}, title="New"))
    assert found.agree and found.movements == [] and found.causes == ["versions"]
    assert [(c.subject, c.old, c.new) for c in found.changes] == [
        ("shap", "0.51.0", "0.54.0"),
        ("xgboost", None, "3.4"),
    ]


def test_a_share_counts_only_beyond_its_tolerance():
    new = review({"a": 0.604, "b": 0.306, "c": 0.09})
    found = compare(review(), new)
    assert counted(found) == [("share", "c"), ("share", "b")]
    assert found.movements[2].subject == "a" and found.causes == []
    assert found.largest_share_change == pytest.approx(0.01)
    assert compare(review(), new, share_tolerance=0.02).agree


def test_a_tolerance_of_zero_sees_the_last_digit():
    new = review(SHARES | {"c": 0.1 + 1e-15})
    assert compare(review(), new).movements == []
    assert counted(compare(review(), new, share_tolerance=0)) == [("share", "c")]


def test_a_new_leader_or_verdict_counts_at_any_tolerance():
    old = review({"a": 0.5001, "b": 0.4999})
    new = review({"a": 0.4999, "b": 0.5001}, verdicts={"a": "replaceable"})
    found = compare(old, new, share_tolerance=1, score_tolerance=1)
    assert [(m.kind, m.old, m.new) for m in found.movements if m.counts] == [
        ("leader", "a", "b"),
        ("verdict", "needed", "replaceable"),
    ]


def test_a_swap_of_near_ties_is_listed_and_does_not_count():
    found = compare(
        review({"a": 0.8, "b": 0.101, "c": 0.099}), review({"a": 0.8, "b": 0.099, "c": 0.101})
    )
    assert found.agree
    assert {m.subject for m in found.movements if m.kind == "rank"} == {"b", "c"}


def test_groups_are_matched_by_their_members():
    old = review(groups=[evidence("1", "needed", "ab")])
    assert compare(old, review(groups=[evidence("2", "needed", "ba")])).agree
    new = review(groups=[evidence("1", "replaceable", "ab")])
    assert counted(compare(old, new)) == [("verdict", "a + b")]


@pytest.mark.parametrize(
    ("metric", "old", "new", "agree"),
    [
        ("r2", 0.01, 0.014, True),
        ("r2", 0.8, 0.81, False),
        ("log_loss", 0.01, 0.014, True),
        ("rmse", 2000, 2009, True),
        ("rmse", 2e-12, 3e-12, False),
        ("mae", 0, 0, True),
    ],
)
def test_scores_in_the_targets_unit_have_a_relative_tolerance(metric, old, new, agree):
    assert compare(review(scores={metric: old}), review(scores={metric: new})).agree == agree


@pytest.mark.parametrize(
    ("old", "new", "agree"),
    [("passed", "warning", False), ("warning", "skipped", False), ("passed", "skipped", True)],
)
def test_a_warning_that_comes_or_goes_counts(old, new, agree):
    found = compare(*(review(checks=[Check(code="x", status=s, feature="a")]) for s in (old, new)))
    assert found.agree == agree
    assert [(m.subject, m.feature, m.old, m.new) for m in found.movements] == [("x", "a", old, new)]


def test_a_feature_in_one_record_only_counts_even_without_a_share():
    assert counted(compare(review(), review(SHARES | {"d": 0}))) == [("feature", "d")]


@pytest.mark.parametrize(
    ("inputs", "kind", "causes"),
    [
        ([input_file("data", "other", "other")], "input", ["data"]),
        ([input_file("data", "other", "content")], "input_resaved", []),
        ([input_file("data", "file", "other")], "input_reread", []),
        ([], "input", ["data"]),
    ],
)
def test_an_edit_is_told_from_a_file_saved_or_read_another_way(inputs, kind, causes):
    found = compare(review(inputs=[input_file("data", "file", "content")]), review(inputs=inputs))
    assert listed(found) == [(kind, "data")] and found.causes == causes


@pytest.mark.parametrize(
    ("setting", "model", "kinds", "causes"),
    [
        ((50, 50), "1", ["setting_asked", "setting_used"], ["settings"]),
        ((100, 100), "1", ["setting_asked"], []),
        ((None, 50), "1", ["setting_used"], ["settings"]),
        ((None, 50), "2", ["input", "setting_used"], ["model"]),
        ((50, 50), "2", ["input", "setting_asked", "setting_used"], ["model", "settings"]),
    ],
)
def test_a_setting_is_a_cause_only_if_it_took_effect_by_itself(setting, model, kinds, causes):
    old = review(settings={"rows": (None, 100)}, inputs=[input_file("model", "1", "1")])
    new = review(settings={"rows": setting}, inputs=[input_file("model", model, model)])
    found = compare(old, new)
    assert [change.kind for change in found.changes] == kinds and found.causes == causes


def test_trials_are_matched_by_condition_and_seed_not_by_position():
    def shares(condition, seed):
        return MOVED if (condition["rho"], seed) == (0.9, 1) else SHARES

    shuffled = experiment([{"rho": 0.9}, {"rho": 0}], (1, 0), shares)
    assert compare(experiment(shares=shares), shuffled).movements == []
    found = compare(experiment(), shuffled)
    assert {m.trial for m in found.movements} == {"rho=0.9, seed=1"}
    assert (found.shares[0].old, found.shares[0].new) == pytest.approx((0.6, 0.575))


@pytest.mark.parametrize("seeds", [(0, 1, 2), (2, 3)])
def test_other_seeds_are_compared_by_their_means(seeds):
    assert compare(experiment(), experiment(seeds=seeds)).agree
    new = experiment(seeds=seeds, shares=lambda _, seed: MOVED if seed == 2 else SHARES)
    found = compare(experiment(), new)
    assert {m.trial for m in found.movements if m.counts} == {"rho=0", "rho=0.9"}
    assert len(found.shares) == 3


@pytest.mark.parametrize(
    ("larger", "lost"),
    [
        (experiment([{"rho": r} for r in (0, 0.5, 0.9)]), ("condition", "rho=0.5")),
        (experiment(methods=["interventional", "gain"]), ("method", "gain")),
    ],
    ids=["condition", "method"],
)
def test_a_lost_result_counts_and_an_added_one_is_only_listed(larger, lost):
    added = compare(experiment(), larger)
    assert added.agree and [(m.kind, m.subject) for m in added.movements] == [lost]
    assert counted(compare(larger, experiment())) == [lost]


def test_a_setting_that_became_an_axis_is_matched_at_its_old_value():
    old = experiment([{"rho": 0}], settings={"shap.rows": (None, 500)})
    new = experiment(
        [{"shap.rows": rows, "rho": 0} for rows in (10, 500)],
        shares=lambda condition, _: MOVED if condition["shap.rows"] == 10 else SHARES,
    )
    found = compare(old, new)
    assert found.agree and [m.subject for m in found.movements] == ["rho=0, shap.rows=10"]


def test_two_single_conditions_are_compared_with_each_other():
    found = compare(experiment([{"rho": 0}]), experiment([{"rho": 1}], shares=lambda *_: MOVED))
    assert {m.trial for m in found.movements if m.counts} == {"seed=0", "seed=1"}


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (review(), experiment(), "one is an experiment"),
        (review(), review({"x": 1}), "no feature in common"),
        (review(), review(task="binary"), "a regression model, the other a binary one"),
        (experiment(), experiment([{"rho": 0.5}]), "no condition in common"),
        (experiment(), experiment(methods=["gain"]), "no method in common"),
    ],
    ids=range(5),
)
def test_records_with_nothing_in_common_are_refused(old, new, reason):
    with pytest.raises(RecordError, match=f"{old.id} and .*{new.id} cannot .*{reason}"):
        compare(old, new)


@pytest.mark.parametrize("tolerance", [-1, float("nan"), float("inf")])
def test_a_tolerance_that_would_hide_everything_is_refused(tolerance):
    with pytest.raises(ConfigError, match="share tolerance"):
        compare(review(), review(), share_tolerance=tolerance)
