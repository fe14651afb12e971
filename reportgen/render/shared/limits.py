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
        if "drop_column" not in view.experiment.methods and not view.trials.has_verdicts:
            own.append(words("limits.no_refit"))
    else:
        own = [
            words("limits.rows", rows=view.review.data.held_out_rows),
            *_intervals(view),
            *_not_done(view),
        ]
    shared = [words(f"limits.{key}") for key in ("cause", "unreal_rows", "compliance")]
    return Section([Bullets([*own, *shared])])


def _intervals(view: ReviewView) -> list[str]:
    """What they assume, and what the verdicts that rest on them claim."""
    words, review, group = view.words, view.review, view.review.data.group
    if not review.has_target:
        return []
    if review.verdict_rule == "zero":
        return [words("limits.intervals")]
    draws = words("limits.independent_groups" if group else "limits.independent", column=group)
    noise = words("limits.training_noise" if review.drop_design else "limits.one_model")
    bounds = words.sentences(
        words(
            "limits.bounds" if review.drop_design else "limits.shuffle_bounds", alpha=review.alpha
        ),
        words("limits.picked") if review.no_evidence else None,
    )
    return [words.sentences(draws, noise), bounds]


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
