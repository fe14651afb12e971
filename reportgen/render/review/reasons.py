"""The reasons for adverse decisions, in aggregate. Those of single rows never enter a report."""

from reportgen.record.reasons import Reasons
from reportgen.render import charts
from reportgen.render.charts.style import METHOD_LOOKS, PALE, Look
from reportgen.render.document import (
    Block,
    Figure,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.numbers import ABSENT, fixed, percent, written
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables

MOST_DRAWN = 8


def section(view: ReviewView) -> Section | None:
    words, result = view.words, view.review.reasons
    if not result:
        return None
    blocks: list[Block] = [Paragraph(_summary(view, result))]
    if result.counts and result.adverse_rows:
        total = result.adverse_rows
        blocks += [_figure(view, result, total), _table(view, result, total)]
    guide = words(
        "reasons.how",
        top=result.top,
        background=words(f"reasons.against_{result.background}", rows=result.background_rows),
    )
    return Section(blocks, words.sentences(guide, words("reasons.private")))


def tables(view: ReviewView) -> CsvTables:
    return {"first_reasons": view.review.reasons.counts if view.review.reasons else []}


def _summary(view: ReviewView, result: Reasons) -> str:
    words, total, positive = view.words, result.adverse_rows, view.review.data.positive_class
    rule = words(
        f"reasons.{result.adverse}_{'number' if positive is None else 'class'}",
        cutoff=written(result.cutoff),
        label=positive and view.label(positive),
    )
    if total is None:
        sentences = [words("reasons.few", minimum=view.gate.minimum, rows=result.rows, rule=rule)]
    else:
        sentences = [words("reasons.adverse", count=total, rows=result.rows, rule=rule)]
    if total and result.counts:
        top = result.counts[0]
        sentences.append(words("reasons.first", reason=top.name, part=top.first / total))
    if result.mode_differs is not None:
        sentences.append(words("reasons.mode", part=result.mode_differs, rows=result.compared_rows))
    if result.refit_differs is not None:
        key = "refit_alone" if result.mode_differs is None else "refit"
        facts = {"refits": result.refits, "rows": result.compared_rows}
        sentences.append(words(f"reasons.{key}", part=result.refit_differs, **facts))
    if result.first_is_close is not None:
        sentences.append(words("reasons.estimated", part=result.first_is_close))
    if result.has_unexplained:
        sentences.append(words(f"reasons.unexplained_{result.background}"))
    return words.sentences(*sentences)


def _figure(view: ReviewView, result: Reasons, total: int) -> Figure:
    words, counts, look = view.words, result.counts[:MOST_DRAWN], METHOD_LOOKS["interventional"]
    names = [item.name for item in counts]
    first, listed = ([getattr(c, key) / total for c in counts] for key in ("first", "listed"))
    if rest := total - sum(item.first for item in counts):
        names.append(words("reasons.rest"))
        first.append(rest / total)
        listed.append(float("nan"))
    panels = [
        charts.bars.Panel(
            title, words("reasons.axis"), [charts.bars.Series(parts, how)], percent=True
        )
        for title, parts, how in (
            (words("reasons.is_first"), first, look),
            (words("reasons.is_listed"), listed, Look(PALE)),
        )
    ]
    method, *facts = view.shap_facts(["interventional"], total)[:4]
    stamp = view.stamp(
        words("stamp.reasons_estimated") if result.is_estimated else method,
        *facts,
        words(f"stamp.reasons_{result.background}", rows=result.background_rows),
    )
    figure = view.pointing_to_table("reasons", words("reasons.figure"), stamp)
    return charts.bars.feature_rows(figure, names, panels)


def _table(view: ReviewView, result: Reasons, total: int) -> TableBlock:
    words, counts, rest = view.words, result.counts, [result.other_rows] * bool(result.other_rows)
    names = [item.name for item in counts] + [words("reasons.rest")] * len(rest)
    columns = [TableColumn(words("reasons.reason"), names)]
    for key, rows in (
        ("is_first", [item.first for item in counts] + rest),
        ("is_listed", [item.listed for item in counts]),
    ):
        gap, group = [ABSENT] * (len(names) - len(rows)), words(f"reasons.{key}")
        columns.append(
            NumberColumn(words("reasons.rows"), [fixed(n, 0) for n in rows] + gap, group)
        )
        columns.append(
            NumberColumn(words("reasons.part"), [percent(n / total) for n in rows] + gap, group)
        )
    caption = words("reasons.table", minimum=view.gate.minimum)
    return TableBlock(caption, columns, dense=True, totals=len(rest), html_only=True)
