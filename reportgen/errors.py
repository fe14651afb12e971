"""Errors that reach the user as one message: the file, the cause and the remedy."""

import re
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

_OPENMP_COMMANDS = {
    "darwin": "brew install libomp",
    "linux": "sudo apt-get install libgomp1 (or dnf install libgomp, or apk add libgomp)",
    "win32": "winget install Microsoft.VCRedist.2015+.x64",
}


class ReportgenError(Exception):
    """The base of every error that reportgen raises on purpose."""

    exit_code = 3


class InputError(ReportgenError, ValueError):
    """Something that the user gave is wrong."""

    exit_code = 2


class ConfigError(InputError):
    """A bad setting."""


class DataError(InputError):
    """A table that cannot be read, or that does not fit the model."""


class ModelError(InputError):
    """A model that cannot be read."""


class UnsupportedModelError(ModelError):
    """A sound model that cannot be explained, or refitted, exactly."""


class RecordError(InputError):
    """A record that cannot be opened or compared."""


class BuildError(ReportgenError):
    """The inputs are sound, but the work could not be finished."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, with a leading space; empty if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return import_library(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module}, which is not installed. "
            f'In the reportgen folder, run: pip install ".[{extra}]"'
        ) from error


def import_library(module: str) -> ModuleType:
    """Import a library whose native code may need OpenMP from the system."""
    try:
        return import_module(module)
    except Exception as error:  # ctypes raises OSError, and XGBoost an error of its own.
        check_openmp(error)
        raise


def check_openmp(error: Exception) -> None:
    """If a library failed to load for want of OpenMP, name the command that installs it."""
    if re.search(r"lib[gi]?omp\d?\.(so|dylib)|vcomp\d+\.dll|lib_lightgbm\.dll' \(or", str(error)):
        raise InputError(
            "LightGBM and XGBoost need the OpenMP library, which is missing. Install it with: "
            + _OPENMP_COMMANDS.get(sys.platform, _OPENMP_COMMANDS["linux"])
        ) from error
