"""What can be told of an unknown object from the parts that it holds."""

import copy
from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from reportgen.models.own_predictions import overriding_class
from reportgen.models.plumbing import digest
from reportgen.models.saved_objects import state_digest

NO_PACKAGE = "Python"
_PLAIN = (str, bytes, int, float, complex, np.generic, type(None))
_CODE = (type, ModuleType, FunctionType, np.ufunc)
# Arrays that a prediction goes through: kernels, neighbours and a network's layers.
_VISITED = ("support_vectors_", "_fit_X", "X_train_", "X_fit_", "coefs_")
_CELLS_IN_A_WALK = 20
_LIBRARIES = ("sklearn", "imblearn", "lightgbm", "xgboost", "catboost", "numpy", "pandas", "scipy")


def parts_of(root: Any) -> Iterator[Any]:
    """The object, and once each of the objects within it."""
    seen, pending = set(), [root]
    while pending:
        obj = pending.pop()
        if isinstance(obj, _PLAIN + _CODE) or id(obj) in seen:
            continue
        seen.add(id(obj))
        if isinstance(obj, Mapping):
            pending += obj.values()
        elif isinstance(obj, list | tuple):
            pending += obj
        elif isinstance(obj, np.ndarray):
            pending += obj.ravel().tolist() if obj.dtype == object else ()
        else:
            yield obj
            pending += _attributes(obj).values()


def _attributes(obj: Any) -> dict[str, Any]:
    return getattr(obj, "__dict__", {})


def library_of(obj: Any) -> str:
    return type(obj).__module__.partition(".")[0]


def is_from_a_library(obj: Any) -> bool:
    return overriding_class(obj, "predict", "predict_proba") is None


def name_of(obj: Any) -> str:
    steps = _attributes(obj).get("steps")
    inner = (
        f"({name_of(steps[-1][1])})" if library_of(obj) in ("sklearn", "imblearn") and steps else ""
    )
    return getattr(obj, "shown_name", type(obj).__name__) + inner


def package_of(obj: Any) -> str:
    """The package of the nearest class that one of the model libraries defines."""
    packages = {"sklearn": "scikit-learn"} | {n: n for n in ("lightgbm", "xgboost", "catboost")}
    native = obj.booster if hasattr(obj, "shown_name") else obj  # of an adapted booster
    libraries = [kind.__module__.partition(".")[0] for kind in type(native).__mro__]
    return next((packages[name] for name in libraries if name in packages), NO_PACKAGE)


def parameters_of(obj: Any) -> dict[str, Any]:
    """The plain ones, also of its members; and the class of each member."""
    params = obj.get_params() if hasattr(obj, "get_params") else {}
    return {
        name: value
        for name, value in sorted(params.items())
        if ((isinstance(value, _PLAIN) and value is not None) or hasattr(value, "get_params"))
        and name.rpartition("__")[2] not in ("n_jobs", "thread_count", "verbose", "memory")
    }


def on_one_thread(obj: Any) -> Any:
    """A copy. A forest on several threads adds its trees up in another order each time."""
    try:
        single = copy.deepcopy(obj)
    except Exception:  # It may hold a lock or an open file, and then it is used as it is.
        return obj
    for part in parts_of(single):
        if "n_jobs" in _attributes(part):
            part.n_jobs = 1
    return single


def prediction_cost(obj: Any) -> int:
    """Roughly, in walks of a tree."""
    return max(sum(map(_own_cost, parts_of(obj))), 1)


def _own_cost(part: Any) -> int:
    match library_of(part), type(part).__name__:
        case "sklearn", "Tree" | "TreePredictor":
            return 2  # scikit-learn's trees are deep, and it calls each one apart.
        case "lightgbm", "Booster":
            return int(part.num_trees())
        case "xgboost", "Booster":
            return int(part.num_boosted_rounds())
        case "catboost", _:
            return getattr(part, "tree_count_", None) or 0
    held = [_attributes(part).get(name, []) for name in _VISITED]
    arrays = [array for one in held for array in (one if isinstance(one, list) else [one])]
    return sum(getattr(array, "size", 0) for array in arrays) // _CELLS_IN_A_WALK


def content_digest(obj: Any, within: tuple[int, ...] = ()) -> str:
    """A hash of what a pickle would hold which, unlike a pickle, is the same in every process."""
    if isinstance(obj, _PLAIN) or id(obj) in within:
        return digest(repr(obj) if isinstance(obj, _PLAIN) else "cycle")
    if isinstance(obj, type):
        methods = vars(obj).values()
        is_own = obj.__module__.partition(".")[0] not in _LIBRARIES
        code = [state_digest(m) for m in methods if is_own and isinstance(m, FunctionType)]
        return digest(obj.__qualname__, code)
    if isinstance(obj, _CODE):
        return state_digest(obj)
    if isinstance(obj, np.ndarray) and not obj.dtype.hasobject:
        # The padding between the fields of a tree's nodes holds whatever was in memory.
        return digest(*([obj[name] for name in obj.dtype.names or ()] or [obj]))
    hashed = [content_digest(part, (*within, id(obj))) for part in _contents(obj)]
    return digest(sorted(hashed) if isinstance(obj, set | frozenset | Mapping) else hashed)


def _contents(obj: Any) -> list[Any]:
    if isinstance(obj, Mapping):
        return [item for item in obj.items() if item[0] != "_sklearn_version"]
    if isinstance(obj, list | tuple | set | frozenset):
        return list(obj)
    if isinstance(obj, np.ndarray):
        return obj.ravel().tolist()
    try:
        reduced = obj.__reduce_ex__(4)
    except Exception:  # What cannot be pickled counts by its class alone.
        return [type(obj)]
    return [reduced] if isinstance(reduced, str) else [type(obj), *reduced[1:3]]
