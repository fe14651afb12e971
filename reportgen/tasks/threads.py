"""Running tasks on this machine.

Workers are threads: the model libraries and our kernels release the GIL, nothing is imported or
copied twice, and no worker can outlive the process.
"""

import ctypes
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from joblib import Parallel, delayed
from pydantic import JsonValue
from threadpoolctl import ThreadpoolController

from reportgen.tasks.abandoned import abandon
from reportgen.tasks.results import Result, encode

# Boosting retakes the GIL after every round, and by default waits 5 ms for it each time that
# another thread is running Python.
SWITCH_SECONDS = 0.0002
STOP_SECONDS = 2


class _Stopped(BaseException):
    """Raised inside a task whose result is no longer wanted."""


def run_on_threads(
    task: Callable[[Any, Any], Result],
    shared: object,
    items: Mapping[int, JsonValue],
    finished: Callable[[int, bytes], None],
    *,
    jobs: int,
) -> None:
    """Call `finished(index, encoded result)`, on this thread, as each task ends."""
    pools = ThreadpoolController()
    openmp = pools.select(user_api="openmp")
    running = _Running()

    def run(index: int) -> tuple[int, bytes]:
        # OpenMP's limit is per thread, unlike that of BLAS.
        with running.this_thread(), openmp.limit(limits=1):
            return index, encode(task(shared, items[index]))

    parallel = Parallel(
        n_jobs=min(jobs, len(items)), backend="threading", return_as="generator_unordered"
    )
    # Tasks that overlap in `catch_warnings` would otherwise leave their filters behind.
    with pools.limit(limits=1), _quick_switching(), warnings.catch_warnings():
        outputs = parallel(delayed(run)(index) for index in items)
        try:
            for index, content in outputs:
                finished(index, content)
        finally:
            warnings.simplefilter("ignore")  # joblib remarks on the tasks that are given up
            outputs.close()
            running.stop()


class _Running:
    """The threads that are inside a task."""

    def __init__(self) -> None:
        self._threads: set[threading.Thread] = set()
        self._stopping = False
        self._changed = threading.Condition()

    @contextmanager
    def this_thread(self) -> Iterator[None]:
        try:
            with self._changed:
                if self._stopping:
                    raise _Stopped
                self._threads.add(threading.current_thread())
            yield
        finally:
            with self._changed:
                self._threads.discard(threading.current_thread())
                self._changed.notify()

    def stop(self) -> None:
        """Do for each of them what Ctrl-C does for the main thread, and see them out.

        Left alone they would compute on in a notebook.
        """
        with self._changed:
            self._stopping = True
            self._threads.discard(threading.current_thread())
            for thread in self._threads:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread.ident or 0), ctypes.py_object(_Stopped)
                )
            self._changed.wait_for(lambda: not self._threads, STOP_SECONDS)
            for thread in self._threads:
                abandon(thread)


@contextmanager
def _quick_switching() -> Iterator[None]:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
