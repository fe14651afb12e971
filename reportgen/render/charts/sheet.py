"""A chart's page: panels in a grid, a key above and the stamp below.

Margins are worked out from the text, in inches: matplotlib's own layout draws everything twice.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation

from reportgen.render import fonts
from reportgen.render.charts.canvas import POINTS_AN_INCH, LightAxes, svg_of
from reportgen.render.charts.labels import shortened, told_apart, widest, wrapped
from reportgen.render.charts.style import MUTED, SMALL_SIZE, TEXT_SIZE, Look
from reportgen.render.document import Figure
from reportgen.render.numbers import compact
from reportgen.render.wording import plain

WIDTH = fonts.TEXT_BLOCK
ROW = 0.15  # the height of one feature's row
LINE = 0.125
NAME_ROOM = 1.75
SIDE_ROOM = 0.9


class Sheet:
    def __init__(
        self,
        figure: Figure,
        *,
        height: float,
        panels: int = 1,
        columns: int | None = None,
        names: Sequence[str] = (),
        key: Sequence[tuple[str, Look]] = (),
        left: float = 0.45,
        right: float = 0.12,
        gap: float = 0.25,
        top: float = 0.2,
        bottom: float = 0.32,
        suffixes: Sequence[str] = (),
    ) -> None:
        """`names` label the rows, from the top, on the leftmost panels. `suffixes` are not cut."""
        self._figure = figure
        columns = columns or panels
        whole = [plain(name) for name in names]
        names = told_apart(names, NAME_ROOM - widest(suffixes, TEXT_SIZE) / 2, TEXT_SIZE)
        if suffixes:
            names = [name + plain(suffix) for name, suffix in zip(names, suffixes, strict=True)]
        self._names = dict(zip(names, whole, strict=True))
        # A viewer may set the text a little wider than it measures here.
        left = 1.05 * widest(names, TEXT_SIZE) + 0.1 if names else left
        stamp = wrapped(figure.stamp, WIDTH - 0.05, SMALL_SIZE)
        key_rows = _key_rows(key)
        above = len(key_rows) * 0.15 + (0.04 if key else 0)
        pitch = top + height + bottom
        self.height = above + -(-panels // columns) * pitch + len(stamp) * LINE + 0.03
        self.panel_width = (WIDTH - left - right - (columns - 1) * gap) / columns
        self.canvas = matplotlib.figure.Figure(
            figsize=(WIDTH, self.height), dpi=POINTS_AN_INCH, frameon=False
        )

        self.axes: list[Axes] = []
        for index in range(panels):
            row, column = divmod(index, columns)
            x = left + column * (self.panel_width + gap)
            axes = self.add_axes(x, above + row * pitch + top, self.panel_width, height)
            if names:
                name_rows(axes, names, shown=column == 0)
            self.axes.append(axes)
        self._draw_key(key_rows)
        for index, line in enumerate(stamp):
            depth = self.height - (len(stamp) - index - 0.5) * LINE
            self.text(0.01, depth, line, size=SMALL_SIZE, color=MUTED)

    def add_axes(self, x: float, depth: float, width: float, height: float) -> Axes:
        bottom = 1 - (depth + height) / self.height
        box = (x / WIDTH, bottom, width / WIDTH, height / self.height)
        return self.canvas.add_axes(LightAxes(self.canvas, box))

    def text(self, x: float, depth: float, text: str, **style: Any) -> None:
        self.canvas.text(x / WIDTH, 1 - depth / self.height, text, va="center", **style)

    def title(self, axes: Axes, *lines: str, overhang: float = 0.08) -> None:
        room = self.panel_width + overhang
        fitted = [shortened(line, room, TEXT_SIZE, 700) for line in lines if line]
        self._names |= zip(fitted, map(plain, filter(None, lines)), strict=True)
        axes.set_title("\n".join(fitted), linespacing=1.35)

    def x_label(self, axes: Axes, text: str) -> None:
        axes.set_xlabel(shortened(text, self.panel_width + 0.08, TEXT_SIZE))

    def colour_bar(self, beside: Axes, colours: Any, low: str, high: str, label: str) -> None:
        """A thin scale to the right of a panel; it needs 0.5 inches there."""
        box = beside.get_position()
        height = box.height * self.height
        axes = self.add_axes(box.x1 * WIDTH + 0.06, (1 - box.y1) * self.height, 0.06, height)
        shades = ScalarMappable(cmap=colours).to_rgba(np.linspace(1, 0, 64)[:, None])
        axes.imshow(shades, aspect="auto", interpolation="none", extent=(0, 1, 0, 1))
        axes.set_axis_off()
        small: dict[str, Any] = {"size": SMALL_SIZE, "color": MUTED}
        axes.text(1.6, 0, low, va="bottom", **small)
        axes.text(1.6, 1, high, va="top", **small)
        label = shortened(label, max(height - 0.28, 0.3), SMALL_SIZE)
        axes.text(1.8, 0.5, label, rotation=90, va="center", **small)

    def level_key(self, beside: Axes, title: str, entries: Sequence[tuple[str, Any]]) -> None:
        """Labels with their colours, to the right of a panel; it needs `SIDE_ROOM` there."""
        box = beside.get_position()
        x, depth = box.x1 * WIDTH + 0.07, (1 - box.y1) * self.height + 0.06
        self.text(
            x, depth, shortened(title, SIDE_ROOM - 0.08, SMALL_SIZE), size=SMALL_SIZE, c=MUTED
        )
        labels = told_apart([label for label, _ in entries], SIDE_ROOM - 0.17, SMALL_SIZE)
        for row, (label, (_, colour)) in enumerate(zip(labels, entries, strict=True), 1):
            place = [(x + 0.03) / WIDTH], [1 - (depth + row * LINE) / self.height]
            self.canvas.add_artist(Line2D(*place, marker="o", color=colour))
            self.text(x + 0.09, depth + row * LINE, label, size=SMALL_SIZE)

    def drawn(self) -> Figure:
        # The salt keeps the ids of charts apart, and the same from build to build.
        with matplotlib.rc_context({"svg.hashsalt": self._figure.name}):
            svg = svg_of(self.canvas)
        return replace(self._figure, svg=_tidied(svg), names=self._names)

    def _draw_key(self, rows: list[list[tuple[float, str, Look]]]) -> None:
        for index, row in enumerate(rows):
            depth = 0.08 + index * 0.15
            for x, label, look in row:
                sample = Line2D(
                    np.array([x, x + 0.09, x + 0.18]) / WIDTH,
                    [1 - depth / self.height] * 3,
                    markevery=[1],
                    linewidth=look.width,
                    **line_style(look),
                )
                self.canvas.add_artist(sample)
                self.text(x + 0.22, depth, label)


def line_style(look: Look, *, joined: bool = True) -> dict[str, Any]:
    return {"color": look.colour, "marker": look.marker, "linestyle": look.line if joined else ""}


def name_rows(
    axes: Axes, names: Sequence[str], *, shown: bool = True, size: float = TEXT_SIZE
) -> None:
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_yticks([])
    place = axes.get_yaxis_transform() + ScaledTranslation(-0.06, 0, axes.figure.dpi_scale_trans)
    for row, name in enumerate(names if shown else ()):
        axes.text(0, row, name, transform=place, ha="right", va="center", size=size)


def scale(axis: Axis, *, percent: bool = False, ticks: int = 4, whole: bool = False) -> None:
    """A numeric axis: a few round values, each with a grid line."""
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=2))
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: compact(100 * value) + "%" if percent else compact(value))
    )
    axis.grid(visible=True)


def dots(axes: Axes, x: Any, y: Any, colour: str) -> None:
    """Small points as one path of round-capped strokes, which a PDF draws far faster than marks."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    gaps = np.full(len(x), np.nan)
    axes.plot(
        np.column_stack([x, x + 1e-3, gaps]).ravel(),
        np.column_stack([y, y, gaps]).ravel(),
        color=colour,
        linewidth=1.8,
        alpha=0.6,
        solid_capstyle="round",
        snap=False,
        rasterized=len(x) > 500,
    )


def _key_rows(key: Sequence[tuple[str, Look]]) -> list[list[tuple[float, str, Look]]]:
    rows: list[list[tuple[float, str, Look]]] = []
    x = WIDTH
    labels = told_apart([label for label, _ in key], 3, TEXT_SIZE)
    for label, (_, look) in zip(labels, key, strict=True):
        width = 0.22 + widest([label], TEXT_SIZE)
        if x + width > WIDTH:
            rows.append([])
            x = 0.02
        rows[-1].append((x, label, look))
        x += width + 0.18
    return rows


def _tidied(svg: str) -> str:
    """Fit to be placed inline, several to a page, with the font named once."""
    svg = svg[svg.index("<svg") :]
    svg = re.sub(r"<metadata>.*?</metadata>|<style.*?</style>", "", svg, flags=re.DOTALL)
    svg = re.sub(r"<text [^>]*>", lambda tag: _without_family(tag[0]), svg)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    svg = re.sub(r">\s*\n\s*<", "><", svg)
    family = f"{fonts.FAMILY},{fonts.FALLBACK},sans-serif"
    return svg.replace("<svg ", f'<svg font-family="{family}" stroke-linejoin="round" ', 1)


def _without_family(tag: str) -> str:
    # Before 3.10, matplotlib writes a shorthand, whose weight WeasyPrint takes for the size.
    tag = re.sub(r"font: (\d00) ", r"font-weight: \1; font: ", tag)
    tag = re.sub(r'font: (\S+px)[^;"]*', r"font-size: \1", tag)
    return re.sub(r'font-family: [^;"]*;? ?', "", tag)
