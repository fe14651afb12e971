"""Finished tasks, kept on disk. A cache that cannot be read or written only costs time."""

import hashlib
import json
import logging
import os
import platform
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import JsonValue

from reportgen.tasks.environment import environment

logger = logging.getLogger(__name__)

MAX_BYTES = 1_000_000_000
_CHECKSUM_BYTES = 32
_BLOCK_BYTES = 4096
# An entry, or the unfinished file of a killed build. Nothing else is ever deleted.
_OWN_NAME = re.compile(r"[0-9a-f]{64}\.task(\w{8})?")


def cache_folder() -> Path:
    chosen = os.environ.get("REPORTGEN_CACHE_DIR")
    return (Path(chosen).expanduser() if chosen else user_cache_path("reportgen", False)) / "tasks"


class Cache:
    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        self._environment = [environment(), sys.platform, platform.machine()]

    def key(self, task: str, fingerprint: str, item: JsonValue) -> str:
        everything = json.dumps([self._environment, task, fingerprint, item])
        return hashlib.sha256(everything.encode()).hexdigest()

    def get(self, key: str) -> bytes | None:
        path = self._path(key)
        try:
            entry = path.read_bytes()
        except OSError:
            return None
        content = entry[_CHECKSUM_BYTES:]
        if entry[:_CHECKSUM_BYTES] != _checksum(key, content):
            logger.info("A damaged cache entry is computed again: %s", path.name)
            return None
        with suppress(OSError):
            os.utime(path)  # marks it as used, for `trim`
        return content

    def put(self, key: str, content: bytes) -> None:
        path = self._path(key)
        try:
            # Results derive from the user's rows, so only the user may read them.
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, unfinished = tempfile.mkstemp(prefix=path.name, dir=self._folder)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(_checksum(key, content) + content)
                Path(unfinished).replace(path)
            finally:
                Path(unfinished).unlink(missing_ok=True)
        except OSError as error:
            logger.info("A result could not be cached: %s", error.strerror)

    def trim(self) -> None:
        """Delete the entries that were used longest ago, until the rest fit."""
        entries = []
        with suppress(OSError):
            for path in self._folder.iterdir():
                with suppress(OSError):  # another build may be trimming too
                    if _OWN_NAME.fullmatch(path.name):
                        status = path.stat()
                        entries.append((status.st_mtime, max(status.st_size, _BLOCK_BYTES), path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            total += size
            if total > self._max_bytes:
                with suppress(OSError):
                    path.unlink()

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.task"


def _checksum(key: str, content: bytes) -> bytes:
    """It covers the key, so that an entry under another's name is damaged too."""
    return hashlib.sha256(key.encode() + content).digest()
