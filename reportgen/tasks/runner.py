"""Running independent tasks on workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, delayed
from pydantic import JsonValue

Shared = TypeVar("Shared")
# Each value is a NumPy array of numbers or a JSON value, so that reading the cache runs no code.
Result = dict[str, Any]


@dataclass
class Runner:
    jobs: int = 1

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
        """
        parallel = Parallel(n_jobs=self.jobs, backend="threading")
        return parallel(delayed(task)(shared, item) for item in items)
