"""The effects of the axes, against SciPy's paired t-test."""

import pytest
from scipy.stats import ttest_rel

from tests.display import trials
from tests.display.claims import covers
from tests.display.reading import assert_says
from tests.display.records import METRICS, MODES
from tests.display.studies import EXPERIMENTS

DISTANCES = {
    "misattribution": "Misattribution",
    "share_error": "Misplaced share",
    "row_error": "Per-row error",
}
SHORT_NAMES = {
    "tree_path_dependent": "Path-dependent",
    "interventional": "Interventional",
    "permutation": "Permutation",
    "drop_column": "Drop-column",
    "gain": "Gain",
}


def effects(study):
    measures = {
        (method, name): trials.truth_table(study, method)[name]
        for method in study.methods
        for name in DISTANCES
        if method in MODES or name != "row_error"
    }
    measures["model", "held_out_score"] = trials.by_trial(study, lambda t: t.held_out_score)
    pairs = []
    for axis in study.axes:
        first, *others = dict.fromkeys(condition[axis] for condition in study.conditions)
        for level in others:
            for (method, name), values in measures.items():
                means = values.groupby([trials.short(axis), "seed"]).mean()
                key = {"axis": axis, "method": method, "measure": name, "from": first, "to": level}
                pairs.append((key, means[first], means[level]))
    for key, before, after in pairs:
        low, high = ttest_rel(after, before).confidence_interval(1 - 0.05 / len(pairs))
        yield key | {
            "effect": float((after - before).mean()),
            "low": float(low),
            "high": float(high),
            "mean_from": float(before.mean()),
            "mean_to": float(after.mean()),
            "found": bool(low > 0 or high < 0),
        }


def change(effect):
    return {"Axis": trials.short(effect["axis"]), "From": effect["from"], "To": effect["to"]}


def cell(effect, scale):
    return tuple(scale * effect[name] for name in ("effect", "low", "high"))


@covers(EXPERIMENTS, csv="^axis_effects.csv")
def test_the_file_of_effects(csv, study):
    def near(value):
        return pytest.approx(value, abs=1e-9) if isinstance(value, float) else value

    csv.assert_rows([{key: near(value) for key, value in row.items()} for row in effects(study)])


@covers(EXPERIMENTS, "axes", table="each method’s distance")
def test_the_effects_on_each_method(table, study):
    rows = {}
    for effect in effects(study):
        if effect["method"] != "model":
            start = change(effect) | {"Method": SHORT_NAMES[effect["method"]]}
            row = rows.setdefault(str(start), start | dict.fromkeys(DISTANCES.values()))
            row[DISTANCES[effect["measure"]]] = cell(effect, 100)
    table.assert_rows(list(rows.values()))


@covers(EXPERIMENTS, "axes", table="on the model")
def test_the_effects_on_the_score(table, study):
    title = f"Held-out {METRICS[study.metric]}"
    scores = (effect for effect in effects(study) if effect["method"] == "model")
    table.assert_rows([change(effect) | {title: cell(effect, 1)} for effect in scores])


@covers(EXPERIMENTS, "axes", table="on the model")
def test_page_one_bounds_what_so_few_seeds_could_not_show(table, report, study):
    found = list(effects(study))
    assert not any(effect["found"] for effect in found)
    own = [e for e in found if (e["method"], e["measure"]) == ("interventional", "misattribution")]
    bounds = 100 * min(e["low"] for e in own), 100 * max(e["high"] for e in own)
    axes, seeds = trials.axes_of(study), len(study.seeds)
    assert_says(report.sections["front"].findings[0], *axes, "did nothing", seeds, *bounds)
