"""Charts of segments, and of the gaps between protected groups."""

from collections.abc import Sequence

import numpy as np

from reportgen.render.charts.bars import Panel, bars, spans
from reportgen.render.charts.labels import shortened
from reportgen.render.charts.later import drawn_later
from reportgen.render.charts.sheet import ROW, WIDTH, Sheet, line_style, scale
from reportgen.render.charts.style import MUTED, PALE, REFERENCE, SMALL_SIZE, TEXT_SIZE, Look
from reportgen.render.document import Figure

_NOTE_ROOM = 1.9


@drawn_later
def segment_rows(
    figure: Figure,
    names: Sequence[str],
    counts: Sequence[str],
    panels: Sequence[Panel],
    notes: tuple[str, Sequence[Sequence[str]]],
    key: Sequence[tuple[str, Look]],
) -> Figure:
    """Points on axes that need not reach 0. `notes` are a heading, and a row's wordings.

    Each row shows the first of its wordings that fits.
    """
    sheet = Sheet(
        figure,
        height=max(len(names) * ROW, 0.35),
        panels=len(panels),
        names=names,
        suffixes=counts,
        key=key,
        right=_NOTE_ROOM + 0.15,
        gap=0.3,
        bottom=0.2,
    )
    rows = np.arange(len(names))
    for axes, panel in zip(sheet.axes, panels, strict=True):
        for series in panel.series:
            axes.plot(series.values, rows, zorder=3, **line_style(series.look, joined=False))
            if series.low is not None and series.high is not None:
                spans(axes, rows, series.low, series.high, series.look.colour, 1.2)
        if panel.reference is not None:
            axes.axvline(panel.reference, linewidth=0.8, **line_style(REFERENCE))
        scale(axes.xaxis, percent=panel.percent)
        sheet.title(axes, panel.title)
    last, x, (heading, texts) = sheet.axes[-1], WIDTH - _NOTE_ROOM, notes
    sheet.text(
        x,
        (1 - last.get_position().y1) * sheet.height - 0.09,
        heading,
        weight="bold",
        size=TEXT_SIZE,
    )
    for row, wordings in enumerate(texts):
        cut = [shortened(text, _NOTE_ROOM - 0.08, SMALL_SIZE) for text in wordings]
        last.annotate(
            next((text for text in cut if text in wordings), cut[-1]),
            (x / WIDTH, row),
            xycoords=("figure fraction", "data"),
            va="center",
            size=SMALL_SIZE,
            color=MUTED,
        )
    return sheet.drawn()


@drawn_later
def gap_parts(
    figure: Figure,
    names: Sequence[str],
    panels: Sequence[tuple[str, str, Sequence[tuple[float, Look]]]],
    key: Sequence[tuple[str, Look]],
) -> Figure:
    """Panels on one scale, each a title, the label of its axis and a bar for each row."""
    bottom = 0.32 if any(label for _, label, _ in panels) else 0.2
    height = len(names) * ROW
    sheet = Sheet(figure, height=height, panels=len(panels), names=names, key=key, bottom=bottom)
    for axes, (title, label, items) in zip(sheet.axes, panels, strict=True):
        for row, (value, look) in enumerate(items):
            bars(axes, [row], [0], [value], 0.7, look.colour)
        axes.axvline(0, color=PALE, linewidth=0.6)
        scale(axes.xaxis)
        sheet.title(axes, title)
        sheet.x_label(axes, label)
    limits = np.array([axes.get_xlim() for axes in sheet.axes])
    for axes in sheet.axes:
        axes.set_xlim(limits.min(), limits.max())
    return sheet.drawn()
