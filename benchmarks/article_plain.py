"""The reference experiment as a plain serial script, with shap and scikit-learn.

Usage: python benchmarks/article_plain.py SHARES.csv
"""

import sys

import numpy as np
import pandas as pd
import shap
from lightgbm import LGBMRegressor
from sklearn.inspection import permutation_importance
from sklearn.model_selection import train_test_split

CORRELATIONS = (0.0, 0.3, 0.6, 0.9, 0.95, 0.99)
SEEDS = range(5)


def plain_trial(
    rho: float,
    seed: int,
    rows: int = 6000,
    test_size: float = 0.3,
    trees: int = 300,
    explained: int = 500,
    repeats: int = 5,
) -> pd.DataFrame:
    """The value and the share of each method and feature."""
    rng = np.random.default_rng(seed)
    x1 = rng.standard_normal(rows)
    x2 = rho * x1 + np.sqrt(max(1 - rho**2, 1e-12)) * rng.standard_normal(rows)
    z = rng.standard_normal((rows, 3))
    y = 3 * x1 + rng.standard_normal(rows)
    features = pd.DataFrame({"x1": x1, "x2": x2, "z1": z[:, 0], "z2": z[:, 1], "z3": z[:, 2]})
    train, test, y_train, y_test = train_test_split(
        features, y, test_size=test_size, random_state=seed
    )
    model = LGBMRegressor(
        n_estimators=trees, learning_rate=0.05, random_state=seed, n_jobs=1, verbose=-1
    ).fit(train, y_train)

    def mean_shap(mode: str, background: pd.DataFrame | None) -> np.ndarray:
        explainer = shap.TreeExplainer(model, background, feature_perturbation=mode)
        return np.abs(explainer.shap_values(test.iloc[:explained])).mean(axis=0)

    shuffled = permutation_importance(model, test, y_test, n_repeats=repeats, random_state=seed)
    values = {
        "tree_path_dependent": mean_shap("tree_path_dependent", None),
        "interventional": mean_shap("interventional", train.iloc[:200]),
        "permutation": np.maximum(shuffled.importances_mean, 0),
    }
    return pd.concat(
        pd.DataFrame(
            {
                "rho": rho,
                "seed": seed,
                "method": method,
                "feature": features.columns,
                "value": value,
                "share": value / (value.sum() or 1),
            }
        )
        for method, value in values.items()
    )


if __name__ == "__main__":
    trials = [plain_trial(rho, seed) for rho in CORRELATIONS for seed in SEEDS]
    pd.concat(trials).to_csv(sys.argv[1], index=False)
