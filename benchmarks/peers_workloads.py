"""The models and rows that the peer benchmark times."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from xgboost import XGBClassifier, XGBRegressor

TRAINING_ROWS = 4200


class Job(NamedTuple):
    kind: str  # values, interactions or permutation
    rows: int
    background: int = 0  # 0 is the path-dependent mode
    scoring: str | None = None

    def __str__(self) -> str:
        if self.kind == "permutation":
            return f"permutation {self.scoring}, {self.rows:,} rows"
        mode = "interventional" if self.background else "path"
        against = f" × {self.background:,}" if self.background else " row" + "s" * (self.rows > 1)
        return f"{mode} {self.kind}, {self.rows:,}{against}"


@dataclass(frozen=True)
class Workload:
    name: str
    model: Any
    draw: Callable[[int, int], tuple[pd.DataFrame, np.ndarray]]  # (rows, seed) to X, y
    jobs: list[Job]


def synthetic(
    rows: int, seed: int, *, features: int, classes: int = 0, awkward: bool = False
) -> tuple[pd.DataFrame, np.ndarray]:
    """Gaussian features with falling effects and one product. Awkward adds categories and gaps."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((features, rows)).T
    y = x @ (1 / np.arange(1, features + 1)) + x[:, 1] * x[:, 2] + rng.standard_normal(rows)
    frame = pd.DataFrame(x, columns=[f"x{i}" for i in range(features)], copy=False)
    if awkward:
        frame = frame.mask(rng.random(x.shape) < 0.1)
        for name in frame.columns[3::4]:
            codes = rng.integers(40, size=rows)
            frame[name] = pd.Categorical.from_codes(codes, [f"level {i}" for i in range(40)])
            y += np.sin(codes) / 2
    return frame, np.digitize(y, np.linspace(-3, 3, classes + 1)[1:-1]) if classes else y


def resampled(
    rows: int, seed: int, *, read: Callable[[], tuple[pd.DataFrame, pd.Series]]
) -> tuple[pd.DataFrame, np.ndarray]:
    frame, target = read()
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    chosen = np.random.default_rng(seed).choice(len(frame), rows, replace=rows > len(frame))
    return frame.iloc[chosen].reset_index(drop=True), target.to_numpy()[chosen]


def both_modes(*sizes: int, kind: str = "values") -> list[Job]:
    return [Job(kind, rows, background) for rows in sizes for background in (0, 100)]


def shuffles(*scorings: str) -> list[Job]:
    return [Job("permutation", 1800, scoring=scoring) for scoring in scorings]


def workloads(folder: Path | None) -> Iterator[Workload]:
    """Unfitted. Boosted models have 300 trees in all."""
    lgbm: dict[str, Any] = {"n_estimators": 300, "learning_rate": 0.05, "n_jobs": 1, "verbose": -1}
    xgb: dict[str, Any] = {"n_estimators": 300, "learning_rate": 0.05, "n_jobs": 1, "max_depth": 6}
    pairs = both_modes(2000, kind="interactions")
    yield Workload(
        "lightgbm-5",
        LGBMRegressor(**lgbm),
        partial(synthetic, features=5),
        [*both_modes(1, 500, 1_000_000), Job("values", 2000, 100_000), *shuffles("r2")],
    )
    yield Workload(
        "lightgbm-50",
        LGBMRegressor(**lgbm, num_leaves=63),
        partial(synthetic, features=50),
        [*both_modes(2000, 100_000), *pairs, *shuffles("r2")],
    )
    yield Workload(
        "lightgbm-50-binary",
        LGBMClassifier(**lgbm, num_leaves=63),
        partial(synthetic, features=50, classes=2),
        shuffles("roc_auc", "neg_log_loss"),
    )
    yield Workload(
        "lightgbm-1000",
        LGBMRegressor(**lgbm, colsample_bytree=0.1, max_bin=31),
        partial(synthetic, features=1000),
        both_modes(2000),
    )
    yield Workload(
        "lightgbm-20-categories-gaps",
        LGBMRegressor(**lgbm),
        partial(synthetic, features=20, awkward=True),
        both_modes(2000, 100_000),
    )
    yield Workload(
        "lightgbm-20-multiclass",
        LGBMClassifier(**lgbm | {"n_estimators": 60}),
        partial(synthetic, features=20, classes=5),
        both_modes(2000),
    )
    yield Workload(
        "xgboost-50",
        XGBRegressor(**xgb),
        partial(synthetic, features=50),
        [*both_modes(1, 500, 2000, 100_000), *pairs, *shuffles("r2")],
    )
    yield Workload(
        "forest-20",
        RandomForestRegressor(20, random_state=0),
        partial(synthetic, features=20),
        [*both_modes(1, 500), Job("interactions", 500), *shuffles("r2")],
    )
    if folder is not None:
        for name, model, read in (
            ("housing-lightgbm", LGBMRegressor(**lgbm), _housing),
            ("adult-xgboost", XGBClassifier(**xgb, enable_categorical=True), _adult),
        ):
            draw = partial(resampled, read=partial(read, folder))
            yield Workload(name, model, draw, both_modes(10_000, 100_000))


def _housing(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(folder / "housing.csv")
    return frame, frame.pop("median_house_value")


def _adult(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(folder / "adult.data", header=None, skipinitialspace=True, na_values="?")
    target = (frame.pop(14) == ">50K").astype(int)
    return frame.add_prefix("column_"), target
