"""From a model's raw output to its predictions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from reportgen.terms import Task, Unit

# `custom` is a wrapper's, such as a calibrator: only the model's own `link` can apply it.
Curve = Literal[
    "identity", "exp", "square", "softplus", "sigmoid", "softmax", "probability", "custom"
]


@dataclass(frozen=True)
class Link:
    task: Task
    curve: Curve
    scale: float = 1.0  # multiplies the raw output inside a sigmoid

    @property
    def unit(self) -> Unit:
        units: dict[Curve, Unit] = {
            "identity": "target",
            "exp": "log_target",
            "square": "sqrt_target",
            "sigmoid": "log_odds" if self.scale == 1 else "score",
            "probability": "probability",
        }
        return units.get(self.curve, "score")

    def __call__(self, raw: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.task == "regression":
            return self._apply(raw[..., 0])
        if raw.shape[-1] > 1:
            return self._apply(raw)
        positive = self._apply(raw)
        return np.concatenate([1 - positive, positive], axis=-1)

    def _apply(self, raw: NDArray[np.float64]) -> NDArray[np.float64]:
        match self.curve:
            case "exp":
                return np.exp(raw)
            case "square":
                return raw * np.abs(raw)
            case "softplus":
                return np.logaddexp(0, raw)
            case "sigmoid":
                # It gives LightGBM's probabilities to the last bit, so the same rows tie.
                from scipy.special import expit

                return expit(self.scale * raw)
            case "softmax":
                odds = np.exp(raw - raw.max(axis=-1, keepdims=True))
                return odds / odds.sum(axis=-1, keepdims=True)
            case "custom":
                raise TypeError("a wrapper's curve is applied by Model.link")
        return raw


@dataclass(frozen=True)
class Threshold:
    """Of two classes, the one at `index` is chosen where its probability reaches `value`."""

    index: int
    value: float


def decided(probabilities: NDArray[np.float64], threshold: Threshold | None) -> NDArray[np.intp]:
    """The class of each row: the likeliest, unless the model has a threshold."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    index = threshold.index
    return np.where(probabilities[:, index] >= threshold.value, index, 1 - index)


def shifted(raw: NDArray[np.float64], offset: NDArray[np.float64] | None) -> NDArray[np.float64]:
    """A raw output (rows, outputs) with an offset for each row, or for each row and output."""
    return raw if offset is None else raw + offset.reshape(len(raw), -1)


def task_of(n_classes: int) -> Task:
    return "binary" if n_classes == 2 else "multiclass"
