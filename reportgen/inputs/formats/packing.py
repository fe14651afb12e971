"""Compressed files, and archives of one file."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Any

import pyarrow as pa

from reportgen.errors import DataError
from reportgen.inputs import limits
from reportgen.inputs.table import listed

Opener = Callable[[], IO[bytes]]

_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "tar": rb"(?s).{257}ustar(\0|  \0)",
}
_STREAMS: dict[str, Callable[[Any], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "zstd": lambda file: pa.CompressedInputStream(file, "zstd"),
    "lz4": lambda file: pa.CompressedInputStream(file, "lz4"),
}
_DAMAGE = (
    *(OSError, EOFError, ValueError, zlib.error, lzma.LZMAError),
    *(zipfile.BadZipFile, tarfile.TarError, pa.ArrowException),
)
_BLOCK_BYTES = 2**22
_HELD_BYTES = 2**26  # more than this is measured before any of it is kept
_OTHER_DOCUMENTS = {
    "xl/workbook.bin": "an xlsb workbook",
    "META-INF/manifest.xml": "an OpenDocument file",
    "[Content_Types].xml": "an Office document, but no workbook",
    "Index/Document.iwa": "a Numbers file",
}


def packing_of(start: bytes) -> str | None:
    return next((name for name, magic in _MAGIC.items() if re.match(magic, start)), None)


def is_workbook(file: IO[bytes], source: str) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
    except (*_DAMAGE, NotImplementedError):
        raise DataError(
            f"{source}: the zip archive or workbook is damaged or cut short. Copy it again."
        ) from None
    if "xl/workbook.xml" in names:
        return True
    for name, what in _OTHER_DOCUMENTS.items():
        if name in names:
            raise DataError(f"{source}: this is {what}. Save the table as xlsx or CSV.")
    return False


def unpacked(opener: Opener, packing: str, source: str) -> bytes:
    """What a file holds, unless that is past the limit."""
    try:
        with opener() as file:
            content, size = _measured(_inside(file, packing, source), source)
        if content is not None:
            return content
        with opener() as file:
            return _inside(file, packing, source).read(size)
    except (DataError, MemoryError):
        raise
    except _DAMAGE:
        raise DataError(
            f"{source}: the {packing} file is damaged or cut short. Copy it again."
        ) from None
    except RuntimeError:  # how zipfile reports both
        raise DataError(
            f"{source}: the archive has a password or an unusual compression. Unpack it first."
        ) from None


def require_size(size: int, source: str) -> None:
    limits.require_within(source, size, limits.TEXT_BYTES, "bytes", "Save it as Parquet.")


def _measured(stream: IO[bytes], source: str) -> tuple[bytes | None, int]:
    """The content if it is small, and its size."""
    held, size = io.BytesIO(), 0
    while block := stream.read(_BLOCK_BYTES):
        require_size(size := size + len(block), source)
        if size <= _HELD_BYTES:
            held.write(block)
    return held.getvalue() if size <= _HELD_BYTES else None, size


def _inside(file: IO[bytes], packing: str, source: str) -> Any:
    if packing == "zip":
        zipped = zipfile.ZipFile(file)
        names = [member.filename for member in zipped.infolist() if not member.is_dir()]
        return zipped.open(_only(names, packing, source))
    if packing == "tar":
        tar = tarfile.TarFile(fileobj=file)
        files = {member.name: member for member in tar if member.isfile()}
        return tar.extractfile(files[_only(list(files), packing, source)])
    return _STREAMS[packing](file)


def _only(names: list[str], packing: str, source: str) -> str:
    """macOS adds hidden files to every archive."""
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        raise DataError(
            f"{source}: this {packing} archive holds {listed(names, 4) or 'no file'}. "
            "Unpack it, and give the one file that is the table."
        )
    return names[0]
