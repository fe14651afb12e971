"""matplotlib's axes and SVG writer, without the work that these charts have no use for."""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis, YAxis
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from reportgen.render import fonts

POINTS_AN_INCH = 72
RASTER_DPI = 200


def svg_of(canvas: Figure) -> str:
    """`canvas` must have a dot to the point."""
    text, (width, height) = io.StringIO(), canvas.get_size_inches()
    writer = _Writer(
        width * POINTS_AN_INCH,
        height * POINTS_AN_INCH,
        text,
        image_dpi=RASTER_DPI,
        metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    )
    mixed: Any = MixedModeRenderer(canvas, width, height, RASTER_DPI, writer)
    canvas.draw(mixed)
    writer.finalize()
    return text.getvalue()


class _Writer(RendererSVG):
    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        """From tables of letters. matplotlib would load the outline of each, every time."""
        points, weight = prop.get_size_in_points(), 700 if prop.get_weight() == "bold" else 400
        above, below = fonts.text_reach(s, points, weight)
        return POINTS_AN_INCH * fonts.text_width(s, points, weight), above + below, below


class _OneTick(Axis):
    """Draws every tick with the same artists: a set for each takes a fifth of a chart's time."""

    def draw(self, renderer: Any, *_: Any) -> None:
        renderer.open_group("axis")
        places, (low, high) = self.get_majorticklocs(), sorted(self.get_view_interval())
        slack = 1e-10 * (high - low)
        labels = self.get_major_formatter().format_ticks(list(places))
        shown = [
            (p, s) for p, s in zip(places, labels, strict=True) if low - slack <= p <= high + slack
        ]
        tick: Any = self.majorTicks[0]
        boxes = []
        for place, label in shown:
            tick.update_position(place)
            tick.label1.set_text(label)
            tick.label2.set_text(label)
            tick.draw(renderer)
            if self.label.get_text():
                boxes.append(tick.label1.get_window_extent(renderer))
        if self.label.get_text():
            self._place_label([self.axes.bbox, *boxes])
            self.label.draw(renderer)
        renderer.close_group("axis")

    def _place_label(self, boxes: Sequence[Any]) -> None:
        if isinstance(self, XAxis):
            self.label.set_y(min(box.y0 for box in boxes) - self.labelpad)
        else:
            self.label.set_x(min(box.x0 for box in boxes) - self.labelpad)


class _Across(_OneTick, XAxis):
    pass


class _Up(_OneTick, YAxis):
    pass


class LightAxes(Axes):
    def _init_axis(self) -> None:
        """The hook by which matplotlib's projections choose their axes."""
        self.xaxis, self.yaxis = _Across(self), _Up(self)
        for side, spine in self.spines.items():
            spine.register_axis(self.xaxis if side in ("top", "bottom") else self.yaxis)
