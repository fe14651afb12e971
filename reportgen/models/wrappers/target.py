"""A regression whose trees predict a function of the target, such as its logarithm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import numpy as np

from reportgen.errors import DataError, UnsupportedModelError
from reportgen.models.base import Model
from reportgen.models.links import Link
from reportgen.models.plumbing import digest, library_errors, quiet
from reportgen.models.saved_objects import state_digest
from reportgen.models.wrappers.model import Wrapper
from reportgen.rows import Floats, Rows
from reportgen.terms import Unit

# Targets on which to try a user's function, to see which it is and which way it runs.
_PROBES = np.geomspace(1e-3, 1e9, 25)
_KNOWN: dict[Unit, Any] = {
    "target": np.positive,
    "log_target": np.log,
    "log1p_target": np.log1p,
    "sqrt_target": np.sqrt,
}


class Transform(Protocol):
    @property
    def unit(self) -> Unit: ...

    def forward(self, target: Floats) -> Floats: ...

    def back(self, values: Floats) -> Floats: ...

    def learned_from(self, target: Floats, seed: int | None) -> "Transform": ...

    def fingerprint(self) -> str: ...


@dataclass(frozen=True)
class Logarithm:
    """`model.target_transform`."""

    name: Literal["log", "log1p"]

    @property
    def unit(self) -> Unit:
        return "log_target" if self.name == "log" else "log1p_target"

    @property
    def floor(self) -> int:
        """It is defined above this."""
        return 0 if self.name == "log" else -1

    def forward(self, target: Floats) -> Floats:
        return _KNOWN[self.unit](target)

    def back(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(values) if self.name == "log" else np.expm1(values)

    def learned_from(self, target: Floats, seed: int | None) -> "Logarithm":
        return self

    def fingerprint(self) -> str:
        return self.name


class Transformer:
    """The fitted transformer of a TransformedTargetRegressor."""

    def __init__(self, fitted: Any) -> None:
        self._fitted = fitted
        self._probed = np.array([self._tried(probe) for probe in _PROBES])

    def _tried(self, probe: float) -> float:
        try:
            with quiet():
                return float(self.forward(np.array([probe]))[0])
        except Exception:  # The user's own function may refuse a value in any way.
            return np.nan

    @property
    def unit(self) -> Unit:
        alike = (u for u, known in _KNOWN.items() if np.allclose(self._probed, known(_PROBES)))
        return next(alike, "transformed_target")

    @property
    def reverses(self) -> bool:
        """Whether a higher target becomes a lower value, as by a reciprocal."""
        steps = np.diff(self._probed[np.isfinite(self._probed)])
        return bool(np.sign(steps).sum() < 0)

    def forward(self, target: Floats) -> Floats:
        return np.asarray(self._fitted.transform(target.reshape(-1, 1).copy()), np.float64).ravel()

    def back(self, values: Floats) -> Floats:
        with library_errors(DataError, "The target's transformer refused the predictions", ""):
            found = self._fitted.inverse_transform(values.reshape(-1, 1).copy())
        return np.asarray(found, np.float64).reshape(values.shape)

    def learned_from(self, target: Floats, seed: int | None) -> "Transformer":
        from reportgen.models.pipeline.steps import untrained  # It imports scikit-learn.

        return Transformer(untrained(self._fitted, seed).fit(target.reshape(-1, 1)))

    def fingerprint(self) -> str:
        """What a function has captured shows only in its values."""
        return digest(state_digest(self._fitted), self._probed)


class TransformedTarget(Wrapper):
    def __init__(self, inner: Model, name: str | None, transform: Transform) -> None:
        self._transform = transform
        super().__init__(inner, name)

    def _hold(self, inner: Model) -> None:
        super()._hold(inner)
        if self._transform.unit != "target":
            self.wrappers = (*inner.wrappers, "target_transform")
            self.unit = self._transform.unit if inner.unit == "target" else "score"
            self.link_function = Link("regression", "custom")

    def _outer(self, predictions: Floats) -> Floats:
        return self._transform.back(predictions)

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        with library_errors(UnsupportedModelError, "The target could not be transformed", ""):
            transform = self._transform.learned_from(sample.target, seed)
            target = transform.forward(sample.target)
        if not np.isfinite(target).all():
            raise UnsupportedModelError("The model's transform is undefined for a training target.")
        model = self._around_refit(self._refitted(replace(sample, target=target), sources, seed))
        model._transform = transform
        return model

    def fingerprint(self) -> str:
        return digest(self.inner.fingerprint(), self._transform.fingerprint())
