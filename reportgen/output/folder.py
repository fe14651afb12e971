"""Putting a report into its output folder: whole or not at all, and with nothing lost."""

import errno
import itertools
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from reportgen.errors import BuildError, InputError, RecordError
from reportgen.output.loading import load_unchecked
from reportgen.output.manifest import (
    HISTORY,
    HTML,
    LOG,
    MANIFEST,
    NOT_TO_FORWARD,
    PDF,
    REASONS,
    RECORD,
    ROWS,
    Manifest,
    hash_bytes,
    read_manifest,
)
from reportgen.output.swap import Changes, settle, swap
from reportgen.record.schema import Bundle
from reportgen.terms import Format

LOCK = ".reportgen-lock"
LOCK_SECONDS = 60


@dataclass
class _Earlier:
    """The report that the folder already holds."""

    manifest: Manifest
    files: dict[str, bytes]

    def is_of(self, record_json: bytes) -> bool:
        listed = self.manifest.files.get(RECORD)
        if listed is None:
            return self.files.get(RECORD) == record_json
        return listed == hash_bytes(record_json)

    def is_edited(self, name: str) -> bool:
        if name == MANIFEST:
            return self.files[name] != self.manifest.to_json()
        return name != LOG and self.manifest.files[name] != hash_bytes(self.files[name])


def check_writable(folder: Path, formats: Iterable[Format] = (), also: Iterable[str] = ()) -> None:
    """Raise now what `publish` would raise after all the work."""
    with _explaining_failure(folder):
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(f"{nearest} is not a folder. Choose another output folder.")
        tempfile.TemporaryFile(dir=nearest).close()
        names = [RECORD, MANIFEST, *also, *({"html": HTML, "pdf": PDF}[kind] for kind in formats)]
        with _to_ourselves(folder) if (folder / LOCK).exists() else nullcontext():
            earlier = _earlier_report(folder, ())
            _refuse_foreign(folder, set(names) - set(earlier.files if earlier else ()))


def publish(folder: Path, record: Bundle, files: Mapping[str, bytes]) -> None:
    """Make `files`, named by relative path, the folder's report.

    An earlier report of another record, or one with an edited file that would be replaced, is
    kept under `history/`. Files of the same record that are not among `files` stay.
    """
    with _explaining_failure(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _to_ourselves(folder):
            swap(folder, _changes(folder, record, dict(files)))


@contextmanager
def _to_ourselves(folder: Path) -> Iterator[None]:
    with FileLock(folder / LOCK, timeout=LOCK_SECONDS):
        settle(folder)
        yield


def _changes(folder: Path, record: Bundle, files: dict[str, bytes]) -> Changes:
    earlier = _earlier_report(folder, files)
    present = earlier.files if earlier else {}
    if LOG not in present and os.path.lexists(folder / LOG):
        files.pop(LOG, None)  # timings are not worth refusing a finished build for

    kept = _still_valid(earlier, record, files) if earlier else {}
    hashes = kept | {
        name: None if name == LOG else hash_bytes(content) for name, content in files.items()
    }
    files[MANIFEST] = Manifest(
        record_id=record.id,
        created=record.created,
        files=dict(sorted(hashes.items())),
        not_to_forward=[name for name in NOT_TO_FORWARD if name in hashes],
    ).to_json()

    changes: dict[str, bytes | Path | None] = {name: None for name in present if name not in kept}
    for name, content in files.items():
        changes[name] = content
        if _holds(folder / name, content):
            del changes[name]
    # History comes first, for a file system on which the names have to change in turn.
    if earlier and _would_lose(earlier, files[RECORD], changes):
        changes = {**_history_entry(folder, earlier), **changes}
    _refuse_foreign(folder, [name for name in changes if name not in present])
    return changes


def _earlier_report(folder: Path, about_to_write: Iterable[str]) -> _Earlier | None:
    manifest = read_manifest(folder) or _stand_in_manifest(folder, about_to_write)
    if manifest is None:
        return None
    paths = {name: folder / name for name in (*manifest.files, MANIFEST)}
    ordinary = {name: path for name, path in paths.items() if _is_ordinary(path)}
    return _Earlier(manifest, {name: path.read_bytes() for name, path in ordinary.items()})


def _stand_in_manifest(folder: Path, about_to_write: Iterable[str]) -> Manifest | None:
    """For a report that was copied without its manifest: every file of it may have been edited."""
    try:
        record = load_unchecked(folder / RECORD)
    except RecordError:
        return None
    names = {RECORD, HTML, PDF, ROWS, *about_to_write} - {LOG}
    if getattr(record.study, "reasons", None):
        names.add(REASONS)
    return Manifest(record_id=record.id, created=record.created, files=dict.fromkeys(names))


def _still_valid(
    earlier: _Earlier, record: Bundle, files: Mapping[str, bytes]
) -> dict[str, str | None]:
    """The hashes of the earlier files that also belong to the report of `record`."""
    if earlier.manifest.record_id != record.id:
        return {}
    hashes = {
        name: None if name == LOG else listed or hash_bytes(earlier.files[name])
        for name, listed in earlier.manifest.files.items()
        if name in earlier.files
    }
    if earlier.is_of(files[RECORD]):
        return hashes
    # The same results in another language or under another title: only wordless files hold.
    return {name: hashes[name] for name in (*NOT_TO_FORWARD, LOG) if name in hashes}


def _would_lose(earlier: _Earlier, record_json: bytes, changed: Iterable[str]) -> bool:
    """Whether anything goes that cannot be rendered again from the new record."""
    going = [name for name in changed if name in earlier.files]
    return not earlier.is_of(record_json) or any(map(earlier.is_edited, going))


def _history_entry(folder: Path, earlier: _Earlier) -> dict[str, Path]:
    """The files to add under `history/`; none if it already has this very report."""
    stem = re.sub(r"[^\w-]", "", f"{earlier.manifest.created}-{earlier.manifest.record_id}")
    entries = (f"{HISTORY}/{stem}" + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
    while os.path.lexists(folder / (entry := next(entries))):
        if all(
            _holds(folder / entry / name, content)
            for name, content in earlier.files.items()
            if name != LOG
        ):
            return {}
    return {f"{entry}/{name}": folder / name for name in earlier.files}


def _refuse_foreign(folder: Path, names: Iterable[str]) -> None:
    for name in sorted(names):
        parents = (folder / parent for parent in Path(name).parents)
        for path in (folder / name, *(parent for parent in parents if not parent.is_dir())):
            if os.path.lexists(path):
                raise InputError(
                    f"{path} is in the way, and reportgen did not write it. "
                    "Move it, or choose another output folder."
                )


def _is_ordinary(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


@contextmanager
def _explaining_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except Timeout as error:
        raise BuildError(
            f"Another build has been writing into {folder} for over {LOCK_SECONDS} s. "
            "Let it end, or choose another output folder."
        ) from error
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space" if is_full else "Make it writable"
        raise BuildError(
            f"Cannot write into {folder}: {error.strerror}. "
            f"{remedy}, or choose another output folder."
        ) from error
