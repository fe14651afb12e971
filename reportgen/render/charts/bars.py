"""Charts with one row for each feature: bars, and points with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from reportgen.record.privacy import Floats
from reportgen.render.charts.labels import widest
from reportgen.render.charts.later import drawn_later
from reportgen.render.charts.sheet import ROW, WIDTH, Sheet, line_style, scale
from reportgen.render.charts.style import (
    INK,
    MUTED,
    PALE,
    REFERENCE,
    TEXT_SIZE,
    VERDICT_COLOURS,
    Look,
)
from reportgen.render.document import Figure
from reportgen.terms import Verdict


@dataclass
class Series:
    """One value for each row; NaN leaves the row empty."""

    values: ArrayLike
    look: Look
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    as_points: bool = False


@dataclass
class Panel:
    title: str
    x_label: str
    series: list[Series]
    percent: bool = False
    reference: float | None = None  # a dashed line, such as the noise line


@drawn_later
def feature_rows(
    figure: Figure,
    names: Sequence[str],
    panels: Sequence[Panel],
    *,
    key: Sequence[tuple[str, Look]] = (),
    tags: Sequence[tuple[str, Verdict]] = (),
    row_height: float = ROW,
) -> Figure:
    """Panels side by side that share their rows. Panels of shares also share their scale."""
    tag_room = widest([text for text, _ in tags], TEXT_SIZE, 700)
    sheet = Sheet(
        figure,
        height=max(len(names) * row_height, 0.5),
        panels=len(panels),
        names=names,
        key=key,
        right=tag_room + 0.2,
        gap=0.3,
        top=0.2 if any(panel.title for panel in panels) else 0.02,
    )
    for axes, panel in zip(sheet.axes, panels, strict=True):
        _draw_panel(sheet, axes, panel)
    shares = [axes for axes, panel in zip(sheet.axes, panels, strict=True) if panel.percent]
    limits = np.array([axes.get_xlim() for axes in shares])
    for axes in shares:
        axes.set_xlim(limits.min(), limits.max())
    last = sheet.axes[-1]
    place = ("figure fraction", "data")
    for row, (text, verdict) in enumerate(tags):
        x = 1 - (tag_room + 0.02) / WIDTH
        colour, weight = VERDICT_COLOURS[verdict], "bold" if verdict == "needed" else "normal"
        last.annotate(text, (x, row), xycoords=place, va="center", c=colour, weight=weight)
    return sheet.drawn()


@drawn_later
def mode_gaps(
    figure: Figure,
    names: Sequence[str],
    by_feature: Panel,
    row_gaps: Floats | None,
    row_labels: tuple[str, str],
) -> Figure:
    """`row_labels` are the histogram's title and the label of its axis."""
    panels = 1 if row_gaps is None else 2
    sheet = Sheet(figure, height=max(len(names) * ROW, 0.9), panels=panels, names=names, gap=0.55)
    _draw_panel(sheet, sheet.axes[0], by_feature)
    if row_gaps is not None:
        axes = sheet.axes[1]
        counts, edges = np.histogram(row_gaps, bins=36, range=(0, max(row_gaps.max(), 0.001)))
        axes.stairs(counts, edges, fill=True, color=PALE)
        axes.set_ylim(0, counts.max() * 1.05)
        scale(axes.yaxis, whole=True)
        scale(axes.xaxis, percent=True, ticks=5)
        axes.xaxis.grid(visible=False)
        sheet.title(axes, row_labels[0])
        sheet.x_label(axes, row_labels[1])
    return sheet.drawn()


def _draw_panel(sheet: Sheet, axes: Axes, panel: Panel) -> None:
    thickness = 0.74 / len(panel.series)
    for index, series in enumerate(panel.series):
        values = np.asarray(series.values, float)
        rows = np.arange(len(values)) + (index - (len(panel.series) - 1) / 2) * thickness
        if series.as_points:
            axes.plot(values, rows, zorder=3, **line_style(series.look, joined=False))
        else:
            bars(axes, rows, np.zeros(len(rows)), values, thickness, series.look.colour)
        if series.low is not None and series.high is not None:
            colour = series.look.colour if series.as_points else INK
            spans(axes, rows, series.low, series.high, colour, 1.2 if series.as_points else 0.7)
    axes.axvline(0, color=MUTED if panel.series[0].as_points else PALE, linewidth=0.6)
    if panel.reference is not None:
        axes.axvline(panel.reference, linewidth=0.8, **line_style(REFERENCE))
    ticks = max(3, min(8, int(sheet.panel_width / 0.42)))
    scale(axes.xaxis, percent=panel.percent, ticks=ticks)
    sheet.title(axes, panel.title)
    sheet.x_label(axes, panel.x_label)


def bars(
    axes: Axes,
    rows: ArrayLike,
    starts: ArrayLike,
    ends: ArrayLike,
    thickness: float,
    colour: str,
    tip: float = 0,
) -> None:
    """Horizontal bars as one path. `tip` is the length of a point that shows the direction."""
    y, x0, x1 = (np.asarray(values, float) for values in (rows, starts, ends))
    upper, lower, neck = y - thickness / 2, y + thickness / 2, x1 - np.clip(x1 - x0, -tip, tip)
    corners = np.array([[x0, upper], [neck, upper], [x1, y], [neck, lower], [x0, lower]])
    outline = Path.make_compound_path_from_polys(corners.transpose(2, 0, 1)[np.isfinite(x1)])
    axes.add_patch(PathPatch(outline, facecolor=colour, zorder=2))
    axes.autoscale_view(scaley=False)


def spans(
    axes: Axes, rows: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, width: float
) -> None:
    y = np.asarray(rows, float)
    gaps = np.full(len(y), np.nan)
    x = np.column_stack([np.asarray(low, float), np.asarray(high, float), gaps]).ravel()
    axes.plot(x, np.repeat(y, 3), color=colour, linewidth=width, solid_capstyle="butt", zorder=2.5)
