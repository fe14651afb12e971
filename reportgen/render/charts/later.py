"""Drawing a chart only when it is needed, and in whichever process is free."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec

from reportgen.errors import BuildError
from reportgen.render.charts.style import chart_style
from reportgen.render.document import Figure

P = ParamSpec("P")
Sharing = Callable[[Sequence[Callable[[], Figure]]], list[Figure]]  # as `Press.share`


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


def draw(figures: Iterable[Figure], share: Sharing | None = None) -> None:
    waiting = [(f, partial(_drawn, f.drawing, f.section)) for f in figures if f.drawing]
    works = [work for _, work in waiting]
    results = share(works) if share else [work() for work in works]
    for (figure, _), drawn in zip(waiting, results, strict=True):
        figure.svg, figure.names, figure.drawing = drawn.svg, drawn.names, None


def _drawn(drawing: Callable[[], Figure], section: str) -> Figure:
    with chart_style():
        try:
            return drawing()
        except Exception as error:
            raise not_drawn(section, error) from error


def not_drawn(section: str, error: Exception) -> BuildError:
    return BuildError(
        f"The section {section!r} could not be drawn ({type(error).__name__}: {error}). "
        + ("" if section == "front" else "Leave it out of report.sections to get the rest.")
    )
