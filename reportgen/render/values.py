"""Settings as text."""

import json
from typing import Any


def written(value: Any) -> str:
    """A setting's value, much as it is typed."""
    if isinstance(value, list):
        return ", ".join(map(as_item, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}={as_item(item)}" for key, item in value.items())
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value)


def as_item(value: Any) -> str:
    """The same, set off where it could be taken for the commas around it."""
    if isinstance(value, list | dict):
        return f"[{written(value)}]"
    if isinstance(value, str) and ("," in value or not any(map(str.isalnum, value))):
        return json.dumps(value, ensure_ascii=False)
    return written(value)
