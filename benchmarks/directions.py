"""How often a planted effect gets its direction, and how often a noise column gets one.

    python benchmarks/directions.py [--sets 100] [--seed 1000]

Each data set is fitted with LightGBM, explained and shuffled as in a review. "No target" is the
same rule without the shuffles, as in a review of rows that have no outcomes.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import click
import numpy as np
import pandas as pd

from reportgen.measures.directions import Contributions, Curve, level_effects
from reportgen.measures.metrics import metric_for
from reportgen.measures.permutation import shuffle_losses
from reportgen.measures.shap import LEADING_MODE, explain
from reportgen.models.fitting import fit_model
from reportgen.record.privacy import Gate
from reportgen.rows import Rows
from reportgen.terms import Task

HELD_OUT, BACKGROUND = 500, 30
SHALLOW = {"max_depth": 3, "n_estimators": 60}
# Task, training rows, parameters, and the size of every effect.
SETTINGS: dict[str, tuple[Task, int, dict[str, Any], float]] = {
    "regression": ("regression", 1200, {}, 1),
    "two classes": ("binary", 1200, {}, 1.5),
    "two classes, shallow trees": ("binary", 1200, SHALLOW, 1.5),
    "no signal, shallow trees": ("regression", 1200, SHALLOW, 0),
}
PLANTED = {"rises": "increasing", "falls": "decreasing", "turns": "mixed", "kind": "levels"}


def rows_of(seed: int, task: Task, count: int, size: float) -> Rows:
    generator = np.random.default_rng(seed)
    names = ["rises", "falls", "turns", "noise_1", "noise_2"]
    frame = pd.DataFrame(generator.normal(size=(count, len(names))), columns=names)
    frame["noise_flag"] = generator.integers(0, 2, count).astype(float)
    for name in ("kind", "noise_kind"):
        frame[name] = pd.Categorical(generator.choice(list("abcde"), count))
    signal = 0.6 * frame.rises - 0.8 * np.tanh(frame.falls) + 0.8 * np.abs(frame.turns) - 0.8
    signal = size * (signal + 1.2 * (frame.kind == "a")).to_numpy()
    if task == "regression":
        return Rows(frame, signal + generator.normal(size=count))
    return Rows(frame, (signal + generator.logistic(size=count) > 0).astype(np.intp))


def outcomes_of(seed: int, setting: str) -> dict[tuple[str, str], list[bool]]:
    task, training, params, size = SETTINGS[setting]
    rows = rows_of(seed, task, training + HELD_OUT, size)
    train, held_out = rows.take(slice(training)), rows.take(slice(training, None))
    model = fit_model("lightgbm", task, train, params=params, seed=seed)
    shap = explain(model, held_out.frame, LEADING_MODE, train.frame[:BACKGROUND]).values[..., 0]
    metric = metric_for(task, None)
    shuffled = shuffle_losses(model, held_out, metric, repeats=5, seed=seed, with_errors=True)
    support = shuffled.losses.mean(axis=1) / np.maximum(shuffled.standard_errors, 1e-300)  # type: ignore[arg-type]
    ones, found = np.ones(HELD_OUT), defaultdict(list)
    for index, (name, cells) in enumerate(held_out.frame.items()):
        spread = shap.sum(axis=1).std()
        of = Contributions(shap[:, index], ones, ones, None, spread, support[index], Gate(10))
        for side, given in (("with outcomes", of), ("no target", replace(of, support=None))):
            if "kind" in str(name):
                way = level_effects("", 0, cells.astype(str), given).direction
            else:
                curve = Curve(cells.to_numpy(), given)
                way = curve.way
            if not size or name not in PLANTED:
                found[side, "noise: not flat"].append(way != "flat")
                continue
            found[side, f"{PLANTED[str(name)]}: found"].append(way == PLANTED[str(name)])
            if name in ("rises", "falls") and way != "flat":
                sign = 1 if name == "rises" else -1
                found[side, "warned, expected rightly"].append(bool(curve.stretch(-sign)))
                found[side, "warned, expected wrongly"].append(bool(curve.stretch(sign)))
    return found


@click.command()
@click.option("--sets", default=100, help="Data sets for each setting.")
@click.option("--seed", "first", default=1000, help="Of the first data set.")
def main(sets: int, first: int) -> None:
    for setting in SETTINGS:
        tally = defaultdict(list)
        for seed in range(first, first + sets):
            for key, results in outcomes_of(seed, setting).items():
                tally[key] += results
        click.echo(f"\n{setting}")
        click.echo(pd.Series({k: 100 * np.mean(v) for k, v in tally.items()}).unstack(0).round(1))


if __name__ == "__main__":
    main()
