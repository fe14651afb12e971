"""Drop-column importance: what a model loses when it is trained again without some columns.

It is "leave one covariate out" (Lei, G'Sell, Rinaldo, Tibshirani and Wasserman, 2018).
"""

from collections.abc import Sequence

import numpy as np

from reportgen.measures.predictions import Predicted, constant
from reportgen.measures.shap import Outputs, explain
from reportgen.models.base import Model
from reportgen.rows import Floats, Rows

_LEAST_TAKEOVER = 0.1
_LEAST_CORRELATION = 0.2


def refit_without(
    model: Model, learned: Rows, scored: Rows, dropped: Sequence[int], seed: int | None = None
) -> tuple[Predicted, Model | None]:
    """The refit's predictions, and the refit. With no column left there is only a constant."""
    kept = np.setdiff1d(np.arange(len(model.columns)), dropped)
    if not len(kept):
        return constant(learned, scored, model.n_classes), None
    refitted = model.refit(learned.with_columns(kept), seed)
    return Predicted(scored, refitted.predict(scored.frame.iloc[:, kept])), refitted


def traces(refitted: Model, rows: Rows, dropped: Sequence[int], outputs: Outputs) -> np.ndarray:
    """The refit's SHAP values (rows, columns, outputs), with zeros for the dropped columns."""
    kept = np.setdiff1d(np.arange(rows.frame.shape[1]), dropped)
    values = outputs.of(explain(refitted, rows.frame.iloc[:, kept], "tree_path_dependent").values)
    placed = np.zeros((*rows.frame.shape, values.shape[2]), dtype=np.float32)
    placed[:, kept] = values
    return placed


def heirs(dropped: Sequence[int], before: Floats, after: Floats, weights: Floats) -> list[int]:
    """The columns whose `traces` take on those of the dropped ones, the largest heir first."""
    change = after.astype(float) - before
    change -= np.average(change, axis=0, weights=weights)
    change *= np.sqrt(weights)[:, None, None]
    lost = -change[:, list(dropped)].sum(axis=1)
    overlap, lost_size = np.einsum("rco,ro->c", change, lost), np.square(lost).sum()
    # A large column's values shift in any refit, so the shift must also follow what was lost.
    follows = overlap > _LEAST_CORRELATION * np.sqrt(np.square(change).sum(axis=(0, 2)) * lost_size)
    found = np.flatnonzero(follows & (overlap > _LEAST_TAKEOVER * lost_size)).tolist()
    return sorted(set(found) - set(dropped), key=lambda column: (-overlap[column], column))
