"""Running independent tasks on workers."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any, TypeVar

from joblib import effective_n_jobs
from pydantic import JsonValue

from reportgen.tasks.cache import Cache, cache_folder
from reportgen.tasks.progress import duration, showing_progress
from reportgen.tasks.results import Result, decode
from reportgen.tasks.threads import run_on_threads

if TYPE_CHECKING:
    from reportgen.tasks.dask import Cluster

__all__ = ["Result", "Runner", "open_runner"]

logger = logging.getLogger(__name__)

Shared = TypeVar("Shared")


@dataclass
class Runner:
    jobs: int = 1
    cache: Cache | None = None
    cluster: "Cluster | None" = None
    progress: bool = False

    def estimate(self, refits: int, seconds_each: float, remark: str) -> None:
        seconds = ceil(refits / self.jobs) * seconds_each
        self.announce(f"{refits} more refits, about {duration(seconds)} unless cached. {remark}")

    def announce(self, message: str) -> None:
        """Print a line where progress goes, if progress is shown."""
        logger.info("%s", message)
        if self.progress:
            print(message, file=sys.stderr)

    def map(
        self,
        label: str,
        task: Callable[[Shared, Any], Result],
        shared: Shared,
        items: Sequence[JsonValue],
        *,
        fingerprint: str | None,
    ) -> list[Result]:
        """`task(shared, item)` for each item, in order. Each task keeps to one thread.

        `task` is a module-level function and `shared` is picklable. `fingerprint` stands for
        `shared` in the cache's keys; None means that the results cannot be cached.
        Every result passes through its encoded form, so it is the same wherever it came from.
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
            advance()

        run = self.cluster.run if self.cluster else partial(run_on_threads, jobs=self.jobs)
        shown = showing_progress(label, len(items), cached)
        with shown if self.progress and items else nullcontext(lambda: None) as advance:
            if pending:
                run(task, shared, pending, finished)
        seconds = time.perf_counter() - started
        logger.info("%s: %d computed, %d cached, %.2f s", label, len(pending), cached, seconds)
        return [results[index] for index in range(len(items))]


@contextmanager
def open_runner(
    *, jobs: int | None, cache: bool, scheduler: str | None, progress: bool
) -> Iterator[Runner]:
    """`jobs` counts as in joblib, by default all cores. A `scheduler` runs the tasks on Dask."""
    runner = Runner(jobs=effective_n_jobs(jobs or -1), progress=progress)
    with ExitStack() as stack:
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
