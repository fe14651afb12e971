"""Applicants with a planted weak segment (the broker channel) and a planted proxy (district)."""

from functools import cache

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.special import expit

import reportgen
from tests.studies.review.planted import NO_REFITS, SMALL

FEATURES = ["debt", "income", "district", "plan"]
QUICK = {
    "shap": {"audit_rows": 0, "background_rows": 12, "interaction_rows": 0},
    "permutation": {"repeats": 1},
    **NO_REFITS,
}


def applicants(count=1500, seed=0):
    rng = np.random.default_rng(seed)
    is_female, channel = rng.random(count) < 0.4, rng.choice(["web", "shop", "broker"], count)
    rows = pd.DataFrame(
        {
            "debt": rng.normal(size=count),
            "income": rng.normal(size=count),
            "district": rng.normal(size=count) + 2 * is_female,
            "plan": pd.Categorical(rng.choice(["a", "b", "c"], count)),
            "sex": np.where(is_female, "F", "M"),
            "channel": channel,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, count), "D"),
            "person": [f"P{number:05}" for number in range(count)],
        }
    )
    risk = 1.6 * rows.debt - rows.income + rows.debt * rows.income * (rows.plan == "a")
    risk = np.where(channel == "broker", 0, risk) + 0.5 * rows.district - 1
    return rows, pd.Series((rng.random(count) < expit(risk)).astype(int), name="default")


@cache
def training():
    rows, target = applicants(seed=1)
    return rows[FEATURES], target


@cache
def booster():
    return LGBMClassifier(**SMALL).fit(*training())


def reviewed(config, rows, target=None, model=None, **options):
    model = booster() if model is None else model
    return reportgen.review(model, rows, target, config=QUICK | config, n_jobs=1, **options)
