"""Changing several files of a folder in one step, so that no kill leaves some old and some new.

A file system changes only one name atomically, so for a moment all the names go through one:

1. Copies of the old files and the new files are staged in `old` and `new` in a work folder,
   where the link `current` points to `old`.
2. Each file is replaced by a link to its name under `current`. Readers see no change.
3. `current` is pointed to `new`. This one rename changes every file.
4. Each link is replaced by the file that it leads to, or removed if there is none.

Step 4 is also how a failed swap is undone and a killed one is tidied up. The folder itself is
never renamed, so it may be a working directory or a mount point, and other files stay as they are.
"""

import errno
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

WORK = ".reportgen-swap"

# For each name: its content, a file to copy, or None to remove it.
Changes = Mapping[str, bytes | Path | None]

# How FAT, some network shares and Windows without developer mode refuse a symbolic link.
_NO_LINKS = (errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP)


def swap(folder: Path, changes: Changes) -> None:
    """Make all of the changes, or none. The caller holds the folder's lock."""
    work = folder / WORK
    try:
        _stage(folder, changes)
        if not _start_pointer(work):
            _rename_in_turn(folder, changes)
            return
        for name in changes:
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            _link(path, _route(folder, name), work)
        _link(work / "current", Path("new"), work)
        settle(folder)
    finally:
        # Again, so that Ctrl-C during the last step leaves no link either.
        settle(folder)


def settle(folder: Path) -> None:
    """Turn what a swap has left into ordinary files, without changing what readers see."""
    work = folder / WORK
    if not work.is_dir():
        return
    for name in sorted({*_names_in(work / "old"), *_names_in(work / "new")}):
        path, shown = folder / name, work / "current" / name
        if path.is_symlink() and WORK in path.readlink().parts:
            if shown.exists():
                shown.replace(path)
            else:
                path.unlink()
        _remove_empty_parents(folder, name)
    shutil.rmtree(work)


def _stage(folder: Path, changes: Changes) -> None:
    work = folder / WORK
    (work / "old").mkdir(parents=True)
    for name, content in changes.items():
        path, old, new = folder / name, work / "old" / name, work / "new" / name
        if path.exists():
            _copy(path, old)
        if isinstance(content, Path):
            _copy(content, new)
        elif content is not None:
            _write(new, content)
            with suppress(OSError):  # there may be no earlier file
                shutil.copymode(path, new)  # a report that was made private stays private


def _copy(source: Path, path: Path) -> None:
    _write(path, source.read_bytes())
    with suppress(OSError):  # some shares keep neither modes nor times
        shutil.copystat(source, path)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # a full disk or quota may only show here


def _start_pointer(work: Path) -> bool:
    """False where links cannot be made, or, as on Windows, replaced in one step."""
    try:
        for _ in range(2):
            _link(work / "current", Path("old"), work)
    except OSError as error:
        if error.errno in _NO_LINKS:
            return False
        raise
    return True


def _link(path: Path, target: Path, work: Path) -> None:
    (work / "link").symlink_to(target)
    (work / "link").replace(path)


def _route(folder: Path, name: str) -> Path:
    """Relative, so that a folder left by a killed build can be moved or mounted elsewhere."""
    shown = folder.resolve() / WORK / "current" / name
    return Path(os.path.relpath(shown, (folder / name).parent.resolve()))


def _rename_in_turn(folder: Path, changes: Changes) -> None:
    for name, content in changes.items():
        path = folder / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            (folder / WORK / "new" / name).replace(path)


def _names_in(folder: Path) -> Iterable[Path]:
    return (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def _remove_empty_parents(folder: Path, name: Path) -> None:
    with suppress(OSError):
        for parent in name.parents[:-1]:
            (folder / parent).rmdir()
