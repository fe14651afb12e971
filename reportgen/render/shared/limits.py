"""What the report does not show."""

from reportgen.render.document import Bullets, Section
from reportgen.render.experiment.view import ExperimentView
from reportgen.render.review.view import ReviewView


def section(view: ExperimentView | ReviewView) -> Section:
    words = view.words
    if isinstance(view, ExperimentView):
        axes = [view.axis(axis) for axis in view.experiment.axes]
        own = [
            words("limits.varied" if axes else "limits.fixed", axes=axes),
            words("limits.seeds", seeds=len(view.experiment.seeds)),
            words("limits.truth"),
        ]
        if "drop_column" not in view.experiment.methods:
            own.append(words("limits.no_refit"))
    else:
        own = [
            words("limits.rows", rows=view.review.data.held_out_rows),
            _intervals(view),
            *_not_done(view),
        ]
    shared = [words(f"limits.{key}") for key in ("cause", "unreal_rows", "compliance")]
    return Section([Bullets([*own, *shared])])


def _intervals(view: ReviewView) -> str:
    words, group = view.words, view.used("data.group")
    if view.review.verdict_rule == "zero":
        return words("limits.intervals")
    return words.sentences(
        words("limits.independent_groups", column=group) if group else words("limits.independent"),
        words("limits.training_noise") if view.review.refit else None,
    )


def _not_done(view: ReviewView) -> list[str]:
    """Each reason once, with all that it ruled out."""
    by_reason: dict[str | None, list[str]] = {}
    for skipped in view.review.skipped:
        name = view.words(f"analysis.{skipped.analysis}")
        by_reason.setdefault(view.why_skipped(skipped.analysis), []).append(name)
    return [
        view.words("limits.skipped", analysis=view.words("list.comma").join(names), why=why)
        for why, names in by_reason.items()
    ]
