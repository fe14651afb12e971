"""Walks over the attributes of a scikit-learn object, to check it or to hash it."""

from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from reportgen.models.plumbing import digest, json_value
from reportgen.models.sklearn.private import binned_as_labels
from reportgen.models.sklearn.trees import check_predictor, check_tree

TREE_MODULES = ("sklearn.tree", "sklearn.ensemble")


def check_trees(root: Any) -> None:
    """Check the node indices of every scikit-learn tree in an object that came from a file."""
    seen: set[int] = set()
    pending: list[tuple[Any, int, Any]] = [(root, 0, None)]
    while pending:
        obj, n_columns, owner = pending.pop()
        if id(obj) in seen:
            continue
        seen.add(id(obj))
        kind = type(obj).__module__, type(obj).__name__
        if kind == ("sklearn.tree._tree", "Tree"):
            check_tree(obj, n_columns)
        elif kind[1] == "TreePredictor":
            is_category = binned_as_labels(owner)
            check_predictor(obj, n_columns, is_category)
        elif kind[0].startswith(TREE_MODULES) and (own := getattr(obj, "n_features_in_", 0)):
            # An ensemble hands its own rows to its trees, unchecked.
            n_columns, owner = min(own, n_columns or own), obj
        pending += [(part, n_columns, owner) for _, part in _parts(obj)]


def state_digest(obj: Any) -> str:
    """A hash of an object's attributes which, unlike a pickle, is the same in every process."""
    if isinstance(obj, np.ndarray) and not obj.dtype.hasobject:
        return digest(obj)
    if isinstance(obj, FunctionType):
        constants = [c for c in obj.__code__.co_consts if isinstance(c, str | int | float)]
        return digest(obj.__qualname__, obj.__code__.co_code, obj.__code__.co_names, constants)
    parts = sorted((str(name), state_digest(part)) for name, part in _parts(obj))
    return digest(type(obj).__name__, parts or json_value(getattr(obj, "__name__", obj)))


def _parts(obj: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(obj, Mapping):
        yield from obj.items()
    elif isinstance(obj, list | tuple):
        yield from enumerate(obj)
    elif isinstance(obj, np.ndarray):
        yield from enumerate(obj.ravel() if obj.dtype == object else ())
    elif not isinstance(obj, type | ModuleType | FunctionType | np.ufunc):
        yield from getattr(obj, "__dict__", {}).items()
