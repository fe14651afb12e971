"""Bands of predictions, single ones, and all explained rows side by side."""

import numpy as np

from tests.display.blur import bounds, distances
from tests.display.charts import drawn_at, pixels_of, texts_of
from tests.display.claims import covers
from tests.display.reading import assert_cell, assert_says, decimal_of
from tests.display.records import METHODS, MODES, leading, shap_stamp, spoken, without
from tests.display.studies import REVIEWS

STEPS = 6
BANDS = {"bottom_10": "bottom 10%", "top_10": "top 10%"}


def held(part):
    """What a row of a waterfall says that its feature holds."""
    if isinstance(part.typical, float):
        return ["median", part.typical]
    band = part.band and BANDS.get(part.band, spoken(part.band))
    return [
        part.shown_value or part.typical or band or "varied",
        *filter(None, [part.typical_part]),
    ]


def steps_of(case, mode):
    """The name and the size of each."""
    listed, pooled = case.contributions[:STEPS], case.contributions[STEPS:]
    rest = case.rest[mode] + sum(part["values"][mode] for part in pooled)
    return [
        *(([part.feature, *held(part)], part["values"][mode]) for part in listed),
        ([case.rest_features + len(pooled), "others"], rest),
    ]


def drawn(figures, study):
    """Each case has a figure for each mode, the leading one first."""
    modes = sorted(MODES, key=lambda mode: mode != study.attribution.mode)
    wanted = [(case, mode) for case in study.cases for mode in modes]
    return [(figure, *pair) for figure, pair in zip(figures, wanted, strict=True)]


@covers(REVIEWS, "cases", figures="predicts|probability of")
def test_each_waterfall_steps_from_the_base_to_the_output(figures, study):
    for figure, case, mode in drawn(figures, study):
        (panel,), base = figure.panels, study.attribution.base_values[mode][case.output]
        assert_says(panel.title, METHODS[mode], base, case.raw)
        assert panel.references() == drawn_at([base])
        assert_steps(panel, base, steps_of(case, mode))


@covers(REVIEWS, "cases", figures="predicts|probability of")
def test_a_rounded_average_is_not_padded_with_zeros(figures, study):
    for figure, case, mode in drawn(figures, study):
        for panel in figure.panels if case.position is None else ():
            inside = [t for t in panel.texts if t.x > panel.left and not t.bold]
            labels = {panel.row_at(text.y): text.text for text in inside}
            shown = [panel.title.split()[-1], *(labels[row] for row in panel.names[:STEPS])]
            values = [case.raw, *(size for _, size in steps_of(case, mode)[:STEPS])]
            for text, value in zip(shown, values, strict=True):
                assert decimal_of(text).as_tuple().exponent >= exponent_of(value), text


def exponent_of(value):
    return min(decimal_of(repr(value)).normalize().as_tuple().exponent, 0)


def assert_steps(panel, start, steps):
    bars, inside = panel.bars(), [t for t in panel.texts if t.x > panel.left and not t.bold]
    labels = {panel.row_at(text.y): text.text for text in inside}
    for row, (name, size) in zip(panel.names, steps, strict=True):
        assert_says(row, *name)
        assert_cell(labels[row], size, row)
        assert bars[row] == drawn_at((start, start + size)), row
        start += size


@covers(REVIEWS, "cases", figures="predicts|probability of")
def test_each_caption_names_the_prediction_and_its_reasons(figures, record, study):
    for figure, case, mode in drawn(figures, study):
        label = None if study.model.task == "regression" else study.attribution.outputs[case.output]
        which = [case.position] if case.position else [case.part, case.rows]
        parts = [case.reason.removesuffix("_band"), *which, *filter(None, [label]), case.prediction]
        for word, sign in (("raised", 1), ("lowered", -1)):
            names = [p.feature for p in case.contributions[:3] if sign * p["values"][mode] > 0]
            parts += [word, *names] if names else []
        assert_says(figure.caption, *parts)
        assert_says(
            figure.stamp, *shap_stamp(study, [mode], rows=case.rows, label=label), record.id
        )


def stacked(report):
    """The output with the largest values, and its values by feature, in the order drawn."""
    study, rows = report.record.study, report.rows.sort_values("similarity_order")
    mode, outputs = study.attribution.mode, range(len(study.attribution.outputs))
    tables = [rows.filter(regex=f"^(rest:)?{mode}:{output}(:|$)") for output in outputs]
    output = max(outputs, key=lambda output: tables[output].abs().sum(axis=None))
    return output, tables[output].rename(
        columns=lambda name: name.removeprefix(f"{mode}:{output}:")
    )


def middles(panel, count):
    return np.linspace(panel.left, panel.right, 2 * count + 1)[1::2]


@covers(REVIEWS, "cases", figure="side by side")
def test_each_stripe_has_the_colour_of_its_value(figure, report, record, study):
    (output, table), panel, (bar,) = stacked(report), figure.panels[0], figure.plates
    ranges = {name: bounds(values, record) for name, values in table.items()}
    shown = {name: ranges.pop(name) for name in leading(record, 8)}
    shown[f"{len(study.evidence) - len(shown)} others"] = sum(ranges.values())
    assert panel.names == list(shown)

    shades = pixels_of(bar.find(".//{*}image"))[:, 0].astype(int)
    low, high = (float(decimal_of(text.text)) for text in texts_of(bar)[:2])
    meanings, step = np.linspace(high, low, len(shades), retstep=True)
    pixels, x, y = panel.picture()
    columns = np.abs(x[:, None] - middles(panel, len(table))).argmin(axis=0)
    for middle, name in panel.rows.items():
        stripes = pixels[np.abs(y - middle).argmin(), columns]
        read = meanings[np.abs(stripes[:, None] - shades).sum(axis=-1).argmin(axis=-1)]
        allowed = shown[name].clip(low, high)
        assert np.abs(read - read.clip(allowed.low, allowed.high)).max() < abs(step), name
    label = study.attribution.outputs[output] if study.data.classes else None
    stamp = shap_stamp(study, [study.attribution.mode], rows=len(report.rows), label=label)
    assert_says(figure.stamp, *stamp, record.id)


@covers(REVIEWS, "cases", figure="side by side")
def test_the_line_above_the_stripes_is_their_sum(figure, report):
    (_, panel), totals = figure.panels, bounds(stacked(report)[1].sum(axis=1), report.record)
    pixels, x, y = panel.picture()
    rows, columns = np.nonzero(pixels[..., 3] > 30)
    tinted, along = np.column_stack([x[columns], y[rows]]), middles(panel, len(totals))[:, None]
    assert distances(tinted, along, panel.y.place_of(totals)).min(axis=0).max() < 0.7


@covers(REVIEWS, csv="^cases.csv")
def test_the_file_of_cases(csv, study):
    rows = [
        {key: case[key] for key in ("reason", "position", "output", "raw", "prediction", "rows")}
        | without(part, "values")
        | part["values"]
        for case in study.cases
        for part in case.contributions
    ]
    csv.assert_rows(rows)
