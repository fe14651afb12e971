"""How SHAP values that are estimates are labelled."""

from reportgen.record.common import Part
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import Lines


def estimate_error(view: ReviewView) -> float | None:
    return view.review.attribution.estimate_error if view.review.attribution else None


def with_estimate_error(view: ReviewView, lines: Lines) -> Lines:
    """A last column for a table that holds estimates. It is empty for any other method."""
    if (error := estimate_error(view)) is None:
        return lines
    dumped = (line.model_dump() if isinstance(line, Part) else line for line in lines)
    return [
        line | {"estimate_error": error if line.get("method", view.mode) == view.mode else None}
        for line in dumped
    ]
