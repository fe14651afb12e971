"""Every use of what LightGBM does not promise to keep."""

import ctypes
from typing import Any

import numpy as np

from reportgen.errors import import_library


def aliases() -> dict[str, list[str]]:
    return import_library("lightgbm").basic._ConfigAliases._get_all_param_aliases()


def loaded_params(booster: Any) -> dict[str, Any]:
    """`params` holds the same, but only in later releases."""
    return booster._get_loaded_param()


def model_text(booster: Any) -> bytes:
    """`Booster.model_to_string` writes a model of over 1 MB twice, so the C API is called."""
    basic = import_library("lightgbm").basic
    size = ctypes.c_int64(1 << 26)
    while True:
        buffer = np.empty(size.value, dtype=np.uint8)  # Untouched pages cost nothing.
        basic._safe_call(
            basic._LIB.LGBM_BoosterSaveModelToString(
                booster._handle,
                *(0, -1, 0),  # From the first round, all rounds, importance by splits.
                ctypes.c_int64(len(buffer)),
                ctypes.byref(size),
                ctypes.c_void_p(buffer.ctypes.data),
            )
        )
        if size.value <= len(buffer):
            return buffer[: size.value - 1].tobytes()
