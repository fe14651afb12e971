"""Running tasks on a Dask cluster."""

import hashlib
import json
import logging
import queue
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from pydantic import JsonValue

from reportgen.errors import BuildError, InputError, import_extra
from reportgen.tasks.environment import environment
from reportgen.tasks.remote import Work, refuse_other_environment, run_item
from reportgen.tasks.results import Result

CONNECT_SECONDS = 10
WORKER_SECONDS = 30
_POLL_SECONDS = 0.5
_OR_LOCALLY = "or build without --scheduler."


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    """Raises unless the scheduler answers and has workers, all with our own versions."""
    distributed = import_extra("distributed", "dask")
    # Dask would read an empty address as a wish for a new cluster.
    if not address.strip():
        raise InputError("--scheduler is empty. Give an address such as tcp://HOST:8786.")
    with _quiet_dask():
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"--scheduler {address!r} is not valid ({error}). "
                "Give an address such as tcp://HOST:8786."
            ) from error
        except OSError as error:
            raise BuildError(
                f"No Dask scheduler answers at {address}. "
                f"Check the address, start `dask scheduler` there, {_OR_LOCALLY}"
            ) from error
        try:
            cluster = Cluster(client, address)
            cluster.check()
            yield cluster
        finally:
            client.close()


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        self._environment = environment()
        self._sent: dict[bytes, Any] = {}

    def check(self) -> None:
        # `environment` travels by name. Bytecode would crash a worker with another Python.
        with self._explaining_failure():
            try:
                self._client.run_on_scheduler(environment)  # it has to unpickle our tasks
            except ImportError as error:
                raise _cannot_run(f"scheduler at {self._address}", error) from error
            self._wait_for_a_worker()
            reports = self._client.run(environment, on_error="return")
        for worker, found in sorted(reports.items()):
            if isinstance(found, dict):
                refuse_other_environment(f"The Dask worker {worker}", found, self._environment)
            elif not isinstance(found, OSError):  # one that has just died runs nothing
                raise _cannot_run(f"worker {worker}", found)

    def run(
        self,
        task: Callable[[Any, Any], Result],
        shared: object,
        items: Mapping[int, JsonValue],
        finished: Callable[[int, bytes], None],
    ) -> None:
        """Call `finished(index, encoded result)`, on this thread, as each task ends."""
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        with self._explaining_failure():
            work = self._send(task, shared)
            # As text, since Dask would search a list or a table for the names of its own tasks.
            texts = [json.dumps(item) for item in items.values()]
            futures = self._client.map(
                run_item, texts, work=work, expected=json.dumps(self._environment), pure=False
            )
            indices = {future.key: index for future, index in zip(futures, items, strict=True)}
            for future in futures:
                future.add_done_callback(ended.put)
            for _ in futures:
                future = self._next(ended)
                finished(indices[future.key], self._result(future))
                future.release()

    def _send(self, task: Callable[[Any, Any], Result], shared: object) -> Any:
        """As a task rather than scattered, so that the scheduler can replace it if workers die."""
        import cloudpickle

        pickled = cloudpickle.dumps((task, shared))
        digest = hashlib.sha256(pickled).digest()
        if digest not in self._sent:
            self._sent[digest] = self._client.submit(Work, pickled, key=f"work-{uuid.uuid4().hex}")
        return self._sent[digest]

    def _next(self, ended: "queue.SimpleQueue[Any]") -> Any:
        while True:
            try:
                return ended.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                self._wait_for_a_worker()

    def _result(self, future: Any) -> bytes:
        """A result that died with its worker is computed again, which needs a worker."""
        while True:
            try:
                return future.result(timeout=WORKER_SECONDS)
            except TimeoutError:
                if future.status == "error":
                    raise
                self._wait_for_a_worker()

    def _wait_for_a_worker(self) -> None:
        deadline = time.monotonic() + WORKER_SECONDS
        while True:
            if self._client.status != "running":
                raise ConnectionError
            if self._client.nthreads():
                return
            if time.monotonic() > deadline:
                raise BuildError(
                    f"The Dask scheduler at {self._address} has had no workers for "
                    f"{WORKER_SECONDS} s. Run `dask worker {self._address}`, {_OR_LOCALLY}"
                )
            time.sleep(_POLL_SECONDS)

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker as error:
            raise BuildError(
                f"Workers of {self._address} died one after another on the same task, most likely "
                f"for lack of memory. Give each more memory or fewer threads, {_OR_LOCALLY}"
            ) from error
        except (OSError, CancelledError) as error:
            raise BuildError(
                f"The Dask scheduler at {self._address} was lost, or cancelled the tasks. "
                "Build again: finished tasks are in the cache, unless it is off."
            ) from error


def _cannot_run(who: str, error: Exception) -> InputError:
    return InputError(
        f"The Dask {who} cannot run reportgen ({error}). "
        f"Install it on the scheduler and every worker and restart them, {_OR_LOCALLY}"
    )


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """We say in one message what Dask would say in warnings, logs and tracebacks."""
    with warnings.catch_warnings(), ExitStack() as restore:
        warnings.filterwarnings("ignore", module="distributed")
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            restore.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL + 1)
        yield
