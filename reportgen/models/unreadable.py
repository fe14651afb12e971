"""Why a model could not be read: damage, another version of its library, or a layout new to us."""

import pickle
import zipfile

import reportgen
from reportgen.errors import ModelError
from reportgen.models.file_formats import Format
from reportgen.models.plumbing import first_line
from reportgen.models.sandbox import CrashError
from reportgen.models.savers import Saver
from reportgen.models.trees import DamageError
from reportgen.versions import version_of

# Bytes that no version of any library could load.
BROKEN = (DamageError, EOFError, pickle.UnpicklingError, zipfile.BadZipFile)


class UnknownLayoutError(ModelError):
    """The library holds the model, but not where reportgen looks for its parts."""


def unknown_layout(package: str, error: Exception) -> UnknownLayoutError:
    return UnknownLayoutError(
        f"{package} {version_of(package)} loads this model, but reportgen {reportgen.__version__} "
        f"does not know its layout ({_cause(error)}). If it is as {package} saved it, upgrade "
        f"reportgen, or save it with an earlier {package}, and please report this."
    )


def unreadable_native(
    error: Exception, complaint: str | None, kind: Format, savers: list[Saver]
) -> ModelError:
    """For a file in a library's own format, of which that library's `complaint` is the judge."""
    if complaint is None:
        return unknown_layout(str(kind.library), error)
    if newer := [saver for saver in savers if saver.is_newer]:
        return _of_other_version(kind, complaint, newer)
    return _damaged(kind, _cause(error) if isinstance(error, DamageError) else complaint)


def unreadable_objects(error: Exception, kind: Format, savers: list[Saver]) -> ModelError:
    """For a pickle or skops file, which only the versions that saved it are sure to load."""
    is_cut = isinstance(error, ValueError) and str(error).startswith("EOF:")  # joblib's arrays
    is_broken = is_cut or isinstance(error, BROKEN)
    if savers and (isinstance(error, CrashError) or not is_broken):
        return _of_other_version(kind, _cause(error), savers)
    if is_broken:
        return _damaged(kind, _cause(error))
    installed = ", ".join(f"{name} {version_of(name)}" for name in ("scikit-learn", "numpy"))
    return ModelError(
        f"This {kind.name} file does not load here ({_cause(error)}). Install the versions of the "
        f"libraries that saved it; this environment has {installed}. If they agree, copy it again."
    )


def _of_other_version(kind: Format, cause: str, savers: list[Saver]) -> ModelError:
    return ModelError(
        f"This {kind.name} file does not work here ({cause}). {' '.join(map(str, savers))}"
    )


def _damaged(kind: Format, cause: str) -> ModelError:
    return ModelError(
        f"This {kind.name} model file is damaged ({cause}). Copy it again, or save the model again."
    )


def _cause(error: Exception) -> str:
    if isinstance(error, DamageError):
        return first_line(error)
    return f"{type(error).__name__}: {first_line(error)}"
