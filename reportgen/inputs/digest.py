"""A hash of the values read from a file, and paths that are safe to print."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.inputs.names import fold, name_key
from reportgen.inputs.table import spell


def content_sha256(
    frame: pd.DataFrame, others: Mapping[str, np.ndarray | pd.Categorical | None]
) -> str:
    """A hash of values, whatever the order of columns and levels or the spelling of names."""
    digest = hashlib.sha256()
    named = sorted(((name_key(name), frame[name]) for name in frame), key=lambda pair: pair[0])
    for name, values in [*named, *others.items()]:
        if values is None:
            continue
        digest.update(f"{name}\0{len(values)}\0".encode(errors="replace"))
        if isinstance(values.dtype, pd.CategoricalDtype):
            codes, labels = pd.factorize(values)  # numbered as they first occur
            digest.update("\0".join(fold(spell(x)) for x in labels).encode(errors="replace"))
            digest.update(codes.astype("<i4"))
        else:
            numbers = np.asarray(values, dtype="<f8") + 0.0  # -0.0 becomes 0.0
            numbers[np.isnan(numbers)] = np.nan  # of which there are many bit patterns
            digest.update(numbers)
    return digest.hexdigest()


def printable_path(given: str, folder: Path) -> str:
    """A path relative to the config's `folder`, or else the file's name alone."""
    path = Path(given).expanduser()
    if path.is_absolute():
        for root in (Path(os.path.normpath(folder.absolute())), folder.resolve()):
            if path.is_relative_to(root):
                path = path.relative_to(root)
                break
    # From above the home folder, even a relative path passes through the user's name.
    folders = set(path.parts[:-1])
    in_a_home = Path.home().name in folders or (".." in folders and folders & {"home", "Users"})
    return path.name if path.is_absolute() or in_a_home else path.as_posix()
