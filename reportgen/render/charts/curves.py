"""Charts of what the record itself holds of effects and outcomes. They need no rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from reportgen.render.charts.bars import bars
from reportgen.render.charts.labels import shortened, told_apart, widest, wrapped
from reportgen.render.charts.later import drawn_later
from reportgen.render.charts.sheet import WIDTH, Sheet, line_style, name_rows, scale
from reportgen.render.charts.style import (
    INK,
    MUTED,
    PALE,
    REFERENCE,
    RULE,
    SMALL_SIZE,
    TEXT_SIZE,
    VERDICT_COLOURS,
    Look,
)
from reportgen.render.document import Figure
from reportgen.terms import Verdict

RAISES, LOWERS = "#b8430a", "#2f7fb8"
TICK = Look("#eeaa22", "D", "")
_AGAINST = "#fbdcc4"
_PICTURE, _WORDS, _GAP = 0.55, 2.4, 0.12  # inches
_WORDS_SIZE = 6.8
_LEVEL_ROOM = 0.85


@dataclass
class Driver:
    """One line of page one's figure."""

    name: str
    share: float
    share_text: str
    other_share: float | None
    verdict: tuple[str, Verdict] | None
    words: str = ""
    heights: list[float] = field(default_factory=list)  # from -1 to 1
    as_bars: bool = False
    is_clear: bool = True


@dataclass
class EffectPanel:
    title: str
    note: str
    values: list[float]  # of a number
    levels: list[str]  # of a category
    effects: list[float]
    missing: tuple[str, float] | None
    against: tuple[float, float] | None  # the range that goes against the owner's expectation


@dataclass
class Band:
    predicted: float
    observed: float
    low: float
    high: float
    residuals: list[float]


@drawn_later
def drivers(
    figure: Figure,
    lines: Sequence[Driver],
    look: Look,
    key: Sequence[tuple[str, Look]],
    headings: tuple[str, str, str],
    noise: float | None,
    row_height: float,
) -> Figure:
    """`headings` are those of the shares, the effects and the verdicts."""
    tags = [line.verdict[0] for line in lines if line.verdict]
    tag_room = widest([*tags, headings[2]], TEXT_SIZE, 700) + _GAP if tags else 0
    effect_room = _PICTURE + _WORDS + 2 * _GAP if any(line.words for line in lines) else 0
    height, top = len(lines) * row_height, 0.18
    sheet = Sheet(
        figure,
        height=height,
        names=[line.name for line in lines],
        key=key,
        right=effect_room + tag_room + 0.04,
        top=top,
        bottom=0.19,
    )
    (axes,) = sheet.axes
    _shares(axes, lines, look, noise, sheet.panel_width)
    sheet.title(axes, headings[0])
    box = axes.get_position()
    x, depth = box.x1 * WIDTH + _GAP, (1 - box.y1) * sheet.height
    if effect_room:
        pictures = sheet.add_axes(x, depth, _PICTURE, height)
        _pictures(pictures, lines)
        pictures.set_title(headings[1])
    place, tag_x = ("figure fraction", "data"), 1 - (tag_room - _GAP + 0.02) / WIDTH
    for row, line in enumerate(lines):
        if line.words:
            at, colour = ((x + _PICTURE + _GAP) / WIDTH, row), INK if line.is_clear else MUTED
            style: dict[str, Any] = {"c": colour, "size": _WORDS_SIZE, "linespacing": 1}
            axes.annotate(_two_lines(line.words), at, xycoords=place, va="center", **style)
        if line.verdict:
            text, verdict = line.verdict
            weight, colour = "bold" if verdict == "needed" else "normal", VERDICT_COLOURS[verdict]
            axes.annotate(text, (tag_x, row), xycoords=place, va="center", c=colour, weight=weight)
    if tags:
        sheet.text(tag_x * WIDTH, depth - 0.095, headings[2], weight="bold")
    return sheet.drawn()


def _two_lines(text: str) -> str:
    first, *rest = wrapped(text, _WORDS, _WORDS_SIZE)
    return "\n".join([first, shortened(" ".join(rest), _WORDS, _WORDS_SIZE)] if rest else [first])


def _shares(
    axes: Axes, lines: Sequence[Driver], look: Look, noise: float | None, width: float
) -> None:
    rows, shares = np.arange(len(lines)), np.array([line.share for line in lines])
    others = np.array([line.other_share for line in lines], float)
    bars(axes, rows, np.zeros(len(rows)), shares, 0.5, look.colour)
    if np.isfinite(others).any():
        axes.plot(others, rows, zorder=3, **line_style(TICK))
    if noise is not None:
        axes.axvline(noise, linewidth=0.8, **line_style(REFERENCE))
    longest = max(np.fmax(shares, others).max(), noise or 0, 0.01)
    axes.set_xlim(0, longest / max(1 - 0.44 / width, 0.3))
    scale(axes.xaxis, percent=True, ticks=max(2, int(width / 0.45)))
    axes.xaxis.grid(visible=False)
    for row, line in enumerate(lines):
        at = axes.get_yaxis_transform()
        axes.text(1, row, line.share_text, transform=at, ha="right", va="center")


def _pictures(axes: Axes, lines: Sequence[Driver]) -> None:
    axes.set(xlim=(-0.03, 1.03), ylim=(len(lines) - 0.4, -0.6))
    axes.set_axis_off()
    for row, line in enumerate(lines):
        heights, count = 0.4 * np.array(line.heights), len(line.heights)
        if not count:
            continue
        axes.plot([0, 1], [row, row], color=RULE if not line.as_bars else PALE, linewidth=0.6)
        if not line.as_bars:
            colour = INK if line.is_clear else PALE
            axes.plot(np.linspace(0, 1, count), row - heights, color=colour)
            continue
        colours = [(RAISES if h > 0 else LOWERS) if line.is_clear else PALE for h in heights]
        places, thickness = (np.arange(count) + 0.5) / count, min(0.7 * 72 * _PICTURE / count, 8)
        for x, height, colour in zip(places, heights, colours, strict=True):
            axes.plot([x, x], [row, row - height], color=colour, linewidth=thickness)


@drawn_later
def effects(figure: Figure, panels: Sequence[EffectPanel]) -> Figure:
    """A curve for a number, and a bar for each level of a category."""
    most = max(len(panel.levels) + bool(panel.missing) for panel in panels)
    sheet = Sheet(
        figure,
        height=max(0.75, 0.1 * most),
        panels=len(panels),
        columns=3,
        left=0.42,
        gap=0.48,
        top=0.33 if any(panel.note for panel in panels) else 0.2,
        bottom=0.22,
    )
    for axes, panel in zip(sheet.axes, panels, strict=True):
        sheet.title(axes, panel.title, panel.note)
        if panel.values:
            _curve(axes, panel)
        else:
            _levels(axes, panel, sheet.panel_width)
    return sheet.drawn()


def _curve(axes: Axes, panel: EffectPanel) -> None:
    axes.plot(panel.values, panel.effects, color=INK, marker="o", markersize=2.8)
    axes.axhline(0, color=MUTED, linewidth=0.6)
    if panel.against:
        axes.axvspan(*panel.against, color=_AGAINST, zorder=0)
    if panel.missing:
        label, effect = panel.missing
        axes.axhline(effect, linewidth=0.6, **line_style(REFERENCE))
        at = axes.get_yaxis_transform()
        axes.text(0.5, effect, label, transform=at, ha="center", va="bottom", size=SMALL_SIZE)
    scale(axes.yaxis)
    scale(axes.xaxis, whole=all(float(value).is_integer() for value in panel.values))
    axes.xaxis.grid(visible=False)


def _levels(axes: Axes, panel: EffectPanel, width: float) -> None:
    named = [*zip(panel.levels, panel.effects, strict=True), *filter(None, [panel.missing])]
    labels = told_apart([label for label, _ in named], _LEVEL_ROOM, SMALL_SIZE)
    rows, values = np.arange(len(named)), np.array([effect for _, effect in named])
    for side, colour in ((values >= 0, RAISES), (values < 0, LOWERS)):
        if side.any():
            bars(axes, rows[side], np.zeros(side.sum()), values[side], 0.6, colour)
    axes.axvline(0, color=MUTED, linewidth=0.6)
    scale(axes.xaxis, ticks=3)
    name_rows(axes, labels, size=SMALL_SIZE)
    indent_for(axes, widest(labels, SMALL_SIZE) + 0.1 - 0.3, width)


def indent_for(axes: Axes, inches: float, width: float) -> None:
    """Make room for long names of rows, and leave the title where it was."""
    box = axes.get_position()
    indent = max(inches, 0) / width * box.width
    axes.set_position((box.x0 + indent, box.y0, box.width - indent, box.height))
    axes.set_title(axes.get_title("left"), x=-indent / (box.width - indent), linespacing=1.35)


@drawn_later
def calibration(
    figure: Figure,
    bands: Sequence[Band],
    titles: tuple[str, str],
    x_label: str,
    *,
    percent: bool,
) -> Figure:
    """Observed against predicted; beside it their gap, or the quartiles of the residuals."""
    sheet = Sheet(figure, height=1.1, panels=2, gap=0.6)
    x, y, low, high = np.array([(b.predicted, b.observed, b.low, b.high) for b in bands]).T
    gaps = low - x, y - x, high - x
    if all(band.residuals for band in bands):
        gaps = tuple(np.array([band.residuals for band in bands]).T)
    ends = [x.min(), x.max()]
    sides = (((low, y, high), ends), (gaps, [0, 0]))
    for axes, title, ((bottom, middle, top), ideal) in zip(sheet.axes, titles, sides, strict=True):
        axes.plot(ends, ideal, linewidth=0.7, **line_style(REFERENCE))
        spans = np.column_stack([bottom, top, np.full(len(x), np.nan)]).ravel()
        axes.plot(np.repeat(x, 3), spans, color=LOWERS, linewidth=1)
        axes.plot(x, middle, color=INK, marker="o", linestyle="", zorder=3)
        scale(axes.xaxis, percent=percent, ticks=6)
        scale(axes.yaxis, percent=percent, ticks=5)
        sheet.title(axes, title)
        sheet.x_label(axes, x_label)
    return sheet.drawn()
