"""Open a model's file in another process first, where damage can abort or hang it harmlessly.

This is for formats that native code reads before we can check them.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.models.base import Model
from reportgen.models.options import Options
from reportgen.models.trees import DamageError, require

SECONDS, SECONDS_PER_MB = 60, 1
MEMORY, MEMORY_PER_BYTE = 4 * 2**30, 100


def check_by_trial(path: Path, reader: str) -> None:
    # The child finds the modules that this process finds, and no others.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
    try:
        finished = subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(path.resolve()), reader],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=SECONDS + SECONDS_PER_MB * path.stat().st_size / 2**20,
        )
    except subprocess.TimeoutExpired as error:
        raise DamageError("its library never finishes reading it") from error
    require(finished.returncode == 0, "its library crashes on it")


def _try(path: Path, reader: str) -> None:
    """An ordinary error is left for the parent to meet and to report."""
    from reportgen.models.loading import content_of, reader_named

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        limit = MEMORY + MEMORY_PER_BYTE * path.stat().st_size
        with suppress(ValueError):  # There is a lower limit already.
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    try:
        _use(reader_named(reader).from_bytes(content_of(path), Options()))
    except Exception as error:
        if isinstance(error, MemoryError):
            raise


def _use(model: Model) -> None:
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
    model.library_shap(frame[:1], "tree_path_dependent", None)
    model.fingerprint()
    model.gain()


if __name__ == "__main__":
    _try(Path(sys.argv[1]), sys.argv[2])
