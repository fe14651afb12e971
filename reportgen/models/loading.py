"""Models from Python objects and from files."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from reportgen.models.base import Model
from reportgen.models.options import Options


def from_object(
    obj: Any,
    *,
    missing: float | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
    params: Mapping[str, Any] | None = None,
) -> Model:
    if isinstance(obj, Model):
        return obj
    reader = import_module("reportgen.models.lightgbm_model")
    return reader.from_object(obj, Options(missing, categories or {}, params or {}))


def load_model(
    path: Path,
    *,
    trust_pickle: bool = False,
    missing: float | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
    params: Mapping[str, Any] | None = None,
) -> Model:
    reader = import_module("reportgen.models.lightgbm_model")
    return reader.from_bytes(path.read_bytes(), Options(missing, categories or {}, params or {}))
