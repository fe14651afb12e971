"""The analysis record of a tree model's feature importance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reportgen.api import build, review
    from reportgen.errors import ReportgenError
    from reportgen.explain import (
        permutation_importance,
        read_model,
        shap_interaction_values,
        shap_values,
    )
    from reportgen.result import Record, compare, load
    from reportgen.studies.experiment.scenario import Sample

__version__ = "0.1.0"
__all__ = [
    "Record",
    "ReportgenError",
    "Sample",
    "build",
    "compare",
    "load",
    "permutation_importance",
    "read_model",
    "review",
    "shap_interaction_values",
    "shap_values",
]

# Imported on first use, so that `reportgen --help` does not wait for NumPy.
_HOMES = {
    "Record": "result",
    "ReportgenError": "errors",
    "Sample": "studies.experiment.scenario",
    "build": "api",
    "compare": "result",
    "load": "result",
    "permutation_importance": "explain",
    "read_model": "explain",
    "review": "api",
    "shap_interaction_values": "explain",
    "shap_values": "explain",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module(f"reportgen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
