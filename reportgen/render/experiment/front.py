"""Page one of an experiment."""

from reportgen.render.document import Figure, Front
from reportgen.render.experiment.conditions import condition_figures, truth_measure
from reportgen.render.experiment.shares import share_figures, shows_every_share
from reportgen.render.experiment.truth import telling_error
from reportgen.render.experiment.view import ExperimentView
from reportgen.render.numbers import written
from reportgen.terms import Method


def front(view: ExperimentView) -> Front:
    words, experiment, trials = view.words, view.experiment, view.trials
    grid = words(
        "experiment.grid",
        conditions=len(experiment.conditions),
        seeds=len(experiment.seeds),
        trials=len(experiment.trials),
    )
    title = words("experiment.title", scenario=experiment.scenario)
    source = (words("experiment.scenario"), experiment.scenario)
    caveats = ["caveat.set_up", "caveat.share", "caveat.denominators"]
    if population := experiment.population:
        title, caveats[0] = words("population.title", name=view.data_name), "population.caveat"
        source = (
            words("role.data"),
            words("population.fact", name=view.data_name, rows=population.rows),
        )
    return Front(
        title=title,
        facts=[
            source,
            (words("front.model"), written(view.used("model.library"))),
            (words("experiment.trials"), grid),
        ],
        performance=words(
            "experiment.performance",
            metric=view.metric,
            held_out=view.span(trials.by_condition(trials.field("held_out_score")), "z.4f"),
            baseline=view.span(trials.by_condition(trials.field("baseline_score")), "z.4f"),
        ),
        figure=_figure(view),
        caveats=list(map(words, caveats)),
    )


def _figure(view: ExperimentView) -> Figure:
    if shows_every_share(view):
        return share_figures(view)[0]
    methods: list[Method] = [*view.modes] or view.methods
    name = telling_error(view)
    if view.experiment.population and view.trials.with_role("proxy", "noise"):
        name, methods = "misattribution", view.methods
    measure = truth_measure(view, name, methods)
    key = "truth.summary" if name == "misattribution" else f"experiment.summary.{name}"
    caption, tall = view.words(key), not view.record.baseline
    return condition_figures(view, "summary", caption, [measure], methods, tall=tall)[0]
