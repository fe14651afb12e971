"""Laying the conditions out in a chart or a table, however many axes the grid has."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from reportgen.config.file import flatten
from reportgen.record.common import Part
from reportgen.record.experiment import Trial
from reportgen.record.privacy import Floats
from reportgen.render import charts
from reportgen.render.charts.style import INK, METHOD_LOOKS, REFERENCE, Look
from reportgen.render.document import Figure, NumberColumn, TableBlock, TableColumn
from reportgen.render.experiment.view import ExperimentView
from reportgen.render.numbers import fixed, written
from reportgen.render.tables import Lines
from reportgen.terms import Method

MOST_FACETS = 4
MOST_CONDITIONS = 60
NEUTRAL = Look(INK, "o")


@dataclass
class Quantity:
    """What one panel shows: a value for each trial, under each of some looks."""

    title: str
    series: list[tuple[Floats, Look]]
    signed: bool = False


@dataclass
class _Facet:
    axis: str | None
    note: str
    trials: NDArray[np.bool_]


def truth_measure(view: ExperimentView, name: str, methods: Sequence[Method]) -> Quantity:
    series = [(view.trials.truth_score(method, name), METHOD_LOOKS[method]) for method in methods]
    return Quantity(view.words(f"truth.{name}"), series)


def condition_figures(
    view: ExperimentView,
    name: str,
    caption: str,
    measures: Sequence[Quantity],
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
        description = words("experiment.panels", titles=[measure.title for measure in batch])
        titled = caption
        if len(batches) > 1:
            titled = words("experiment.one_of_many", title=batch[0].title, caption=caption)
        figure = charts.lines.trials_by_condition(
            Figure(file_name, titled, stamp, words.sentences(titled, description)),
            panels,
            key,
            columns=len(facets) if len(facets) > 1 else 2 if len(panels) == 4 else 3,
            same_scale=len(facets) > 1,
            tall=tall and len(facets) == 1,
        )
        figures.append(figure)
    return figures


def condition_columns(view: ExperimentView, indices: Sequence[int]) -> list[TableColumn]:
    conditions = [view.experiment.conditions[index] for index in indices]
    return [
        TableColumn(view.axis(axis), [written(condition[axis]) for condition in conditions])
        for axis in view.experiment.axes
    ]


def condition_table(
    view: ExperimentView, caption: str, columns: Sequence[TableColumn], indices: Sequence[int] = ()
) -> TableBlock:
    """`columns` have a cell for each of the conditions in `indices`; by default, for all."""
    total = len(view.experiment.conditions)
    cut = view.words("experiment.first_conditions", shown=MOST_CONDITIONS, total=total)
    whole = [*condition_columns(view, indices or range(total)), *columns]
    shown = [replace(column, cells=column.cells[:MOST_CONDITIONS]) for column in whole]
    return TableBlock(
        view.words.sentences(caption, cut if total > MOST_CONDITIONS else None), shown
    )


def four_decimals(
    title: str, values: Iterable[float], group: str = "", *, signed: bool = False
) -> NumberColumn:
    return NumberColumn(title, [fixed(value, 4, signed=signed) for value in values], group)


def trial_lines(view: ExperimentView, parts: Callable[[Trial], Sequence[Part]]) -> Lines:
    """For a CSV table: each part of each trial, after its condition and seed."""
    for trial in view.trials.all:
        keys = view.experiment.conditions[trial.condition] | {"seed": trial.seed}
        yield from (keys | flatten(part.model_dump()) for part in parts(trial))


def _facets(view: ExperimentView) -> list[_Facet]:
    """Two axes get a panel for each value of the shorter; otherwise each axis gets its own."""
    trials, everything = view.trials, np.ones(len(view.trials.all), bool)
    axes = view.varied_axes
    if len(axes) == 2:
        longer, shorter = sorted(axes, key=lambda axis: -len(trials.levels(axis)[0]))
        levels, positions = trials.levels(shorter)
        if len(levels) <= MOST_FACETS:
            return [
                _Facet(longer, f"{view.axis(shorter)} {written(level)}", positions == place)
                for place, level in enumerate(levels)
            ]
    return [_Facet(axis, "", everything) for axis in axes[:MOST_FACETS] or [None]]  # type: ignore[list-item]


def _panel(view: ExperimentView, measure: Quantity, facet: _Facet) -> "charts.lines.TrialPanel":
    levels, positions = [""], np.zeros(len(facet.trials), np.intp)
    if facet.axis:
        levels, positions = view.trials.levels(facet.axis)  # type: ignore[assignment]
    x_label = view.axis(facet.axis) if facet.axis else ""
    return charts.lines.TrialPanel(
        title=measure.title,
        x_label=x_label,
        note=facet.note,
        ticks=[written(level) for level in levels],
        series=[
            charts.lines.TrialSeries(positions[facet.trials], values[facet.trials], look)
            for values, look in measure.series
        ],
        ordered=sum(type(level) in (int, float) for level in levels) > 1,
        signed=measure.signed,
    )
