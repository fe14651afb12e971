"""Charts with one point for each explained row. The clouds are rasterised, to stay small."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from reportgen.record.privacy import Floats
from reportgen.record.rows import RARE_LABEL, WITHHELD
from reportgen.render.charts.bars import bars, spans
from reportgen.render.charts.curves import LOWERS, RAISES, indent_for
from reportgen.render.charts.labels import shortened, told_apart, widest
from reportgen.render.charts.later import drawn_later
from reportgen.render.charts.sheet import SIDE_ROOM, Sheet, name_rows, scale
from reportgen.render.charts.style import INK, MUTED, PALE, SMALL_SIZE, TEXT_SIZE, VALUE_COLOURS
from reportgen.render.document import Figure
from reportgen.render.wording import Words

MOST_LEVELS = 10
MOST_COLOURED_LEVELS = 4
LEVEL_ROOM = 0.9
_PLAIN_SHADE = 0.3  # of dots that no other feature colours


@dataclass
class Swarm:
    title: str
    values: list[Floats]  # SHAP values, one array for each feature


@dataclass
class EffectPanel:
    """A feature's values against what they contribute."""

    title: str
    note: str
    values: pd.Series
    contributions: Floats
    partner: str | None
    partner_values: pd.Series | None


def is_number(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values)


@drawn_later
def beeswarm(
    figure: Figure,
    names: Sequence[str],
    feature_values: Sequence[pd.Series],
    swarms: Sequence[Swarm],
    x_label: str,
    words: Words,
) -> Figure:
    sheet = Sheet(
        figure,
        height=max(len(names) * (0.175 if len(swarms) == 1 else 0.15), 0.9),
        panels=len(swarms),
        columns=min(len(swarms), 3),
        names=names,
        right=0.5,
        top=0.2 if len(swarms) > 1 else 0.02,
    )
    titles = told_apart([swarm.title for swarm in swarms], sheet.panel_width, TEXT_SIZE, 700)
    for axes, swarm, title in zip(sheet.axes, swarms, titles, strict=True):
        x = np.concatenate(swarm.values)
        width = (np.ptp(x) or 1) / 120
        y = np.concatenate([row + _piled(v, width) for row, v in enumerate(swarm.values)])
        colours = [_swarm_colours(*each) for each in zip(feature_values, swarm.values, strict=True)]
        _cloud(axes, x, y, np.concatenate(colours))
        _name_ends(axes, feature_values, swarm.values, sheet.panel_width)
        axes.axvline(0, color=MUTED, linewidth=0.6)
        scale(axes.xaxis, ticks=8 if len(swarms) == 1 else 4)
        sheet.title(axes, title)
        sheet.x_label(axes, x_label)
    beside = sheet.axes[min(len(swarms), 3) - 1]
    sheet.colour_bar(
        beside, VALUE_COLOURS, words("chart.low"), words("chart.high"), words("chart.value")
    )
    return sheet.drawn()


def _swarm_colours(values: pd.Series, contributions: Floats) -> Floats:
    colours = _colours(_shades(values))
    for level, colour in _ends(values, contributions):
        colours[(values == level).to_numpy(bool, na_value=False)] = to_rgba(colour)
    return colours


def _ends(values: pd.Series, contributions: Floats) -> list[tuple[str, str]]:
    """A category's lowest level and its highest, each with its colour."""
    ranked = [] if is_number(values) else _by_effect(values, contributions)
    return [(ranked[-1], LOWERS), (ranked[0], RAISES)] if len(ranked) > 1 else []


def _name_ends(
    axes: Axes, features: Sequence[pd.Series], contributions: Sequence[Floats], width: float
) -> None:
    """Write those levels at the two ends of their row, and widen the axis to hold them."""
    room = min(LEVEL_ROOM, width / 4)
    low, high = min(map(np.min, contributions)), max(map(np.max, contributions))
    step = ((high - low) or 1) / (width - 2 * room - 0.1)  # at most this much to an inch
    for row, (values, x) in enumerate(zip(features, contributions, strict=True)):
        ends = _ends(values, x)
        labels = told_apart([level for level, _ in ends], room, SMALL_SIZE)
        for label, (_, colour), side in zip(labels, ends, (-1, 1), strict=False):
            start = (x.max() if side > 0 else x.min()) + side * 0.04 * step
            align = "left" if side > 0 else "right"
            axes.text(start, row, label, c=colour, size=SMALL_SIZE, ha=align, va="center")
            axes.update_datalim([(start + side * widest([label], SMALL_SIZE) * step, row)])
    axes.autoscale_view(scaley=False)


def _by_effect(values: pd.Series, contributions: Floats) -> list[str]:
    """The levels that may be named, the highest mean first, as the directions rank them."""
    named = values.where(values != RARE_LABEL).to_numpy(object, na_value=None)
    means = pd.Series(contributions).groupby(named).mean()
    return list(means.sort_values(ascending=False, kind="stable").index)


@drawn_later
def effects(figure: Figure, panels: Sequence[EffectPanel], measure: str, words: Words) -> Figure:
    """A cloud for a number, and one box for each level of a category."""
    sheet = Sheet(
        figure,
        height=1.25,
        panels=len(panels),
        columns=2,
        left=0.52,
        right=SIDE_ROOM,
        gap=SIDE_ROOM + 0.55,
        top=0.33 if any(panel.note for panel in panels) else 0.2,
    )
    for axes, panel in zip(sheet.axes, panels, strict=True):
        # Not every row has interaction values.
        known = np.isfinite(panel.contributions) & ~panel.values.isin([WITHHELD]).to_numpy()
        values, contributions = panel.values[known], panel.contributions[known]
        shades = np.full(len(values), _PLAIN_SHADE)
        if panel.partner and panel.partner_values is not None:
            shades = _keyed_shades(sheet, axes, panel.partner, panel.partner_values[known], words)
        sheet.title(axes, panel.title, panel.note, overhang=SIDE_ROOM)
        if is_number(values):
            _number_effect(axes, values.to_numpy(float), contributions, shades, words)
            axes.set_ylabel(shortened(measure, 1.3, SMALL_SIZE), size=SMALL_SIZE)
            sheet.x_label(axes, words("chart.value"))
        else:
            margin = _level_effect(axes, values, contributions, shades, words)
            indent_for(axes, margin - 0.42, sheet.panel_width)
            axes.set_xlabel(measure)
    return sheet.drawn()


def _number_effect(axes: Axes, x: Floats, y: Floats, shades: Floats, words: Words) -> None:
    missing = ~np.isfinite(x)
    # Extremes are drawn at the edge, or they would squash the rest.
    low, high = (0.0, 1.0)
    if not missing.all():
        low, high = np.quantile(x[~missing], [0.005, 0.995], method="nearest")
    span = (high - low) or 1.0
    apart = low - 0.17 * span
    jitter = np.random.default_rng(0).uniform(-0.035, 0.035, len(x)) * span
    _cloud(axes, np.where(missing, apart + jitter, np.clip(x, low, high)), y, _colours(shades))
    axes.axhline(0, color=MUTED, linewidth=0.6)
    scale(axes.yaxis)
    scale(axes.xaxis, ticks=5)
    axes.xaxis.grid(visible=False)
    axes.set_xlim(low - (0.26 if missing.any() else 0.04) * span, high + 0.04 * span)
    ticks = [t for t in axes.get_xticks() if low - 0.02 * span <= t <= high + 0.04 * span]
    ticks = [] if missing.all() else [low] if low == high else ticks
    labels = axes.xaxis.get_major_formatter().format_ticks(ticks)
    if missing.any():
        axes.axvline(low - 0.07 * span, color=PALE, linewidth=0.6)
        ticks, labels = [apart, *ticks], [words("chart.missing"), *labels]
    axes.set_xticks(ticks, labels)


def _level_effect(axes: Axes, values: pd.Series, x: Floats, shades: Floats, words: Words) -> float:
    """Draws the boxes, and returns the room that their labels need."""
    named = _by_effect(values, x)
    del named[MOST_LEVELS // 2 : -MOST_LEVELS // 2]  # the middle of a long list says least
    groups = [(label, (values == label).to_numpy(bool, na_value=False)) for label in named]
    missing = values.isna().to_numpy()
    others = ~values.isin(named).to_numpy() & ~missing
    pooled = ((words("chart.other_levels"), others), (words("chart.missing"), missing))
    groups += [(label, rows) for label, rows in pooled if rows.any()]

    y = np.random.default_rng(0).uniform(-0.3, 0.3, len(x))
    for row, (_, rows) in enumerate(groups):
        y[rows] += row
    _cloud(axes, x, y, _colours(shades))
    quantiles = np.array(
        [np.quantile(x[rows], [0.05, 0.25, 0.5, 0.75, 0.95]) for _, rows in groups]
    )
    places = np.arange(len(groups))
    bars(axes, places, quantiles[:, 1], quantiles[:, 3], 0.7, "none")
    axes.patches[-1].set(edgecolor=INK, linewidth=0.6, zorder=3)
    spans(axes, places, quantiles[:, 0], quantiles[:, 1], INK, 0.6)
    spans(axes, places, quantiles[:, 3], quantiles[:, 4], INK, 0.6)
    axes.vlines(quantiles[:, 2], places - 0.35, places + 0.35, INK, linewidth=1, zorder=3)
    axes.axvline(0, color=MUTED, linewidth=0.6)
    scale(axes.xaxis)
    labels = told_apart([label for label, _ in groups], LEVEL_ROOM, SMALL_SIZE)
    name_rows(axes, labels, size=SMALL_SIZE)
    return widest(labels, SMALL_SIZE) + 0.08


def _cloud(axes: Axes, x: Floats, y: Floats, colours: Floats) -> None:
    # In a random order, so that no colour always lies on top.
    order = np.random.default_rng(0).permutation(len(x))
    axes.scatter(x[order], y[order], s=3, c=colours[order], linewidths=0, rasterized=True, zorder=2)


def _colours(shades: Floats) -> Floats:
    # The palest yellow is lost on white paper.
    return colormaps[VALUE_COLOURS].with_extremes(bad=PALE)(shades * 0.94)


def _shades(values: pd.Series) -> Floats:
    """From 0 to 1 by rank; NaN where a value is missing or has no order."""
    if not is_number(values):
        return np.full(len(values), np.nan)
    ranks = values.mask(values == WITHHELD).rank()
    return ((ranks - ranks.min()) / ((ranks.max() - ranks.min()) or 1)).to_numpy(float)


def _keyed_shades(sheet: Sheet, axes: Axes, name: str, values: pd.Series, words: Words) -> Floats:
    """The shades of a number or of the commonest levels, with their key drawn beside the panel."""
    if is_number(values):
        sheet.colour_bar(axes, VALUE_COLOURS, words("chart.low"), words("chart.high"), name)
        return _shades(values)
    named = _commonest(values, MOST_COLOURED_LEVELS)
    steps = np.linspace(0, 1, len(named))
    shades = values.map(dict(zip(named, steps, strict=True))).to_numpy(float, na_value=np.nan)
    others = [(words("chart.other_levels"), PALE)] if np.isnan(shades).any() else []
    sheet.level_key(axes, name, [*zip(named, _colours(steps), strict=True), *others])
    return shades


def _commonest(values: pd.Series, most: int) -> list[str]:
    counts = values[values != RARE_LABEL].value_counts().sort_index()
    return list(counts[counts > 0].sort_values(ascending=False, kind="stable").index[:most])


def _piled(values: Floats, width: float) -> Floats:
    """Offsets across a row, wider where more points fall together."""
    _, bins, counts = np.unique(np.round(values / width), return_inverse=True, return_counts=True)
    spread = np.sqrt(counts[bins] / counts.max())
    return np.random.default_rng(0).uniform(-0.4, 0.4, len(values)) * spread
