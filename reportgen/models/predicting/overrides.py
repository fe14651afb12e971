"""A class of the user's whose `predict` is not what its trees give."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from reportgen.errors import InputError, ModelError
from reportgen.models.base import Model
from reportgen.models.options import Supplement
from reportgen.models.own_predictions import overriding_class

Result = TypeVar("Result")


def by_trees_or_predict(model: Model, reconciled: Callable[[Model], Result]) -> Result:
    """The first reading of the model that `reconciled` accepts: only rows can tell them apart."""
    try:
        return reconciled(model)
    except InputError as first:
        errors = [first]
    for other in _by_predictions(model):
        try:
            return reconciled(other)
        except InputError as error:
            errors.append(error)
    # A fault of the data is best named by the trees, and one of the predict by itself.
    raise errors[1] if isinstance(errors[0], ModelError) and errors[1:] else errors[0]


def _by_predictions(model: Model) -> Iterator[Model]:
    """On the trees' columns; on all of the data's, as it may derive some; and by its labels."""
    if not overriding_class(obj := model.original, "predict", "predict_proba"):
        return
    from reportgen.models.predicting.model import from_object  # It imports scikit-learn.

    names = [c.name if model.has_names else at for at, c in enumerate(model.columns)]
    decides = model.classes is not None and overriding_class(obj, "predict") is not None
    for by_labels in (False, True)[: 1 + decides]:
        for inputs in (names, []):
            yield from_object(obj, Supplement(), inputs, by_labels=by_labels)
