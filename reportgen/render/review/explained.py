"""Which quantity is explained, where that is not simply what the model predicts."""

from reportgen.render.numbers import percent
from reportgen.render.review.view import ReviewView


def caveats(view: ReviewView) -> list[str]:
    """For page one."""
    words, model = view.words, view.review.model
    told = []
    if view.review.attribution and (kind := _kind(view)):
        told.append(words(f"explained.{kind}", unit=view.unit, target=view.target))
    if offset := view.used("data.offset"):
        told.append(words("explained.offset", column=offset))
    if threshold := model.threshold:
        label, value = view.label(threshold.label), percent(threshold.probability)
        told.append(words("explained.threshold", label=label, value=value))
    return told


def _kind(view: ReviewView) -> str | None:
    model = view.review.model
    if not model.wrappers:
        return None if model.is_linked else "mean"
    kind = "transformed" if model.task == "regression" else "calibrated"
    return kind if model.is_linked else f"{kind}_mean"
