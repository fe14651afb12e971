"""Whether a sufficient set keeps its stated bound on unseen rows, beside scikit-learn's RFECV.

    python benchmarks/selection.py FOLDER [DATA_SET ...]

FOLDER holds the public files that `READERS` names. Each split gives the review its training and
held-out rows, and keeps the other rows unseen. There, plain LightGBM models on all columns and on
the set are compared.
"""

from collections.abc import Callable
from pathlib import Path

import click
import lightgbm
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.feature_selection import RFECV
from sklearn.metrics import get_scorer

from reportgen.config.schema import Config
from reportgen.studies.review.analyses.selection import sufficient_set
from reportgen.studies.review.settings import resolve
from reportgen.studies.review.subject.building import subject_from_objects
from reportgen.tasks.runner import Runner

PARAMS = {"n_estimators": 60, "num_leaves": 12, "max_bin": 63, "n_jobs": 1, "verbose": -1}
MOST_REVIEWED_ROWS = 10_000


def adult(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(folder / "adult.data", header=None).add_prefix("column_")
    return table.iloc[:, :-1], table.iloc[:, -1].str.contains(">")


def churn(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(folder / "Telco-Customer-Churn.csv", na_values=" ")
    return table.drop(columns=["customerID", "Churn"]), table.Churn == "Yes"


def housing(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(folder / "housing.csv")
    return table.drop(columns="median_house_value"), table.median_house_value


def crime(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    """Without the five columns that name a place, and the 18 that are outcomes."""
    table = pd.read_csv(folder / "CommViolPredUnnormalizedData.txt", na_values="?")
    table = table.dropna(subset="ViolentCrimesPerPop")
    return table.iloc[:, 5:-18], table.ViolentCrimesPerPop


READERS: dict[str, Callable[[Path], tuple[pd.DataFrame, pd.Series]]] = {
    reader.__name__: reader for reader in (adult, churn, housing, crime)
}


def one_split(X: pd.DataFrame, y: pd.Series, seed: int) -> dict[str, float]:
    reviewed = min(MOST_REVIEWED_ROWS, len(X) * 2 // 3)
    order = np.random.default_rng(seed).permutation(len(X))
    parts = np.split(order, [reviewed * 7 // 10, reviewed])
    train, held_out, unseen = ((X.iloc[rows], y.iloc[rows]) for rows in parts)
    is_binary = y.dtype == bool
    learner = (lightgbm.LGBMClassifier if is_binary else lightgbm.LGBMRegressor)(**PARAMS)
    scoring = "roc_auc" if is_binary else "r2"

    def unseen_score(columns: list[str]) -> float:
        fitted = clone(learner).fit(train[0][columns], train[1])
        return get_scorer(scoring)(fitted, unseen[0][columns], unseen[1])

    config = Config(seed=seed)
    subject = subject_from_objects(config, clone(learner).fit(*train), *held_out, train=train)
    found = sufficient_set(subject, resolve(config, subject), Runner())
    codes = train[0].apply(lambda c: c.cat.codes if c.dtype == "category" else c)
    by_gain = clone(learner).set_params(importance_type="gain")
    peer = RFECV(by_gain, step=max(X.shape[1] // 15, 1), cv=3, scoring=scoring).fit(codes, train[1])
    full, kept = unseen_score(list(X)), found.kept if found.confirmed else list(X)
    loss = full - unseen_score(kept)
    return {
        "confirmed": found.confirmed,
        "beyond its bound": found.confirmed and loss > found.high,
        "kept": len(kept),
        "bound": found.high if found.confirmed else np.nan,
        "loss": loss,
        "RFECV kept": peer.n_features_,
        "RFECV loss": full - unseen_score(list(X.columns[peer.support_])),
    }


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(list(READERS)))
@click.option("--first-seed", default=1000, show_default=True)
@click.option("--splits", default=20, show_default=True)
def main(folder: Path, names: tuple[str, ...], first_seed: int, splits: int) -> None:
    for name in names or READERS:
        X, y = READERS[name](folder)
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        table = pd.DataFrame(one_split(X, y, first_seed + split) for split in range(splits))
        means = "; ".join(f"{key} {value:.3g}" for key, value in table.mean().items())
        click.echo(f"{name}, {X.shape[1]} columns: {means}")


if __name__ == "__main__":
    main()
