"""Pickle and joblib files. Opening one runs its code, so only the user can allow it."""

import io
import re
from typing import Any

from reportgen.errors import ModelError, import_extra
from reportgen.models.plumbing import first_line
from reportgen.models.savers import Saver, other_savers
from reportgen.versions import version_of


def load(content: bytes) -> Any:
    import joblib

    try:
        obj = joblib.load(io.BytesIO(content))
    except (ImportError, AttributeError) as error:
        package = (getattr(error, "name", None) or "").partition(".")[0]
        if package in ("xgboost", "catboost"):
            import_extra(package, package)
        if "numpy._core" in str(error):
            saver = Saver("numpy", "2.*", str(version_of("numpy")))
            raise ModelError(f"The pickle holds arrays of a later NumPy. {saver}") from error
        if other_savers(content) and re.search(r"'(sklearn|_loss|numpy|xgboost)\b", str(error)):
            raise  # Another version of the library kept that code elsewhere.
        raise ModelError(
            f"The pickle needs code that is not here ({first_line(error)}). Install the packages "
            "that saved it, in the same versions, or pass the model to reportgen.review in Python."
        ) from error
    return obj
