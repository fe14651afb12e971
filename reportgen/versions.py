"""The versions of everything that can affect a result."""

import platform
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata

import reportgen

CORE_PACKAGES = ("numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "shap")
MODEL_PACKAGES = ("catboost", "lightgbm", "xgboost")

_MODULES = {"scikit-learn": "sklearn"}
_OTHER_DISTRIBUTIONS = {"xgboost": ("xgboost-cpu",)}


def versions_of(packages: Iterable[str]) -> dict[str, str]:
    """Of Python, reportgen, the core packages and `packages`, if installed. Imports none."""
    found = {name: version_of(name) for name in sorted({*CORE_PACKAGES, *packages})}
    return {
        "python": platform.python_version(),
        "reportgen": reportgen.__version__,
        **{name: version for name, version in found.items() if version},
    }


def version_of(package: str) -> str | None:
    # A notebook or a worker that outlives an upgrade still runs the code that it imported.
    module = sys.modules.get(_MODULES.get(package, package))
    if version := getattr(module, "__version__", None):
        return str(version)
    for distribution in (package, *_OTHER_DISTRIBUTIONS.get(package, ())):
        with suppress(metadata.PackageNotFoundError):
            return metadata.version(distribution)
    return None
