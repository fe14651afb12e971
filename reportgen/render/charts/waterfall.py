"""One prediction, step by step from the base value, in each mode."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.render.charts.bars import bars
from reportgen.render.charts.labels import widest
from reportgen.render.charts.later import drawn_later
from reportgen.render.charts.sheet import Sheet, line_style, scale
from reportgen.render.charts.style import PALE, REFERENCE, SMALL_SIZE, Look
from reportgen.render.document import Figure
from reportgen.render.numbers import decimals_for, fixed, unpadded


@dataclass
class Fall:
    title: str
    base: float
    steps: list[float]
    look: Look
    rounded: bool  # as the averages of a band are
    labels: list[str] | None = None  # in place of the steps' numbers
    ticks: dict[float, str] | None = None  # places on the axis, with their text


@drawn_later
def waterfalls(
    figure: Figure, names: Sequence[str], values: Sequence[str], falls: Sequence[Fall]
) -> Figure:
    sheet = Sheet(
        figure,
        height=len(names) * 0.135,
        panels=len(falls),
        names=names,
        bottom=0.2,
        suffixes=values,
    )
    paths = [fall.base + np.concatenate([[0], np.cumsum(fall.steps)]) for fall in falls]
    decimals = decimals_for([step for fall in falls for step in fall.steps], 3)
    labels = [
        f.labels
        or [
            fixed(s, unpadded(s, decimals) if f.rounded else decimals, signed=True) for s in f.steps
        ]
        for f in falls
    ]
    low, high = min(path.min() for path in paths), max(path.max() for path in paths)
    span = (high - low) or 1.0
    # The numbers stand in a column at the right, clear of the bars.
    part = (max(widest(texts, SMALL_SIZE) for texts in labels) + 0.1) / sheet.panel_width
    edge = high + 1.04 * span * part / (1 - part)
    rows = np.arange(len(names))
    for axes, fall, path, texts in zip(sheet.axes, falls, paths, labels, strict=True):
        bars(axes, rows, path[:-1], path[1:], 0.7, fall.look.colour, tip=0.025 * span)
        links = np.column_stack([rows, rows + 1, rows * np.nan]).ravel()
        axes.plot(np.repeat(path[1:], 3), links, color=PALE, linewidth=0.6, zorder=1.8)
        axes.axvline(fall.base, linewidth=0.6, **line_style(REFERENCE))
        for row, text in enumerate(texts):
            axes.text(edge, row, text, size=SMALL_SIZE, ha="right", va="center")
        axes.set_xlim(low - 0.04 * span, edge)
        scale(axes.xaxis, ticks=5)
        if fall.ticks is not None:
            within = [place for place in fall.ticks if low - 0.04 * span <= place <= edge]
            axes.set_xticks(within, [fall.ticks[place] for place in within])
        else:
            inside = (low - 0.04 * span, high + 0.02 * span)
            axes.set_xticks([t for t in axes.get_xticks() if inside[0] <= t <= inside[1]])
        sheet.title(axes, fall.title)
    return sheet.drawn()
