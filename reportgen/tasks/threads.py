"""Running tasks on this machine.

Workers are threads: the model libraries and our kernels release the GIL, nothing is imported or
copied twice, and no worker can outlive the process.
"""

import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Any

from pydantic import JsonValue
from threadpoolctl import ThreadpoolController

from reportgen.tasks.results import Result, encode

# Boosting retakes the GIL after every round, and by default waits 5 ms for it each time that
# another thread is running Python.
SWITCH_SECONDS = 0.0002


def run_on_threads(
    task: Callable[[Any, Any], Result],
    shared: object,
    items: Mapping[int, JsonValue],
    finished: Callable[[int, bytes], None],
    *,
    jobs: int,
) -> None:
    """Call `finished(index, encoded result)`, on this thread, as each task ends.

    After a failure or Ctrl-C no further task starts, and those that run are not waited for.
    """
    pools = ThreadpoolController()
    openmp = pools.select(user_api="openmp")

    def run(index: int) -> tuple[int, bytes]:
        # OpenMP's limit is per thread, unlike that of BLAS.
        with openmp.limit(limits=1):
            return index, encode(task(shared, items[index]))

    workers = ThreadPoolExecutor(jobs, "reportgen")
    # Tasks that overlap in `catch_warnings` would otherwise leave their filters behind.
    with pools.limit(limits=1), _quick_switching(), warnings.catch_warnings():
        try:
            for future in as_completed([workers.submit(run, index) for index in items]):
                finished(*future.result())
            workers.shutdown()
        finally:
            workers.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _quick_switching() -> Iterator[None]:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
