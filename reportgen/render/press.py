"""Laying the PDF out on an idle core, while this process does the rest."""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass
class Press:
    """Takes one piece of work. Without a process, the work is done here when it is needed."""

    process: "subprocess.Popen[bytes] | None" = None

    def start(self, work: Callable[[], T]) -> Callable[[], T]:
        """`work` must pickle. Returns the function that waits for its result."""
        process = self.process
        if not (process and process.stdin and (answer := process.stdout)):
            return work
        with suppress(OSError), process.stdin:
            process.stdin.write(pickle.dumps(work))

        def result() -> T:
            content = answer.read()
            # Work that failed there is repeated here, where its error can be raised.
            return work() if process.wait() else pickle.loads(content)

        return result


@contextmanager
def open_press(formats: Sequence[str], jobs: int | None = None) -> Iterator[Press]:
    """Open it early: its process imports WeasyPrint meanwhile."""
    is_idle_core = jobs != 1 and (os.cpu_count() or 1) > 1
    # Once WeasyPrint is imported here, a new process costs about as much as it saves.
    if not ("pdf" in formats and is_idle_core) or "weasyprint" in sys.modules:
        yield Press()
        return
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    ) as process:
        try:
            yield Press(process)
        finally:
            process.kill()


def _serve() -> None:
    # The process is short-lived, and nearly all that it allocates lives to the end.
    gc.disable()
    from reportgen.render.pdf import warm_up

    warm_up()
    pickle.dump(pickle.load(sys.stdin.buffer)(), sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve()
