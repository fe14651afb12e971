"""Which rows a trial trains on, holds out, explains and uses as background."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from reportgen.errors import ConfigError
from reportgen.studies.experiment.sample import CheckedSample
from reportgen.studies.experiment.settings import Settings
from reportgen.studies.experiment.truth import REFERENCE_ROWS, Positions

MIN_SPLIT_ROWS = 4


@dataclass(frozen=True)
class Split:
    """Positions in the sample."""

    training: Positions
    held_out: Positions
    explained: Positions
    offered: Positions
    background: Positions
    reference: Positions  # what the truth averages over, whatever the background


def held_out_count(rows: int, test_size: float) -> int:
    """Refuses a split that leaves either side too small."""
    held_out = ceil(test_size * rows)
    if min(held_out, rows - held_out) < MIN_SPLIT_ROWS:
        raise ConfigError(
            f"experiment.test_size = {test_size} holds out {held_out} of {rows} rows, "
            f"but each side needs {MIN_SPLIT_ROWS}. Change it or add rows."
        )
    return held_out


def split_rows(sample: CheckedSample, settings: Settings, seed: int) -> Split:
    """The split of scikit-learn's `train_test_split`, and the background that shap samples."""
    rows = len(sample.target)
    order = np.random.RandomState(seed).permutation(rows)
    held_out, training = np.split(order, [held_out_count(rows, settings.test_size)])
    reference = training[:REFERENCE_ROWS]
    if sample.sorted_by is not None:
        keys = sample.features[sample.sorted_by].array.take(training)
        training = training[keys.argsort(kind="stable")]
    offered = background = training[: settings.background_pool]
    if settings.background_choice == "random" and settings.background_rows is not None:
        background = np.random.RandomState(0).permutation(offered)
    return Split(
        training,
        held_out,
        held_out[: settings.explained_rows],
        offered,
        background[: settings.background_rows],
        reference,
    )
