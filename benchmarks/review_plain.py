"""A review's measures as a plain script: shap, scikit-learn, the model's library and joblib.

Usage: python benchmarks/review_plain.py FOLDER ROWS PAIR_ROWS [--sample STOP_SECONDS]

FOLDER is one that review_cases.py wrote. It explains ROWS rows, and PAIR_ROWS for interactions.
It takes shap's usual 100 background rows, which is fewer than reportgen does, and draws nothing.
The last line printed is its time. With --sample each kind of job is timed on one job for each
core and scaled up, and the script ends once that total has passed STOP_SECONDS.
"""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import joblib
import lightgbm
import numpy as np
import pandas as pd
import shap
from review_cases import TARGET
from sklearn.base import is_classifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, RepeatedKFold, train_test_split

CORES = joblib.cpu_count()
BACKGROUND_ROWS = 100
ROWS_FOR_EACH_JOB = 4  # when sampling
MOST_REFIT_ROWS = 100_000


class Clock:
    def __init__(self, stop: float | None) -> None:
        self.samples = stop is not None
        self._stop, self._started, self._skipped = stop, time.perf_counter(), 0.0

    def seconds(self) -> float:
        return time.perf_counter() - self._started + self._skipped

    def each(self, job: Callable[[Any], Any], items: Sequence[Any]) -> Any:
        if self._stop and self.seconds() > self._stop:
            print(f">{self.seconds()}")
            sys.exit()
        run = items[:CORES] if self.samples else items
        timed = joblib.Parallel(CORES)(
            joblib.delayed(_timed)(job, i, self.samples and isinstance(i, pd.DataFrame))
            for i in run
        )
        waves = ceil(len(items) / CORES) - ceil(len(run) / CORES)
        self._skipped += waves * np.mean([seconds for _, seconds in timed])
        return [result for result, _ in timed]


def _timed(job: Callable[[Any], Any], item: Any, warms_up: bool) -> tuple[Any, float]:
    if warms_up:  # a worker's imports and compilation would be scaled up too
        job(item[:1])
    started = time.perf_counter()
    return job(item), time.perf_counter() - started


def refitted(model: Any, X: pd.DataFrame, y: pd.Series) -> Any:
    params = model.get_params()
    if "cat_features" in params:
        params |= {"cat_features": list(X.select_dtypes("category")), "thread_count": 1}
    else:
        params["n_jobs"] = 1
    return type(model)(**params).fit(X[:MOST_REFIT_ROWS], y[:MOST_REFIT_ROWS])


def coded(X: pd.DataFrame) -> pd.DataFrame:
    return X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")})


def interventional(model: Any, background: pd.DataFrame) -> Callable[[pd.DataFrame], Any]:
    """shap's tree algorithm refuses categories in this mode, so those take its estimate."""
    labels = background.select_dtypes("category").dtypes
    if labels.empty:
        explainer = shap.TreeExplainer(model, background)
        return lambda X: explainer.shap_values(X, check_additivity=False)

    def predict(matrix: np.ndarray) -> np.ndarray:
        if hasattr(model, "booster_"):
            return model.booster_.predict(matrix, raw_score=True, num_threads=1)
        X = pd.DataFrame(matrix, columns=background.columns)
        for name, kind in labels.items():
            X[name] = pd.Categorical.from_codes(X[name].astype(int), dtype=kind)
        return model.predict(X, prediction_type="RawFormulaVal", thread_count=1)

    explainer = shap.PermutationExplainer(predict, coded(background).to_numpy(float))
    return lambda X: explainer(coded(X).to_numpy(float), silent=True).values


def review(folder: Path, rows: int, pair_rows: int, clock: Clock) -> None:
    model, train, test = inputs(folder)
    y, test_y, X, test_X = train.pop(TARGET), test.pop(TARGET), train, test
    every_X, every_y = pd.concat([X, test_X]), pd.concat([y, test_y])
    score = get_scorer("roc_auc" if is_classifier(model) else "r2")
    background, few = X[:BACKGROUND_ROWS], max(rows // 10, 100)

    def in_parts(explain: Callable[[pd.DataFrame], Any], table: pd.DataFrame, size: int) -> None:
        size = size if clock.samples else ceil(len(table) / CORES)
        clock.each(explain, [table[start : start + size] for start in range(0, len(table), size)])

    def without(item: tuple[list[str], tuple[np.ndarray, np.ndarray]]) -> float:
        kept, (learned, scored) = every_X.drop(columns=item[0]), item[1]
        found = refitted(model, kept.iloc[learned], every_y.iloc[learned])
        return score(found, kept.iloc[scored], every_y.iloc[scored])

    def in_fold(fold: tuple[np.ndarray, np.ndarray]) -> Any:
        found, shown = refitted(model, X.iloc[fold[0]], y.iloc[fold[0]]), X.iloc[fold[1][:few]]
        by_path = shap.TreeExplainer(found).shap_values(shown, check_additivity=False)
        return interventional(found, background)(shown), by_path

    def with_copy(name: str) -> Any:
        wider = X.assign(copy=X[name].sample(frac=1, random_state=0).array)
        return interventional(refitted(model, wider, y), wider[:BACKGROUND_ROWS])(wider[:few])

    def eliminated(fold: tuple[np.ndarray, np.ndarray]) -> list[float]:
        kept, scores = X.columns, []
        while len(kept) > 2:
            found = refitted(model, X.iloc[fold[0]][kept], y.iloc[fold[0]])
            scored = X.iloc[fold[1]][kept], y.iloc[fold[1]]
            scores.append(score(found, *scored))
            losses = permutation_importance(found, *scored, scoring=score, n_repeats=3)
            kept = kept[np.argsort(losses.importances_mean)[max(len(kept) // 5, 1) :]]
        return scores

    by_rows, by_path = interventional(model, background), shap.TreeExplainer(model)
    in_parts(by_rows, pd.concat([test_X[:rows], X[:rows]]), ROWS_FOR_EACH_JOB)  # and for drift
    drops = [[], *([name] for name in X)]
    folds = list(KFold(3, shuffle=True, random_state=0).split(every_X))
    clock.each(without, [(dropped, fold) for dropped in drops for fold in folds])
    in_parts(partial(by_path.shap_values, check_additivity=False), test_X[:rows], 50)
    for_pairs = test_X if "cat_features" in model.get_params() else coded(test_X)
    in_parts(by_path.shap_interaction_values, for_pairs[:pair_rows], ROWS_FOR_EACH_JOB)
    clock.each(in_fold, list(RepeatedKFold(n_splits=5, n_repeats=3, random_state=0).split(X)))
    clock.each(with_copy, list(X.columns[:5]))
    clock.each(eliminated, list(KFold(2, shuffle=True, random_state=0).split(X)))
    permutation_importance(model, test_X, test_y, scoring=score, n_jobs=CORES)


def inputs(folder: Path) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    test = pd.read_parquet(folder / "test.parquet")
    if (folder / "model.joblib").exists():
        return joblib.load(folder / "model.joblib"), pd.read_parquet(folder / "train.parquet"), test
    train, test = train_test_split(test, test_size=0.3, random_state=0)
    part, aside = train_test_split(train, test_size=0.2, random_state=0)
    chosen = lightgbm.train(
        {"num_iterations": 1000, "early_stopping_round": 50, "verbose": -1},
        lightgbm.Dataset(part.drop(columns=TARGET), part[TARGET]),
        valid_sets=[lightgbm.Dataset(aside.drop(columns=TARGET), aside[TARGET])],
    )
    model = lightgbm.LGBMRegressor(n_estimators=chosen.best_iteration, verbose=-1)
    return model.fit(train.drop(columns=TARGET), train[TARGET]), train, test


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", type=int)
    parser.add_argument("pair_rows", type=int)
    parser.add_argument("--sample", type=float, metavar="STOP_SECONDS")
    asked = parser.parse_args()
    clock = Clock(asked.sample)
    review(asked.folder, asked.rows, asked.pair_rows, clock)
    print(f"{'~' if asked.sample else ''}{clock.seconds()}")


if __name__ == "__main__":
    main()
