"""What the model relies on and what it needs, feature by feature and group by group."""

from typing import Any

import numpy as np

from reportgen.record.review import Effect, Evidence
from reportgen.render import charts
from reportgen.render.charts.style import METHOD_LOOKS
from reportgen.render.document import (
    Badge,
    Block,
    FactList,
    Figure,
    Findings,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables, Lines
from reportgen.terms import VERDICTS, Method

MOST_GROUPS = 8
MOST_ROWS = 30


def section(view: ReviewView) -> Section:
    words, review = view.words, view.review
    given = {item.verdict for item in [*review.evidence, *review.groups]}
    meanings = [(words(f"verdict.{v}"), words(f"meaning.{v}")) for v in VERDICTS if v in given]
    leading = view.leading()
    # A feature can matter to the score with little attribution, so none with evidence is hidden.
    further = [
        e for e in review.evidence[len(leading) :] if e.verdict not in ("no_evidence", "unused")
    ]
    items = [*leading, *further][: max(MOST_ROWS, len(leading))]
    blocks: list[Block] = [FactList(meanings), _figure(view, leading), _feature_table(view, items)]
    if review.groups:
        blocks.append(_group_table(view))
    blocks.append(Paragraph(_about_refits(view)))
    return Section(blocks, words("verdicts.guide", level=100 * (1 - review.alpha)))


def tables(view: ReviewView) -> CsvTables:
    return {
        "verdicts": _lines(view.review.evidence, "feature", ("stand_ins", "group")),
        "groups": _lines(view.review.groups, "group", ("members", "stand_ins", "association")),
    }


def findings(view: ReviewView) -> Findings:
    return {
        20: _needed(view),
        30: _replaceable(view),
        40: _relied_on(view),
        50: _without_evidence(view),
    }


def _figure(view: ReviewView, items: list[Evidence]) -> Figure:
    words, refit = view.words, view.review.refit

    def panel(title: str, method: Method, effects: list[Effect | None]) -> "charts.bars.Panel":
        value, low, high = (
            [getattr(effect, name, np.nan) for effect in effects]
            for name in ("value", "low", "high")
        )
        series = charts.bars.Series(value, METHOD_LOOKS[method], low, high, as_points=True)
        return charts.bars.Panel(
            words(title), words("loss_of", metric=view.verdict_metric), [series]
        )

    panels = [panel("verdicts.shuffled_model", "permutation", [item.shuffle for item in items])]
    facts = [view.shuffle_facts]
    if refit and any(item.refit for item in items):
        panels.append(
            panel("verdicts.refitted_model", "drop_column", [item.refit for item in items])
        )
        facts.append(words("stamp.refits", rows=refit.training_rows))
    stamp = view.stamp(*facts, words("stamp.intervals", level=100 * (1 - view.review.alpha)))
    caption = words("verdicts.figure" if len(panels) == 1 else "verdicts.figure_both")
    figure = view.pointing_to_table("verdicts", caption, stamp)
    return charts.bars.feature_rows(figure, [item.name for item in items], panels)


def _evidence_columns(view: ReviewView, items: list[Evidence]) -> list[TableColumn]:
    words = view.words
    badges = [Badge(words(f"verdict.{item.verdict}"), item.verdict) for item in items]
    columns = [TableColumn(words("verdicts.verdict"), badges)]
    tests: dict[str, list[Effect | None]] = {"shuffled": [item.shuffle for item in items]}
    if view.review.refit:
        tests["refitted"] = [item.refit for item in items]
    for test, effects in tests.items():
        for title, values in (
            ("loss", [e.value if e else None for e in effects]),
            ("margin", [(e.high - e.low) / 2 if e else None for e in effects]),
            ("detectable", [e.detectable if e else None for e in effects]),
        ):
            cells, group = [view.loss(value) for value in values], words(f"verdicts.{test}")
            columns.append(NumberColumn(words(f"verdicts.{title}"), cells, group))
    return columns


def _feature_table(view: ReviewView, items: list[Evidence]) -> TableBlock:
    words, names, total = view.words, [item.name for item in items], len(view.review.evidence)
    columns = [TableColumn(words("feature"), names), *_evidence_columns(view, items)]
    if any(item.stand_ins for item in items):
        stand_ins = [words("list.comma").join(item.stand_ins[:2]) for item in items]
        columns.append(TableColumn(words("verdicts.stand_ins"), stand_ins))
    caption = words("verdicts.table", metric=view.verdict_metric, shown=len(items), total=total)
    return TableBlock(caption, columns, dense=True)


def _group_table(view: ReviewView) -> TableBlock:
    words, groups = view.words, view.review.groups
    shown = sorted(groups, key=lambda group: -group.shuffle.value)[:MOST_GROUPS]
    names = [
        (f"{g.name}: " if g.association is None else "") + words.join(g.members) for g in shown
    ]
    columns = [TableColumn(words("verdicts.members"), names), *_evidence_columns(view, shown)]
    return TableBlock(
        words("verdicts.groups", shown=len(shown), total=len(groups)), columns, dense=True
    )


def _about_refits(view: ReviewView) -> str:
    words, review, refit = view.words, view.review, view.review.refit
    if not refit:
        return words.sentences(words("verdicts.no_refits"), view.why_skipped("drop_column"))
    held_out = next(score.held_out for score in review.scores if score.metric == review.metric)
    dropped = sum(item.refit is not None for item in review.evidence)
    return words.sentences(
        words(
            "verdicts.fidelity",
            rows=refit.training_rows,
            metric=view.metric,
            score=refit.score,
            held_out=held_out,
        ),
        words("verdicts.largest_difference", difference=refit.largest_difference)
        if refit.mean_difference is None
        else words("verdicts.mean_difference", difference=refit.mean_difference),
        words("verdicts.assumed") if refit.assumed_defaults else None,
        words("verdicts.bounded", dropped=dropped, total=len(review.evidence))
        if dropped < len(review.evidence)
        else None,
    )


def _lines(evidence: list[Evidence], name: str, details: tuple[str, ...]) -> Lines:
    for item in evidence:
        row: dict[str, Any] = {name: item.name, "verdict": item.verdict}
        for test, effect in (("shuffle", item.shuffle), ("refit", item.refit)):
            for key in Effect.model_fields:
                if (test, key) != ("refit", "spread"):
                    row[f"{test}_{key}"] = getattr(effect, key, None)
        yield row | {key: getattr(item, key) for key in details}


def _needed(view: ReviewView) -> str | None:
    words, evidence = view.words, view.review.evidence
    if not any(item.refit for item in evidence):
        return None
    sentences = [words("finding.none_needed")]
    if ranked := _needed_by_loss(evidence):
        names = [item.name for item, _ in ranked]
        facts = {"first": names[0], "metric": view.verdict_metric, "loss": view.loss(ranked[0][1])}
        sentences = [words("finding.needed", count=len(names), features=names, **facts)]
    # The group that most needs pointing out is one whose members each look dispensable.
    single = {item.name for item, _ in ranked}
    for group, loss in _needed_by_loss(view.review.groups):
        if single.isdisjoint(group.members):
            facts = {"metric": view.verdict_metric, "loss": view.loss(loss)}
            sentences.append(words("finding.needed_group", features=group.members, **facts))
            break
    return words.sentences(*sentences)


def _needed_by_loss(evidence: list[Evidence]) -> list[tuple[Evidence, float]]:
    found = [
        (item, item.refit.value) for item in evidence if item.refit and item.verdict == "needed"
    ]
    return sorted(found, key=lambda pair: -pair[1])


def _replaceable(view: ReviewView) -> str | None:
    found = [(e, e.refit) for e in view.review.evidence if e.refit and e.verdict == "replaceable"]
    if not found:
        return None
    words, names = view.words, [item.name for item, _ in found]
    first, refit = max(found, key=lambda pair: pair[0].shuffle.value)
    improved, sequel = refit.high < 0, None
    if first.stand_ins:
        sequel = words("finding.stand_ins", features=first.stand_ins)
    elif refit.detectable and not improved:
        sequel = words("finding.no_stand_ins", loss=_missable(view, refit.detectable))
    return words.sentences(
        words("finding.replaceable", count=len(names), features=names),
        words(
            "finding.better_without" if improved else "finding.replaceable_example",
            feature=first.name,
            metric=view.verdict_metric,
            shuffled=view.loss(first.shuffle.value),
            refitted=view.loss(-refit.value if improved else refit.value),
        ),
        sequel,
        words("finding.not_together") if len(names) > 1 else None,
    )


def _missable(view: ReviewView, detectable: float) -> str:
    """On a handful of rows, the bound can exceed all the AUC that there is to lose."""
    return view.loss(min(detectable, 1) if view.review.verdict_metric == "auc" else detectable)


def _relied_on(view: ReviewView) -> str | None:
    names = view.with_verdict("relied_on")
    if names:
        return view.words("finding.relied_on", count=len(names), features=names)
    return None if view.with_verdict("needed", "replaceable") else view.words("finding.none_relied")


def _without_evidence(view: ReviewView) -> str | None:
    items = [item for item in view.review.evidence if item.verdict == "no_evidence"]
    unused = view.with_verdict("unused")
    words, sentences = view.words, []
    if items:
        sentences.append(
            words(
                "finding.no_evidence" if view.modes else "finding.no_evidence_without_shap",
                count=len(items),
                share=sum(view.share(item.name) for item in items),
                metric=view.verdict_metric,
                detectable=_missable(view, max(item.shuffle.detectable for item in items)),
            )
        )
        hidden = [
            group.members
            for group in view.review.groups
            if group.verdict not in ("no_evidence", "unused")
            and set(group.members) <= {*unused, *(item.name for item in items)}
        ]
        if hidden:
            sentences.append(words("finding.hidden_group", features=hidden[0]))
    if unused:
        sentences.append(words("finding.unused", features=unused))
    return words.sentences(*sentences)
