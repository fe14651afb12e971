"""How features move the output: alone, and in pairs."""

import numpy as np
import pandas as pd

from reportgen.record.review import Dependence, Interactions
from reportgen.record.rows import pair_column, shap_column, value_column
from reportgen.render.charts import points
from reportgen.render.charts.grids import matrix
from reportgen.render.charts.sheet import Caption
from reportgen.render.document import Block, Figure, Paragraph, Section
from reportgen.render.numbers import decimals_for, fixed
from reportgen.render.views import ReviewView

MOST_SWARMS = 6
MOST_EFFECTS = 6
MOST_IN_MATRIX = 8
# A rank correlation this strong is worded as a direction.
CLEAR_TREND = 0.7


def effects(view: ReviewView) -> Section | None:
    words, rows = view.words, view.rows
    if not view.review.attribution:
        return None
    shown = view.review.dependence[:MOST_EFFECTS]
    blocks: list[Block] = [Paragraph(trends)] if (trends := _trends(view, shown)) else []
    if rows is None:
        why = "no_rows" if view.record.rows is None else "effects.too_few"
        blocks.append(Paragraph(words(why, minimum=view.gate.minimum)))
    else:
        blocks.append(_beeswarm(view, rows))
        # A figure for each row of two leaves smaller gaps at the ends of pages.
        starts = range(0, len(shown), 2)
        blocks += [_dependence(view, rows, n, shown[s : s + 2]) for n, s in enumerate(starts, 1)]
    guide = words("effects.guide", minimum=view.gate.minimum)
    return Section("effects", words("effects.title"), guide, blocks)


def interactions(view: ReviewView) -> Section | None:
    words, found, rows = view.words, view.review.interactions, view.rows
    if not found:
        return None
    summary = words("interactions.share", share=found.share)
    if found.pairs:
        top = found.pairs[0]
        strongest = words(
            "interactions.strongest", features=[top.first, top.second], value=top.value
        )
        summary = words.sentences(summary, strongest)
    blocks: list[Block] = [Paragraph(summary), _matrix(view, found, summary)]
    if found.pairs and rows is not None and np.isfinite(rows[pair_column(0)]).any():
        blocks.append(_pairs(view, found, rows))
    return Section("interactions", words("interactions.title"), words("interactions.guide"), blocks)


def charted_outputs(view: ReviewView, rows: pd.DataFrame) -> list[int]:
    """The outputs whose SHAP values are in the rows."""
    first, count = view.review.evidence[0].name, len(view.review.data.classes) or 1
    return [output for output in range(count) if shap_column(view.mode, output, first) in rows]


def _trends(view: ReviewView, shown: list[Dependence]) -> str | None:
    if view.has_many_outputs:
        return None
    rising = [item.feature for item in shown if (item.trend or 0) >= CLEAR_TREND]
    falling = [item.feature for item in shown if (item.trend or 0) <= -CLEAR_TREND]
    return view.words.sentences(
        view.words("effects.rising", features=rising) if rising else None,
        view.words("effects.falling", features=falling) if falling else None,
    )


def _beeswarm(view: ReviewView, rows: pd.DataFrame) -> Figure:
    words, many = view.words, view.has_many_outputs
    names = [item.name for item in view.leading(8 if many else 12)]
    swarms = [
        points.Swarm(
            (view.output(output) or "") if many else "",
            [rows[shap_column(view.mode, output, name)].to_numpy(float) for name in names],
        )
        for output in charted_outputs(view, rows)[:MOST_SWARMS]
    ]
    classes = words("stamp.each_class") if many else None
    stamp = view.stamp(*view.shap_facts([view.mode], rows=len(rows), classes=classes))
    values = [rows[value_column(name)] for name in names]
    svg = points.beeswarm(
        Caption("beeswarm", stamp), names, values, swarms, words("chart.shap"), words
    )
    caption = words("effects.beeswarm")
    return Figure("beeswarm", caption, stamp, words.sentences(caption, ", ".join(names)), svg)


def _dependence(
    view: ReviewView, rows: pd.DataFrame, number: int, items: list[Dependence]
) -> Figure:
    panels = [
        _effect(
            view,
            rows,
            item.feature,
            item.partner,
            item.output,
            shap_column(view.mode, item.output, item.feature),
        )
        for item in items
    ]
    words = view.words
    caption = words.sentences(
        words("effects.dependence", features=[item.feature for item in items]),
        None if all(points.is_number(panel.values) for panel in panels) else words("effects.boxes"),
    )
    name = f"dependence-{number}"
    return _effects_figure(view, name, caption, panels, words("chart.shap"), len(rows))


def _pairs(view: ReviewView, found: Interactions, rows: pd.DataFrame) -> Figure:
    panels = []
    for index, pair in enumerate(found.pairs[:2]):
        # A number reads better along the axis, and a category as the colour.
        first, second = sorted(
            (pair.first, pair.second),
            key=lambda name: not points.is_number(rows[value_column(name)]),
        )
        panels.append(_effect(view, rows, first, second, pair.output, pair_column(index)))
    drawn = int(rows[pair_column(0)].notna().sum())
    words = view.words
    return _effects_figure(
        view, "pairs", words("interactions.pairs"), panels, words("chart.interaction"), drawn
    )


def _effect(
    view: ReviewView,
    rows: pd.DataFrame,
    feature: str,
    partner: str | None,
    output: int,
    column: str,
) -> points.Effect:
    return points.Effect(
        title=feature,
        note=(view.output(output) or "") if view.has_many_outputs else "",
        values=rows[value_column(feature)],
        contributions=rows[column].to_numpy(float),
        partner=partner,
        partner_values=rows.get(value_column(partner)) if partner else None,
    )


def _effects_figure(
    view: ReviewView, name: str, caption: str, panels: list[points.Effect], measure: str, rows: int
) -> Figure:
    classes = view.words("stamp.each_class") if view.has_many_outputs else None
    stamp = view.stamp(*view.shap_facts([view.mode], rows=rows, classes=classes))
    svg = points.effects(Caption(name, stamp), panels, measure, view.words)
    titles = ", ".join(panel.title for panel in panels)
    return Figure(name, caption, stamp, view.words.sentences(caption, titles), svg)


def _matrix(view: ReviewView, found: Interactions, summary: str) -> Figure:
    count = min(len(found.features), MOST_IN_MATRIX)
    values = np.array(found.matrix)[:count, :count]
    numbers = [f" [{place}]" for place in range(1, count + 1)]
    decimals = decimals_for(values.ravel(), 3)
    stamp = view.stamp(*view.shap_facts([found.mode], rows=found.rows))
    svg = matrix(
        Caption("interactions", stamp),
        found.features[:count],
        numbers,
        values,
        lambda value: fixed(value, decimals),
        suffixes=numbers,
        # Main effects would wash the pairs out.
        shade_limit=1.7 * values[~np.eye(count, dtype=bool)].max(initial=0),
    )
    return Figure("interactions", view.words("interactions.matrix"), stamp, summary, svg)
