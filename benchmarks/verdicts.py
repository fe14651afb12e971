"""How often the verdicts are right, on designs whose truth is known.

    python benchmarks/verdicts.py HOUSING_CSV [DESIGN ...] [--processes 2]

HOUSING_CSV is the California housing data (Pace and Barry, 1997) with Géron's column names. Most
designs are the configs in benchmarks/calibration, with a row for each condition. Those that a
config cannot state are in this file. Every verdict comes from the review's own code.

A real feature's true loss is taken as its mean refit loss over the data sets. Upper limits are
held against it only if the feature was dropped alone in nine of ten, since a mean over the data
sets where it showed is too high. Where a review may shorten or round its refits, and everywhere
with --plain-refits, the mean is instead that of models fitted from scratch like the first.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.signal import lfilter

from reportgen.config.file import make_config, read_config
from reportgen.measures.drop_column import refit_metric, row_losses
from reportgen.measures.predictions import predicted
from reportgen.models.base import Model
from reportgen.models.fitting import fit_model
from reportgen.render.experiment.verdicts import CLEARLY_WORTH
from reportgen.rows import Rows
from reportgen.studies.experiment.fitted import fit_trial
from reportgen.studies.experiment.plan import plan_experiment
from reportgen.studies.experiment.settings import TrialSettings, experiment_of
from reportgen.studies.experiment.verdicts import judge, review_of
from reportgen.studies.review.settings import Settings, resolve
from reportgen.studies.review.shortening import refit_levels
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.subject.building import subject_from_objects
from reportgen.terms import Library, Task

Rng = np.random.Generator
Planted = tuple[pd.DataFrame, np.ndarray]

CONFIGS = {path.stem: path for path in sorted(Path(__file__).parent.glob("calibration/*.toml"))}
REAL = ["median_income", "latitude", "households", "housing_median_age"]
CORRELATED = ["longitude", "total_rooms", "total_bedrooms", "population"]
NOT_FEATURES = ["customer", "day", "weight"]
CUSTOMER_ROWS = 20
FIRST_SEED = 1000
MOSTLY = 0.9
TRUTH_ROWS = 20  # enough to tell the real features from the nulls
HEADINGS = [
    *("Design", "A null is `needed`", "Worth two margins, yet `replaceable`"),
    *("Upper limit below the true loss", "Real features `needed`"),
    *("Refits", "Shortened", "Rounded", "CPU seconds"),
]


@dataclass(frozen=True)
class DataSet:
    subject: Subject
    settings: Settings
    real: list[str]
    fit: Callable[[Rows], Model]  # as the subject's model was fitted


@dataclass(frozen=True)
class Design:
    name: str
    draw: Callable[[int], DataSet]
    data_sets: int


def from_config(name: str, housing: Path) -> Iterator[Design]:
    overrides: dict[str, Any] = {"shap.rows": TRUTH_ROWS}
    experiment = experiment_of(read_config(CONFIGS[name]))
    if experiment.data:
        overrides["experiment.data"] = str(housing.resolve())
    plan, population = plan_experiment(read_config(CONFIGS[name], overrides), None)
    for condition in plan:
        label = ", ".join([name, *map(str, condition.values.values())])
        draw = partial(_trial, condition.settings, population and population.frame)
        yield Design(label, draw, len(experiment.seeds))


def _trial(settings: TrialSettings, frame: pd.DataFrame | None, seed: int) -> DataSet:
    sample = settings.source.draw(frame, seed, settings.rows, settings.test_size)
    fitted = fit_trial(sample, settings, seed)
    real = sample.features.columns[fitted.truth.any(axis=0)].tolist()
    task, params = settings.source.task, settings.params
    fit = partial(fit_model, settings.library, task, params=params, seed=seed)
    return DataSet(*review_of(fitted), real, fit)


def signal(frame: pd.DataFrame) -> np.ndarray:
    """The formula of calibration/plain.toml."""
    terms = frame[REAL].assign(
        median_income=np.log(frame.median_income), households=np.log(frame.households)
    )
    return ((terms - terms.mean()) / terms.std()).to_numpy() @ [1, 0.6, 0.6, 0.25]


def plain(frame: pd.DataFrame, rng: Rng) -> Planted:
    return frame, signal(frame) + rng.normal(size=len(frame))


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


def widened(
    plant: Callable[[pd.DataFrame, Rng], Planted], frame: pd.DataFrame, rng: Rng
) -> Planted:
    """With enough columns of numbers that a costly model's refits may round them."""
    return plant(frame.assign(**{f"noise{n}": rng.normal(size=len(frame)) for n in range(15)}), rng)


def skewed(frame: pd.DataFrame, rng: Rng) -> Planted:
    return frame, np.exp(0.6 * signal(frame) + 0.4 * rng.normal(size=len(frame)))


def narrow_band(frame: pd.DataFrame, rng: Rng) -> Planted:
    """`households` acts only in a band that is narrower than rounding can resolve."""
    in_band = frame.households.rank(pct=True).between(0.495, 0.505).to_numpy()
    rest = signal(frame.assign(households=rng.permutation(frame.households.to_numpy())))
    return frame, rest + 3 * in_band + 0.8 * rng.normal(size=len(frame))


BOOSTED = {"n_estimators": 50, "num_leaves": 8, "learning_rate": 0.15}
FOREST = {"n_estimators": 25, "max_features": 3, "min_samples_leaf": 5}


@dataclass(frozen=True)
class Coded:
    """A design on the housing columns that no config can state."""

    plant: Callable[[pd.DataFrame, Rng], Planted]
    review: dict[str, Any] = field(default_factory=dict)
    task: Task = "regression"
    library: Library = "lightgbm"
    params: dict[str, Any] = field(default_factory=BOOSTED.copy)
    training: int = 2100
    held_out: int = 900
    data_sets: int = 100

    def draw(self, housing: pd.DataFrame, seed: int) -> DataSet:
        rng, count = np.random.default_rng(seed), self.training + self.held_out
        drawn = housing.sample(count, replace=count > len(housing), random_state=rng)
        X, y = self.plant(drawn.reset_index(drop=True).assign(noise=rng.normal(size=count)), rng)
        train, held_out = (
            (X.iloc[part], y[part]) for part in np.split(np.arange(count), [self.training])
        )
        weights = train[0]["weight"].to_numpy() if "weight" in X else None
        fit = partial(fit_model, self.library, self.task, params=self.params, seed=seed)
        model = fit(Rows(train[0].drop(columns=NOT_FEATURES, errors="ignore"), train[1], weights))
        config = make_config(self.review, {"seed": seed})
        subject = subject_from_objects(config, model, *held_out, train=train)
        return DataSet(subject, resolve(config, subject), REAL, fit)


CODED = {
    "customers": Coded(customers, {"data": {"group": "customer"}}),
    "customers-by-row": Coded(customers_by_row, {"data": {"id": "customer"}}),
    "time": Coded(in_time, {"stability": {"split": "time", "column": "day"}}),
    "weights": Coded(weighted, {"data": {"weight": "weight"}}),
    "classes": Coded(classes, task="multiclass", params=BOOSTED | {"n_estimators": 25}),
    **{
        f"rounded-{plant.__name__}".replace("_", "-"): Coded(
            partial(widened, plant), training=7000, held_out=3000
        )
        for plant in (plain, skewed, narrow_band)
    },
    # A config would split the file first, and leave the forest 1,200 different rows.
    "forest-large": Coded(
        plain, library="random_forest", params=FOREST, training=3000, held_out=50_000, data_sets=30
    ),
}


def designs_named(name: str, housing: Path) -> list[Design]:
    if name in CONFIGS:
        return list(from_config(name, housing))
    columns = pd.read_csv(housing)[REAL + CORRELATED]
    return [Design(name, partial(CODED[name].draw, columns), CODED[name].data_sets)]


def outcomes(design: Design, seed: int, plain_refits: bool, costly: bool) -> pd.DataFrame:
    """A row for each feature of one data set."""
    start, drawn = time.process_time(), design.draw(seed)
    # The rows that refits explain only serve to name stand-ins.
    settings = replace(drawn.settings, extra_rows=0)
    if costly:
        levels = refit_levels(drawn.subject.model, drawn.subject.known, settings.refit.rows)
        settings = replace(settings, refit=replace(settings.refit, is_costly=True, levels=levels))
    found = judge(drawn.subject, settings, range(len(drawn.subject.features)))
    table = pd.DataFrame(item.model_dump() for item in found.features)
    table = table.astype(dict.fromkeys(["loss", "low", "high"], float))
    is_plain = plain_refits or settings.refit.length or settings.refit.levels
    return table.assign(
        full_loss=table.feature.map(plain_losses(drawn)) if is_plain else table.loss,
        design=design.name,
        seed=seed,
        is_real=table.feature.isin(drawn.real),
        margin=found.margin,
        refits=found.refits,
        shortened=found.shortened,
        rounded=found.rounded,
        seconds=time.process_time() - start,
    )


def plain_losses(drawn: DataSet) -> pd.Series:
    """On the held-out rows, of a model fitted without each real feature."""
    subject = drawn.subject
    metric = refit_metric(subject.model.task, drawn.settings.metric.name)

    def loss(model: Model, rows: Rows) -> float:
        return float(np.average(row_losses(predicted(model, rows), metric), weights=rows.weights))

    dropped = {name: [subject.features.index(name)] for name in drawn.real}
    without = {
        name: loss(drawn.fit(subject.known.without(columns)), subject.held_out.without(columns))
        for name, columns in dropped.items()
    }
    return pd.Series(without, dtype=float) - loss(subject.model, subject.held_out)


def row(name: str, table: pd.DataFrame) -> list[str]:
    """Of one design, or of several together."""
    real, nulls = table[table.is_real], table[~table.is_real]
    false = (nulls.verdict == "needed").groupby([nulls.design, nulls.seed]).any()
    by_feature = real.groupby(["design", "feature"])
    losses = by_feature.full_loss
    true_loss = losses.transform("mean")
    is_known = losses.transform("count") >= MOSTLY * losses.transform("size")
    is_large = true_loss >= CLEARLY_WORTH * by_feature.margin.transform("mean")
    needed = (real.verdict == "needed").groupby(real.feature, sort=False).mean()
    powers = ", ".join(f"{feature} {rate:.0%}" for feature, rate in needed.items())
    data_sets = table.drop_duplicates(["design", "seed"])
    return [
        name,
        _count(false),
        _count(real.verdict[is_large] == "replaceable"),
        _count((real.high < true_loss)[is_known & real.high.notna()]),
        powers if table.design.nunique() == 1 else "",
        f"{data_sets.refits.mean():.0f}",
        f"{data_sets.shortened.mean():.0%}",
        f"{data_sets.rounded.mean():.0%}",
        f"{data_sets.seconds.mean():.1f}",
    ]


def _count(events: pd.Series) -> str:
    return f"{events.sum()} of {len(events)} ({events.mean():.1%})" if len(events) else ""


def _show(cells: list[str]) -> None:
    click.echo(f"| {' | '.join(cells)} |")


@click.command(help=__doc__)
@click.argument("housing", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice([*CONFIGS, *CODED]))
@click.option("--first-seed", default=FIRST_SEED, show_default=True)
@click.option("--data-sets", type=click.IntRange(1), help="In place of each design's own number.")
@click.option("--processes", type=click.IntRange(1), default=1, show_default=True)
@click.option("--plain-refits", is_flag=True, help="Costs a fit for each real feature.")
@click.option("--costly", is_flag=True, help="Spend refits as on a costly model.")
@click.option("--save", type=click.Path(path_type=Path), help="A CSV file for every verdict.")
def main(
    housing: Path,
    names: tuple[str, ...],
    first_seed: int,
    data_sets: int | None,
    processes: int,
    plain_refits: bool,
    costly: bool,
    save: Path | None,
) -> None:
    designs = [
        replace(design, data_sets=data_sets or design.data_sets)
        for name in dict.fromkeys(names or [*CONFIGS, *CODED])
        for design in designs_named(name, housing)
    ]
    results = Parallel(processes, return_as="generator")(
        delayed(outcomes)(design, seed, plain_refits, costly)
        for design in designs
        for seed in range(first_seed, first_seed + design.data_sets)
    )
    _show(HEADINGS)
    _show(["---"] * len(HEADINGS))
    tables = []
    for design in designs:
        tables.append(pd.concat(islice(results, design.data_sets), ignore_index=True))
        _show(row(design.name, tables[-1]))
        if save:
            pd.concat(tables).to_csv(save, index=False)
    if len(tables) > 1:
        _show(row("All", pd.concat(tables, ignore_index=True)))


if __name__ == "__main__":
    main()
