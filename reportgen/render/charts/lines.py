"""Charts along an axis: trials by condition, and curves by boosting round."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from numpy.typing import ArrayLike, NDArray

from reportgen.record.privacy import Floats
from reportgen.render.charts.labels import told_apart, widest
from reportgen.render.charts.later import drawn_later
from reportgen.render.charts.sheet import Sheet, dots, line_style, scale
from reportgen.render.charts.style import MUTED, REFERENCE, SMALL_SIZE, Look
from reportgen.render.document import Figure
from reportgen.render.numbers import compact

MOST_TICKS = 12


@dataclass
class TrialSeries:
    """One value for each trial, at the position of its condition."""

    positions: NDArray[np.intp]
    values: Floats
    look: Look


@dataclass
class TrialPanel:
    title: str
    note: str  # the part of the grid that it shows
    x_label: str
    ticks: list[str]
    series: list[TrialSeries]
    ordered: bool  # whether a line between neighbouring conditions means anything
    signed: bool = False


@dataclass
class RoundCurve:
    x: ArrayLike
    y: ArrayLike
    look: Look
    marked: int | None = None  # the index of the one point to mark; by default, all


@dataclass
class CurvePanel:
    title: str
    curves: list[RoundCurve] = field(default_factory=list)
    percent: bool = False
    ranks: bool = False


@drawn_later
def trials_by_condition(
    figure: Figure,
    panels: Sequence[TrialPanel],
    key: Sequence[tuple[str, Look]],
    *,
    columns: int,
    same_scale: bool,
    tall: bool,
) -> Figure:
    """Means as markers, with each trial as a dot beside them."""
    columns = min(columns, len(panels))
    height = 1.05 if len(panels) > columns else 2.0 if tall else 1.3
    noted = any(panel.note for panel in panels)
    sheet = Sheet(
        figure,
        height=height,
        panels=len(panels),
        columns=columns,
        key=key,
        gap=0.48,
        top=0.33 if noted else 0.2,
        bottom=0.4,
    )
    for axes, panel in zip(sheet.axes, panels, strict=True):
        _draw_trials(axes, panel)
        _name_ticks(axes, panel.ticks, sheet.panel_width)
        scale(axes.yaxis, percent=True, ticks=5)
        sheet.title(axes, panel.title, panel.note)
        sheet.x_label(axes, panel.x_label)
    limits = np.array([axes.get_ylim() for axes in sheet.axes])
    for axes in sheet.axes if same_scale else ():
        axes.set_ylim(limits.min(), limits.max())
    return sheet.drawn()


@drawn_later
def curves_by_round(
    figure: Figure,
    panels: Sequence[CurvePanel],
    key: Sequence[tuple[str, Look]],
    x_label: str,
    best_round: int | None = None,
) -> Figure:
    sheet = Sheet(figure, height=1.25, panels=len(panels), key=key, gap=0.48)
    for axes, panel in zip(sheet.axes, panels, strict=True):
        for curve in panel.curves:
            marks = None if curve.marked is None else [curve.marked]
            size = 2.6 if curve.marked is None else 4.5
            axes.plot(curve.x, curve.y, markevery=marks, markersize=size, **line_style(curve.look))
        if best_round:
            axes.axvline(best_round, linewidth=0.7, **line_style(REFERENCE))
        if axes.dataLim.x1 > 20 * axes.dataLim.x0:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            axes.xaxis.set_minor_locator(NullLocator())
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: compact(value)))
        else:
            scale(axes.xaxis, whole=True)
        scale(axes.yaxis, percent=panel.percent, ticks=6, whole=panel.ranks)
        if panel.ranks:
            axes.set_ylim(axes.get_ylim()[1] + 0.2, 0.6)
        sheet.title(axes, panel.title)
        sheet.x_label(axes, x_label)
    return sheet.drawn()


def _draw_trials(axes: Axes, panel: TrialPanel) -> None:
    measured = sum(series.look != REFERENCE for series in panel.series)
    step = min(0.2, 0.66 / max(measured, 1))
    for index, series in enumerate(panel.series):
        known = np.isfinite(series.values)
        positions, values = series.positions[known], series.values[known]
        counts = np.bincount(positions, minlength=len(panel.ticks))
        means = np.bincount(positions, values, len(panel.ticks)) / np.where(counts, counts, np.nan)
        x = np.arange(len(panel.ticks), dtype=float)
        if series.look == REFERENCE:
            ends = np.column_stack([x - 0.5, x + 0.5]).ravel()
            axes.plot(ends, np.repeat(means, 2), linewidth=0.7, **line_style(REFERENCE))
            continue
        shift = (index - (measured - 1) / 2) * step
        dots(axes, positions + shift, values, series.look.colour)
        style = line_style(series.look, joined=panel.ordered)
        axes.plot(x + shift, means, linewidth=0.8, markersize=4, zorder=3, **style)
    if panel.signed:
        axes.axhline(0, color=MUTED, linewidth=0.6)
    else:
        axes.set_ylim(*_with_zero_if_near(axes.get_ylim()))
    axes.set_xlim(-0.5, len(panel.ticks) - 0.5)


def _with_zero_if_near(limits: tuple[float, float]) -> tuple[float, float]:
    low, high = limits
    return (min(low, -0.03 * high) if low < 0.6 * high else low), high


def _name_ticks(axes: Axes, ticks: list[str], width: float) -> None:
    every = -(-len(ticks) // MOST_TICKS)
    room = width / len(ticks) * every - 0.03
    widths = [widest([tick], SMALL_SIZE) for tick in ticks[::every]]
    if max(widths[0], widths[-1]) > room + 0.25 or any(
        a + b > 2 * room for a, b in pairwise(widths)
    ):
        # Alternate labels drop a line, which doubles the room for each.
        ticks = [
            "\n" * (index // every % 2) + tick
            for index, tick in enumerate(told_apart(ticks, min(2 * room, room + 0.25), SMALL_SIZE))
        ]
        axes.xaxis.labelpad = 0
    axes.set_xticks(range(0, len(ticks), every), ticks[::every], linespacing=1.0)
