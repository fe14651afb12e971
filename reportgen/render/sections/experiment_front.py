"""Page one of an experiment."""

import numpy as np

from reportgen.render.document import Figure, Front
from reportgen.render.experiment_findings import findings, telling_error
from reportgen.render.sections.experiment_charts import (
    condition_figures,
    share_measure,
    truth_measure,
)
from reportgen.render.sections.front import front_page
from reportgen.render.trials import Floats
from reportgen.render.values import written
from reportgen.render.views import ExperimentView
from reportgen.terms import Method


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


def share_figures(view: ExperimentView) -> list[Figure]:
    measures = [share_measure(view, tracked) for tracked in view.tracked]
    methods = view.experiment.methods
    caption, tall = view.words("shares.figure"), not view.record.baseline
    return condition_figures(view, "shares", caption, measures, methods, tall=tall)


def _figure(view: ExperimentView) -> Figure:
    if shows_every_share(view):
        return share_figures(view)[0]
    methods: list[Method] = [*view.modes] or view.experiment.methods
    measure = truth_measure(view, name := telling_error(view), methods)
    caption, tall = view.words(f"experiment.summary.{name}"), not view.record.baseline
    return condition_figures(view, "summary", caption, [measure], methods, tall=tall)[0]


def _score_range(view: ExperimentView, scores: Floats) -> str:
    means = view.trials.by_condition(scores)
    low, high = (view.words.format_field(float(end(means)), "z.4f") for end in (np.min, np.max))
    return low if low == high else view.words("range", low=low, high=high)
