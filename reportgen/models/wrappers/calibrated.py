"""A classifier and its calibrator: a CalibratedClassifierCV, or one fold of it."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from reportgen.errors import UnsupportedModelError
from reportgen.models.base import Model
from reportgen.models.links import Link, shifted
from reportgen.models.plumbing import digest, library_errors
from reportgen.models.wrappers.calibrators import Calibrator
from reportgen.models.wrappers.model import Wrapper
from reportgen.rows import Floats, Indices, Rows

# These cut any rows. Others hold the places, or need the groups, of the rows that they once cut.
_SPLITTERS = (
    *("KFold", "StratifiedKFold", "RepeatedKFold", "RepeatedStratifiedKFold"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "TimeSeriesSplit"),
)
_GROUP_SPLITTERS = ("GroupKFold", "StratifiedGroupKFold", "GroupShuffleSplit")


@dataclass(frozen=True)
class Folds:
    """How a refit parts the rows that the trees learn from and those that calibrate them."""

    cv: Any  # the user's splitter, or anything else for stratified folds
    count: int
    own: int | None = None  # of a member of an ensemble; None for trees that learn from all rows

    def cut(self, rows: Rows) -> list[tuple[Indices, Indices]]:
        """The same for each member of an ensemble, whatever its seed."""
        kind, splitter = type(self.cv).__name__, StratifiedKFold(max(self.count, 2))
        if kind in _SPLITTERS or (kind in _GROUP_SPLITTERS and rows.groups is not None):
            splitter = copy.copy(self.cv)
            if not isinstance(getattr(splitter, "random_state", 0), int):
                splitter.random_state = 0
        groups = rows.groups if kind in _GROUP_SPLITTERS else None
        return list(splitter.split(rows.target, rows.target, groups))


class Calibrated(Wrapper):
    def __init__(
        self,
        inner: Model,
        name: str | None,
        calibrator: Calibrator,
        folds: Folds,
        classes: tuple[Any, ...],
    ) -> None:
        """The trees may know the `classes` only by their indices."""
        self.calibrator, self._folds, self._classes = calibrator, folds, classes
        super().__init__(inner, name)

    def _hold(self, inner: Model) -> None:
        super()._hold(inner)
        self.classes, self.wrappers = self._classes, (*inner.wrappers, self.calibrator.method)
        self.link_function, self.threshold = Link(inner.task, "custom"), None
        self.is_linked = inner.is_linked or self.calibrator.takes_scores

    def link(self, raw: Floats) -> Floats:
        flat = raw.reshape(-1, raw.shape[-1])
        responses = flat if self.calibrator.takes_scores else _responses(self.inner.link(flat))
        return self.calibrator(responses).reshape(*raw.shape[:-1], -1)

    def predict(self, frame: pd.DataFrame, offset: Floats | None = None) -> Floats:
        return self.calibrator(self._responses_of(self.inner, frame, offset))

    def _outer(self, predictions: Floats) -> Floats:
        return self.calibrator(_responses(predictions))

    def _responses_of(
        self, inner: Model, frame: pd.DataFrame, offset: Floats | None = None
    ) -> Floats:
        if self.calibrator.takes_scores:
            return shifted(inner.raw_predict(frame), offset)
        return _responses(inner.predict(frame, offset))

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        """As scikit-learn does: the calibrator learns from rows that the trees did not."""
        with library_errors(UnsupportedModelError, "The calibration could not be refitted", ""):
            folds, own = self._folds.cut(sample), self._folds.own
            folds = folds if own is None else [folds[own]]
            responses = []
            for learned, scored in folds:
                inner = self._refitted(sample.take(learned), sources, seed)
                responses.append(self._responses_of(inner, sample.take(scored).frame))
            rows = sample.take(np.concatenate([scored for _, scored in folds]))
            if len(np.unique(rows.target)) < self.n_classes:
                raise UnsupportedModelError("The training rows lack one of the model's classes.")
            calibrator = self.calibrator.learned_from(np.concatenate(responses), rows)
        model = self._around_refit(self._refitted(sample, sources, seed) if own is None else inner)
        model.calibrator = calibrator
        return model

    def fingerprint(self) -> str:
        calibrator, folds = self.calibrator, self._folds
        cv = repr(folds.cv) if type(folds.cv).__name__ in _SPLITTERS + _GROUP_SPLITTERS else None
        how = calibrator.method, calibrator.takes_scores, cv, folds.count, folds.own
        return digest(self.inner.fingerprint(), how, self._classes, *calibrator.curves)


def _responses(probabilities: Floats) -> Floats:
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities
