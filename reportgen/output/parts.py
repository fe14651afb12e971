"""An input that is a folder of part files, as Spark, Dask and Arrow write a table."""

import os
from pathlib import Path

from reportgen.output.manifest import hash_bytes, hash_file

_ASIDE = ("_", ".")  # markers, checksums and unfinished work


def parts_of(folder: Path) -> list[Path]:
    """The files that hold its rows, in the order in which they are read."""
    parts = []
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        folders[:] = [name for name in folders if "=" in name or not name.startswith(_ASIDE)]
        parts += [Path(parent, name) for name in names if not name.startswith(_ASIDE)]
    return sorted((part for part in parts if part.stat().st_size), key=Path.as_posix)


def hash_input(path: Path) -> str:
    """Of a file's bytes, or of a folder's parts and their paths, which hold partition values."""
    if not path.is_dir():
        return hash_file(path)
    lines = (f"{hash_file(p)}  {p.relative_to(path).as_posix()}\n" for p in parts_of(path))
    return hash_bytes(os.fsencode("".join(lines)))


def _raise(error: OSError) -> None:
    raise error
