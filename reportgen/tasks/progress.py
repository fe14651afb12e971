"""Showing on stderr how far the tasks are."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[], None]
_SECONDS_BETWEEN_LINES = 5


@contextmanager
def showing_progress(label: str, total: int, cached: int) -> Iterator[Advance]:
    """Yields the function to call after each task that was not cached."""
    if cached == total:
        print(f"{label}: all {total} from the cache", file=sys.stderr)
        yield lambda: None
    elif sys.stderr.isatty():
        with _bar(label, total, cached) as advance:
            yield advance
    else:
        yield _Lines(label, total, cached).advance


@contextmanager
def _bar(label: str, total: int, cached: int) -> Iterator[Advance]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=False,
        speed_estimate_period=3600,  # a refit can outlast the default window of 30 s
    ) as bar:
        row = bar.add_task(label, total=total, completed=cached)
        yield lambda: bar.advance(row)


class _Lines:
    """For a log file: a line at the start, one at the end, and at most one for each tenth."""

    def __init__(self, label: str, total: int, cached: int) -> None:
        self._label, self._total, self._cached = label, total, cached
        self._done = cached
        self._started = time.monotonic()
        self._say(f", {cached} from the cache" if cached else "")

    def advance(self) -> None:
        self._done += 1
        now = time.monotonic()
        if self._done == self._cached + 1:
            # The first task also pays for imports and compilation, so the pace is taken after it.
            self._first_at = self._said_at = now
        if self._done == self._total:
            self._say(f" in {duration(now - self._started)}")
        elif (
            now - self._said_at >= _SECONDS_BETWEEN_LINES
            and self._done - self._said_done >= self._total / 10
        ):
            pace = (now - self._first_at) / (self._done - self._cached - 1)
            left = pace * (self._total - self._done)
            self._say(f", about {duration(left)} left")

    def _say(self, ending: str) -> None:
        print(f"{self._label}: {self._done}/{self._total}{ending}", file=sys.stderr)
        self._said_at, self._said_done = time.monotonic(), self._done


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
