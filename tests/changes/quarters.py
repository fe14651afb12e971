"""Fresh samples from one source, and quick reviews of them."""

import numpy as np
import pandas as pd

import reportgen
from tests.studies.review.planted import fit

PLANS = {"basic": 1.0, "plus": 0.0, "pro": -1.0}
QUICK = {
    "refit": {"enabled": False},
    "shap": {"audit_rows": 0, "interaction_rows": 100, "background_rows": 50},
    "permutation": {"repeats": 2},
}


def quarter(seed, count=800):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(count, 3)), columns=["age", "income", "flat"])
    rows["region"] = pd.Categorical(rng.choice(list(PLANS), count), list(PLANS))
    score = 2 * rows.age + rows.income + rows.region.map(PLANS).astype(float)
    return rows, (10 + score + rng.normal(size=count)).rename("spend")


def trained(rows, **params):
    """It never uses `flat`."""
    return fit((rows[0].assign(flat=0.0), rows[1]), **{"n_estimators": 15} | params)


def reviewed(model, rows, train=None, config=None, **options):
    config = QUICK | (config or {})
    return reportgen.review(model, *rows, train=train, config=config, n_jobs=1, **options)


def changed(rows, **columns):
    return rows[0].assign(**columns), rows[1]


def counted(comparison):
    return [(m.kind, m.subject) for m in comparison.movements if m.counts]
