"""Charts that shade cells: a matrix with its numbers, and all explained rows side by side."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from reportgen.record.privacy import Floats
from reportgen.render.charts.labels import told_apart
from reportgen.render.charts.later import drawn_later
from reportgen.render.charts.sheet import ROW, Sheet, scale
from reportgen.render.charts.style import INK, MUTED, SMALL_SIZE, TEXT_SIZE
from reportgen.render.document import Figure
from reportgen.render.numbers import compact
from reportgen.render.wording import Words

SIZES = LinearSegmentedColormap.from_list("sizes", ["#f7f9fb", "#7fb2d9", "#12406b"])
# From dark through grey to light, so that the sign survives grey printing.
SIGNS = LinearSegmentedColormap.from_list(
    "signs", ["#0b2550", "#4a7fb5", "#cfd2d6", "#f3dc8c", "#ffef3a"]
)


@drawn_later
def matrix(
    figure: Figure,
    names: Sequence[str],
    headings: Sequence[str],
    values: Floats,
    written: Callable[[float], str],
    *,
    shade_limit: float | None = None,
    suffixes: Sequence[str] = (),
) -> Figure:
    sheet = Sheet(
        figure,
        height=len(names) * 0.17,
        names=names,
        suffixes=suffixes,
        top=0.2,
        bottom=0.06,
        right=0.02,
    )
    (axes,) = sheet.axes
    limit = shade_limit or values.max() or 1.0
    rows, columns = values.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    axes.pcolormesh(*edges, values, cmap=SIZES, vmin=0, vmax=limit, edgecolors="w", linewidth=0.8)
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if value > 0.62 * limit else INK
        axes.text(column, row, written(value), size=SMALL_SIZE, c=colour, ha="center", va="center")
    room = sheet.panel_width / columns - 0.04
    for column, heading in enumerate(told_apart(headings, room, TEXT_SIZE)):
        axes.text(column, -0.85, heading, ha="center")
    axes.set_axis_off()
    return sheet.drawn()


@drawn_later
def stacked_rows(
    figure: Figure,
    names: Sequence[str],
    values: Floats,
    totals: Floats,
    x_label: str,
    words: Words,
) -> Figure:
    """`values` is features × rows, in the order to draw; `totals` are drawn above."""
    height = max(len(names) * ROW, 0.8)
    sheet = Sheet(figure, height=height, names=names, top=0.75, bottom=0.24, right=0.55)
    (axes,) = sheet.axes
    limit = float(f"{np.quantile(np.abs(values), 0.99) or 1:.2g}")
    extent = (0, values.shape[1], len(names) - 0.5, -0.5)
    axes.imshow(
        values,
        cmap=SIGNS,
        vmin=-limit,
        vmax=limit,
        aspect="auto",
        extent=extent,
        interpolation="nearest",
    )
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)
    sheet.x_label(axes, x_label)
    sheet.colour_bar(axes, SIGNS, compact(-limit), "+" + compact(limit), words("chart.shap"))

    left = axes.get_position().x0 * sheet.canvas.get_figwidth()
    above = sheet.add_axes(left, 0.2, sheet.panel_width, 0.5)
    above.plot(np.arange(values.shape[1]) + 0.5, totals, c=INK, lw=0.4, rasterized=True)
    above.axhline(0, color=MUTED, linewidth=0.6)
    above.set_xlim(0, values.shape[1])
    above.set_xticks([])
    above.spines["bottom"].set_visible(False)
    above.tick_params(labelleft=False, labelright=True)
    scale(above.yaxis, ticks=3)
    sheet.title(above, words("chart.sum"))
    return sheet.drawn()
