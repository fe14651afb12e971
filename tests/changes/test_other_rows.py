"""One model in two quarters: only what is beyond chance counts."""

import pytest

import reportgen
from reportgen.record.common import Check
from reportgen.record.review import FeatureStability, Selection, Stability
from reportgen.render.comparison.summary import change_summary, with_labels
from reportgen.render.wording import Words, plain
from tests.changes.conftest import ANALYSES
from tests.changes.quarters import changed, counted, quarter, reviewed
from tests.record import samples


def opening(comparison):
    return [*map(plain, change_summary(with_labels(comparison), Words("en")))]


def edited(record, edit):
    copy = record.model_copy(deep=True)
    edit(copy.study)
    return copy


def test_a_fresh_sample_agrees_though_much_moved_beyond_its_tolerance(approved, fresh):
    found = reportgen.compare(approved, fresh)
    assert found.agree and (found.same_model, found.same_rows) == (True, False)
    assert found.largest_share_change > found.share_tolerance
    kinds = {"score", "share", "calibration", "segment", "gap", "adverse", "reason", "interaction"}
    assert {m.kind for m in found.movements if m.chance} == kinds
    assert "within chance" in opening(found)[1]


@pytest.mark.parametrize("has_training_rows", [True, False])
def test_a_broken_column_opens_the_comparison_under_its_label(
    has_training_rows, approved, model, train
):
    earlier, later = quarter(1), quarter(2)
    later = changed(later, age=later[0].age + 1)
    new = reviewed(model, later, train if has_training_rows else None, ANALYSES)
    found = reportgen.compare(approved, new)
    assert counted(found)[0] == ("drift", "age")
    conclusion, score, cause, *_ = opening(found)
    assert conclusion.endswith("Years lived drifted, and the score got worse.")
    assert "beyond chance" in score and "rose" in cause and "mostly through Years lived" in cause
    # Without one background, the trees' own counts are what both records share.
    assert found.drift.mode == ("interventional" if has_training_rows else "tree_path_dependent")
    shift = model.predict(later[0]).mean() - model.predict(earlier[0]).mean()
    assert sum(f.shap_shift for f in found.drift.features) == pytest.approx(shift, abs=1e-9)


def test_labels_that_have_not_arrived_are_no_alarm(approved, model, train):
    unlabelled = reviewed(model, (quarter(2)[0], None), train)
    for pair in ((approved, unlabelled), (unlabelled, approved)):
        found = reportgen.compare(*pair)
        assert found.agree and found.drift.prediction and not found.drift.target


def raise_segment(study):
    segment = study.segments[0].segments[0]
    segment.score, segment.low, segment.high = (
        value - 0.4 for value in (segment.score, segment.low, segment.high)
    )


def widen_gap(study):
    gap = study.protected[0].gaps[0]
    gap.value, gap.low, gap.high = gap.value + 3, gap.low + 3, gap.high + 3


def reverse_levels(study):
    (found,) = (each for each in study.directions if each.feature == "region")
    found.levels.reverse()


PLANTED = [
    ("segment", raise_segment),
    ("gap", widen_gap),
    ("direction", reverse_levels),
    ("direction", lambda study: setattr(study.directions[0], "direction", "decreasing")),
    ("adverse", lambda study: setattr(study.reasons, "adverse_rows", 500)),
    ("reason", lambda study: setattr(study.reasons.counts[0], "first", 10)),
    ("calibration", lambda study: setattr(study.outcomes.totals[0], "predicted", 12.0)),
    ("score", lambda study: setattr(study.outcomes.scores[0], "held_out", 9.0)),
]


@pytest.mark.parametrize(("kind", "edit"), PLANTED)
def test_each_analysis_can_raise_an_alarm(kind, edit, approved, fresh):
    assert kind in dict(counted(reportgen.compare(approved, edited(fresh, edit))))


def test_a_small_movement_counts_only_on_the_same_rows(approved, fresh):
    def nudge(study):
        study.interactions.share += 0.006
        study.directions[0].direction = "mixed"
        study.evidence[0].verdict = "no_evidence"
        study.selection = kept(["age"])

    old = edited(approved, lambda study: setattr(study, "selection", kept(["age", "income"])))
    kinds = {"interaction", "direction", "verdict", "selection"}
    assert dict(counted(reportgen.compare(old, edited(approved, nudge)))).keys() == kinds
    found = reportgen.compare(old, edited(fresh, nudge))
    assert found.agree and kinds <= {movement.kind for movement in found.movements}


def kept(features):
    numbers = dict.fromkeys(["rows", "full_score", "score", "high", "margin"], 1)
    return Selection(confirmed=True, kept=features, recut=False, steps=[], **numbers)


def test_a_verdict_counts_when_its_evidence_moved(approved, fresh):
    def lose(study):
        first = study.evidence[0]
        first.verdict = "no_evidence"
        first.shuffle.low, first.shuffle.value = first.shuffle.low - first.shuffle.value, 0.0

    assert counted(reportgen.compare(approved, edited(fresh, lose))) == [("verdict", "age")]


@pytest.mark.parametrize(("code", "agree"), [("overfit", True), ("target_leak", False)])
def test_a_warning_at_a_threshold_needs_grounds_and_one_of_a_fault_does_not(
    code, agree, approved, fresh
):
    new = fresh.model_copy(update={"checks": [*fresh.checks, Check(code=code, status="warning")]})
    assert reportgen.compare(approved, new).agree == agree


@pytest.mark.parametrize(("mean", "agree"), [(0.52, True), (0.8, False)])
def test_a_share_over_refits_counts_beyond_their_own_spread(mean, agree):
    def with_refits(mean):
        ranks = dict.fromkeys(["best_rank", "worst_rank", "first"], 1)
        shares = {"mean_share": mean, "low_share": mean - 0.02, "high_share": mean + 0.02}
        rest = {"mode_gap": None, "mode_gap_positive": None, "out_of_fold_share": mean}
        record, sizes = samples.review(), {"folds": 5, "repeats": 3, "refits": 15, "rows": 500}
        features = [FeatureStability(feature="a", **ranks, **shares, **rest)]
        record.study.stability = Stability(split="random", scores=[], features=features, **sizes)
        return record

    found = reportgen.compare(with_refits(0.5), with_refits(mean))
    assert found.agree == agree and [m.kind for m in found.movements] == ["stability"]


def test_undecided_and_drop_column_shares_are_listed_and_never_count():
    old, new = samples.review(), samples.review(verdicts={"a": "undecided"})
    old.study.importance += samples.importance({"a": 0.9, "b": 0.1}, "drop_column")
    new.study.importance += samples.importance({"a": 0.2, "b": 0.8}, "drop_column")
    found = reportgen.compare(old, new)
    assert found.agree and {m.kind for m in found.movements} == {
        "leader",
        "verdict",
        "share",
        "rank",
    }


def test_a_record_without_errors_borrows_the_others_and_two_say_that_they_have_none(
    approved, fresh
):
    def as_format_1(study):
        study.snapshot = study.drift = study.outcomes = None
        for score in study.scores:
            score.error = None

    old = edited(approved, as_format_1)
    assert reportgen.compare(old, fresh).agree
    found = reportgen.compare(old, edited(fresh, as_format_1))
    assert not found.agree and "tolerances alone" in opening(found)[1]
