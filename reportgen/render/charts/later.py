"""Drawing a chart only when it is needed, and in whichever process is free."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec

from reportgen.errors import BuildError
from reportgen.render.charts.style import REFERENCE, chart_style
from reportgen.render.document import Figure
from reportgen.render.press import Press

P = ParamSpec("P")


def drawn_later(
    chart: Callable[Concatenate[Figure, P], Figure],
) -> Callable[Concatenate[Figure, P], Figure]:
    @wraps(chart)
    def promised(figure: Figure, /, *args: P.args, **kwargs: P.kwargs) -> Figure:
        # Pickle finds a function by its name, which now stands for `promised`.
        return replace(figure, drawing=partial(_unwrapped, promised, figure, *args, **kwargs))

    return promised


def _unwrapped(promised: Any, /, *args: Any, **kwargs: Any) -> Any:
    return promised.__wrapped__(*args, **kwargs)


def draw(figures: Iterable[Figure], press: Press | None = None) -> None:
    waiting = [(f, partial(_drawn, f.drawing, f.section)) for f in figures if f.drawing]
    works = [work for _, work in waiting]
    results = press.share(works) if press else [work() for work in works]
    for (figure, _), drawn in zip(waiting, results, strict=True):
        figure.svg, figure.names, figure.drawing = drawn.svg, drawn.names, None


def _drawn(drawing: Callable[[], Figure], section: str) -> Figure:
    with chart_style():
        try:
            return drawing()
        except Exception as error:
            raise not_drawn(section, error) from error


def warm_up() -> None:
    """Pay now for the imports, and for the fonts that matplotlib opens on first use."""
    # `points` imports the most.
    from reportgen.render.charts import bars, points  # noqa: F401

    panel = bars.Panel("title", "", [bars.Series([1], REFERENCE)])
    draw([bars.feature_rows(Figure("", "", "", ""), ["name"], [panel])])


def not_drawn(section: str, error: Exception) -> BuildError:
    return BuildError(
        f"The section {section!r} could not be drawn ({type(error).__name__}: {error}). "
        + ("" if section == "front" else "Leave it out of report.sections to get the rest.")
    )
