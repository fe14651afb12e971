"""Settings as text."""

import json
from typing import Any


def written(value: Any) -> str:
    """A setting's value, much as it is typed."""
    if isinstance(value, list):
        return ", ".join(json.dumps(v) if isinstance(v, list) else written(v) for v in value)
    if isinstance(value, dict):
        return ", ".join(f"{key}={written(item)}" for key, item in value.items())
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value)
