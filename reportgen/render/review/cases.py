"""Bands of predictions, single ones, and all explained rows side by side."""

import numpy as np
import pandas as pd

from reportgen.record.review import Attribution, Case, Contribution, Mark
from reportgen.record.rows import SIMILARITY_ORDER, rest_column, shap_column, total_column
from reportgen.render import charts
from reportgen.render.charts.labels import shortened
from reportgen.render.charts.style import METHOD_LOOKS, TEXT_SIZE
from reportgen.render.document import Block, Figure, Paragraph, Section
from reportgen.render.numbers import MINUS, compact, fixed, percent, significant, unpadded
from reportgen.render.review.estimates import with_estimate_error
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables
from reportgen.terms import Mode

MOST_STEPS = 6
MOST_STACKED = 8
VALUE_ROOM = 1.1


def section(view: ReviewView) -> Section | None:
    words, attribution, rows = view.words, view.review.attribution, view.rows
    if not attribution or not view.review.cases:
        return None
    blocks: list[Block] = [
        _waterfall(view, attribution, case, mode, number)
        for number, case in enumerate(view.review.cases, 1)
        for mode in sorted(view.modes, key=lambda mode: mode != view.mode)
    ]
    axes = _about_axes(view) if view.review.cases[0].final else None
    offset = words("final.offset") if view.used("data.offset") else None
    if axes or offset:
        blocks.insert(0, Paragraph(words.sentences(axes, offset)))
    if any(case.position and case.reason != "chosen" for case in view.review.cases):
        blocks.insert(0, Paragraph(words("cases.single_rows")))
    if rows is not None:
        blocks.append(_stacked(view, rows))
    return Section(blocks)


def tables(view: ReviewView) -> CsvTables:
    lines = (
        {
            **case.model_dump(include={"reason", "position", "output", "raw", "prediction"}),
            **part.model_dump(include={"feature", "band", "shown_value"}),
            **part.model_dump()["values"],
            **part.model_dump(include={"typical", "typical_part"}),
            "rows": case.rows,
        }
        for case in view.review.cases
        for part in case.contributions
    )
    return {"cases": with_estimate_error(view, lines)}


def _waterfall(
    view: ReviewView, attribution: Attribution, case: Case, mode: Mode, number: int
) -> Figure:
    """The PDF has the leading mode alone."""
    words = view.words
    shown, pooled = case.contributions[:MOST_STEPS], case.contributions[MOST_STEPS:]
    rest = case.rest_features + len(pooled)
    names = [part.feature for part in shown]
    values = [f" ({_value(view, part)})" for part in shown]
    if rest:
        names, values = [*names, words("others", count=rest)], [*values, ""]
    steps, is_band = [part.values[mode] for part in shown], case.position is None
    steps += [case.rest[mode] + sum(part.values[mode] for part in pooled)] if rest else []
    base = attribution.base_values[mode][case.output]
    ends = {"base": significant(base), "raw": significant(case.raw, rounded=is_band)}
    facts = view.shap_facts([mode], rows=case.rows, classes=view.output(case.output))
    title = words("cases.panel", mode=view.short_method(mode), **ends)
    fall = charts.waterfall.Fall(title, base, steps, METHOD_LOOKS[mode], is_band)
    if final := case.final:
        start = _predicted(view, final.base[mode])
        fall.title = words("final.panel", mode=view.short_method(mode), base=start)
        facts.append(_axis(view))
        fall.ticks = _ticks(view, final.marks[mode])
        fall.labels = list(map(_factor, steps)) if _multiplies(view) else None
    is_extra, caption = mode != view.mode, _story(view, attribution, case, mode)
    name = f"case-{number}" + f"-{mode}" * is_extra
    figure = Figure(name, caption, view.stamp(*facts), caption, html_only=is_extra)
    return charts.waterfall.waterfalls(figure, names, values, [fall])


def _about_axes(view: ReviewView) -> str:
    words = view.words
    return words.sentences(
        words("final.factors") if _multiplies(view) else words("final.steps", unit=view.unit),
        None if view.review.model.is_linked else words("final.members"),
        words("final.bands") if view.review.cases[0].position is None else None,
    )


def _multiplies(view: ReviewView) -> bool:
    return view.review.model.unit == "log_target"


def _factor(step: float) -> str:
    return "\N{MULTIPLICATION SIGN}" + fixed(float(np.exp(step)), 2)


def _axis(view: ReviewView) -> str:
    is_number = view.review.model.task == "regression"
    if view.used("data.offset"):
        key = "offset" if is_number else "chance_offset"
    else:
        key = "target" if is_number else "calibrated"
    return view.words(f"final.axis_{key}", target=view.target)


def _predicted(view: ReviewView, value: float) -> str:
    if view.review.model.task == "regression":
        return significant(value, rounded=True)
    return percent(value, unpadded(100 * value, 1))


def _ticks(view: ReviewView, marks: list[Mark]) -> dict[float, str]:
    if view.review.model.task == "regression":
        return {mark.raw: compact(mark.prediction) for mark in marks}
    return {mark.raw: f"{compact(100 * mark.prediction)}%" for mark in marks}


def _story(view: ReviewView, attribution: Attribution, case: Case, mode: Mode) -> str:
    words, is_band = view.words, case.position is None
    key, value = "cases.prediction", significant(case.prediction, rounded=is_band)
    if view.review.model.task != "regression":
        decimals = unpadded(100 * case.prediction, 1) if is_band else 1
        key, value = "cases.probability", percent(case.prediction, decimals)
    outcome = words(
        key,
        reason=_reason(view, case),
        row=_rows(view, case),
        value=value,
        label=view.label(attribution.outputs[case.output]),
    )
    leading = case.contributions[:3]
    raised = [part.feature for part in leading if part.values[mode] > 0]
    lowered = [part.feature for part in leading if part.values[mode] < 0]
    key = "both" if raised and lowered else "raised" if raised else "lowered"
    reasons = words(f"cases.{key}", raised=raised, lowered=lowered) if raised or lowered else None
    return words.sentences(outcome, reasons)


def _reason(view: ReviewView, case: Case) -> str:
    # Among several classes, a single row is ranked by the probability of the class it is given.
    by_class = view.has_many_outputs and case.reason in ("highest", "lowest")
    return view.words(f"cases.reason.{case.reason}" + "_class" * by_class, part=case.part)


def _rows(view: ReviewView, case: Case) -> str:
    if case.position is None:
        return view.words("cases.average", rows=case.rows)
    key = "cases.row" if case.shown_id is None else "cases.row_with_id"
    return view.words(key, position=case.position, id=case.shown_id)


def _value(view: ReviewView, part: Contribution) -> str:
    words = view.words
    if isinstance(part.typical, float):
        return words("cases.median", value=f"{part.typical:,.12g}".replace("-", MINUS))
    named = part.typical if part.shown_value is None else part.shown_value
    if named is None:
        named = words(f"band.{part.band}") if part.band else words("cases.mixed")
    named = shortened(named, VALUE_ROOM, TEXT_SIZE)
    return named if part.typical_part is None else f"{named}, {percent(part.typical_part, 0)}"


def _stacked(view: ReviewView, rows: pd.DataFrame) -> Figure:
    words, mode = view.words, view.mode
    charted = [item.name for item in view.review.evidence]

    def values(output: int) -> pd.DataFrame:
        return rows[[c for name in charted if (c := shap_column(mode, output, name)) in rows]]

    output = max(view.charted_outputs(rows), key=lambda o: values(o).abs().to_numpy().sum())
    names = [item.name for item in view.leading(MOST_STACKED)]
    table = values(output).to_numpy(float).T
    shown = table[: len(names)]
    if rest := len(charted) - len(names):
        pooled = table[len(names) :].sum(axis=0) + np.asarray(
            rows.get(rest_column(mode, output), 0)
        )
        shown, names = np.vstack([shown, pooled]), [*names, words("others", count=rest)]
    stamp = view.shap_stamp([mode], rows=len(rows), classes=view.output(output))
    order = np.argsort(rows[SIMILARITY_ORDER].to_numpy())
    totals, axis = rows[total_column(output)].to_numpy()[order], words("cases.stacked_axis")
    figure = Figure("rows", words("cases.stacked"), stamp, words("cases.stacked"), html_only=True)
    return charts.grids.stacked_rows(figure, names, shown[:, order], totals, axis, words)
