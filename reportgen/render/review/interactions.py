"""How features move the output in pairs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.record.review import Dependence, Interactions
from reportgen.record.rows import pair_column, value_column
from reportgen.render import charts
from reportgen.render.document import Block, Figure, Paragraph, Section
from reportgen.render.numbers import decimals_for, fixed
from reportgen.render.review.effects import effect_panel, effects_figure
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables

MOST_IN_MATRIX = 8
MOST_PAIRS = 2


def section(view: ReviewView) -> Section | None:
    words, found, rows = view.words, view.review.interactions, view.rows
    if not found:
        return None
    summary = words("interactions.share", share=found.share)
    if found.pairs:
        top = found.pairs[0]
        strongest = words(
            "interactions.strongest", features=[top.first, top.second], value=top.value
        )
        summary = words.sentences(summary, strongest)
    blocks: list[Block] = [Paragraph(summary), _matrix(view, found, summary)]
    if found.pairs and rows is not None and np.isfinite(rows[pair_column(0)]).any():
        blocks.append(replace(_pairs(view, found, rows), html_only=True))
    return Section(blocks)


def tables(view: ReviewView) -> CsvTables:
    if not (pairs := view.review.interactions):
        return {}
    lines = (
        {"first": first, "second": second, "value": value}
        for first, row in zip(pairs.features, pairs.matrix, strict=True)
        for second, value in zip(pairs.features, row, strict=True)
    )
    return {"interactions": lines}


def _pairs(view: ReviewView, found: Interactions, rows: pd.DataFrame) -> Figure:
    panels = []
    for index, pair in enumerate(found.pairs[:MOST_PAIRS]):
        # A number reads better along the axis, and a category as the colour.
        first, second = sorted(
            (pair.first, pair.second),
            key=lambda name: not charts.points.is_number(rows[value_column(name)]),
        )
        item = Dependence(feature=first, partner=second, output=pair.output, trend=None)
        panels.append(effect_panel(view, rows, item, pair_column(index)))
    drawn = int(rows[pair_column(0)].notna().sum())
    words = view.words
    return effects_figure(
        view, "pairs", words("interactions.pairs"), panels, words("chart.interaction"), drawn
    )


def _places_in_matrix(found: Interactions) -> list[int]:
    """The features of the pairs that the section names, and as many leading ones as fit."""
    named = {name for pair in found.pairs[:MOST_PAIRS] for name in (pair.first, pair.second)}
    places = sorted(range(len(found.features)), key=lambda p: found.features[p] not in named)
    return sorted(places[:MOST_IN_MATRIX])


def _matrix(view: ReviewView, found: Interactions, summary: str) -> Figure:
    places = _places_in_matrix(found)
    count, values = len(places), np.array(found.matrix)[np.ix_(places, places)]
    numbers = [f" [{place}]" for place in range(1, count + 1)]
    decimals = decimals_for(values.ravel(), 3)
    stamp = view.shap_stamp([found.mode], rows=found.rows)
    return charts.grids.matrix(
        Figure("interactions", view.words("interactions.matrix"), stamp, summary),
        [found.features[place] for place in places],
        numbers,
        values,
        lambda value: fixed(value, decimals),
        suffixes=numbers,
        # Main effects would wash the pairs out.
        shade_limit=1.7 * values[~np.eye(count, dtype=bool)].max(initial=0),
    )
