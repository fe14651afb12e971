"""Running independent tasks on workers."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache as once
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from joblib import effective_n_jobs
from pydantic import JsonValue

from reportgen.tasks.cache import Cache, cache_folder
from reportgen.tasks.progress import Progress, showing
from reportgen.tasks.results import Result, decode
from reportgen.tasks.threads import Workers, working

if TYPE_CHECKING:
    from reportgen.tasks.dask import Cluster

__all__ = ["Result", "Runner", "Start", "open_runner"]

logger = logging.getLogger(__name__)

Shared = TypeVar("Shared")
Found = TypeVar("Found")

_MOST_PIECES = 16  # they only wait for the workers, and for each other


class Start(Protocol):
    def __call__(self, piece: Callable[[], Found], /) -> Callable[[], Found]:
        """Start the piece. Calling what is returned waits for its result."""


@dataclass
class Runner:
    jobs: int = 1
    cache: Cache | None = None
    cluster: "Cluster | None" = None
    progress: Progress = field(default_factory=Progress)
    _workers: Workers | None = None

    def begin(self, stage: str, part_done: float | None = None) -> None:
        logger.info("%s", stage)
        self.progress.begin(stage, part_done)

    @contextmanager
    def side_by_side(self) -> Iterator["Start"]:
        """Yields a way to start a piece of work that calls `map`, while the caller goes on.

        The tasks of all such pieces share the workers. With one job, each piece waits until its
        result is wanted.
        """
        pieces = ThreadPoolExecutor(_MOST_PIECES, "reportgen-piece")
        try:
            # After a failure the stopped workers stay, so that a piece that runs on finds them.
            with working(self.jobs) as self._workers:
                is_alone = self.jobs == 1 and not self.cluster
                yield once if is_alone else lambda piece: pieces.submit(piece).result
                pieces.shutdown()
            self._workers = None
        finally:
            pieces.shutdown(wait=False, cancel_futures=True)

    def map(
        self,
        label: str,
        task: Callable[[Shared, Any], Result],
        shared: Shared,
        items: Sequence[JsonValue],
        *,
        fingerprint: str | None,
        ahead: float = 1.0,
    ) -> list[Result]:
        """`task(shared, item)` for each item, in order. Each task keeps to one thread.

        `task` is a module-level function and `shared` is picklable. `fingerprint` stands for
        `shared` in the cache's keys; None means that the results cannot be cached.
        Every result passes through its encoded form, so it is the same wherever it came from.
        `ahead` counts the tasks that must run one after another, from one of these to the end.
        """
        started = time.perf_counter()
        cache, keys, results = None, [], {}
        if self.cache and fingerprint is not None:
            cache, name = self.cache, f"{task.__module__}.{task.__qualname__}"
            keys = [cache.key(name, fingerprint, item) for item in items]
            results = {i: decode(found) for i, key in enumerate(keys) if (found := cache.get(key))}
        cached = len(results)
        pending = {index: item for index, item in enumerate(items) if index not in results}

        def finished(index: int, content: bytes) -> None:
            if cache:
                cache.put(keys[index], content)
            results[index] = decode(content)
            self.progress.advance(label)

        self.progress.ask(label, len(items), cached)
        if pending and self.cluster:
            self.cluster.run(task, shared, pending, finished)
        elif pending:
            with nullcontext(self._workers) if self._workers else working(self.jobs) as workers:
                workers.run(task, shared, pending, finished, ahead)
        seconds = time.perf_counter() - started
        logger.info("%s: %d computed, %d cached, %.2f s", label, len(pending), cached, seconds)
        return [results[index] for index in range(len(items))]


@contextmanager
def open_runner(
    *, jobs: int | None, cache: bool, scheduler: str | None, progress: bool
) -> Iterator[Runner]:
    """`jobs` counts as in joblib, by default all cores. A `scheduler` runs the tasks on Dask."""
    runner = Runner(jobs=effective_n_jobs(jobs or -1))
    with ExitStack() as stack:
        if progress:
            stack.enter_context(showing(runner.progress))
        if scheduler is not None:
            from reportgen.tasks.dask import connect

            runner.cluster = stack.enter_context(connect(scheduler))
        if cache:
            runner.cache = _user_cache()
        if runner.cache:
            stack.callback(runner.cache.trim)
        yield runner


def _user_cache() -> Cache | None:
    try:
        return Cache(cache_folder())
    except RuntimeError:  # a container's user may have no home folder
        logger.info("There is no cache folder. Set REPORTGEN_CACHE_DIR to have one.")
        return None
