"""Which way each feature moves the prediction, and how its rows differ."""

import pandas as pd

from reportgen.record.directions import Direction
from reportgen.record.review import Dependence
from reportgen.record.rows import RARE_LABEL, shap_column, value_column
from reportgen.render import charts
from reportgen.render.document import (
    Block,
    FeatureColumn,
    Figure,
    Paragraph,
    Picture,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.review.blurring import WITHHELD
from reportgen.render.review.directions import direction_of, level_effects, small_picture
from reportgen.render.review.estimates import with_estimate_error
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables

MOST_SWARMS = 6
MOST_EFFECTS = 6
# In a record of format 1, a rank correlation this strong is worded as a direction.
CLEAR_TREND = 0.7


def section(view: ReviewView) -> Section | None:
    words = view.words
    if not view.review.attribution:
        return None
    blocks: list[Block] = [Paragraph(trends)] if (trends := _trends(view)) else []
    if view.directions:
        blocks += filter(None, [_curves(view), _directions(view)])
    clear = "effects.clear" if view.review.has_target else "effects.clear_without_target"
    guide = ["effects.guide", *([clear, "effects.rule"] if view.directions else [])]
    return Section([*blocks, *_of_rows(view)], words.sentences(*map(words, guide)))


def tables(view: ReviewView) -> CsvTables:
    found = [view.directions[e.name] for e in view.review.evidence if e.name in view.directions]
    outputs = view.review.attribution.outputs if view.review.attribution else []
    lines = (
        {"feature": each.feature, "direction": each.direction, "output": outputs[each.output]}
        | each.model_dump(exclude={"output"})
        for each in found
    )
    return {"directions": with_estimate_error(view, lines)}


def _of_rows(view: ReviewView) -> list[Block]:
    words, rows, is_extra = view.words, view.rows, bool(view.directions)
    if rows is None:
        why = "no_rows" if view.record.rows is None else "effects.too_few"
        return [Paragraph(words(why, minimum=view.gate.minimum))]
    shown = view.review.dependence[:MOST_EFFECTS]
    # A figure for each row of two leaves smaller gaps at the ends of pages.
    starts = range(0, len(shown), 2)
    clouds = [_dependence(view, rows, n, shown[s : s + 2]) for n, s in enumerate(starts, 1)]
    for cloud in clouds:
        cloud.html_only = is_extra
    return [_beeswarm(view, rows), *clouds]


def _trends(view: ReviewView) -> str | None:
    if view.has_many_outputs:
        return None
    if view.directions:
        ways = {item.name: view.directions[item.name].direction for item in view.review.evidence}
    else:
        ways = {
            item.feature: "increasing" if (item.trend or 0) > 0 else "decreasing"
            for item in view.review.dependence[:MOST_EFFECTS]
            if abs(item.trend or 0) >= CLEAR_TREND
        }
    return view.words.sentences(
        *(
            view.words(f"effects.{way}", features=names, target=view.outcome(0))
            for way in ("increasing", "decreasing", "mixed")
            if (names := [name for name in ways if ways[name] == way])
        )
    )


def _directions(view: ReviewView) -> TableBlock:
    words, names = view.words, [item.name for item in view.review.evidence]
    said = [direction_of(view, name) for name in names]
    pictures = [Picture(text, small_picture(view, n)) for n, text in zip(names, said, strict=True)]
    columns = [
        FeatureColumn(words("feature"), names),
        TableColumn(words("direction.picture"), pictures),
        TableColumn(words("direction.title"), said),
    ]
    return TableBlock(words("effects.table"), columns, html_only=True)


def _curves(view: ReviewView) -> Figure | None:
    """Of the features that go against expectation, and then of the leading ones."""
    words = view.words
    against = {
        check.feature: (float(check.facts["low"]), float(check.facts["high"]))
        for check in view.record.warnings
        if check.code == "unexpected_direction" and check.feature
    }
    drawable = [item.name for item in view.leading() if view.directions[item.name].effects]
    # On axes of its own, noise would look like an effect.
    clear = [name for name in drawable if view.directions[name].direction != "flat"]
    names = list(dict.fromkeys([*against, *(clear or drawable)]))[:MOST_EFFECTS]
    if not names:
        return None
    panels = [_curve(view, view.directions[name], against.get(name)) for name in names]
    caption = words.sentences(
        words("effects.curves"), words("effects.against") if against else None
    )
    classes = words("stamp.each_class") if view.has_many_outputs else ""
    told = [f"{name}: {direction_of(view, name)}" for name in names]
    description = words.sentences(caption, words("list.comma").join(told))
    figure = Figure("effects", caption, view.shap_stamp([view.mode], classes=classes), description)
    return charts.curves.effects(figure, panels)


def _curve(
    view: ReviewView, found: Direction, against: tuple[float, float] | None
) -> "charts.curves.EffectPanel":
    return charts.curves.EffectPanel(
        title=found.feature,
        note=view.output(found.output) if view.has_many_outputs else "",
        values=found.values,
        levels=[level for level, _ in level_effects(view, found)][: len(found.levels)],
        effects=found.effects,
        missing=None if found.missing is None else (view.words("chart.missing"), found.missing),
        against=against,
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
    caption = words("effects.beeswarm", minimum=view.gate.minimum)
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
        words("effects.coloured") if any(panel.partner for panel in panels) else None,
        words("effects.boxes") if has_boxes else None,
    )
    return effects_figure(view, name, caption, panels, words("chart.shap"), len(rows))


def effect_panel(
    view: ReviewView, rows: pd.DataFrame, item: Dependence, column: str
) -> "charts.points.EffectPanel":
    colours = rows.get(value_column(item.partner)) if item.partner else None
    if colours is not None and colours[~colours.isin([RARE_LABEL, WITHHELD])].nunique() < 2:
        colours = None  # nothing that may be shown tells its rows apart
    return charts.points.EffectPanel(
        title=item.feature,
        note=view.output(item.output) if view.has_many_outputs else "",
        values=rows[value_column(item.feature)],
        contributions=rows[column].to_numpy(float),
        partner=None if colours is None else item.partner,
        partner_values=colours,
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
