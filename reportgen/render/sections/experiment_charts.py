"""Laying an experiment's conditions out along a chart, however many axes the grid has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reportgen.render.charts.lines import TrialPanel, Trials, trials_by_condition
from reportgen.render.charts.sheet import Caption
from reportgen.render.charts.style import INK, METHOD_LOOKS, REFERENCE, Look
from reportgen.render.document import Badge, Column, Figure, text_column
from reportgen.render.trials import Floats
from reportgen.render.values import written
from reportgen.render.views import ExperimentView, Tracked
from reportgen.terms import Method

MOST_FACETS = 4
MOST_CONDITIONS = 60
NEUTRAL = Look(INK, "o")


@dataclass
class Measure:
    """What one panel shows: a value for each trial, under each of some looks."""

    title: str
    series: list[tuple[Floats, Look]]
    signed: bool = False


@dataclass
class _Facet:
    axis: str | None
    note: str
    trials: NDArray[np.bool_]


def by_method(title: str, methods: Sequence[Method], values: Callable[[Method], Floats]) -> Measure:
    return Measure(title, [(values(method), METHOD_LOOKS[method]) for method in methods])


def share_measure(view: ExperimentView, tracked: Tracked) -> Measure:
    def share(method: Method | None) -> Floats:
        return view.trials.share(method, tracked.features)

    measure = by_method(tracked.label, view.experiment.methods, share)
    measure.series.append((share(None), REFERENCE))
    return measure


def truth_measure(view: ExperimentView, name: str, methods: Sequence[Method]) -> Measure:
    title = view.words(f"truth.{name}")
    return by_method(title, methods, lambda method: view.trials.truth_score(method, name))


def condition_figures(
    view: ExperimentView,
    name: str,
    caption: str,
    measures: Sequence[Measure],
    methods: list[Method],
    *,
    tall: bool = False,
) -> list[Figure]:
    """One figure of all measures along a single axis; otherwise, one for each measure."""
    words, facets = view.words, _facets(view)
    pooled = len(facets) > 1 and facets[0].axis != facets[1].axis
    caption = words.sentences(caption, words("experiment.pooled" if pooled else "experiment.dots"))
    stamp = view.methods_stamp(methods)
    batches = [measures] if len(facets) == 1 else [[measure] for measure in measures]
    figures = []
    for number, batch in enumerate(batches, 1):
        file_name = name if len(batches) == 1 else f"{name}-{number}"
        panels = [_panel(view, measure, facet) for measure in batch for facet in facets]
        looks = [look for measure in batch for _, look in measure.series]
        key = [(view.method(m), METHOD_LOOKS[m]) for m in methods if METHOD_LOOKS[m] in looks]
        key += [(words("truth.true_share"), REFERENCE)] if REFERENCE in looks else []
        svg = trials_by_condition(
            Caption(file_name, stamp),
            panels,
            key,
            columns=len(facets) if len(facets) > 1 else 2 if len(panels) == 4 else 3,
            same_scale=len(facets) > 1,
            tall=tall and len(facets) == 1,
        )
        description = words("experiment.panels", titles=[measure.title for measure in batch])
        titled = caption
        if len(batches) > 1:
            titled = words("experiment.one_of_many", title=batch[0].title, caption=caption)
        figures.append(Figure(file_name, titled, stamp, words.sentences(titled, description), svg))
    return figures


def condition_columns(view: ExperimentView) -> list[Column]:
    return [text_column(view.axis(axis)) for axis in view.experiment.axes]


def condition_cells(view: ExperimentView, index: int) -> list[str | Badge]:
    condition = view.experiment.conditions[index]
    return [written(condition[axis]) for axis in view.experiment.axes]


def condition_rows(
    view: ExperimentView, columns: Sequence[Sequence[str]]
) -> list[list[str | Badge]]:
    """Each condition's values on the axes, then its cell from each of `columns`."""
    shown = range(min(len(view.experiment.conditions), MOST_CONDITIONS))
    return [[*condition_cells(view, i), *(column[i] for column in columns)] for i in shown]


def condition_caption(view: ExperimentView, caption: str) -> str:
    total = len(view.experiment.conditions)
    cut = view.words("experiment.first_conditions", shown=MOST_CONDITIONS, total=total)
    return view.words.sentences(caption, cut if total > MOST_CONDITIONS else None)


def _facets(view: ExperimentView) -> list[_Facet]:
    """Two axes get a panel for each value of the shorter; otherwise each axis gets its own."""
    trials, everything = view.trials, np.ones(len(view.trials.all), bool)
    axes = [axis for axis in view.experiment.axes if len(trials.levels(axis)[0]) > 1]
    if len(axes) == 2:
        longer, shorter = sorted(axes, key=lambda axis: -len(trials.levels(axis)[0]))
        levels, positions = trials.levels(shorter)
        if len(levels) <= MOST_FACETS:
            return [
                _Facet(longer, f"{view.axis(shorter)} {written(level)}", positions == place)
                for place, level in enumerate(levels)
            ]
    return [_Facet(axis, "", everything) for axis in axes[:MOST_FACETS] or [None]]  # type: ignore[list-item]


def _panel(view: ExperimentView, measure: Measure, facet: _Facet) -> TrialPanel:
    levels, positions = [""], np.zeros(len(facet.trials), np.intp)
    if facet.axis:
        levels, positions = view.trials.levels(facet.axis)  # type: ignore[assignment]
    x_label = view.axis(facet.axis) if facet.axis else ""
    return TrialPanel(
        title=measure.title,
        x_label=x_label,
        note=facet.note,
        ticks=[written(level) for level in levels],
        series=[
            Trials(positions[facet.trials], values[facet.trials], look)
            for values, look in measure.series
        ],
        ordered=sum(type(level) in (int, float) for level in levels) > 1,
        signed=measure.signed,
    )
