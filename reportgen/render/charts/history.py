"""A score and some shares, record by record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.render.charts.later import drawn_later
from reportgen.render.charts.sheet import Sheet, line_style, scale
from reportgen.render.charts.style import MUTED, SERIES_LOOKS, Look
from reportgen.render.document import Figure

_TICKS_IN_A_PANEL = 4
_SCORE = Look(MUTED, "o")

Values = Sequence[float | None]


@dataclass
class Scores:
    title: str
    values: Values
    lows: Values
    highs: Values


@drawn_later
def over_time(
    figure: Figure,
    dates: Sequence[str],
    x_label: str,
    scores: Scores | None,
    shares_title: str,
    shares: Mapping[str, Values],
) -> Figure:
    """The records are evenly spaced, since several may be of one day."""
    key = list(zip(shares, SERIES_LOOKS, strict=False))
    sheet = Sheet(figure, height=1.25, panels=2 if scores else 1, key=key, gap=0.55)
    x = np.arange(len(dates))
    if scores:
        axes = sheet.axes[0]
        low, high = (np.array(end, float) for end in (scores.lows, scores.highs))
        axes.vlines(x, low, high, color=MUTED, linewidth=0.7)
        axes.plot(x, np.array(scores.values, float), **line_style(_SCORE))
        scale(axes.yaxis, ticks=5)
        sheet.title(axes, scores.title)
    axes = sheet.axes[-1]
    for name, look in key:
        axes.plot(x, np.array(shares[name], float), **line_style(look))
    axes.set_ylim(bottom=0)
    scale(axes.yaxis, percent=True, ticks=5)
    sheet.title(axes, shares_title)
    ticks = x[:: -int(np.ceil(len(x) / _TICKS_IN_A_PANEL))]
    for axes in sheet.axes:
        axes.set_xlim(-0.1 * len(x), 1.1 * len(x) - 1)
        axes.set_xticks(ticks, [dates[tick] for tick in ticks])
        sheet.x_label(axes, x_label)
    return sheet.drawn()
