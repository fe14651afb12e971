"""Running what a user's template or logo steers in another process, with limits.

Jinja's sandbox bounds what a template can reach, but not how long it runs or what it allocates.
"""

import math
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from reportgen.errors import ConfigError, ReportgenError

MEMORY_GB = 2
# The limit is on processor time. The clock is for Windows, which has no such limit.
CLOCK_FACTOR = 12

T = TypeVar("T")


def within_limits(work: Callable[[], T], seconds: int, culprit: str) -> T:
    """The result of `work`, which must pickle. `culprit` names what to correct."""
    try:
        finished = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((work, seconds)),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
            timeout=CLOCK_FACTOR * seconds,
        )
    except subprocess.TimeoutExpired:
        finished = None
    if finished is None or finished.returncode:
        raise ConfigError(
            f"Rendering with {culprit} was stopped: it took over {seconds} s, or over "
            f"{MEMORY_GB} GB of memory. Look there for a loop or a size without end."
        )
    result, error = pickle.loads(finished.stdout)
    if isinstance(error, ReportgenError):
        raise error
    if error:
        raise ConfigError(f"Rendering with {culprit} failed: {error}.")
    return result


def _limit(seconds: int) -> None:
    if sys.platform != "win32":
        import resource

        limits = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_CPU: math.ceil(time.process_time()) + seconds,
            resource.RLIMIT_DATA: MEMORY_GB * 2**30,
        }
        for kind, limit in limits.items():
            with suppress(ValueError):  # There is a lower limit already.
                resource.setrlimit(kind, (limit, limit))


def _serve() -> None:
    work, seconds = pickle.load(sys.stdin.buffer)
    _limit(seconds)
    answer: tuple[object, ReportgenError | str | None]
    try:
        answer = work(), None
    except MemoryError:
        raise
    except Exception as error:
        answer = None, error if isinstance(error, ReportgenError) else str(error) or repr(error)
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
