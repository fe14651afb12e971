"""How often `weak_segment` and `proxy` warn, and how often estimated reasons are the true ones.

    python benchmarks/segments.py [--sets 300]

Predictions are the true ones unless a case says otherwise, so only the planted fault is a fault.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import click
import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from reportgen.measures.estimates import Effort
from reportgen.measures.predictions import Predicted
from reportgen.measures.proxies import split_gap
from reportgen.measures.reasons import Decision, Ranker
from reportgen.measures.slicing import slice_by
from reportgen.measures.weakness import weak_segments
from reportgen.models.fitting import fit_model
from reportgen.record.privacy import Gate
from reportgen.rows import Floats, Rows
from reportgen.terms import MetricName, Task

Generator = np.random.Generator
Case = Callable[[Generator], tuple[Predicted, list[pd.Series]]]
ALPHA = 0.05
PLANTED = "0"
METRICS: dict[Task, MetricName] = {"regression": "rmse", "binary": "auc", "multiclass": "log_loss"}


def labels(rng: Generator, rows: int, count: int) -> pd.Series:
    return pd.Series(rng.integers(count, size=rows).astype(str), dtype="category")


def outcomes(rng: Generator, task: Task, said: Floats, true: Floats, noise: Floats) -> Predicted:
    """The model's raw output is `said`, and the outcomes follow `true`."""
    frame = pd.DataFrame(index=range(len(said)))
    if task == "regression":
        return Predicted(Rows(frame, true + noise), said)
    steps = [0.0, 1.0] if task == "binary" else [-1.0, 0.0, 1.0]
    ours, theirs = (softmax(np.outer(raw, steps), axis=1) for raw in (said, true))
    target = (rng.random((len(said), 1)) > theirs.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return Predicted(Rows(frame, target), ours)


def drawn(
    rng: Generator,
    task: Task = "binary",
    rows: int = 2000,
    *,
    segments: tuple[int, ...] = (5, 4, 3),
    centre: float = -1.0,
    kept: float = 1.0,
    shift: float = 0.0,
    noisier: float = 1.0,
    is_skewed: bool = False,
) -> tuple[Predicted, list[pd.Series]]:
    """In the first column's first segment, `kept` of the signal holds and the rest is changed."""
    columns = [labels(rng, rows, count) for count in segments]
    planted, signal = (columns[0] == PLANTED).to_numpy(), 1.5 * rng.normal(size=rows)
    true = centre + np.where(planted, kept * signal + shift, signal)
    noise = (rng.lognormal(size=rows) - np.exp(0.5)) / 2 if is_skewed else rng.normal(size=rows)
    noise *= np.where(planted, noisier, 1)
    return outcomes(rng, task, centre + signal, true, noise), columns


def weighted(rng: Generator) -> tuple[Predicted, list[pd.Series]]:
    found, columns = drawn(rng)
    weights = rng.lognormal(size=len(found.rows))
    return replace(found, rows=replace(found.rows, weights=weights)), columns


def grouped(rng: Generator) -> tuple[Predicted, list[pd.Series]]:
    """The rows of a group are copies, so they say no more than one."""
    (found, columns), groups = drawn(rng, rows=500), np.repeat(np.arange(500), 4)
    rows = replace(found.rows.take(groups), groups=groups)
    return Predicted(rows, found.predictions[groups]), [c.iloc[groups] for c in columns]


def by_a_feature(
    rng: Generator, task: Task = "binary", rows: int = 2000, size: float = 1.0
) -> tuple[Predicted, list[pd.Series]]:
    """Bands of a feature, whose effect is `size` times that of all the others."""
    feature = rng.normal(size=rows)
    raw = -1 + size * feature + rng.normal(size=rows)
    return outcomes(rng, task, raw, raw, rng.normal(size=rows)), [pd.Series(feature)]


def of_larger_outcomes(rng: Generator) -> tuple[Predicted, list[pd.Series]]:
    found, columns = drawn(rng, "regression")
    scale = np.where(columns[0] == PLANTED, 5, 1)
    rows = replace(found.rows, target=scale * found.rows.target)
    return Predicted(rows, scale * found.predictions), columns


def fitted(rng: Generator, kept: float = 1.0) -> tuple[Predicted, list[pd.Series]]:
    """The model does not read the columns."""
    x, columns = rng.normal(size=(4000, 4)), [labels(rng, 4000, count) for count in (5, 4, 3)]
    signal = (1.3 * x[:, 0] - x[:, 1]) * np.where(columns[0] == PLANTED, kept, 1)
    target = (rng.random(4000) < expit(signal - 1)).astype(np.intp)
    model = lightgbm.LGBMClassifier(n_estimators=40, max_depth=3, n_jobs=1, verbose=-1)
    chances = np.asarray(model.fit(x[:2000], target[:2000]).predict_proba(x[2000:]))
    rows = Rows(pd.DataFrame(index=range(2000)), target[2000:])
    return Predicted(rows, chances), [column.iloc[2000:] for column in columns]


SOUND: dict[str, Case] = {
    "two classes": drawn,
    "300 rows": partial(drawn, rows=300),
    "4% events": partial(drawn, centre=-4.2),
    "40 segments": partial(drawn, segments=(40,)),
    "uneven weights": weighted,
    "500 groups of 4": grouped,
    "three classes": partial(drawn, task="multiclass"),
    "a number": partial(drawn, task="regression"),
    "a number, skewed errors": partial(drawn, task="regression", is_skewed=True),
    "a number, one segment five times as large": of_larger_outcomes,
    "bands of a feature": by_a_feature,
    "bands of a feature, a number": partial(by_a_feature, task="regression"),
    "bands of a dominant feature": partial(by_a_feature, size=2.0),
    "bands of a dominant feature, a number": partial(by_a_feature, task="regression", size=2.0),
    "bands of a dominant feature, 20,000 rows": partial(by_a_feature, rows=20_000, size=2.0),
    "fitted": fitted,
}
WEAK: dict[str, Case] = {
    "no signal": partial(drawn, kept=0.0),
    "a third of the signal": partial(drawn, kept=1 / 3),
    "half of the signal": partial(drawn, kept=0.5),
    "half of the signal, 5,000 rows": partial(drawn, rows=5000, kept=0.5),
    "no signal, 500 rows": partial(drawn, rows=500, kept=0.0),
    "log-odds too low by 1.5": partial(drawn, shift=1.5),
    "three classes, a third of the signal": partial(drawn, task="multiclass", kept=1 / 3),
    "a number, noise 1.5 times as large": partial(drawn, task="regression", noisier=1.5),
    "a number, too low by the noise's size": partial(drawn, task="regression", shift=1.0),
    "fitted, no signal": partial(fitted, kept=0.0),
}


def weak_in(found: Predicted, columns: list[pd.Series]) -> list[tuple[int, str]]:
    shape = found.predictions.shape
    task: Task = "regression" if len(shape) == 1 else "binary" if shape[1] == 2 else "multiclass"
    slicings = [slice_by(column, Gate(10), found.rows.weights) for column in columns]
    results = weak_segments(found, slicings, task, METRICS[task], ALPHA)
    return [(c, slicings[c].names[i][1]) for c, weak in enumerate(results) for i in weak or ()]


def proxies_in(
    rng: Generator, apart: float, effect: float, rows: int = 2000, part: float = 0.3
) -> tuple[list[int], int]:
    """The warned-of features of a linear model, and the one that is named first.

    The two groups' means of feature 0 lie `apart`, in standard deviations. A linear model's SHAP
    values are its terms less their means.
    """
    group = (np.arange(rows) < part * rows).astype(np.intp)
    x = rng.normal(size=(rows, 8))
    x[:, 0] += apart * group
    values = (x - x.mean(axis=0)) * [effect, 1, 0.8, 0.6, 0.4, 0.2, 0, 0]
    split = split_gap(Rows(pd.DataFrame(x), group), values[..., None], ALPHA, rng)
    return split.proxies, split.order[0]


Proxied = Callable[[Generator], tuple[list[int], int]]
PROXIES: dict[str, Proxied] = {
    "no feature differs": partial(proxies_in, apart=0.0, effect=1.0),
    "no feature differs, a group of 20": partial(proxies_in, apart=0, effect=1, part=0.01),
    "no feature differs, 100 rows": partial(proxies_in, apart=0, effect=1, rows=100),
    "carries the gap, AUC 0.60": partial(proxies_in, apart=0.36, effect=1.0),
    "carries the gap, AUC 0.60, 200 rows": partial(proxies_in, apart=0.36, effect=1, rows=200),
    "AUC 0.92, unused": partial(proxies_in, apart=2.0, effect=0.0),
    "AUC 0.92, hardly used": partial(proxies_in, apart=2.0, effect=0.01),
    "AUC 0.92, hardly used, 200 rows": partial(proxies_in, apart=2.0, effect=0.01, rows=200),
    "planted, AUC 0.76": partial(proxies_in, apart=1.0, effect=0.5),
    "planted, AUC 0.92": partial(proxies_in, apart=2.0, effect=0.3),
    "planted, AUC 0.92, 200 rows": partial(proxies_in, apart=2.0, effect=0.5, rows=200),
}


def estimated_reasons(rng: Generator) -> str:
    """Of trees with interactions, read by their predictions alone and then exactly."""
    x = pd.DataFrame(rng.normal(size=(3000, 15))).add_prefix("x")
    raw = x @ (1.5 / np.arange(1, 16) ** 0.7) + x.x0 * x.x1 + x.x2 * x.x3 * (x.x4 > 0)
    rows = Rows(x, (rng.random(3000) < expit(raw.to_numpy())).astype(np.intp))
    trees = fit_model("lightgbm", "binary", rows, params={"n_estimators": 50}, seed=0)
    decision, players = Decision(0.6, "high", 1), np.arange(15, dtype=np.int32)
    adverse = np.flatnonzero(decision.adverse_rows(trees, rows))[:200]
    hidden = trees.copy()
    hidden.lacks = lambda _: "Its trees are hidden."
    exact, found = (
        Ranker(model, players, decision, x[:100], Effort()).rank(x, 4, adverse)
        for model in (trees, hidden)
    )
    agrees = exact.players == found.players
    return (
        f"of {len(adverse)} rows, the first is right in {agrees[:, 0].mean():.1%} and all four in "
        f"{agrees.all(axis=1).mean():.1%}; the first is called close in "
        f"{found.is_close[:, 0].mean():.1%}, and is wrong but not close in "
        f"{np.mean(~agrees[:, 0] & ~found.is_close[:, 0]):.1%}"
    )


@click.command()
@click.option("--sets", default=300, help="Data sets for each case.")
@click.option("--only", default="", help="Run the cases whose names hold this.")
def main(sets: int, only: str) -> None:
    def rngs(name: str) -> list[Generator]:
        count = sets // 4 if "fitted" in name or "20,000" in name else sets
        return [np.random.default_rng(seed) for seed in range(count * (only in name))]

    for name, case in SOUND.items():
        if warned := [bool(weak_in(*case(rng))) for rng in rngs(name)]:
            click.echo(f"sound: {name:<44} warns in {np.mean(warned):6.1%} of {len(warned)}")
    for name, case in WEAK.items():
        if found := [(0, PLANTED) in weak_in(*case(rng)) for rng in rngs(name)]:
            click.echo(f"weak:  {name:<44} found in {np.mean(found):6.1%} of {len(found)}")
    for name, proxied in PROXIES.items():
        if results := list(map(proxied, rngs(name))):
            warns = np.mean([bool(proxies) for proxies, _ in results])
            first = np.mean([first == 0 for _, first in results])
            click.echo(f"proxy: {name:<44} warns in {warns:6.1%}, names it first in {first:6.1%}")
    for rng in rngs("estimated reasons")[:1]:
        click.echo(f"estimated reasons: {estimated_reasons(rng)}")


if __name__ == "__main__":
    main()
