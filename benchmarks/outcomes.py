"""How often `miscalibrated` warns, and how often a score's 95% interval holds the true score.

    python benchmarks/outcomes.py [--sets 400]

Fitted models get a quarter as many data sets.
"""

from collections.abc import Callable
from dataclasses import replace

import click
import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit, logit

from reportgen.measures.calibration import Forecast
from reportgen.measures.further_scores import FURTHER_SCORES, interval_for
from reportgen.measures.metrics import metrics_for
from reportgen.measures.score_intervals import Interval, interval_of
from reportgen.rows import Floats, Rows

Generator = np.random.Generator
POPULATION = 200_000


def chances(generator: Generator, count: int, centre: float = -1.2, members: int = 1) -> Forecast:
    """True probabilities. The rows of a group are copies, so they say no more than one."""
    chance = expit(centre + 1.2 * generator.normal(size=count))
    events = (generator.random(count) < chance).astype(float)
    groups, ones = np.repeat(np.arange(count), members), np.ones(count * members)
    return Forecast(chance[groups], events[groups], ones, groups, ones, is_chance=True)


def means(generator: Generator, count: int, *, skewed: bool = False) -> Forecast:
    mean, ones = 5 + generator.normal(size=count), np.ones(count)
    observed = mean * generator.gamma(0.5, 2, count) if skewed else generator.normal(mean)
    return Forecast(mean, observed, ones, None, ones, is_chance=False)


def fitted(generator: Generator, centre: float, class_weight: str | None) -> Forecast:
    x = generator.normal(size=(3000, 4))
    events = generator.random(3000) < expit(centre + x[:, 0] - 0.6 * x[:, 1])
    model = lightgbm.LGBMClassifier(
        n_estimators=50, max_depth=3, class_weight=class_weight, n_jobs=1, verbose=-1
    ).fit(x[:2000], events[:2000])
    chance, ones = np.asarray(model.booster_.predict(x[2000:])), np.ones(1000)
    return Forecast(chance, events[2000:].astype(float), ones, None, ones, is_chance=True)


def overconfident(found: Forecast) -> Forecast:
    return replace(found, predicted=expit(2.5 * logit(found.predicted)))


CASES: dict[str, Callable[[Generator], Forecast]] = {
    "true probabilities, 100 rows": lambda g: chances(g, 100),
    "true probabilities, 2,000 rows": lambda g: chances(g, 2000),
    "true probabilities, 2% events": lambda g: chances(g, 2000, -4.5),
    "true probabilities, 100 groups of 10": lambda g: chances(g, 100, members=10),
    "true means, 200 rows": lambda g: means(g, 200),
    "true means, skewed, 200 rows": lambda g: means(g, 200, skewed=True),
    "fitted, no class weights": lambda g: fitted(g, -1.2, None),
    "fitted, class weights, 28% events": lambda g: fitted(g, -1.2, "balanced"),
    "fitted, class weights, 5% events": lambda g: fitted(g, -3.5, "balanced"),
    "log-odds 2.5 times too large, 2,000 rows": lambda g: overconfident(chances(g, 2000, 0)),
}


def warns(found: Forecast) -> bool:
    return found.is_off_overall() or found.is_off_in(found.bands(10))


def intervals(found: Forecast) -> dict[str, Interval]:
    target = found.observed.astype(np.intp) if found.is_chance else found.observed
    rows = Rows(pd.DataFrame(), target, groups=found.groups)
    predictions: Floats = found.predicted
    if not found.is_chance:
        return {m.name: interval_of(m, rows, predictions) for m in metrics_for("regression")}
    both = np.column_stack([1 - predictions, predictions])
    scores: dict[str, Interval] = {
        m.name: interval_of(m, rows, both) for m in metrics_for("binary")
    }
    for name, measure in FURTHER_SCORES.items():
        scores[name] = interval_for(name, measure(target == 1, predictions, found.weights), rows)
    return scores


def coverage(sets: int, draw: Callable[[Generator, int], Forecast], count: int) -> dict[str, float]:
    truth = intervals(draw(np.random.default_rng(sets), POPULATION))
    found = [intervals(draw(np.random.default_rng(seed), count)) for seed in range(sets)]
    return {
        name: 100 * float(np.mean([f[name].low <= true.value <= f[name].high for f in found]))
        for name, true in truth.items()
    }


@click.command()
@click.option("--sets", default=400, help="Data sets for each case.")
def main(sets: int) -> None:
    for name, case in CASES.items():
        seeds = range(sets // 4 if name.startswith("fitted") else sets)
        rate = np.mean([warns(case(np.random.default_rng(seed))) for seed in seeds])
        click.echo(f"{name:<42} warns in {rate:6.1%} of {len(seeds)}")
    held = {
        "200 rows": coverage(sets, chances, 200) | coverage(sets, means, 200),
        "2,000 rows": coverage(sets, chances, 2000) | coverage(sets, means, 2000),
        "200 groups of 5": coverage(sets, lambda g, count: chances(g, count, members=5), 200),
    }
    click.echo(pd.DataFrame(held).round(1))


if __name__ == "__main__":
    main()
