"""One of AdaBoost's trees, whose leaves hold what it adds to the ensemble's score.

SAMME and SAMME.R are from Zhu, Zou, Rosset and Hastie (2009).
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.forest import Forest
from reportgen.models.links import Link
from reportgen.models.plumbing import digest
from reportgen.models.sklearn.model import SklearnModel
from reportgen.rows import Floats
from reportgen.terms import Mode


class Vote(SklearnModel):
    _takes_missing = False  # The tree would, but AdaBoost refuses them.

    def __init__(self, tree: Any, *, by_odds: bool) -> None:
        """`by_odds` is SAMME.R, the default before scikit-learn 1.6."""
        super().__init__(tree)
        self._tree, self._by_odds = SklearnModel(tree), by_odds
        is_binary = self.task == "binary"
        self.link_function = Link(self.task, "sigmoid" if is_binary else "softmax")
        self.unit, self.n_outputs = self.link_function.unit, 1 if is_binary else self.n_outputs

    def _scores(self, shares: Floats) -> Floats:
        """From a leaf's class shares to what goes into the link."""
        others = shares.shape[1] - 1
        if self._by_odds:
            logs = np.log(np.maximum(shares, np.finfo(np.float64).eps))
            scores = logs - logs.mean(axis=1, keepdims=True)
        else:
            is_chosen = np.arange(others + 1) == shares.argmax(axis=1)[:, None]
            scores = np.where(is_chosen, 1, -1 / others) / others
        return np.diff(scores) if others == 1 else scores

    def read_forest(self) -> Forest:
        tree = self._tree.forest
        value = self._scores(tree.value) * (tree.left < 0)[:, None]
        return replace(tree, value=value, offset=np.zeros(self.n_outputs))

    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        return self._scores(self._native.predict_proba(self._input(frame)))

    def fingerprint(self) -> str:
        return digest(self._tree.fingerprint(), self.columns, self._by_odds)

    def audit(self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None) -> None:
        """shap would explain the leaves' shares, and not their votes."""
