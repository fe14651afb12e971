"""The columns that an unknown object takes, and the form in which it takes them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline

from reportgen.models.base import copy_name
from reportgen.models.pipeline.branches import Branch, Container, Inlet
from reportgen.models.pipeline.model import container_for, input_names, required_inputs
from reportgen.models.predicting.parts import is_from_a_library, library_of, parts_of

_NO_STEPS = Pipeline([("end", "passthrough")])


def recorded_names(obj: Any) -> list[Any]:
    """Texts, or positions; empty if it records neither."""
    return input_names(obj)


def container_of(obj: Any, names: Sequence[Any], rows: Any) -> Container:
    return container_for(obj, list(names), rows)


def branch_for(obj: Any, names: Sequence[Any], container: Container) -> Branch:
    """What no step of a library's Pipeline reads is not an input, and gets a constant."""
    is_named = isinstance(names[0], str) and is_from_a_library(obj)
    position = {at: i for i, at in enumerate(sorted(required_inputs(obj, list(names), is_named)))}
    labels = not takes_only_numbers(obj)
    inlets = [Inlet(name, position.get(at), takes_labels=labels) for at, name in enumerate(names)]
    return Branch(_NO_STEPS, tuple(inlets), (), container)


def takes_only_numbers(obj: Any) -> bool:
    """Whether it is one of scikit-learn's plain estimators, such as a linear model."""
    is_plain = library_of(obj) == "sklearn" and not hasattr(obj, "categorical_features")
    return is_plain and not any(hasattr(part, "fit") for part in list(parts_of(obj))[1:])


def fed_by(branch: Branch, sources: Sequence[int]) -> Branch:
    """For a refit, whose column `i` stands for the model's `sources[i]`. A repeat is a copy."""
    first = {source: at for at, source in reversed(list(enumerate(sources)))}
    inlets = [
        replace(i, column=None if i.column is None else first.get(i.column)) for i in branch.inlets
    ]
    by_column = {inlet.column: inlet for inlet in branch.inlets}
    for at, source in enumerate(sources):
        if first[source] != at:
            own = by_column[source]
            name = copy_name(own.name) if isinstance(own.name, str) else len(inlets)
            inlets.append(replace(own, name=name, column=at))
    return replace(branch, inlets=tuple(inlets))
