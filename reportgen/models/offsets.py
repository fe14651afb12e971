"""Training with an offset, for a library that takes none."""

from dataclasses import replace

import numpy as np

from reportgen.errors import UnsupportedModelError
from reportgen.models.links import Link
from reportgen.rows import Rows


def offset_in_target(rows: Rows, link: Link, objective: str) -> Rows:
    """Rows without an offset, on which the loss is the same function of the trees' output."""
    if rows.offset is None:
        return rows
    if link.curve == "identity" and objective != "poisson":
        return replace(rows, target=rows.target - rows.offset, offset=None)
    if link.curve != "exp":
        raise UnsupportedModelError("scikit-learn cannot train this model with an offset.")
    exposure = np.exp(rows.offset)
    # A count's rate weighs as much as its exposure. The gamma loss does not depend on scale.
    weights = rows.full_weights * exposure if objective == "poisson" else rows.weights
    return replace(rows, target=rows.target / exposure, weights=weights, offset=None)
