"""What the child process of `sandbox` does with a model's file."""

import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from reportgen.models.file_formats import content_of, format_of
from reportgen.models.loading import read_content
from reportgen.models.options import Supplement
from reportgen.models.plumbing import first_line
from reportgen.models.predicting.boosters import load_natively
from reportgen.models.sandbox import COMPLAINT, use

MEMORY, MEMORY_PER_BYTE = 4 * 2**30, 100


def _try(job: str, path: Path, module: str) -> None:
    """An ordinary error of a reader is left for the parent to meet and to report."""
    content = content_of(path)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        limit = MEMORY + MEMORY_PER_BYTE * len(content)
        with suppress(ValueError):  # There is a lower limit already.
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    try:
        if job == "library":
            _predict_natively(content, module)
        else:
            use(read_content(content, format_of(content), Supplement()))
    except MemoryError:
        raise
    except Exception as error:
        sys.stdout.buffer.write(f"{COMPLAINT}{first_line(error)}".encode(errors="replace"))


def _predict_natively(content: bytes, name: str) -> None:
    booster = load_natively(content, name)
    if name == "lightgbm":
        booster.predict(np.zeros((1, booster.num_feature())))
    elif name == "xgboost":
        booster.inplace_predict(np.zeros((1, booster.num_features())), validate_features=False)


if __name__ == "__main__":
    _try(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
