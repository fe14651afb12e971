"""Open a model's file in another process first, where damage can abort or hang it harmlessly.

This is for formats that native code reads before we can check them, and for asking a library about
a file that we could not read.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.models.base import Model
from reportgen.models.trees import DamageError

SECONDS, SECONDS_PER_MB = 60, 1
COMPLAINT = "\0complaint:"  # sets it apart from whatever the library prints


class CrashError(DamageError):
    """The child process died, or never ended."""


def check_in_sandbox(path: Path, reader: str) -> None:
    _in_child("reader", path, reader)


def library_complaint(path: Path, library: str) -> str | None:
    """Why a file's own library cannot load it and predict; None if it can."""
    try:
        _, found, complaint = _in_child("library", path, library).rpartition(COMPLAINT)
    except CrashError as error:
        return str(error)
    return complaint.strip() if found else None


def _in_child(job: str, path: Path, module: str) -> str:
    # The child finds the modules that this process finds, and no others.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
    try:
        finished = subprocess.run(
            [sys.executable, "-P", "-m", f"{__name__}_child", job, str(path.resolve()), module],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=SECONDS + SECONDS_PER_MB * path.stat().st_size / 2**20,
        )
    except subprocess.TimeoutExpired as error:
        raise CrashError("its library never finishes reading it") from error
    if finished.returncode:
        raise CrashError("its library crashes on it")
    return finished.stdout.decode(errors="replace")


def use(model: Model) -> None:
    """Do with a model, on random rows, what a review would."""
    random, rows = np.random.default_rng(0), 200
    table = {}
    for column in model.columns:
        if column.kind == "category":
            labels = column.levels or ("0",)
            table[column.name] = pd.Categorical.from_codes(
                random.integers(len(labels), size=rows), labels
            )
        else:
            table[column.name] = random.standard_cauchy(rows)
    frame = pd.DataFrame(table)
    model.raw_predict(frame)
    model.fingerprint()
    if model.has("gain"):
        model.gain()
