"""Showing on stderr what a build is doing, how far its tasks are, and how long it has left."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A log is never silent for five seconds, even if a library holds the GIL for a moment.
_SECONDS_BETWEEN_LINES = 4
_TICK_SECONDS = 0.25
_OVERRUN = 0.1  # of the time so far, is expected of stages that take longer than usual


class Progress:
    """The state of a build. Any thread may report to it."""

    def __init__(self) -> None:
        self.stage = "Starting"
        self.noun = "tasks"
        self.seconds_after = 0.0  # that the build takes after its last task
        self._started = time.monotonic()
        self._expected, self._asked, self._done = Counter[str](), Counter[str](), Counter[str]()
        self._ends: list[float] = []  # of the tasks that were computed
        self._stages_end: float | None = None
        self._lock = threading.Lock()

    def begin(self, stage: str, part_done: float | None = None) -> None:
        """`part_done` is the part of all stages' time that usually lies before this one."""
        self.stage, self._stages_end = stage, None
        if part_done:
            self._stages_end = self._started + (time.monotonic() - self._started) / part_done

    def expect(self, label: str, count: int) -> None:
        """About so many tasks will be asked for in all. 0 says that no more will."""
        with self._lock:
            self._expected[label] = count

    def ask(self, label: str, count: int, cached: int) -> None:
        with self._lock:
            self._asked[label] += count
            self._done[label] += cached

    def advance(self, label: str) -> None:
        with self._lock:
            self._done[label] += 1
            self._ends.append(time.monotonic())

    @property
    def counts(self) -> tuple[int, int]:
        """The tasks that are done, and all of them."""
        with self._lock:
            return self._done.total(), (self._expected | self._asked).total()

    def line(self) -> str:
        (done, total), ends, now = self.counts, self._ends, time.monotonic()
        parts = [f"{duration(now - self._started)} so far"]
        if done < total:
            parts.insert(0, f"{done}/{total} {self.noun}")
        lefts = []  # the stages and the tasks run side by side
        if end := self._stages_end:
            lefts.append(max(end - now, _OVERRUN * (now - self._started)))
        # The first task also pays for imports and compilation, so the pace is taken after it.
        if done < total and len(ends) > 1:
            lefts.append((total - done) * (ends[-1] - ends[0]) / (len(ends) - 1))
        elif done < total:
            lefts.clear()
        if lefts:
            parts.append(f"about {duration(max(lefts) + self.seconds_after)} left in all")
        return f"{self.stage}: {', '.join(parts)}"


@contextmanager
def showing(progress: Progress) -> Iterator[None]:
    """A terminal gets one line that changes. A log gets a line every few seconds."""
    ended = threading.Event()
    with (_bar if sys.stderr.isatty() else _lines)(progress) as show:

        def tick() -> None:
            while not ended.wait(_TICK_SECONDS):
                show()

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield
        finally:
            ended.set()
            ticker.join()


@contextmanager
def _bar(progress: Progress) -> Iterator[Callable[[], None]]:
    from rich import progress as rich
    from rich.console import Console

    with rich.Progress(
        rich.BarColumn(bar_width=16),
        rich.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        row = bar.add_task(progress.line(), total=None)

        def show() -> None:
            done, total = progress.counts
            bar.update(row, description=progress.line(), completed=done, total=total or None)
            bar.refresh()

        yield show


@contextmanager
def _lines(progress: Progress) -> Iterator[Callable[[], None]]:
    said_at = time.monotonic() - _SECONDS_BETWEEN_LINES / 2  # the imports came before

    def show() -> None:
        nonlocal said_at
        if time.monotonic() - said_at >= _SECONDS_BETWEEN_LINES:
            print(progress.line(), file=sys.stderr)
            said_at = time.monotonic()

    yield show


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
