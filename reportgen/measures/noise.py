"""What columns that are known to be useless earn: shuffled copies of real ones, in a refit.

Such copies are Boruta's "shadow" columns (Kursa and Rudnicki, 2010).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.measures.refitting import refit
from reportgen.measures.shap import LEADING_MODE, Outputs, importance
from reportgen.models.base import Model, copy_name
from reportgen.rows import Floats, Rows


def noise_shares(
    model: Model,
    training: Rows,
    explained: Rows,
    background: pd.DataFrame,
    copied: Sequence[int],
    outputs: Outputs,
    rng: np.random.Generator,
) -> Floats:
    """Each copy's mean |SHAP|, as a part of the real columns' total."""

    def with_copies(frame: pd.DataFrame) -> pd.DataFrame:
        copies = {
            copy_name(name): frame[name].array.take(rng.permutation(len(frame)))
            for name in frame.columns[list(copied)]
        }
        return pd.concat([frame, pd.DataFrame(copies, index=frame.index)], axis=1)

    refitted = refit(model, replace(training, frame=with_copies(training.frame)))
    values = refitted.values(with_copies(explained.frame), LEADING_MODE, with_copies(background))
    real, noise = np.split(importance(outputs.of(values), explained.weights), [len(model.columns)])
    return noise / (real.sum() or 1.0)
