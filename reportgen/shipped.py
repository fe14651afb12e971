"""The folders of templates and examples that come with the package."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).parent


def shipped(name: Literal["templates", "examples"]) -> Path:
    """An installed package holds them; in a checkout they lie beside it."""
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parent / name
