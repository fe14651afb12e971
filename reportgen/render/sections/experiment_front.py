"""Page one of an experiment."""

import numpy as np

from reportgen.render.document import Figure, Front
from reportgen.render.experiment_findings import findings
from reportgen.render.sections.experiment_charts import (
    condition_figure,
    share_measure,
    truth_measure,
)
from reportgen.render.sections.front import front_page
from reportgen.render.trials import Floats
from reportgen.render.values import written
from reportgen.render.views import ExperimentView


def front(view: ExperimentView) -> Front:
    words, experiment = view.words, view.experiment
    grid = words(
        "experiment.grid",
        conditions=len(experiment.conditions),
        seeds=len(experiment.seeds),
        trials=len(experiment.trials),
    )
    return front_page(
        view,
        title=words("experiment.title", scenario=experiment.scenario),
        facts=[
            (words("experiment.scenario"), experiment.scenario),
            (words("front.model"), written(view.used("model.library"))),
            (words("experiment.trials"), grid),
        ],
        findings=findings(view),
        performance=words(
            "experiment.performance",
            metric=view.metric,
            held_out=_score_range(view, view.trials.field("held_out_score")),
            baseline=_score_range(view, view.trials.field("baseline_score")),
        ),
        figure=_figure(view),
        caveats=[words(f"caveat.{key}") for key in ("set_up", "share", "denominators")],
    )


def shows_every_share(view: ExperimentView) -> bool:
    """Whether page one has room for a panel of each tracked share."""
    return len(view.tracked) <= 3 and len(view.experiment.axes) <= 1


def shares_figure(view: ExperimentView) -> Figure:
    measures = [share_measure(view, tracked) for tracked in view.tracked[:6]]
    methods = view.experiment.methods
    caption, tall = view.words("shares.figure"), not view.record.baseline
    return condition_figure(view, "shares", caption, measures, methods, tall=tall)


def _figure(view: ExperimentView) -> Figure:
    if shows_every_share(view):
        return shares_figure(view)
    methods = [*view.modes] or view.experiment.methods
    measure = truth_measure(view, "share_error", methods)
    caption, tall = view.words("experiment.summary"), not view.record.baseline
    return condition_figure(view, "summary", caption, [measure], methods, tall=tall)


def _score_range(view: ExperimentView, scores: Floats) -> str:
    means = view.trials.by_condition(scores)
    low, high = (view.words.format_field(float(end(means)), "z.4f") for end in (np.min, np.max))
    return low if low == high else view.words("range", low=low, high=high)
