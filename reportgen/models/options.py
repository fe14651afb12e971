"""What a user may say about a model, and the rules that all libraries share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reportgen.errors import ConfigError, ModelError, UnsupportedModelError
from reportgen.models.base import Length, Model
from reportgen.models.codes import Labels
from reportgen.rows import Floats, Rows

# With validation rows and no word from the user: the most rounds, and how many may bring no gain.
MAX_ROUNDS = 1000
PATIENCE = 50


@dataclass(frozen=True)
class Supplement:
    """What a model's file may not store."""

    missing: float | None = None
    categories: Mapping[str, Labels] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)
    categoricals: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # of the user's frame
    rows: Any = None  # the user's own, whose form can change what a Pipeline's steps compute

    @property
    def hints(self) -> dict[str, Labels]:
        """Columns that are known to hold labels, and those labels."""
        return {**self.categoricals, **self.categories}


def at_length(length: Length | None, trees_key: str) -> dict[str, Any]:
    """The parameters that make a library train for so long."""
    if length is None:
        return {}
    return {trees_key: length.trees} | ({"learning_rate": length.rate} if length.rate else {})


def offering(candidates: int, columns: int) -> float:
    """The fraction that offers so many of the columns, whether it is rounded down or to nearest.

    A forest whose refit worked its candidates out afresh would differ by more than its columns.
    """
    return min((max(candidates, 1) + 0.25) / columns, 1.0)


def same_fraction(
    params: Mapping[str, Any], names: Sequence[str], offered: Callable[[float], float], columns: int
) -> dict[str, float]:
    """The first of these fractions that is in effect, set to offer as many of other `columns`."""
    in_effect = [name for name in names if params.get(name, 1) < 1]
    return {name: offering(int(offered(params[name])), columns) for name in in_effect[:1]}


Read = Callable[[Any, Supplement], Model]  # for the models inside another


class UnknownKindError(UnsupportedModelError):
    """No reader takes the object apart. It may still be read by its predictions."""


def declined_kind(obj: Any) -> UnknownKindError:
    return UnknownKindError(
        f"{type(obj).__name__} is not a model: it has neither predict nor predict_proba. "
        "Give a fitted model."
    )


def declined_objective(library: str, objective: str) -> UnsupportedModelError:
    return UnsupportedModelError(
        f"The {library} model has the objective {objective!r}, whose output is neither one "
        "predicted number nor class probabilities. To have it explained by its predictions, "
        "give an object of your own class whose predict or predict_proba returns those."
    )


def declined_targets(library: str) -> UnsupportedModelError:
    return UnsupportedModelError(
        f"The {library} model predicts several targets or quantiles at once. "
        "reportgen reviews one at a time: train a model for each."
    )


def not_fitted(obj: Any) -> ModelError:
    return ModelError(f"The {type(obj).__name__} has not been trained. Call its fit() first.")


def class_count(sample: Rows) -> int:
    return max(int(sample.target.max()) + 1, 2)


def by_class_index(class_weight: Any, classes: Sequence[Any] | None) -> Any:
    """A scikit-learn `class_weight`, for a target of class indices in place of labels."""
    if not isinstance(class_weight, Mapping) or classes is None:
        return class_weight
    return {index: class_weight.get(label, 1.0) for index, label in enumerate(classes)}


def numbered_class_weight(class_weight: Mapping[Any, float]) -> dict[int, float]:
    """A `class_weight` from a config, whose keys are text."""
    try:
        return {int(key): weight for key, weight in class_weight.items()}
    except ValueError:
        raise ConfigError(
            f"model.params: class_weight has the keys {list(class_weight)}. Number the classes "
            'from 0 in the model\'s order, as in { 0 = 1, 1 = 5 }, or give "balanced".'
        ) from None


def class_weights(class_weight: Any, classes: Sequence[Any] | None, sample: Rows) -> Floats | None:
    """The sample's weights, times those of a scikit-learn `class_weight`."""
    if class_weight is None:
        return sample.weights
    from sklearn.utils.class_weight import compute_sample_weight

    target = sample.target.astype(np.intp)
    if class_weight != "balanced":
        given = numbered_class_weight(by_class_index(class_weight, classes))
        class_weight = {index: given.get(index, 1.0) for index in np.unique(target)}
    weights = compute_sample_weight(class_weight, target)
    return weights if sample.weights is None else weights * sample.weights


def with_every_class(sample: Rows, n_classes: int) -> Rows:
    """Add a weightless row for each absent class, so that a refit keeps all of the outputs."""
    absent = np.setdiff1d(np.arange(n_classes), sample.target)
    if not absent.size:
        return sample
    rows = len(sample.target)
    weights = np.ones(rows) if sample.weights is None else sample.weights
    return replace(
        sample,
        frame=sample.frame.iloc[np.append(np.arange(rows), np.zeros_like(absent))],
        target=np.append(sample.target, absent),
        offset=None if sample.offset is None else np.append(sample.offset, np.zeros(len(absent))),
        weights=np.append(weights, np.full(len(absent), 1e-9 * weights.mean())),
    )
