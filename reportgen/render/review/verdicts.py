"""What the model relies on and what it needs, feature by feature and group by group."""

import math
from typing import Any

import numpy as np

from reportgen.record.review import DropDesign, Effect, Evidence, JointDrop
from reportgen.render import charts
from reportgen.render.charts.style import METHOD_LOOKS
from reportgen.render.document import (
    Badge,
    Block,
    Bullets,
    FactList,
    FeatureColumn,
    Figure,
    Findings,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.numbers import decimals_for, fixed, rounded_up
from reportgen.render.questions import CAN_GO
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables, Lines
from reportgen.terms import VERDICTS, Method, Verdict

MOST_GROUPS = 4
MOST_ROWS = 30


def section(view: ReviewView) -> Section | None:
    words, review = view.words, view.review
    if not review.has_target:
        return None
    given = {item.verdict for item in [*review.evidence, *review.groups]}
    meanings = [
        (words(f"verdict.{v}"), words(f"meaning.{sense(view, v)}")) for v in VERDICTS if v in given
    ]
    leading = view.leading()
    # A feature can matter to the score with little attribution, so none with evidence is hidden.
    further = [
        e for e in review.evidence[len(leading) :] if e.verdict not in ("no_evidence", "unused")
    ]
    first = {item.name: item for item in [*leading, *further]}
    items = [*first.values(), *(e for e in review.evidence if e.name not in first)]
    table = _feature_table(view, items, min(len(first), max(MOST_ROWS, len(leading))))
    tellers = (_needed, _needed_group, _replaceable, _undecided)
    summary = [sentence for teller in tellers if (sentence := teller(view))]
    blocks: list[Block] = [
        *([Bullets(summary)] if summary else []),
        FactList(meanings),
        _figure(view, leading),
        table,
    ]
    if review.groups:
        blocks.append(_group_table(view))
    if together := words.sentences(_shuffled_together(view), _refitted_together(view)):
        blocks.append(Paragraph(together))
    blocks.append(Paragraph(_about_refits(view)))
    guide = "verdicts.guide_by_margin" if review.drop_design else "verdicts.guide"
    return Section(blocks, words(guide, level=100 * (1 - review.alpha)))


def sense(view: ReviewView, verdict: Verdict) -> str:
    """The key of a verdict's `gist` and `meaning`, which in a record of format 1 claim less."""
    is_old = view.review.verdict_rule == "zero" and verdict in ("needed", "replaceable")
    return f"{verdict}_by_zero" if is_old else verdict


def tables(view: ReviewView) -> CsvTables:
    if not view.review.has_target:
        return {}
    return {
        "verdicts": _lines(view.review.evidence, "feature", ("stand_ins", "group")),
        "groups": _lines(view.review.groups, "group", ("members", "stand_ins", "association")),
    }


def findings(view: ReviewView) -> Findings:
    if not view.review.has_target:
        return {}
    needed, selection = _needed(view), view.review.selection
    return {
        CAN_GO + 20: needed and view.words.sentences(needed, of_another_model(view)),
        CAN_GO + 21: None if needed else _relied_on(view),
        # A confirmed set says more: what can go at once.
        CAN_GO + 25: None if selection and selection.confirmed else _replaceable(view),
        CAN_GO + 30: _without_evidence(view),
    }


def _refit_metric(view: ReviewView) -> str:
    design = view.review.drop_design
    return view.words(f"metric.{design.metric}") if design else view.verdict_metric


def _refit_loss(view: ReviewView, value: float | None) -> str:
    """With the decimals that give the margin two digits."""
    design = view.review.drop_design
    return (
        fixed(value, decimals_for([design.margin], 2))
        if design and design.margin
        else view.loss(value)
    )


def _shuffle(item: Evidence) -> Effect:
    assert item.shuffle, "Only a review without a target has none."
    return item.shuffle


def _limit(item: Evidence) -> float | None:
    """The most that a refit without it loses."""
    return item.refit.high if item.refit else item.together.high if item.together else None


def _figure(view: ReviewView, items: list[Evidence]) -> Figure:
    words, refit, design = view.words, view.review.refit, view.review.drop_design

    def panel(
        title: str, method: Method, effects: list[Effect | None], metric: str
    ) -> "charts.bars.Panel":
        value, low, high = (
            [getattr(effect, name, np.nan) for effect in effects]
            for name in ("value", "low", "high")
        )
        series = charts.bars.Series(value, METHOD_LOOKS[method], low, high, as_points=True)
        return charts.bars.Panel(words(title), words("loss_of", metric=metric), [series])

    shuffles = [item.shuffle for item in items]
    panels = [panel("verdicts.shuffled_model", "permutation", [*shuffles], view.verdict_metric)]
    facts, caption, bounds = [view.shuffle_facts], "verdicts.figure", "stamp.intervals"
    if any(refits := [item.refit for item in items]):
        panels.append(panel("verdicts.refitted_model", "drop_column", refits, _refit_metric(view)))
        if design:
            panels[1].reference, caption = design.margin, "verdicts.figure_by_margin"
            facts.append(words("verdicts.stamp", folds=design.folds, rows=design.scored_rows))
            bounds = "verdicts.stamp_bounds"
        elif refit:
            facts.append(words("stamp.refits", rows=refit.training_rows))
            caption = "verdicts.figure_both"
    stamp = view.stamp(*facts, words(bounds, level=100 * (1 - view.review.alpha)))
    figure = view.pointing_to_table("verdicts", words(caption), stamp)
    figure.html_only = True  # the table has the same numbers
    return charts.bars.feature_rows(figure, [item.name for item in items], panels)


def _evidence_columns(view: ReviewView, items: list[Evidence]) -> list[TableColumn]:
    words, review = view.words, view.review
    badges = [Badge(words(f"verdict.{item.verdict}"), item.verdict) for item in items]
    columns = [TableColumn(words("verdicts.verdict"), badges)]
    group = words("verdicts.shuffled", metric=view.verdict_metric)
    for end in ("value", "low", "high"):
        cells = [view.loss(getattr(item.shuffle, end)) for item in items]
        columns.append(NumberColumn(words(f"verdicts.{end}"), cells, group))
    group = words("verdicts.refitted", metric=_refit_metric(view))
    for end in ("value", "low", "high") if review.drop_design or review.refit else ():
        values = [_limit(e) if end == "high" else getattr(e.refit, end, None) for e in items]
        cells = [_refit_loss(view, value) for value in values]
        columns.append(NumberColumn(words(f"verdicts.{end}"), cells, group))
    return columns


def _feature_table(view: ReviewView, items: list[Evidence], pdf_rows: int) -> TableBlock:
    words, names = view.words, [item.name for item in items]
    columns = [FeatureColumn(words("feature"), names), *_evidence_columns(view, items)]
    if any(item.stand_ins for item in items):
        stand_ins = [words.format_field(item.stand_ins[:2], "name") for item in items]
        columns.append(TableColumn(words("verdicts.stand_ins"), stand_ins))
    together = words("verdicts.together") if any(item.together for item in items) else None
    caption = words.sentences(words("verdicts.table"), together)
    return TableBlock(caption, columns, dense=True, pdf_rows=pdf_rows)


def _group_table(view: ReviewView) -> TableBlock:
    words, groups = view.words, sorted(view.review.groups, key=lambda group: -_shuffle(group).value)
    names = [
        (f"{g.name}: " if g.association is None else "") + words.format_field(g.members, "name")
        for g in groups
    ]
    columns = [TableColumn(words("verdicts.members"), names), *_evidence_columns(view, groups)]
    return TableBlock(words("verdicts.groups"), columns, dense=True, pdf_rows=MOST_GROUPS)


def _about_refits(view: ReviewView) -> str:
    words, review, design = view.words, view.review, view.review.drop_design
    if not any(_limit(item) is not None for item in review.evidence) and not review.refit:
        return words.sentences(words("verdicts.no_refits"), view.why_skipped("drop_column"))
    made = words.sentences(_parameters(view), _design(view, design)) if design else _bounded(view)
    return words.sentences(made, _fidelity(view))


def _parameters(view: ReviewView) -> str:
    words, refit = view.words, view.review.refit
    trees = words("verdicts.same_parameters")
    if short := refit and refit.shortened:
        key = "verdicts.fewer_trees" if short.rate is None else "verdicts.fewer_rounds"
        trees = words(key, **short.model_dump())
    levels = refit and refit.levels
    return words.sentences(trees, words("verdicts.rounded", levels=levels) if levels else None)


def _design(view: ReviewView, design: DropDesign) -> str:
    words, data = view.words, view.review.data
    return words.sentences(
        words("verdicts.design", **design.model_dump()),
        data.group and words("verdicts.grouped", column=data.group),
        words("verdicts.forward") if design.split == "time" else None,
        words("verdicts.recalibrated") if design.metric != "mae" else None,
        words(
            "verdicts.margin",
            margin=design.margin,
            part=view.used("verdicts.margin"),
            metric=_refit_metric(view),
        ),
    )


def _bounded(view: ReviewView) -> str | None:
    evidence = view.review.evidence
    dropped = sum(item.refit is not None for item in evidence)
    is_part = dropped < len(evidence) and view.review.verdict_rule == "zero"
    return view.words("verdicts.bounded", dropped=dropped, total=len(evidence)) if is_part else None


def _fidelity(view: ReviewView) -> str | None:
    words, review, refit = view.words, view.review, view.review.refit
    if not refit:
        return None
    held_out = next(score.held_out for score in review.scores if score.metric == review.metric)
    if math.isclose(refit.score, held_out) and math.isclose(refit.correlation or 0, 1):
        return words("verdicts.reproduced", rows=refit.training_rows)
    scores = {"score": refit.score, "held_out": held_out}
    return words.sentences(
        words("verdicts.fidelity", rows=refit.training_rows, metric=view.metric, **scores),
        words("verdicts.largest_difference", difference=refit.largest_difference)
        if refit.mean_difference is None
        else words("verdicts.mean_difference", difference=refit.mean_difference),
        words("verdicts.assumed") if refit.assumed_defaults else None,
        of_another_model(view),
    )


def of_another_model(view: ReviewView) -> str | None:
    """To follow any verdict that rests on refits."""
    differs = any(check.code == "refit_mismatch" for check in view.record.warnings)
    return view.words("finding.of_the_refit") if differs else None


def _lines(evidence: list[Evidence], name: str, details: tuple[str, ...]) -> Lines:
    for item in evidence:
        row: dict[str, Any] = {name: item.name, "verdict": item.verdict}
        for test, effect in (("shuffle", item.shuffle), ("refit", item.refit)):
            for key in Effect.model_fields:
                if (test, key) != ("refit", "spread"):
                    row[f"{test}_{key}"] = getattr(effect, key, None)
        row |= {key: getattr(item, key) for key in details}
        if not item.members:
            row |= {
                f"together_{k}": getattr(item.together, k, None) for k in JointDrop.model_fields
            }
        yield row


def _needed(view: ReviewView) -> str | None:
    words, evidence = view.words, view.review.evidence
    if all(_limit(item) is None for item in evidence):
        return None
    names = [item.name for item, _ in _needed_by_loss(evidence)]
    key = "finding.needed" if names else "finding.none_needed"
    return words(key, count=len(names), features=names)


def _needed_group(view: ReviewView) -> str | None:
    """The group that most needs pointing out is one whose members each look dispensable."""
    single = set(view.with_verdict("needed"))
    for group, loss in _needed_by_loss(view.review.groups):
        if single.isdisjoint(group.members):
            facts = {"metric": _refit_metric(view), "loss": _refit_loss(view, loss)}
            return view.words("finding.needed_group", features=group.members, **facts)
    return None


def _needed_by_loss(evidence: list[Evidence]) -> list[tuple[Evidence, float]]:
    found = [
        (item, item.refit.value) for item in evidence if item.refit and item.verdict == "needed"
    ]
    return sorted(found, key=lambda pair: -pair[1])


def _replaceable(view: ReviewView) -> str | None:
    words, names, design = view.words, view.with_verdict("replaceable"), view.review.drop_design
    if not names:
        return None
    key = "finding.replaceable" if design else "finding.replaceable_by_zero"
    facts = {"margin": design and design.margin, "metric": _refit_metric(view)}
    return words.sentences(
        words(key, count=len(names), features=names, **facts),
        words("finding.not_at_once") if len(names) > 1 else None,
    )


def _undecided(view: ReviewView) -> str | None:
    items = [item for item in view.review.evidence if item.verdict == "undecided"]
    if not items:
        return None
    return view.words(
        "finding.undecided",
        count=len(items),
        features=[item.name for item in items],
        high=rounded_up(max(_limit(item) or 0 for item in items)),
        metric=_refit_metric(view),
    )


def _relied_on(view: ReviewView) -> str | None:
    if names := view.with_verdict("relied_on"):
        return view.words("finding.relied_on", count=len(names), features=names)
    has_evidence = view.with_verdict("needed", "replaceable", "undecided")
    return None if has_evidence else view.words("finding.none_relied")


def _without_evidence(view: ReviewView) -> str | None:
    words, names, unused = view.words, view.with_verdict("no_evidence"), view.with_verdict("unused")
    key = "finding.no_evidence" if view.modes else "finding.no_evidence_without_shap"
    return words.sentences(
        words(key, count=len(names), share=sum(map(view.share, names))) if names else None,
        _refitted_together(view) or _shuffled_together(view, "finding.their"),
        words("finding.unused", features=unused) if unused else None,
    )


def _shuffled_together(view: ReviewView, phrase: str = "finding.joint") -> str | None:
    """Of the features with no evidence, which one by one can hide a real loss."""
    joint, quiet = view.review.no_evidence, set(view.with_verdict("no_evidence", "unused"))
    if joint:
        shuffle = _shuffle(joint)
        return view.words(
            f"{phrase}_loss" if shuffle.low > 0 else f"{phrase}_no_loss",
            count=len(joint.members),
            loss=view.loss(shuffle.value),
            high=rounded_up(shuffle.high),
            metric=view.verdict_metric,
        )
    hidden = (g for g in view.review.groups if _shuffle(g).low > 0 and quiet.issuperset(g.members))
    return next((view.words("finding.hidden_group", features=g.members) for g in hidden), None)


def _refitted_together(view: ReviewView) -> str | None:
    joint = view.review.no_evidence
    if not joint or not joint.refit:
        return None
    loss, high = joint.refit.value, joint.refit.high
    key = "joint_refit" if loss > 0 else "joint_refit_free" if high > 0 else "joint_refit_better"
    facts = {"loss": _refit_loss(view, abs(loss)), "high": rounded_up(high)}
    return view.words(f"verdicts.{key}", metric=_refit_metric(view), **facts)
