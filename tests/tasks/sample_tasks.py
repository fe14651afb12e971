"""Tasks for the runner's tests, in a module that a Dask worker can import."""

import os
import time

import numpy as np

from reportgen.errors import DataError


def square(calls, item):
    calls.append(item)
    if item == "bad":
        raise DataError("a bad item")
    return {"square": item**2}


def cube(calls, item):
    return {"cube": item**3}


def varied(_, item):
    return {
        "matrix": np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)) / 7,
        "nested": {"z": (0.1 + 0.2, np.int64(item), None), "顧客\n": float("inf")},
        "empty": np.zeros((0, 2), bool),
    }


class Stamped:
    """Each unpickled copy has a stamp of its own."""

    def __reduce__(self):
        return os.urandom, (8,)


def whereabouts(stamp, item):
    time.sleep(0.02)
    return {"item": item, "process": os.getpid(), "stamp": stamp.hex()}
