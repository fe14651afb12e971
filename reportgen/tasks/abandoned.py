"""Threads that were told to stop but are inside one long native call, such as a CatBoost fit.

An interpreter that shuts down around such a thread unloads the library under it, and crashes.
"""

import atexit
import os
import sys
import threading

_NAME = "reportgen: abandoned task"


def abandon(thread: threading.Thread) -> None:
    """Carry on without the thread, but have the interpreter wait for it before shutting down."""
    thread.name = _NAME
    atexit.register(thread.join)


def exit_promptly(code: int) -> None:
    """End the process. If it would have to wait for such a thread, skip the shutdown."""
    if any(thread.name == _NAME for thread in threading.enumerate()):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)
    sys.exit(code)
