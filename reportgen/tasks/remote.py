"""The part of a task that runs on a Dask worker."""

import json
import pickle
from functools import cached_property
from typing import Any

from threadpoolctl import threadpool_limits

from reportgen.errors import InputError
from reportgen.tasks.environment import environment
from reportgen.tasks.results import encode
from reportgen.versions import MODEL_PACKAGES


class Work:
    """A task function and its shared data. They travel as bytes, opened once on each worker."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Work, (self.pickled,)

    def __sizeof__(self) -> int:
        """Dask plans transfers and memory by this."""
        return len(self.pickled)

    @cached_property
    def opened(self) -> Any:
        return pickle.loads(self.pickled)


def run_item(item: str, *, work: Work, expected: str) -> bytes:
    """`item` and the `expected` environment are JSON."""
    # A worker may have joined, or restarted, since the cluster was checked.
    refuse_other_environment("A Dask worker", environment(), json.loads(expected))
    task, shared = work.opened
    with threadpool_limits(limits=1):
        return encode(task(shared, json.loads(item)))


def refuse_other_environment(worker: str, found: dict[str, str], expected: dict[str, str]) -> None:
    """A model library may be absent: a task that needs it fails, and no other is affected."""
    differences = [
        f"{name} {found.get(name, 'missing')} (here {version})"
        for name, version in expected.items()
        if found.get(name, version if name in MODEL_PACKAGES else None) != version
    ]
    if differences:
        raise InputError(
            f"{worker} has {', '.join(differences)}, so the record would misstate what computed "
            "it. Install the same versions on every worker and restart them, "
            "or build without --scheduler."
        )
