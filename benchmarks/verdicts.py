"""How often the verdicts are right, on real columns with a planted target.

    python benchmarks/verdicts.py HOUSING_CSV [--first-seed 1000] [DESIGN ...]

HOUSING_CSV is the California housing data (Pace and Barry, 1997) with Géron's column names. Every
verdict comes from the review's own code. A feature's worth is its mean refit loss over the data
sets in which it was dropped alone, in margins.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from scipy.signal import lfilter

from reportgen.config.schema import Config
from reportgen.models.fitting import fit_model
from reportgen.rows import Rows
from reportgen.studies.review.analyses.groups import find_groups
from reportgen.studies.review.analyses.shuffles import shuffle
from reportgen.studies.review.settings import resolve
from reportgen.studies.review.subject.building import subject_from_objects
from reportgen.studies.review.verdicts import decide
from reportgen.tasks.runner import Runner
from reportgen.terms import Library, Task

Rng = np.random.Generator
Planted = tuple[pd.DataFrame, np.ndarray]

REAL = ["median_income", "latitude", "households", "housing_median_age"]
CORRELATED = ["longitude", "total_rooms", "total_bedrooms", "population"]
NOT_FEATURES = ["customer", "day", "weight"]
CUSTOMER_ROWS = 20


def signal(frame: pd.DataFrame, age: float = 0.25) -> np.ndarray:
    terms = frame[REAL].assign(
        median_income=np.log(frame.median_income), households=np.log(frame.households)
    )
    return ((terms - terms.mean()) / terms.std()).to_numpy() @ [1, 0.6, 0.6, age]


def plain(frame: pd.DataFrame, rng: Rng) -> Planted:
    return frame, signal(frame) + rng.normal(size=len(frame))


def near_the_margin(frame: pd.DataFrame, rng: Rng) -> Planted:
    """Age is worth just over twice the margin."""
    return frame, signal(frame, age=0.38) + rng.normal(size=len(frame))


def nothing(frame: pd.DataFrame, rng: Rng) -> Planted:
    return frame.rename(columns=lambda name: f"null {name}"), rng.normal(size=len(frame))


def lognormal(frame: pd.DataFrame, rng: Rng) -> Planted:
    return frame, np.exp(0.6 * signal(frame) + 0.8 * rng.normal(size=len(frame)))


def rare(frame: pd.DataFrame, rng: Rng) -> Planted:
    return frame, (signal(frame) - 4.7 + rng.logistic(size=len(frame)) > 0).astype(int)


def classes(frame: pd.DataFrame, rng: Rng) -> Planted:
    return frame, np.digitize(plain(frame, rng)[1], [-0.7, 0.7])


def weighted(frame: pd.DataFrame, rng: Rng) -> Planted:
    return plain(frame.assign(weight=rng.lognormal(size=len(frame))), rng)


def customers(frame: pd.DataFrame, rng: Rng) -> Planted:
    """Income and age vary by row, and all else by customer."""
    customer = np.arange(len(frame)) // CUSTOMER_ROWS
    by_row = {name: frame[name] for name in ("median_income", "housing_median_age")}
    frame = frame.iloc[customer].reset_index(drop=True).assign(customer=customer, **by_row)
    own, shared = rng.normal(size=(2, len(frame)))
    return frame, signal(frame) + 0.7 * own + 0.7 * shared[customer]


def customers_by_row(frame: pd.DataFrame, rng: Rng) -> Planted:
    frame, target = customers(frame, rng)
    order = rng.permutation(len(frame))
    return frame.iloc[order].reset_index(drop=True), target[order]


def in_time(frame: pd.DataFrame, rng: Rng) -> Planted:
    """The noise column and the target's noise each wander, so random folds would link them."""

    column, noise = lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], rng.normal(size=(2, len(frame))))
    frame = frame.assign(noise=column, day=np.arange(len(frame)))
    return frame, signal(frame) + 0.7 * noise + 0.7 * rng.normal(size=len(frame))


def wide(frame: pd.DataFrame, rng: Rng) -> Planted:
    more = pd.DataFrame(rng.normal(size=(len(frame), 51))).add_prefix("noise ")
    return plain(frame.join(more), rng)


def binary(frame: pd.DataFrame, rng: Rng) -> Planted:
    """The reference experiment at rho 0.99, with a weak feature `w`, cut at 0."""
    names = ["x1", "w", "x2", "z1", "z2", "z3"]
    frame = pd.DataFrame(rng.normal(size=(len(frame), len(names))), columns=names)
    frame["x2"] = 0.99 * frame.x1 + np.sqrt(1 - 0.99**2) * frame.x2
    return frame, (3 * frame.x1 + 0.25 * frame.w + rng.normal(size=len(frame)) > 0).to_numpy(int)


BOOSTED = {"n_estimators": 50, "num_leaves": 8, "learning_rate": 0.15}
SUBSAMPLED = BOOSTED | {"colsample_bytree": 0.6, "subsample": 0.7, "subsample_freq": 1}
SHALLOW = {"n_estimators": 50, "max_depth": 3, "learning_rate": 0.15}
FOREST = {"n_estimators": 25, "max_features": 0.34, "min_samples_leaf": 5}


@dataclass(frozen=True)
class Design:
    plant: Callable[[pd.DataFrame, Rng], Planted] = plain
    task: Task = "regression"
    library: Library = "lightgbm"
    params: dict[str, Any] = field(default_factory=BOOSTED.copy)
    training: int = 2100
    held_out: int = 900
    config: dict[str, Any] = field(default_factory=dict)
    data_sets: int = 100


DESIGNS = {
    "plain": Design(),
    "subsampled": Design(params=SUBSAMPLED),
    "near-the-margin": Design(near_the_margin),
    "no-signal": Design(nothing),
    "lognormal": Design(lognormal),
    "rare": Design(
        rare,
        "binary",
        params={"n_estimators": 40, "num_leaves": 6, "learning_rate": 0.07},
        training=7000,
        held_out=3000,
    ),
    "binary": Design(binary, "binary", params={"n_estimators": 50}, training=4200, held_out=1800),
    "customers": Design(customers, config={"data": {"group": "customer"}}),
    "customers-by-row": Design(customers_by_row, config={"data": {"id": "customer"}}),
    "time": Design(in_time, config={"stability": {"split": "time", "column": "day"}}),
    "weights": Design(weighted, config={"data": {"weight": "weight"}}),
    "classes": Design(classes, "multiclass", params=BOOSTED | {"n_estimators": 25}),
    "wide": Design(wide, params=BOOSTED | {"max_bin": 63}),
    "xgboost": Design(library="xgboost", params=SHALLOW | {"subsample": 0.7}),
    "catboost": Design(library="catboost", params=SHALLOW),
    "forest": Design(library="random_forest", params=FOREST),
    "forest-large": Design(
        library="random_forest", params=FOREST, held_out=50_000, training=3000, data_sets=30
    ),
    "subsampled-large": Design(params=SUBSAMPLED, training=100_000, held_out=50_000, data_sets=30),
}


def outcomes(design: Design, housing: pd.DataFrame, seed: int) -> Iterator[dict[str, Any]]:
    """One for each feature of one data set."""
    rng, count = np.random.default_rng(seed), design.training + design.held_out
    drawn = housing.sample(count, replace=count > len(housing), random_state=rng)
    X, y = design.plant(drawn.reset_index(drop=True).assign(noise=rng.normal(size=count)), rng)
    train, held_out = (
        (X.iloc[part], y[part]) for part in np.split(np.arange(count), [design.training])
    )
    weights = train[0]["weight"].to_numpy() if "weight" in X else None
    rows = Rows(train[0].drop(columns=NOT_FEATURES, errors="ignore"), train[1], weights)
    model = fit_model(design.library, design.task, rows, params=design.params, seed=seed)
    config = Config.model_validate(design.config | {"seed": seed})
    subject = subject_from_objects(config, model, *held_out, train=train)
    settings, order = resolve(config, subject), list(range(len(subject.features)))
    grouping = find_groups(subject, settings, [], order)
    shuffles = shuffle(subject.model, subject.held_out, grouping, settings, 1)
    found = decide(subject, settings, order, grouping, shuffles, Runner())
    for item in found.features:
        yield {
            "seed": seed,
            "feature": item.name,
            "is_null": item.name not in (*REAL, "x1", "w"),
            "verdict": item.verdict,
            "loss": item.refit and item.refit.value,
            "high": item.refit and item.refit.high,
            "margin": found.design.margin,
            "refits": found.design.refits,
        }


def summary(table: pd.DataFrame) -> str:
    table = table.astype({"loss": float, "high": float})
    mean_loss = table.groupby("feature").loss.transform("mean")
    is_needed, is_large = table.verdict == "needed", mean_loss >= 2 * table.margin.mean()
    false = (is_needed & table.is_null).groupby(table.seed).any()
    large, limited = table[is_large & ~table.is_null], table.high.notna()
    missed = (large.verdict == "replaceable").sum()
    real = is_needed[~table.is_null].groupby(table.feature, sort=False).mean()
    return "; ".join(
        [
            f"a null needed in {false.sum()} of {len(false)}",
            f"worth 2 margins but replaceable {missed} of {len(large)}",
            f"upper limit below the worth {(table.high < mean_loss)[limited].mean():.1%}",
            "needed " + ", ".join(f"{name} {rate:.0%}" for name, rate in real.items()),
            f"{table.refits.mean():.0f} refits",
        ]
    )


@click.command(help=__doc__)
@click.argument("housing", type=click.Path(exists=True, path_type=Path))
@click.argument("designs", nargs=-1, type=click.Choice(list(DESIGNS)))
@click.option("--first-seed", default=1000, show_default=True)
@click.option("--data-sets", type=int, help="In place of each design's own number.")
@click.option("--save", type=click.Path(path_type=Path), help="A folder for every outcome.")
def main(
    housing: Path,
    designs: tuple[str, ...],
    first_seed: int,
    data_sets: int | None,
    save: Path | None,
) -> None:
    columns = pd.read_csv(housing)[REAL + CORRELATED]
    for name in designs or DESIGNS:
        design = DESIGNS[name]
        seeds = range(first_seed, first_seed + (data_sets or design.data_sets))
        table = pd.DataFrame(row for seed in seeds for row in outcomes(design, columns, seed))
        click.echo(f"{name}: {summary(table)}")
        if save:
            table.to_csv(save / f"{name}.csv", index=False)


if __name__ == "__main__":
    main()
