"""The score and the leading shares over the records of an output folder."""

from reportgen.render import charts
from reportgen.render.comparison.drift import period_of
from reportgen.render.document import Figure, NumberColumn, Section, TableBlock, TableColumn
from reportgen.render.numbers import ABSENT, decimals_for, fixed, percent
from reportgen.render.shared.view import View

Shares = dict[str, list[float | None]]


def section(view: View) -> Section | None:
    if not (history := view.record.history):
        return None
    shares: Shares = {
        view.labels.get(feature, feature): [each.shares.get(feature) for each in history]
        for feature in history[-1].shares
    }
    return Section([_figure(view, shares), _table(view, shares)])


def _figure(view: View, shares: Shares) -> Figure:
    words, history = view.words, view.record.history
    ends = [each.period.end for each in history if each.period]
    is_by_period = len(set(ends)) == len(history)
    scores = None
    if any(each.score is not None for each in history):
        numbers = ([getattr(each, key) for each in history] for key in ("score", "low", "high"))
        scores = charts.history.Scores(words("history.score", metric=view.metric), *numbers)
    caption = words.sentences(
        words("history.figure", count=len(history)),
        words("history.intervals") if any(each.low is not None for each in history) else None,
    )
    method = view.method(history[-1].method)
    return charts.history.over_time(
        view.pointing_to_table("history", caption, view.stamp(method, words("history.stamp"))),
        ends if is_by_period else [each.created for each in history],
        words("history.by_period" if is_by_period else "history.by_date"),
        scores,
        words("history.shares", method=view.inline_method(history[-1].method)),
        shares,
    )


def _table(view: View, shares: Shares) -> TableBlock:
    words, history = view.words, view.record.history
    decimals = decimals_for([each.score for each in history], 3)
    periods = [period_of(each.period, words) if each.period else ABSENT for each in history]
    columns = [
        TableColumn(words("history.date"), [each.created for each in history]),
        TableColumn(words("history.record"), [each.id for each in history]),
        *[TableColumn(words("history.period"), periods)] * any(each.period for each in history),
        NumberColumn(view.metric, [fixed(each.score, decimals) for each in history]),
        *(NumberColumn(n, [*map(percent, values)], words("share")) for n, values in shares.items()),
    ]
    return TableBlock(words("history.table"), columns, dense=True, html_only=True)
