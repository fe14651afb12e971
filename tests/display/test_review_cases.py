"""Single predictions, and all explained rows side by side."""

import numpy as np

from tests.display.charts import drawn_at, pixels_of, texts_of
from tests.display.claims import covers
from tests.display.reading import assert_cell, assert_says, decimal_of
from tests.display.records import METHODS, MODES, leading, shap_stamp, without
from tests.display.studies import REVIEWS

STEPS = 6
BANDS = {"bottom_10": "bottom 10%", "top_10": "top 10%"}


def steps_of(case, mode):
    """By the name of their row."""
    steps, pooled = {}, case.contributions[STEPS:]
    for part in case.contributions[:STEPS]:
        value = part.shown_value or BANDS.get(part.band, part.band.replace("_", " "))
        steps[f"{part.feature} ({value})"] = part["values"][mode]
    rest = case.rest[mode] + sum(part["values"][mode] for part in pooled)
    return steps | {f"{case.rest_features + len(pooled)} others": rest}


@covers(REVIEWS, "cases", figures="predicts|probability of")
def test_each_waterfall_steps_from_the_base_to_the_output(figures, study):
    for figure, case in zip(figures, study.cases, strict=True):
        for panel, mode in zip(figure.panels, MODES, strict=True):
            base, steps = study.attribution.base_values[mode][case.output], steps_of(case, mode)
            assert_says(panel.title, METHODS[mode], base, case.raw)
            assert panel.names == list(steps)
            assert panel.references() == drawn_at([base])
            path = base + np.cumsum([0, *steps.values()])
            assert path[-1] == drawn_at(case.raw)
            bars = np.array([panel.bars()[name] for name in steps])
            assert bars == drawn_at(np.column_stack([path[:-1], path[1:]]))
            labels = [text for text in panel.texts if text.x > panel.left and not text.bold]
            assert len(labels) == len(steps)
            for label in labels:
                assert_cell(label.text, steps[panel.row_at(label.y)], panel.row_at(label.y))


@covers(REVIEWS, "cases", figures="predicts|probability of")
def test_each_caption_names_the_prediction_and_its_reasons(figures, record, study):
    mode = study.attribution.mode
    for figure, case in zip(figures, study.cases, strict=True):
        label = None if study.model.task == "regression" else study.attribution.outputs[case.output]
        parts = [case.position, *([label] if label else []), case.prediction]
        for word, sign in (("raised", 1), ("lowered", -1)):
            names = [p.feature for p in case.contributions[:3] if sign * p["values"][mode] > 0]
            parts += [word, *names] if names else []
        assert_says(figure.caption, *parts)
        assert_says(figure.stamp, *shap_stamp(study, MODES, rows=1, label=label), record.id)


def shown_rows(report):
    """The output with the largest values, and its values as features by rows, in their order."""
    study, rows = report.record.study, report.rows.sort_values("similarity_order")
    mode, outputs = study.attribution.mode, range(len(study.attribution.outputs))
    tables = [rows.filter(regex=f"^{mode}:{output}:") for output in outputs]
    output = max(outputs, key=lambda output: tables[output].abs().sum(axis=None))
    table = tables[output].rename(columns=lambda column: column.split(":", 2)[2])
    names = leading(report.record, 8)
    rest = table.drop(columns=names).sum(axis=1) + rows.get(f"rest:{mode}:{output}", 0)
    return output, table[names].assign(**{f"{len(study.evidence) - len(names)} others": rest}).T


@covers(REVIEWS, "cases", figure="side by side")
def test_each_stripe_has_the_colour_of_its_value(figure, report, record, study):
    (output, values), panel, (bar,) = shown_rows(report), figure.panels[0], figure.plates
    assert panel.names == list(values.index)
    pixels, x, y = panel.picture()
    middles = panel.left + (np.arange(values.shape[1]) + 0.5) / values.shape[1] * (
        panel.right - panel.left
    )
    columns, rows = (
        np.abs(p[:, None] - list(m)).argmin(0) for p, m in ((x, middles), (y, panel.rows))
    )
    shades = pixels_of(bar.find(".//{*}image"))[:, 0].astype(int)
    nearest = (
        np.abs(pixels[np.ix_(rows, columns)][:, :, None] - shades).sum(axis=-1).argmin(axis=-1)
    )
    low, high = (float(decimal_of(text.text)) for text in texts_of(bar)[:2])
    read = np.linspace(high, low, len(shades))[nearest]
    assert np.abs(read - values.clip(low, high).to_numpy()).max() < (high - low) / len(shades)
    label = study.attribution.outputs[output] if study.data.classes else None
    stamp = shap_stamp(study, [study.attribution.mode], rows=len(report.rows), label=label)
    assert_says(figure.stamp, *stamp, record.id)


@covers(REVIEWS, "cases", figure="side by side")
def test_the_line_above_the_stripes_is_their_sum(figure, report):
    (_, panel), totals = figure.panels, shown_rows(report)[1].sum()
    pixels, x, y = panel.picture()
    middles = panel.left + (np.arange(len(totals)) + 0.5) / len(totals) * (panel.right - panel.left)
    rows, columns = np.nonzero(pixels[..., 3] > 30)
    distances = np.hypot(x[columns, None] - middles, y[rows, None] - panel.y.place_of(totals))
    assert distances.min(axis=0).max() < 0.7


@covers(REVIEWS, csv="^cases.csv")
def test_the_file_of_cases(csv, study):
    rows = [
        {key: case[key] for key in ("reason", "position", "output", "raw", "prediction")}
        | without(part, "values")
        | part["values"]
        for case in study.cases
        for part in case.contributions
    ]
    csv.assert_rows(rows)
