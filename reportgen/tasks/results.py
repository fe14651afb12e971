"""A task's result as bytes: a line of JSON, then its arrays. Reading them runs no code."""

import io
import json
from typing import Any

import numpy as np

# Each value is a NumPy array of numbers or a JSON value.
Result = dict[str, Any]


def encode(result: Result) -> bytes:
    arrays = {name: value for name, value in result.items() if isinstance(value, np.ndarray)}
    values = result | dict.fromkeys(arrays)
    stream = io.BytesIO()
    stream.write(json.dumps([values, list(arrays)], default=_plain).encode() + b"\n")
    for array in arrays.values():
        np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def decode(content: bytes) -> Result:
    stream = io.BytesIO(content)
    values, array_names = json.loads(stream.readline())
    return values | {name: np.load(stream, allow_pickle=False) for name in array_names}


def _plain(value: object) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"A task returned a {type(value).__name__} inside a JSON value")
