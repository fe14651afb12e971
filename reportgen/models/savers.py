"""The library versions that saved a model's file, where they are not the installed ones."""

import io
import re
import zipfile
import zlib
from contextlib import suppress
from typing import NamedTuple

from reportgen.versions import version_of

OLDEST = {"scikit-learn": (1, 5), "xgboost": (2, 1), "numpy": (1, 26)}
MAX_SCHEMA_BYTES = 2**28

# Read from the bytes, since a file that fails to load never gets to say its version.
_SKLEARN = rb"_sklearn_version.{1,300}?(\d+\.\d+(?:\.\d+)?(?:rc\d+|\.dev\d+|\.post\d+)?)"
_XGBOOST_JSON = rb'"version"\s*:\s*\[\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*\]'
_XGBOOST_UBJ = rb"version\[(?:#L.{8})?i(.)i(.)i(.)"


class Saver(NamedTuple):
    package: str
    saved: str
    installed: str

    @property
    def is_newer(self) -> bool:
        return _release(self.saved) > _release(self.installed)

    @property
    def is_misread(self) -> bool:
        """XGBoost 3.1 made the base score a list, in whose place earlier releases take 0.5."""
        return self.package == "xgboost" and _release(self.installed) < (3, 1) <= _release(
            self.saved
        )

    def __str__(self) -> str:
        versions = (
            f"It was saved by {self.package} {self.saved}, and {self.installed} is installed."
        )
        if _release(self.saved) < OLDEST[self.package]:
            return f"{versions} reportgen cannot run beside that release, so train the model again."
        return (
            f'{versions} Run: pip install "{self.package}=={self.saved}", '
            f"or train and save the model under {self.installed}."
        )


def other_savers(content: bytes) -> list[Saver]:
    saved = {"scikit-learn": _sklearn_version(content), "xgboost": _xgboost_version(content)}
    return [
        Saver(package, version, installed)
        for package, version in saved.items()
        if version and (installed := version_of(package)) and version != installed
    ]


def _sklearn_version(content: bytes) -> str | None:
    if content.startswith(b"PK"):
        with (
            suppress(zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError, EOFError),
            zipfile.ZipFile(io.BytesIO(content)) as archive,
        ):
            content = archive.open("schema.json").read(MAX_SCHEMA_BYTES)
    found = re.search(_SKLEARN, content, flags=re.DOTALL)
    return found[1].decode() if found else None


def _xgboost_version(content: bytes) -> str | None:
    if found := re.search(_XGBOOST_UBJ, content, flags=re.DOTALL):
        return ".".join(str(ord(part)) for part in found.groups())
    found = re.search(_XGBOOST_JSON, content)
    return b".".join(found.groups()).decode() if found else None


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
