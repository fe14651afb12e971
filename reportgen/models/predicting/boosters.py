"""A booster's file whose layout is new to us, loaded by its own library."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reportgen.errors import import_library
from reportgen.models.base import Model
from reportgen.models.options import Supplement


def from_bytes(content: bytes, library: str, supplement: Supplement) -> Model | None:
    """For a file that its library has loaded unharmed in another process."""
    from reportgen.models.predicting.model import if_it_predicts  # It imports scikit-learn.

    return if_it_predicts(load_natively(content, library), supplement)


def load_natively(content: bytes, name: str) -> Any:
    library = import_library(name)
    if name == "lightgbm":
        return library.Booster(model_str=content.replace(b"\r\n", b"\n").decode())
    if name == "xgboost":
        return library.Booster(model_file=bytearray(content))
    with TemporaryDirectory() as folder:
        (path := Path(folder, "model")).write_bytes(content)
        return library.CatBoost().load_model(str(path), "json" if content[:1] == b"{" else "cbm")
