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
        own = [words("limits.rows", rows=view.review.data.held_out_rows), words("limits.intervals")]
        own += [
            words(
                "limits.skipped",
                analysis=words(f"analysis.{s.analysis}"),
                why=view.why_skipped(s.analysis),
            )
            for s in view.review.skipped
        ]
    shared = [words(f"limits.{key}") for key in ("cause", "unreal_rows", "compliance")]
    return Section([Bullets([*own, *shared])])
