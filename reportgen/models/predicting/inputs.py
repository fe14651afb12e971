"""The columns that an unknown object takes, and the form in which it takes them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from reportgen.models.base import Column, copy_name
from reportgen.models.pipeline.branches import Branch, Container, Inlet
from reportgen.models.pipeline.forms import Form, column_for
from reportgen.models.pipeline.model import _container, _input_names, _required
from reportgen.models.predicting.parts import is_from_a_library, library_of, parts_of

_NO_STEPS = Pipeline([("end", "passthrough")])


def recorded_names(obj: Any) -> list[Any]:
    """Texts, or positions; empty if it records neither."""
    return _input_names(obj)


def container_of(obj: Any, names: Sequence[Any], rows: Any) -> Container:
    return _container(obj, list(names), rows)


def branch_for(obj: Any, names: Sequence[Any], container: Container) -> Branch:
    """What no step of a library's Pipeline reads is not an input, and gets a constant."""
    is_named = isinstance(names[0], str) and is_from_a_library(obj)
    position = {at: i for i, at in enumerate(sorted(_required(obj, list(names), is_named)))}
    labels = not takes_only_numbers(obj)
    inlets = [Inlet(name, position.get(at), takes_labels=labels) for at, name in enumerate(names)]
    return Branch(_NO_STEPS, tuple(inlets), (), container)


def takes_only_numbers(obj: Any) -> bool:
    """Whether it is one of scikit-learn's plain estimators, such as a linear model."""
    is_plain = library_of(obj) == "sklearn" and not hasattr(obj, "categorical_features")
    return is_plain and not any(hasattr(part, "fit") for part in list(parts_of(obj))[1:])


def bound(
    branch: Branch,
    columns: Sequence[Column],
    untyped: Sequence[int],
    fetch: Callable[[int], pd.Series],
    *,
    from_file: bool,
) -> tuple[Branch, tuple[Column, ...]]:
    """The branch and columns for rows whose columns have the types that `fetch` gives."""
    is_placed, inlets, typed = not isinstance(branch.inlets[0].name, str), [], list(columns)
    for inlet in branch.inlets:
        if (at := inlet.column) is not None:
            values = fetch(at)
            name = values.name if is_placed and not from_file else inlet.name
            inlet = replace(inlet, form=Form.of(values), name=name)
            if at in untyped and typed[at].kind != "category":
                typed[at] = column_for(Column(typed[at].name), values)
        inlets.append(inlet)
    is_array = is_placed and from_file and branch.container == "frame"
    container = "array" if is_array else branch.container
    return replace(branch, inlets=tuple(inlets), container=container), tuple(typed)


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
