import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor

import reportgen


@pytest.fixture(scope="session")
def wide_review():
    """More features than any chart or printed table holds, and no training rows."""
    generator = np.random.default_rng(0)
    rows = pd.DataFrame(generator.normal(size=(600, 40)), columns=[f"x_{n}" for n in range(40)])
    target = (rows @ np.linspace(0, 1, 40) ** 3 + 2 * rows.x_2 + 3 * rows.x_10).rename("spend")
    model = LGBMRegressor(n_estimators=25, num_leaves=8, learning_rate=0.4, verbose=-1, n_jobs=1)
    model.fit(rows[:400], target[:400])
    config = {
        "report": {"labels": {"x_2": "Years as a customer"}},
        "shap": {"background_rows": 20, "audit_rows": 0},
    }
    return reportgen.review(model, rows[400:], target[400:], config=config, n_jobs=1)
