"""A reader of Universal Binary JSON, as far as XGBoost writes it. Typed arrays are not copied."""

import re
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


class Records:
    """An array of objects that hold the same typed arrays, such as trees, read key by key.

    Stepping through all objects at once is ten times faster than reading each. It takes their
    likeness on trust, so it is for what XGBoost has just written, and never for a file.
    """

    def __init__(self, content: bytes, at: int) -> None:
        self._content = content
        first, _ = _value(content, at)
        opening = content[at : at + 1 + LENGTH.size + len(next(iter(first)))]
        self._starts = [found.start() for found in re.finditer(re.escape(opening), content)]
        self.end = _value(content, self._starts[-1])[1]
        self._arrays: dict[str, tuple[np.dtype, np.ndarray, np.ndarray]] = {}
        octets, position = np.frombuffer(content, np.uint8), np.array(self._starts) + 1
        for key, value in first.items():
            position = position + LENGTH.size + len(key)
            if isinstance(value, np.ndarray):
                start = position + 1 + TYPED_HEAD.size
                counts = octets[start[:, None] + np.arange(-8, 0)].view(">i8")[:, 0]
                position = start + counts * value.itemsize
                self._arrays[key] = value.dtype, start, position
            elif isinstance(value, int):
                position = position + [1 + NUMBERS[kind].size for kind in octets[position].tolist()]
            else:
                break

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return _value(self._content, self._starts[index])[0]

    def __contains__(self, key: str) -> bool:
        return key in self._arrays

    def lengths(self, key: str) -> np.ndarray:
        dtype, start, end = self._arrays[key]
        return (end - start) // dtype.itemsize

    def joined(self, key: str, count: int | None) -> np.ndarray:
        """The arrays of the first `count` objects, one after another."""
        dtype, start, end = self._arrays[key]
        pieces = map(slice, start[:count].tolist(), end[:count].tolist())
        return np.frombuffer(b"".join(map(self._content.__getitem__, pieces)), dtype)


def loads(content: bytes, *, records: str | None = None) -> Any:
    """The array under the key `records` is read as `Records`."""
    value, end = _value(content, 0, records)
    require(end == len(content), "it goes on after the model ends")
    return value


def _value(content: bytes, at: int, records: str | None = None) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    marker = content[at]
    at += 1
    if marker == ARRAY:
        return _typed_array(content, at) if content[at] == TYPED else _array(content, at)
    if marker == STRING:
        return _string(content, at)
    if marker == OBJECT:
        return _object(content, at, records)
    if marker in NUMBERS:
        return NUMBERS[marker].unpack_from(content, at)[0], at + NUMBERS[marker].size
    return CONSTANTS[marker], at


def _object(content: bytes, at: int, records: str | None) -> tuple[dict[str, Any], int]:
    members: dict[str, Any] = {}
    while content[at] != OBJECT_END:
        key, at = _string(content, at)
        if key == records and content[at] == ARRAY and LENGTH.unpack_from(content, at + 2)[1]:
            members[key] = Records(content, at + 2 + LENGTH.size)
            at = members[key].end
        else:
            members[key], at = _value(content, at, records)
    return members, at + 1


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
