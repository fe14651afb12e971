from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from reportgen.measures.rounding import find_levels, rounded
from reportgen.models.base import Column
from reportgen.rows import Rows


@pytest.mark.parametrize("seed", range(5))
def test_rounding_keeps_order_gaps_shared_values_and_every_other_column(seed):
    rng = np.random.default_rng(seed)
    amounts = rng.lognormal(size=3000) * (rng.random(3000) < 0.6)
    amounts[:3] = np.nan, np.inf, -np.inf
    frame = pd.DataFrame(
        {
            "amount": amounts.astype(np.float32 if seed % 2 else float),
            "few": rng.integers(16, size=3000).astype(float),
            "code": rng.integers(500, size=3000).astype(float),
            "label": pd.Categorical(rng.integers(500, size=3000)),
            "empty": np.nan,
        }
    )
    kinds = ("number", "number", "code", "category", "number")
    model, rows = SimpleNamespace(columns=[*map(Column, frame, kinds)]), Rows(frame, np.zeros(3000))
    found = rounded(rows, find_levels(model, rows, 16)).frame

    pd.testing.assert_frame_equal(found.drop(columns="amount"), frame.drop(columns="amount"))
    pd.testing.assert_series_equal(found.amount[:3], frame.amount[:3])
    before, after = frame.amount[3:], found.amount[3:]
    assert 8 <= after.nunique() <= 16 and after.isin(before).all()
    assert after[before.sort_values().index].is_monotonic_increasing
    assert not after[before == 0].any()
    assert after.max() > before.quantile(0.99)
