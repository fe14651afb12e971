"""Whether the model works for everyone: results by segment, and proxies of protected columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.record.privacy import Floats
from reportgen.record.segments import Segment, Segmented
from reportgen.render import charts
from reportgen.render.charts.style import INK, REFERENCE, Look
from reportgen.render.document import (
    Badge,
    Block,
    Figure,
    Findings,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.numbers import decimals_for, fixed, unpadded
from reportgen.render.questions import GOOD
from reportgen.render.review import proxies
from reportgen.render.review.slices import mean_text, name_of, quantity
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables
from reportgen.render.wording import clean, plain
from reportgen.terms import LOSSES

MOST_DRAWN = 20
_SCORE, _WEAK = Look("#12406b", "o"), Look("#b8430a", "D")
_PREDICTED, _OBSERVED = Look("#4a9bd4", "s", ""), Look(INK, "X", "")


def section(view: ReviewView) -> Section | None:
    review, words = view.review, view.words
    if not review.segments and not review.protected:
        return None
    blocks: list[Block] = []
    for number, result in enumerate(review.segments, 1):
        if result.segments:
            blocks += [_figure(view, result, number), _table(view, result)]
        else:
            minimum = view.gate.minimum
            blocks.append(Paragraph(words("segments.uncut", column=result.column, minimum=minimum)))
    guide = "segments.how" if review.scores else "segments.how_unscored"
    return Section(
        [*blocks, *proxies.blocks(view)],
        words(guide, minimum=view.gate.minimum) if review.segments else "",
    )


def tables(view: ReviewView) -> CsvTables:
    lines = (
        {"column": result.column, "segment": plain(name_of(view, item))}
        | {key: getattr(item, key) for key in ("rows", "score", "low", "high")}
        | {"metric": view.review.metric, "predicted": item.predicted, "observed": item.observed}
        | {"weak": item.is_weak, "kind": item.kind, "leading": item.leading}
        for result in view.review.segments
        for item in result.segments
    )
    return {"segments": lines, **proxies.tables(view)}


def findings(view: ReviewView) -> Findings:
    """A weak segment is a warning, which page one gives already."""
    if not any(c.code == "weak_segment" and c.status == "passed" for c in view.record.checks):
        return {}
    results = [result for result in view.review.segments if result.segments]
    items = [item for result in results for item in result.segments]
    scores = np.array([item.score for item in items if item.score is not None])
    columns = [result.column for result in results]
    sentences = [view.words("finding.segments", count=len(items), columns=columns)]
    if len(scores):
        span = view.span(scores, "sig")
        sentences.append(view.words("finding.segment_scores", metric=view.metric, span=span))
    return {GOOD + 30: view.words.sentences(*sentences)}


def _drawn(items: list[Segment]) -> list[Segment]:
    """The weak ones, and then the largest, in their own order."""
    first = sorted(items, key=lambda item: (not item.is_weak, -item.rows))[:MOST_DRAWN]
    return [item for item in items if item in first]


def _numbers(items: Sequence[Segment], field: str) -> Floats:
    return np.array([getattr(item, field) for item in items], float)


def _figure(view: ReviewView, result: Segmented, number: int) -> Figure:
    words, review, items = view.words, view.review, _drawn(result.segments)
    panels, key = [], []
    if not np.isnan(_numbers(items, "score")).all():
        series, is_weak = [], _numbers(items, "is_weak") > 0
        for chosen, look, phrase in ((~is_weak, _SCORE, "score_key"), (is_weak, _WEAK, "weak_key")):
            score, low, high = (
                np.where(chosen, _numbers(items, field), np.nan)
                for field in ("score", "low", "high")
            )
            if not np.isnan(score).all():
                series.append(charts.bars.Series(score, look, low, high))
                key.append((words(f"segments.{phrase}"), look))
        title = words(
            f"segments.{'lower' if review.metric in LOSSES else 'higher'}", metric=view.metric
        )
        panels.append(charts.bars.Panel(title, "", series, reference=review.scores[0].held_out))
        key.append((words("segments.all_key"), REFERENCE))
    means = {"predicted": _PREDICTED} | ({"observed": _OBSERVED} if review.scores else {})
    series = [charts.bars.Series(_numbers(items, field), look) for field, look in means.items()]
    panels.append(charts.bars.Panel(quantity(view), "", series, percent=bool(review.data.classes)))
    key += [(words(f"segments.{field}"), look) for field, look in means.items()]

    caption = words("segments.figure", column=result.column)
    if len(items) < len(result.segments):
        caption = words.sentences(
            caption, words("segments.cut", total=len(result.segments), shown=len(items))
        )
    stamp = view.stamp(
        words("stamp.segments", column=result.column, rows=sum(s.rows for s in result.segments)),
        *view.shap_facts([view.mode])[:3],
        view.shap_facts([view.mode])[4],
    )
    return charts.segments.segment_rows(
        view.pointing_to_table(f"segments-{number}", caption, stamp),
        [name_of(view, item, marked=True) for item in items],
        [words("segments.count", rows=item.rows) for item in items],
        panels,
        (words("segments.leading"), [_ever_shorter(view, [*item.leading]) for item in items]),
        key,
    )


def _ever_shorter(view: ReviewView, names: list[str]) -> list[str]:
    """So that a list loses whole names before any is cut."""
    comma = view.words("list.comma")
    return [comma.join(map(clean, names[:count])) for count in range(len(names) or 1, 0, -1)]


def _table(view: ReviewView, result: Segmented) -> TableBlock:
    words, items = view.words, result.segments
    columns = [
        TableColumn(words("segments.segment"), [name_of(view, item) for item in items]),
        NumberColumn(words("segments.rows"), [fixed(item.rows, 0) for item in items]),
        *(_score_columns(view, result) if view.review.scores else ()),
    ]
    for field in ("predicted", "observed") if view.review.scores else ("predicted",):
        cells = [mean_text(view, getattr(item, field)) for item in items]
        columns.append(NumberColumn(words(f"segments.{field}"), cells, quantity(view)))
    leading = [
        words("list.comma").join(
            words("segments.share", feature=name, share=share)
            for name, share in item.leading.items()
        )
        for item in items
    ]
    columns.append(TableColumn(words("segments.leading"), leading))
    is_withheld = view.review.scores and any(item.score is None for item in items)
    caption = words.sentences(
        words("segments.table", column=result.column),
        words("segments.withheld", minimum=view.gate.minimum) if is_withheld else None,
        words("segments.rounded") if result.is_rounded else None,
    )
    return TableBlock(caption, columns, dense=True, html_only=True)


def _score_columns(view: ReviewView, result: Segmented) -> Iterator[TableColumn]:
    words, items = view.words, result.segments
    decimals = decimals_for([item.score for item in items], 3)
    for field in ("score", "low", "high"):
        values = [getattr(item, field) for item in items]
        cells = [
            fixed(v, unpadded(v, decimals) if v is not None and result.is_rounded else decimals)
            for v in values
        ]
        yield NumberColumn(words(f"segments.{field}"), cells, view.metric)
    if any(item.is_weak for item in items):
        weak = Badge(words("segments.weak"), "warning")
        yield TableColumn(
            words("segments.status"), [weak if item.is_weak else "" for item in items]
        )
