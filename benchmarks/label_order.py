"""How often a review of an XGBoost 2 file refuses the right order of labels, or takes a wrong one.

Run it with: python benchmarks/label_order.py [MODELS]
"""

import json
import sys

import numpy as np
import pandas as pd
import xgboost

from reportgen.errors import DataError
from reportgen.inputs.coding import require_settled
from reportgen.models.base import Column
from reportgen.models.options import Supplement
from reportgen.models.xgboost.model import from_bytes
from reportgen.rows import Rows


def trial(seed: int, subsample: float, effect: float) -> tuple[bool, bool]:
    """Whether the right order is refused, and whether a shuffled one is taken."""
    random = np.random.default_rng(seed)
    rows, count = int(random.choice([300, 1000, 3000])), int(random.choice([3, 5, 12, 40]))
    code = random.choice(count, rows, p=random.dirichlet(np.full(count, 4)))
    x, lift = random.normal(size=rows), random.normal(size=count)
    y = x + effect * (lift / lift.std())[code] + random.normal(size=rows)
    params = {"subsample": subsample, "max_depth": 4, "eta": random.choice([0.03, 0.3])}
    if seed % 2:
        y, params = (y > 0.5).astype(int), params | {"objective": "binary:logistic"}
    data = xgboost.DMatrix(np.c_[code, x], y, feature_types=["c", "q"], enable_categorical=True)
    booster = xgboost.train(params | {"nthread": 1}, data, 30)
    document = json.loads(booster.save_raw("json")) | {"version": [2, 1, 4]}
    submitted = from_bytes(json.dumps(document).encode(), Supplement())
    model = submitted.for_columns([Column("k", "category", tuple(range(count))), Column("x")])

    def is_refused(labels: np.ndarray) -> bool:
        frame = pd.DataFrame({"k": pd.Categorical.from_codes(labels, range(count)), "x": x})
        try:
            require_settled(model, submitted, Rows(frame, y))
        except DataError:
            return True
        return False

    while ((order := random.permutation(count)) == np.arange(count)).all():
        pass
    return is_refused(code), not is_refused(order[code])


if __name__ == "__main__":
    models = int(sys.argv[1]) if sys.argv[1:] else 100
    for subsample in 1.0, 0.7:
        for effect in 0, 0.2, 1:
            refused, taken = np.sum([trial(s, subsample, effect) for s in range(models)], axis=0)
            print(
                f"subsample {subsample}, effect {effect} of the noise: of {models} models, "
                f"{refused} right orders refused, {taken} wrong orders taken"
            )
