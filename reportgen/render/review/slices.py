"""How a segment or a protected group is named, and how its means are written."""

from reportgen.record.segments import Segment, Slice
from reportgen.render.document import Number
from reportgen.render.numbers import ABSENT, significant
from reportgen.render.review.view import ReviewView
from reportgen.render.wording import clean


def name_of(view: ReviewView, item: Slice, *, marked: bool = False) -> str:
    """`marked` tags a weak segment, which may have no score to draw."""
    name = clean(item.label) if item.kind == "named" else view.words(f"segments.{item.kind}")
    is_tagged = marked and isinstance(item, Segment) and item.is_weak
    return view.words("segments.tagged", segment=name) if is_tagged else name


def quantity(view: ReviewView) -> str:
    """What is predicted and observed."""
    data = view.review.data
    if view.has_many_outputs:
        return view.words("segments.of_likeliest")
    key = "segments.of" if data.target else "segments.of_unnamed"
    if data.positive_class is None:
        return view.words(f"{key}_number", target=data.target)
    return view.words(f"{key}_class", target=data.target, label=view.label(data.positive_class))


def mean_text(view: ReviewView, mean: float | None) -> str:
    """With no more digits than the privacy rule left."""
    if mean is None:
        return ABSENT
    if not view.review.data.classes:
        return significant(mean, 4, rounded=True)
    return Number.of(significant(100 * mean, 3, rounded=True) + "%", mean)
