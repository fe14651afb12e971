"""How the kernels are compiled and cached."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba

from reportgen.engine.spans import as_spans
from reportgen.errors import InputError

# Kernels allocate nothing, so they do without reference counts, which are slow to run and compile.
_compiler = partial(cast(Any, numba.njit), error_model="numpy", _nrt=False, no_cfunc_wrapper=True)

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_DIGEST = sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It sees arrays as spans, and releases the GIL.

    Branches on an argument being None are compiled away, which gives the kernel two variants.
    """

    @cache
    def compiled(absent: int) -> Any:
        """One cache file for each variant: processes that share one can mix up its entries."""
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            raise InputError(
                "NUMBA_DISABLE_JIT is set, but reportgen's SHAP engine is made of vector "
                "instructions that exist only when compiled. Run with NUMBA_DISABLE_JIT=0."
            )
        variant = FunctionType(function.__code__, function.__globals__)
        # numba checks only the kernel's own file, so the name must stand for its callees.
        variant.__qualname__ += f"_{absent}_{_DIGEST}"
        dispatcher = _compiler(nogil=True)(variant)
        # numba tries the install folder, then the user's cache; it raises if both are read-only.
        with suppress(RuntimeError):
            dispatcher.enable_caching()
        return dispatcher

    def call(*arguments: Any) -> None:
        compiled(sum(argument is None for argument in arguments))(*map(as_spans, arguments))

    return call


def step(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return _compiler(no_cpython_wrapper=True, forceinline=True)(function)
