"""Small things that every reader does alike."""

import hashlib
import json
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from reportgen.errors import ConfigError, ReportgenError, check_openmp, suggestion


@contextmanager
def quiet() -> Iterator[None]:
    """Ignore warnings. Unlike `catch_warnings`, it may overlap with itself in other threads."""
    filters: Any = warnings.filters
    ignore_all = ("ignore", None, Warning, None, 0)
    filters.insert(0, ignore_all)
    try:
        yield
    finally:
        with suppress(ValueError):
            filters.remove(ignore_all)


@contextmanager
def library_errors(error_class: type[ReportgenError], cause: str, remedy: str) -> Iterator[None]:
    """Run a library quietly, and turn whatever it raises into one message."""
    try:
        with quiet():
            yield
    except (ReportgenError, MemoryError):
        raise
    except Exception as error:
        check_openmp(error)
        raise error_class(f"{cause}: {first_line(error)}. {remedy}".strip()) from error


def first_line(error: BaseException) -> str:
    """A library's complaint, without its time stamp, source location and stack trace."""
    line = str(error).strip().partition("\n")[0]
    line = re.sub(r"^(\[[\d:]+\] )?\S+\.(cc|cpp|h|cu):\d+: | at /\S+, line \d+ \.$", "", line)
    return line[:300].rstrip(" .:") or type(error).__name__


def check_known(params: Iterable[str], known: Iterable[str], library: str) -> None:
    names = set(known)
    for name in params:
        if name not in names:
            raise ConfigError(
                f"model.params: {library} has no parameter {name!r} that can be set here."
                f"{suggestion(name, sorted(names))} See its documentation for the valid names."
            )


def json_value(value: Any) -> Any:
    """A parameter as JSON, the same in every process."""
    if isinstance(value, np.generic | np.ndarray):
        return json_value(value.tolist())
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(json_value, value), key=str)
    if isinstance(value, list | tuple | range):
        return [json_value(item) for item in value]
    return getattr(value, "__qualname__", type(value).__name__)


def digest(*parts: Any) -> str:
    """A SHA-256 of bytes, arrays of numbers, and values with a stable `repr`."""
    sha = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.tobytes()
        elif not isinstance(part, bytes):
            part = json.dumps(part, sort_keys=True, default=repr).encode()
        sha.update(len(part).to_bytes(8, "little"))
        sha.update(part)
    return sha.hexdigest()
