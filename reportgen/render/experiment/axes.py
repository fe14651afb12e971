"""What the grid's axes did: the answer to the question that the experiment asks."""

from collections.abc import Sequence
from textwrap import shorten

from pydantic import JsonValue

from reportgen.render.document import (
    Block,
    Findings,
    Number,
    NumberColumn,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.experiment.effects import ALPHA, DISTANCES, RATES, SCORE, AxisEffect
from reportgen.render.experiment.view import ExperimentView
from reportgen.render.numbers import ABSENT, decimals_for, fixed, percent, written
from reportgen.render.tables import CsvTables

AXES_IN_FULL = 2
PDF_ROWS = 15
LONGEST_VALUE = 60


def section(view: ExperimentView) -> Section | None:
    if not view.effects:
        return None
    words = view.words
    of_methods = [effect for effect in view.effects if effect.measure in DISTANCES]
    of_models = [effect for effect in view.effects if effect.measure not in DISTANCES]
    unit = words("axes.rates") if view.trials.has_verdicts else None
    blocks: list[Block] = [
        _table(view, words("axes.methods"), of_methods, by_method=True),
        _table(view, words.sentences(words("axes.models"), unit), of_models, by_method=False),
    ]
    seeds = len(view.experiment.seeds)
    guide = words.sentences(
        words("axes.guide"),
        words("axes.averaged") if len(view.varied_axes) > 1 else None,
        words("axes.intervals", seeds=seeds, alpha=ALPHA) if seeds > 1 else words("axes.one_seed"),
    )
    return Section(blocks, guide)


def tables(view: ExperimentView) -> CsvTables:
    lines = (
        {"axis": e.axis, "method": e.method, "measure": e.measure, "from": e.start, "to": e.end}
        | {"effect": e.effect, "low": e.low, "high": e.high}
        | {"mean_from": e.before, "mean_to": e.before + e.effect, "found": e.is_found}
        for e in view.effects
    )
    return {"axis_effects": lines}


def findings(view: ExperimentView) -> Findings:
    """The axes that did most come first, and those past the first few are only named."""
    by_axis = {axis: [e for e in view.effects if e.axis == axis] for axis in view.varied_axes}
    if not by_axis:
        return {}
    words, seeds = view.words, len(view.experiment.seeds)
    if seeds == 1:
        return {0: words("axes.finding.one_seed", axes=list(map(view.axis, by_axis)))}
    told = {axis: _telling(view, effects) for axis, effects in by_axis.items()}
    found = sorted((e for e in told.values() if e), key=lambda e: _priority(view, e))
    moved = [_moved(view, effect, by_axis[effect.axis]) for effect in found[:AXES_IN_FULL]]
    others = [view.axis(effect.axis) for effect in found[AXES_IN_FULL:]]
    idle = [axis for axis in told if not told[axis]]
    rest = words.sentences(
        words("axes.finding.others", axes=others) if others else None,
        words("axes.finding.nothing", axes=list(map(view.axis, idle)), seeds=seeds)
        if idle
        else None,
        _undetected(view, [e for axis in idle for e in by_axis[axis]]),
    )
    return dict(enumerate([*moved, rest]))


def _priority(view: ExperimentView, effect: AxisEffect) -> tuple[int, bool, float]:
    """Misattribution is what readers ask about, and SHAP is what they read."""
    order = (*DISTANCES, *RATES, SCORE).index(effect.measure)
    is_aside = effect.measure in DISTANCES and effect.method not in (view.modes or view.methods)
    return is_aside * len(DISTANCES) + order, effect.method != view.lead_method, -abs(effect.effect)


def _telling(view: ExperimentView, effects: list[AxisEffect]) -> AxisEffect | None:
    return min((e for e in effects if e.is_found), key=lambda e: _priority(view, e), default=None)


def _moved(view: ExperimentView, effect: AxisEffect, of_axis: list[AxisEffect]) -> str:
    words, is_score = view.words, effect.measure == SCORE
    scale, write = (1, fixed) if is_score else (100, percent)
    decimals = decimals_for([scale * effect.effect], 2)
    least, most = sorted(abs(scale * (end or 0)) for end in (effect.low, effect.high))
    sentence = words(
        "axes.finding.raised" if effect.effect > 0 else "axes.finding.lowered",
        axis=view.axis(effect.axis),
        start=_value(effect.start),
        end=_value(effect.end),
        what=_what(view, effect),
        before=write(effect.before, decimals),
        after=write(effect.before + effect.effect, decimals),
        size=words(
            "axes.finding.units" if is_score else "axes.finding.points",
            low=fixed(least, decimals),
            high=fixed(most, decimals),
        ),
    )
    also = {e.measure: None for e in of_axis if e.is_found and e.measure != effect.measure}
    names = [words(f"axes.inline.{name}", metric=view.metric) for name in also]
    return words.sentences(
        sentence,
        words("axes.finding.also", measures=names) if names else None,
        _undetected(view, of_axis) if effect.measure != "misattribution" else None,
    )


def _undetected(view: ExperimentView, effects: list[AxisEffect]) -> str | None:
    """How large an effect on misattribution may have gone unseen."""
    own = [e for e in effects if (e.method, e.measure) == (view.lead_method, "misattribution")]
    low = 100 * min((effect.low or 0 for effect in own), default=0)
    high = 100 * max((effect.high or 0 for effect in own), default=0)
    if low == high or any(effect.is_found for effect in own):
        return None
    decimals = max(decimals_for([low, high], 2), 1)
    low_text, high_text = (fixed(end, decimals, signed=True) for end in (low, high))
    return view.words("axes.finding.unseen", what=_what(view, own[0]), low=low_text, high=high_text)


def _what(view: ExperimentView, effect: AxisEffect) -> str:
    if effect.method == "model" or effect.method == "verdicts":
        return view.words(f"axes.inline.{effect.measure}", metric=view.metric)
    return view.words(f"axes.of_method.{effect.measure}", method=view.inline_method(effect.method))


def _value(level: JsonValue) -> str:
    text = written(level)
    return text if len(text) <= LONGEST_VALUE else shorten(text, LONGEST_VALUE, placeholder=" …")


def _table(
    view: ExperimentView, caption: str, effects: Sequence[AxisEffect], *, by_method: bool
) -> TableBlock:
    words = view.words
    rows: dict[tuple[str, ...], dict[str, AxisEffect]] = {}
    for effect in effects:
        method = words(f"method_short.{effect.method}") if by_method else ""
        key = (effect.axis, written(effect.start), written(effect.end), method)
        rows.setdefault(key, {})[effect.measure] = effect
    columns = [
        TableColumn(words("axes.axis"), [view.axis(key[0]) for key in rows]),
        TableColumn(words("axes.from"), [key[1] for key in rows]),
        TableColumn(words("axes.to"), [key[2] for key in rows]),
    ]
    if by_method:
        columns.append(TableColumn(words("method_column"), [key[3] for key in rows]))
    for name in dict.fromkeys(effect.measure for effect in effects):
        title = words(f"{'truth' if by_method else 'axes.column'}.{name}", metric=view.metric)
        columns.append(NumberColumn(title, [_cell(row.get(name)) for row in rows.values()]))
    return TableBlock(caption, columns, dense=True, pdf_rows=PDF_ROWS)


def _cell(effect: AxisEffect | None) -> str:
    if effect is None:
        return ABSENT
    scale, decimals = (1, 4) if effect.measure == SCORE else (100, 2)
    value, low, high = (
        fixed(number and scale * number, decimals, signed=True)
        for number in (effect.effect, effect.low, effect.high)
    )
    interval = "" if effect.low is None else f" [{low}, {high}]"
    return Number.of(f"{'* ' * effect.is_found}{value}{interval}", effect.effect)
