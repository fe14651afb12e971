"""A second process that draws charts and lays the PDF out, while this one does the rest.

It is a new interpreter that runs this module, so it never imports the user's script. It only ever
saves time: work that it has not begun when the result is needed, or that fails there, is done here.
"""

import gc
import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import IO, Any, TypeVar, cast

T = TypeVar("T")


class Press:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.process = process
        self._queue = ThreadPoolExecutor(1)
        self._queue.submit(self._done_there, _warm_up)

    def start(self, work: Callable[[], T]) -> Callable[[], T]:
        """Returns the function that gives the result."""
        future = self._queue.submit(self._done_there, work)
        return lambda: work() if future.cancel() or future.exception() else future.result()

    def share(self, works: Sequence[Callable[[], T]]) -> list[T]:
        """The two processes work through the list from its two ends."""
        results = [self.start(work) for work in reversed(works)]
        return [result() for result in reversed(results)]

    def close(self) -> None:
        self.process.kill()
        self._queue.shutdown(cancel_futures=True)
        with suppress(OSError):  # A request may be left half sent.
            self.process.communicate()

    def _done_there(self, work: Callable[[], T]) -> T:
        request = pickle.dumps(work)
        requests, answers = cast(list[IO[bytes]], [self.process.stdin, self.process.stdout])
        try:
            requests.write(request)
            requests.flush()
            return cast(T, pickle.load(answers))
        except Exception:
            self.process.kill()  # or a later answer could be taken for another's
            raise


@contextmanager
def open_press(formats: Sequence[str], jobs: int | None = None) -> Iterator[Press | None]:
    """None where a second process would not pay. Open it early, to import its libraries."""
    # Once WeasyPrint is imported here, a new process costs about as much as it saves.
    pays = "pdf" in formats and jobs != 1 and _cores() > 1 and "weasyprint" not in sys.modules
    with ExitStack() as stack:
        press = None
        with suppress(OSError):
            if pays and sys.executable and not getattr(sys, "frozen", False):
                # A process that is killed cannot remove the fonts that WeasyPrint unpacks.
                scratch = TemporaryDirectory(prefix="reportgen-", ignore_cleanup_errors=True)
                press = Press(_started(stack.enter_context(scratch)))
                stack.callback(press.close)
        yield press


def _cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)
    return len(allowed(0)) if allowed else os.cpu_count() or 1


def _started(scratch: str) -> "subprocess.Popen[bytes]":
    settings = {
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "TMPDIR": scratch,
        "OPENBLAS_NUM_THREADS": "1",
        "MPLBACKEND": "svg",
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, scratch],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | settings,
    )


def _warm_up() -> None:
    from reportgen.render.warming import warm_up

    warm_up()


def _serve(scratch: str) -> None:
    """It ends with an error at the end of its input, so it does not outlive a killed parent."""
    # The process is short-lived, and most of what it allocates lives to the end.
    gc.disable()
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        while True:
            work: Callable[[], Any] = pickle.load(sys.stdin.buffer)
            answers.write(pickle.dumps(work()))
            answers.flush()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _serve(sys.argv[1])
