"""What the rest of reportgen knows about a model.

Every `frame` here is aligned: it has exactly the model's `columns`, in order. A `number` or
`code` column is a float with NaN for missing. A `category` column is a pandas Categorical whose
categories are the column's `levels`, followed by any labels that the model never saw.

Every `target` is float64 for regression, and the index of the class for a classifier.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.forest import Forest
from reportgen.terms import Cover, Mode, Task, Unit

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Column:
    """One input of a model. A `code` is an integer that the trees split as a set."""

    name: str
    kind: Literal["number", "code", "category"] = "number"
    levels: tuple[Any, ...] = ()  # the labels stored with the model; empty if it stores none
    saw_missing: bool | None = None  # in training; None if the model does not tell


class Model(ABC):
    """A fitted tree model. Picklable, and safe to share between threads."""

    package: str  # the distribution that trained it, such as "scikit-learn"
    estimator: str  # such as "RandomForestClassifier"
    objective: str
    task: Task
    unit: Unit
    cover: Cover
    columns: tuple[Column, ...]
    has_names: bool  # False if trained on a bare array, so that columns match by position
    classes: tuple[Any, ...] | None  # None for regression, or if the labels were not stored
    n_outputs: int  # of the raw output: a binary booster has 1, a binary forest 2
    rounds: int | None  # boosting rounds in use; None if the model is not boosted
    rounds_stored: int | None  # more than `rounds` if trees were kept past the best round
    tolerance: float  # relative error of the library's own arithmetic

    @property
    @abstractmethod
    def params(self) -> dict[str, Any]:
        """The training parameters that affect the fit, as JSON values."""

    @property
    @abstractmethod
    def forest(self) -> Forest:
        """The trees in use. Raises UnsupportedModelError, with the reason, if there is none."""

    @property
    def groups(self) -> NDArray[np.int32]:
        """For each column of the forest, the index in `columns` that it derives from."""
        return np.arange(len(self.columns), dtype=np.int32)

    @abstractmethod
    def encode(self, frame: pd.DataFrame) -> Floats:
        """The (rows, forest columns) matrix that the trees see, rounded as the library rounds."""

    @abstractmethod
    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        """The library's own raw output, (rows, outputs), computed on one thread."""

    @abstractmethod
    def link(self, raw: Floats) -> Floats:
        """From raw (..., outputs) to predictions (...) or class probabilities (..., classes)."""

    def predict(self, frame: pd.DataFrame) -> Floats:
        """Predictions (rows,), or class probabilities (rows, classes)."""
        return self.link(self.raw_predict(frame))

    @abstractmethod
    def gain(self) -> Floats:
        """The library's own total gain or impurity importance, one value per column."""

    @abstractmethod
    def refit(
        self, frame: pd.DataFrame, target: NDArray[Any], weights: Floats | None, seed: int | None
    ) -> "Model":
        """Train afresh with this model's parameters and `rounds`, on one thread.

        `frame` may lack some of `columns`, and may end with added copies named by `copy_name`,
        which are treated as their originals are. A seed of None keeps the model's own.
        Raises UnsupportedModelError, with the reason, if the model cannot be trained again.
        """

    @abstractmethod
    def fingerprint(self) -> str:
        """A SHA-256 of everything that affects predictions and refits, equal across processes."""

    @abstractmethod
    def audit(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> Floats | None:
        """shap's values, (rows, columns, outputs); None where shap is not known to be right."""

    def library_shap(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> tuple[Floats, Floats] | None:
        """The library's own (values, base values), for a model that has no `forest`."""
        return None


def copy_name(name: str) -> str:
    """The name of a shuffled copy of a column, in a frame given to `Model.refit`."""
    return f"{name}__shuffled"
