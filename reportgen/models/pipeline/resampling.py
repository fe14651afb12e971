"""Fitting steps among which imbalanced-learn's samplers add and remove training rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from reportgen.errors import UnsupportedModelError
from reportgen.models.pipeline.steps import is_sampler
from reportgen.rows import Indices, Rows


class Resampled(NamedTuple):
    """What the steps hand to the trees in training."""

    output: Any
    target: np.ndarray
    origins: Indices | None  # each row's place in the sample; None if some rows are made up


def fit_steps(
    steps: Pipeline, inputs: Any, target: np.ndarray, classes: Sequence[Any]
) -> Resampled:
    """A sampler gets the classes' labels, by which its `sampling_strategy` may name them."""
    labels = pd.Index(classes)
    origins: Indices | None = np.arange(len(target))
    for _, step in steps.steps[:-1]:
        if is_sampler(step):
            given = labels.to_numpy()[target] if classes else target
            inputs, resampled = step.fit_resample(inputs, given)
            target = labels.get_indexer(resampled) if classes else np.asarray(resampled)
            taken = getattr(step, "sample_indices_", None)
            origins = None if origins is None or taken is None else origins[taken]
        elif hasattr(step, "fit_transform"):
            inputs = step.fit_transform(inputs, target)
        else:
            inputs = step.fit(inputs, target).transform(inputs)
    return Resampled(inputs, target, origins)


def beside(first: Resampled, copies: Resampled) -> Any:
    """The output for shuffled copies of columns, with a row for each of the `first` output's.

    The copies were resampled apart. They tell nothing of a row, so any row of its class will do.
    """
    if np.array_equal(first.target, copies.target):
        return copies.output
    rows = np.zeros(len(first.target), np.intp)
    for index in np.unique(first.target):
        wanted = first.target == index
        rows[wanted] = np.resize(np.flatnonzero(copies.target == index), wanted.sum())
    output = copies.output
    return output.iloc[rows] if isinstance(output, pd.DataFrame) else output[rows]


def carried(sample: Rows, fitted: Resampled) -> dict[str, Any]:
    """The sample's weights, offset and groups, for the rows that the trees get."""
    if fitted.origins is not None:
        own = {name: getattr(sample, name) for name in ("weights", "offset", "groups")}
        return {name: values[fitted.origins] for name, values in own.items() if values is not None}
    if sample.offset is not None or np.ptp(sample.full_weights):
        raise UnsupportedModelError(
            "The Pipeline's sampler makes up rows, which have no weight and no offset."
        )
    return {}
