"""A reader of Universal Binary JSON, as far as XGBoost writes it. Typed arrays are not copied."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from reportgen.models.trees import DamageError, require

NUMBERS: Mapping[int, struct.Struct] = {
    ord(marker): struct.Struct(f">{code}")
    for marker, code in zip("iUuIlmLMdD", "bBHhiIqQfd", strict=True)
}
DTYPES: Mapping[int, np.dtype] = {marker: np.dtype(form.format) for marker, form in NUMBERS.items()}
CONSTANTS: Mapping[int, Any] = {ord("T"): True, ord("F"): False, ord("Z"): None}
OBJECT, OBJECT_END, ARRAY, STRING, TYPED, COUNTED, INT64 = b"{}[S$#L"
# XGBoost writes every length as a marked int64.
LENGTH = struct.Struct(">BQ")
TYPED_HEAD = struct.Struct(">xBBBQ")


def loads(content: bytes) -> Any:
    value, end = _value(content, 0)
    require(end == len(content), "it goes on after the model ends")
    return value


def _value(content: bytes, at: int) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    marker = content[at]
    at += 1
    if marker == ARRAY:
        return _typed_array(content, at) if content[at] == TYPED else _array(content, at)
    if marker == STRING:
        return _string(content, at)
    if marker == OBJECT:
        members = {}
        while content[at] != OBJECT_END:
            key, at = _string(content, at)
            members[key], at = _value(content, at)
        return members, at + 1
    if marker in NUMBERS:
        return NUMBERS[marker].unpack_from(content, at)[0], at + NUMBERS[marker].size
    return CONSTANTS[marker], at


def _string(content: bytes, at: int) -> tuple[str, int]:
    marker, size = LENGTH.unpack_from(content, at)
    end = at + LENGTH.size + size
    if marker != INT64 or end > len(content):
        raise DamageError("a length is garbled, or the file is cut short")
    return content[end - size : end].decode(), end


def _typed_array(content: bytes, at: int) -> tuple[np.ndarray, int]:
    kind, counted, marker, count = TYPED_HEAD.unpack_from(content, at)
    at += TYPED_HEAD.size
    end = at + count * DTYPES[kind].itemsize
    if counted != COUNTED or marker != INT64 or end > len(content):
        raise DamageError("a length is garbled, or the file is cut short")
    return np.frombuffer(content, DTYPES[kind], count, at), end


def _array(content: bytes, at: int) -> tuple[list[Any], int]:
    marker, count = LENGTH.unpack_from(content, at + 1)
    require(content[at] == COUNTED and marker == INT64, "a length is garbled")
    at += 1 + LENGTH.size
    items = []
    for _ in range(count):
        item, at = _value(content, at)
        items.append(item)
    return items, at
