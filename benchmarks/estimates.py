"""Estimated SHAP values against the truth, and against shap.PermutationExplainer at equal error.

Times are CPU seconds on one thread. The truth is brute force over the model's own predict, or the
exact engine for a LightGBM model that is estimated as if it had no trees.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, comb
from typing import Any

import catboost
import click
import lightgbm
import numpy as np
import pandas as pd
import shap
from sklearn import ensemble, linear_model
from threadpoolctl import threadpool_limits

import reportgen
from reportgen.measures.estimates import LEAST_EFFORT
from reportgen.measures.shap import explain
from reportgen.models.loading import from_object

TRAINING_ROWS, BACKGROUND_ROWS = 3000, 50
FIRST_ORDERS = 16


@dataclass(frozen=True)
class Case:
    model: Any
    rows: pd.DataFrame
    trees: Any = None  # the same model, in a form that the engine explains exactly

    @property
    def background(self) -> pd.DataFrame:
        return self.rows[:BACKGROUND_ROWS]

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """From plain numbers, which is what shap gives."""
        frame = pd.DataFrame(matrix, columns=self.rows.columns).astype(self.rows.dtypes)
        if isinstance(self.model, catboost.CatBoost):
            return self.model.predict(frame, thread_count=1)
        return self.model.predict(frame)


class PredictionsOnly:
    def __init__(self, model: Any) -> None:
        self.predict, self.feature_names_in_ = model.predict, model.feature_names_in_


def sample(columns: int, categories: int) -> tuple[pd.DataFrame, pd.Series]:
    """Correlated numbers and categories, with effects of up to three columns together."""
    rng, count = np.random.default_rng(0), 2 * TRAINING_ROWS
    x = rng.normal(size=(count, columns)) + 0.5 * rng.normal(size=(count, 1))
    rows = pd.DataFrame(x).add_prefix("x")
    target = x[:, 0] * x[:, 1] * (x[:, 2] > 0) + np.sin(2 * x[:, 3]) + x @ 0.7 ** np.arange(columns)
    codes = rng.integers(8, size=(count, categories))
    for at in range(categories):
        rows[f"x{columns - 1 - at}"] = pd.Categorical(codes[:, at])
        target += rng.normal(size=(8, 8))[codes[:, at], codes[:, at - 1]] * (1 + (x[:, at] > 0))
    return rows, pd.Series(target + rng.normal(size=count) / 2)


def fitted(model: Any, columns: int, categories: int = 0) -> Case:
    rows, target = sample(columns, categories)
    return Case(model.fit(rows[:TRAINING_ROWS], target[:TRAINING_ROWS]), rows)


def booster() -> lightgbm.LGBMRegressor:
    return lightgbm.LGBMRegressor(n_jobs=1, verbose=-1)


def with_categories() -> Case:
    labelled = ["x8", "x9", "x10", "x11"]
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return fitted(catboost.CatBoostRegressor(300, cat_features=labelled, **quiet), 12, 4)


def stack() -> Case:
    forest = ensemble.RandomForestRegressor(30, min_samples_leaf=5, random_state=0)
    members = [("booster", booster()), ("forest", forest), ("line", linear_model.Ridge())]
    return fitted(ensemble.StackingRegressor(members, cv=3), 12)


def wide() -> Case:
    case = fitted(booster(), 40)
    return Case(PredictionsOnly(case.model), case.rows, case.model)


CASES: dict[str, Callable[[], Case]] = {"catboost": with_categories, "stack": stack, "wide": wide}


def true_values(case: Case, rows: pd.DataFrame) -> np.ndarray:
    if case.trees is not None:
        return shap_values(case.trees, rows, case).values
    count, others = rows.shape[1], case.background.to_numpy(float)
    subsets = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    weight = np.array([0, *(1 / (count * comb(count - 1, size)) for size in range(count)), 0])
    sizes = subsets.sum(axis=1, keepdims=True)
    signed = np.where(subsets, weight[sizes], -weight[sizes + 1])
    mixes = (np.where(subsets[:, None], row, others) for row in rows.to_numpy(float))
    worths = [case.predict(np.concatenate(mix)).reshape(len(mix), -1).mean(axis=1) for mix in mixes]
    return np.array(worths) @ signed


def shap_values(model: Any, rows: pd.DataFrame, case: Case, seed: int = 0) -> Any:
    return reportgen.shap_values(
        model, rows, mode="interventional", background=case.background, n_jobs=1, seed=seed
    )


def error_of(values: np.ndarray, truth: np.ndarray, axis: int | None = None) -> Any:
    return np.abs(values - truth).sum(axis=axis) / np.abs(truth).sum(axis=axis)


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def peer_seconds(case: Case, rows: pd.DataFrame, truth: np.ndarray, error: float) -> float:
    """It gets the orders that should reach `error`. Error falls with the root of the time."""
    masker = shap.maskers.Independent(case.background.to_numpy(float), BACKGROUND_ROWS)
    explainer = shap.PermutationExplainer(case.predict, masker, seed=0)

    def run(orders: int) -> np.ndarray:
        evaluations = orders * (2 * rows.shape[1] + 1)
        return explainer(rows.to_numpy(float), max_evals=evaluations, silent=True).values

    # The first run also compiles its kernels.
    orders = ceil(FIRST_ORDERS * (error_of(run(FIRST_ORDERS), truth) / error) ** 2)
    values, seconds = timed(run, orders)
    return seconds * (error_of(values, truth) / error) ** 2


def line_for(name: str, count: int, seeds: int) -> str:
    case = CASES[name]()
    rows = case.rows[-count:]
    truth = true_values(case, rows)
    shap_values(case.model, rows[:1], case)
    runs = [timed(shap_values, case.model, rows, case, seed) for seed in range(seeds)]
    results, seconds = [result for result, _ in runs], np.mean([s for _, s in runs])
    errors = np.array([error_of(result.values, truth) for result in results])
    by_row = np.concatenate([error_of(result.values, truth, axis=1) for result in results])
    stated = np.array([result.error for result in results])
    covered = np.mean([np.abs(r.values - truth) <= r.margins + 1e-12 for r in results])
    peer = peer_seconds(case, rows, truth, errors.mean())
    return (
        f"| {name} | {errors.mean():.2%} | {by_row.max():.2%} | {stated.mean():.2%} "
        f"| {(errors <= stated).sum()} of {seeds} | {covered:.1%} | {seconds:.1f} | {peer:.1f} "
        f"| {peer / seconds:.1f}× |"
    )


def bias_line(count: int) -> str:
    """With the least effort, where noise matters: mean |SHAP| of the weaker half of the columns."""
    case = wide()
    rows, background = case.rows[-count:], case.background[:5]
    exact = explain(from_object(case.trees), rows, "interventional", background).sizes(None)
    model = from_object(case.model)
    found = explain(model, rows, "interventional", background, effort=LEAST_EFFORT)
    weak = exact[:, 0] <= np.median(exact)
    plain, corrected = np.abs(found.values).mean(axis=0), found.sizes(None)
    bias = [sizes[weak].sum() / exact[weak].sum() - 1 for sizes in (plain, corrected)]
    return f"Bias of weak columns' mean |SHAP|: {bias[0]:+.1%} plain, {bias[1]:+.1%} corrected."


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice([*CASES]))
@click.option("--rows", default=20, show_default=True)
@click.option("--seeds", default=10, show_default=True)
def main(names: tuple[str, ...], rows: int, seeds: int) -> None:
    print("| Model | Error | Worst row | Stated | Held | Values within margin ", end="")
    print("| Seconds | shap | Faster |\n|---|" + "--:|" * 8)
    with threadpool_limits(1):
        for name in names or CASES:
            print(line_for(name, rows, seeds), flush=True)
        print(f"\n{bias_line(1000)}")


if __name__ == "__main__":
    main()
