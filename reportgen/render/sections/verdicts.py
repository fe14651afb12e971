"""What the model relies on and what it needs, feature by feature and group by group."""

import numpy as np

from reportgen.record.review import Effect, Evidence
from reportgen.render.charts.bars import Panel, Series, feature_rows
from reportgen.render.charts.sheet import Caption
from reportgen.render.charts.style import METHOD_LOOKS
from reportgen.render.document import (
    Badge,
    Block,
    Column,
    Facts,
    Figure,
    Paragraph,
    Section,
    Table,
    text_column,
)
from reportgen.render.numbers import ABSENT
from reportgen.render.views import ReviewView
from reportgen.terms import VERDICTS, Method

MOST_GROUPS = 8
MOST_ROWS = 30


def verdicts(view: ReviewView) -> Section:
    words, review = view.words, view.review
    given = {item.verdict for item in [*review.evidence, *review.groups]}
    meanings = [(words(f"verdict.{v}"), words(f"meaning.{v}")) for v in VERDICTS if v in given]
    leading = view.leading()
    # A feature can matter to the score with little attribution, so none with evidence is hidden.
    further = [
        e for e in review.evidence[len(leading) :] if e.verdict not in ("no_evidence", "unused")
    ]
    items = [*leading, *further][: max(MOST_ROWS, len(leading))]
    blocks: list[Block] = [Facts(meanings), _figure(view, leading), _feature_table(view, items)]
    if review.groups:
        blocks.append(_group_table(view))
    blocks.append(Paragraph(_about_refits(view)))
    guide = words("verdicts.guide", level=100 * (1 - review.alpha))
    return Section("verdicts", words("verdicts.title"), guide, blocks)


def _figure(view: ReviewView, items: list[Evidence]) -> Figure:
    words, refit = view.words, view.review.refit

    def panel(title: str, method: Method, effects: list[Effect | None]) -> Panel:
        value, low, high = (
            [getattr(effect, name, np.nan) for effect in effects]
            for name in ("value", "low", "high")
        )
        series = Series(value, METHOD_LOOKS[method], low, high, as_points=True)
        return Panel(words(title), words("loss_of", metric=view.verdict_metric), [series])

    panels = [panel("verdicts.shuffled_model", "permutation", [item.shuffle for item in items])]
    facts = [view.shuffle_facts]
    if refit and any(item.refit for item in items):
        panels.append(
            panel("verdicts.refitted_model", "drop_column", [item.refit for item in items])
        )
        facts.append(words("stamp.refits", rows=refit.training_rows))
    stamp = view.stamp(*facts, words("stamp.intervals", level=100 * (1 - view.review.alpha)))
    svg = feature_rows(Caption("verdicts", stamp), [item.name for item in items], panels)
    caption = words("verdicts.figure" if len(panels) == 1 else "verdicts.figure_both")
    return Figure("verdicts", caption, stamp, words.sentences(caption, words("see_table")), svg)


def _evidence_columns(view: ReviewView) -> list[Column]:
    words = view.words
    tests = ["shuffled", *(["refitted"] if view.review.refit else [])]
    return [
        text_column(words("verdicts.verdict")),
        *(
            Column(words(f"verdicts.{title}"), group=words(f"verdicts.{test}"))
            for test in tests
            for title in ("loss", "margin", "detectable")
        ),
    ]


def _evidence_cells(view: ReviewView, item: Evidence) -> list[str | Badge]:
    cells: list[str | Badge] = [Badge(view.words(f"verdict.{item.verdict}"), item.verdict)]
    for effect in [item.shuffle, *([item.refit] if view.review.refit else [])]:
        numbers = (
            (effect.value, (effect.high - effect.low) / 2, effect.detectable) if effect else None
        )
        cells += map(view.loss, numbers) if numbers else [ABSENT] * 3
    return cells


def _feature_table(view: ReviewView, items: list[Evidence]) -> Table:
    words = view.words
    columns = [text_column(words("feature")), *_evidence_columns(view)]
    rows: list[list[str | Badge]] = [[item.name, *_evidence_cells(view, item)] for item in items]
    if any(item.stand_ins for item in items):
        columns.append(text_column(words("verdicts.stand_ins")))
        for row, item in zip(rows, items, strict=True):
            row.append(words("list.comma").join(item.stand_ins[:2]))
    caption = words(
        "verdicts.table",
        metric=view.verdict_metric,
        shown=len(items),
        total=len(view.review.evidence),
    )
    return Table(caption, columns, rows, dense=True)


def _group_table(view: ReviewView) -> Table:
    words, groups = view.words, view.review.groups
    rows: list[list[str | Badge]] = []
    for group in sorted(groups, key=lambda group: -group.shuffle.value)[:MOST_GROUPS]:
        members = words.join(group.members)
        named = members if group.association is not None else f"{group.name}: {members}"
        rows.append([named, *_evidence_cells(view, group)])
    columns = [text_column(words("verdicts.members")), *_evidence_columns(view)]
    caption = words("verdicts.groups", shown=len(rows), total=len(groups))
    return Table(caption, columns, rows, dense=True)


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
