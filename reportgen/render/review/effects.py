"""How each feature moves the output."""

import pandas as pd

from reportgen.record.review import Dependence
from reportgen.record.rows import shap_column, value_column
from reportgen.render import charts
from reportgen.render.document import Block, Figure, Paragraph, Section
from reportgen.render.review.view import ReviewView

MOST_SWARMS = 6
MOST_EFFECTS = 6
# A rank correlation this strong is worded as a direction.
CLEAR_TREND = 0.7


def section(view: ReviewView) -> Section | None:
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
    return Section(blocks, words("effects.guide", minimum=view.gate.minimum))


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
        charts.points.Swarm(
            view.output(output) if many else "",
            [rows[shap_column(view.mode, output, name)].to_numpy(float) for name in names],
        )
        for output in view.charted_outputs(rows)[:MOST_SWARMS]
    ]
    classes = words("stamp.each_class") if many else ""
    stamp = view.shap_stamp([view.mode], rows=len(rows), classes=classes)
    values = [rows[value_column(name)] for name in names]
    caption = words("effects.beeswarm")
    figure = Figure("beeswarm", caption, stamp, words.sentences(caption, ", ".join(names)))
    return charts.points.beeswarm(figure, names, values, swarms, words("chart.shap"), words)


def _dependence(
    view: ReviewView, rows: pd.DataFrame, number: int, items: list[Dependence]
) -> Figure:
    words, name = view.words, f"dependence-{number}"
    panels = [
        effect_panel(view, rows, item, shap_column(view.mode, item.output, item.feature))
        for item in items
    ]
    has_boxes = not all(charts.points.is_number(panel.values) for panel in panels)
    caption = words.sentences(
        words("effects.dependence", features=[item.feature for item in items]),
        words("effects.boxes") if has_boxes else None,
    )
    return effects_figure(view, name, caption, panels, words("chart.shap"), len(rows))


def effect_panel(
    view: ReviewView, rows: pd.DataFrame, item: Dependence, column: str
) -> "charts.points.EffectPanel":
    return charts.points.EffectPanel(
        title=item.feature,
        note=view.output(item.output) if view.has_many_outputs else "",
        values=rows[value_column(item.feature)],
        contributions=rows[column].to_numpy(float),
        partner=item.partner,
        partner_values=rows.get(value_column(item.partner)) if item.partner else None,
    )


def effects_figure(
    view: ReviewView,
    name: str,
    caption: str,
    panels: "list[charts.points.EffectPanel]",
    measure: str,
    rows: int,
) -> Figure:
    classes = view.words("stamp.each_class") if view.has_many_outputs else ""
    stamp = view.shap_stamp([view.mode], rows=rows, classes=classes)
    description = view.words.sentences(caption, ", ".join(panel.title for panel in panels))
    return charts.points.effects(
        Figure(name, caption, stamp, description), panels, measure, view.words
    )
