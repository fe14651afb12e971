"""Running tasks on this machine.

Workers are threads: the model libraries and our kernels release the GIL, nothing is imported or
copied twice, and no worker can outlive the process.
"""

import itertools
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from queue import PriorityQueue, SimpleQueue
from typing import Any

from pydantic import JsonValue
from threadpoolctl import ThreadpoolController

from reportgen.tasks.results import Result, encode

# Boosting retakes the GIL after every round, and by default waits 5 ms for it each time that
# another thread is running Python.
SWITCH_SECONDS = 0.0002


class Workers:
    """One queue for the tasks of all callers, so that no core idles while any task waits."""

    def __init__(self, jobs: int, openmp: ThreadpoolController) -> None:
        self._pool, self._openmp = ThreadPoolExecutor(jobs, "reportgen"), openmp
        self._waiting: PriorityQueue[tuple[float, int, Callable[[], None]]] = PriorityQueue()
        self._arrivals = itertools.count()
        self._callers: list[SimpleQueue[Any]] = []
        self._cause: BaseException | None = None  # of stopping

    def run(
        self,
        task: Callable[[Any, Any], Result],
        shared: object,
        items: Mapping[int, JsonValue],
        finished: Callable[[int, bytes], None],
        ahead: float,
    ) -> None:
        """Call `finished(index, encoded result)`, on this thread, as each task ends.

        Of all waiting tasks, those with the most work `ahead` of them start first.
        """
        ended: SimpleQueue[tuple[int, bytes] | BaseException] = SimpleQueue()
        self._callers.append(ended)
        if self._cause:
            raise self._cause

        def call_of(index: int) -> Callable[[], None]:
            def call() -> None:
                try:
                    # OpenMP's limit is per thread, unlike that of BLAS.
                    with self._openmp.limit(limits=1):
                        ended.put((index, encode(task(shared, items[index]))))
                except BaseException as error:
                    self.stop(error)

            return call

        for index in items:
            self._waiting.put((-ahead, next(self._arrivals), call_of(index)))
            self._pool.submit(self._run_first)
        for _ in items:
            if isinstance(outcome := ended.get(), BaseException):
                raise outcome
            finished(*outcome)

    def _run_first(self) -> None:
        call = self._waiting.get()[2]
        if not self._cause:
            call()

    def stop(self, cause: BaseException) -> None:
        """No further task starts, and every caller that waits gets the `cause`."""
        self._cause = self._cause or cause
        for caller in self._callers:
            caller.put(self._cause)

    def close(self, *, wait: bool) -> None:
        self.stop(CancelledError())
        self._pool.shutdown(wait=wait)


@contextmanager
def working(jobs: int) -> Iterator[Workers]:
    """After a failure or Ctrl-C no further task starts, and those that run are not waited for."""
    pools = ThreadpoolController()
    workers = Workers(jobs, pools.select(user_api="openmp"))
    with pools.limit(limits=1), _quick_switching(), _shared_warnings():
        try:
            yield workers
            workers.close(wait=True)
        finally:
            workers.close(wait=False)


@contextmanager
def _shared_warnings() -> Iterator[None]:
    """Tasks that overlap in `catch_warnings` leave each other's filters behind, or none at all.

    scikit-learn, which enters it for every tree, then complains of that for every tree.
    """
    with warnings.catch_warnings():
        show = warnings.showwarning

        def unless_of_filters(message: Warning | str, *where: Any, **more: Any) -> None:
            if "sklearn.utils.parallel.delayed" not in str(message):
                show(message, *where, **more)

        warnings.showwarning = unless_of_filters
        yield


@contextmanager
def _quick_switching() -> Iterator[None]:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
