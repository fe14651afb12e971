"""Drawing a chart only when it is needed, so that the PDF need not wait for the HTML's charts."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, wraps
from typing import Concatenate, ParamSpec

from reportgen.errors import BuildError
from reportgen.render.charts.style import chart_style
from reportgen.render.document import Figure

P = ParamSpec("P")


def drawn_later(
    chart: Callable[Concatenate[Figure, P], Figure],
) -> Callable[Concatenate[Figure, P], Figure]:
    @wraps(chart)
    def promised(figure: Figure, /, *args: P.args, **kwargs: P.kwargs) -> Figure:
        return replace(figure, drawing=partial(chart, figure, *args, **kwargs))

    return promised


def draw(figures: Iterable[Figure]) -> None:
    with chart_style():
        for figure in figures:
            if not figure.drawing:
                continue
            try:
                drawn = figure.drawing()
            except Exception as error:
                raise not_drawn(figure.section, error) from error
            figure.svg, figure.names, figure.drawing = drawn.svg, drawn.names, None


def not_drawn(section: str, error: Exception) -> BuildError:
    return BuildError(
        f"The section {section!r} could not be drawn ({type(error).__name__}: {error}). "
        + ("" if section == "front" else "Leave it out of report.sections to get the rest.")
    )
