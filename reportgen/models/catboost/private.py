"""Every use of what CatBoost does not promise to keep."""

from typing import Any


def copied_into(empty: Any, fitted: Any) -> Any:
    """`copy` would keep the model's class, and `save_model` needs a file."""
    return empty.load_model(blob=fitted._serialize_model())
