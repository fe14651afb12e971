"""The models and data whose whole reviews are timed. Each is saved as a user would save it.

Usage: python benchmarks/review_cases.py CASE DATA_FOLDER OUTPUT_FOLDER
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split

TARGET = "y"

Case = tuple[Any, pd.DataFrame]  # an unfitted model, or None, and all rows


def churn_rows(data: Path) -> pd.DataFrame:
    rows = pd.read_csv(data / "Telco-Customer-Churn.csv", na_values=" ").drop(columns="customerID")
    labels = rows.columns.difference(rows.select_dtypes("number").columns)
    rows = rows.astype(dict.fromkeys(labels, "category"))
    rows[TARGET] = (rows.pop("Churn") == "Yes").astype(int)
    return rows


def housing_rows(data: Path) -> pd.DataFrame:
    rows = pd.read_csv(data / "housing.csv").drop(columns="ocean_proximity").dropna()
    return rows.rename(columns={"median_house_value": TARGET})


def made_up(rows: int, columns: int, classes: int = 2) -> pd.DataFrame:
    """Effects that fall off with a column's place, and one interaction."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, columns))
    sizes = 2 / np.arange(1, columns + 1)
    if classes == 2:
        score = values @ sizes + values[:, 0] * values[:, 1]
        target = (score + rng.logistic(size=rows) > 0).astype(int)
    else:
        scores = values @ (sizes[:, None] * rng.normal(size=(columns, classes)))
        target = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    table = pd.DataFrame(values, columns=[f"x{n}" for n in range(columns)], copy=False)
    return table.assign(**{TARGET: target})


def booster(trees: int, rate: float, **more: int) -> Any:
    return LGBMClassifier(n_estimators=trees, learning_rate=rate, verbose=-1, **more)


def forest(trees: int) -> Any:
    return RandomForestRegressor(trees, random_state=0, n_jobs=-1)


def catboost(data: Path) -> Case:
    from catboost import CatBoostClassifier

    rows = churn_rows(data)
    labels = list(rows.select_dtypes("category"))
    return CatBoostClassifier(cat_features=labels, verbose=0, allow_writing_files=False), rows


CASES: dict[str, Callable[[Path], Case]] = {
    "churn": lambda data: (booster(200, 0.03, num_leaves=15), churn_rows(data)),
    "wide": lambda _: (booster(300, 0.05), made_up(10_000, 100)),
    "forest-200": lambda data: (forest(200), housing_rows(data).sample(9_000, random_state=0)),
    "forest-500": lambda data: (forest(500), housing_rows(data)),
    "catboost": catboost,
    "30-classes": lambda _: (booster(100, 0.1), made_up(6_000, 20, classes=30)),
    "no-model": lambda data: (None, housing_rows(data)),
    "large": lambda _: (booster(300, 0.05), made_up(200_000, 50)),
    "million": lambda _: (booster(500, 0.03), made_up(1_010_000, 100)),
}
WITHOUT_TRAINING_ROWS = ("30-classes", "million")


def save(name: str, data: Path, folder: Path) -> None:
    """As model.joblib, test.parquet and train.parquet, or those of them that the case has.

    The command line takes model.txt in place of model.joblib, where there is one.
    """
    model, rows = CASES[name](data)
    folder.mkdir(parents=True, exist_ok=True)
    if model is not None:
        held_out = 1_000_000 if name == "million" else 0.3
        training, rows = train_test_split(rows, test_size=held_out, random_state=0)
        model.fit(training.drop(columns=TARGET), training[TARGET])
        joblib.dump(model, folder / "model.joblib")
        if name == "million":  # an object's own predict would be called on every row
            model.booster_.save_model(folder / "model.txt")
        if name not in WITHOUT_TRAINING_ROWS:
            training.to_parquet(folder / "train.parquet", index=False)
    rows.to_parquet(folder / "test.parquet", index=False)


if __name__ == "__main__":
    save(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
