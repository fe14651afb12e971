"""How the kernels are compiled and cached."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

import numba

from reportgen.engine.spans import as_spans

# Kernels allocate nothing, so they do without reference counts, which are slow to run and compile.
_compiler = partial(cast(Any, numba.njit), error_model="numpy", _nrt=False, no_cfunc_wrapper=True)

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_DIGEST = sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It sees arrays as spans, and releases the GIL."""
    # numba checks only the kernel's own file, so the cache's name must stand for its callees.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = _compiler(nogil=True)(function)
    # numba tries the install folder, then the user's cache; it raises if both are read-only.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return lambda *arguments: compiled(*map(as_spans, arguments))


def step(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return _compiler(no_cpython_wrapper=True, forceinline=True)(function)
