"""Opening a data file, whose content says what it is, whatever its ending."""

import gzip
import zlib
from collections.abc import Collection
from pathlib import Path

from reportgen.config import DataConfig
from reportgen.errors import DataError, suggestion
from reportgen.inputs import limits
from reportgen.inputs.delimited import read_delimited
from reportgen.inputs.parquet import read_parquet
from reportgen.inputs.table import Table
from reportgen.inputs.workbook import read_workbook

_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an xls workbook, or an xlsx one with a password",
    b"ARROW1": "a Feather file",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"%PDF": "a PDF",
    b'[{"': "JSON",
    b'{"': "JSON",
    b"version https://git-lfs": "a Git LFS pointer, and not the file that it stands for",
}


def read_table(path: Path, source: str, settings: DataConfig, known: Collection[str]) -> Table:
    """The table in a file. `source` names it in messages; `known` names locate its header."""
    try:
        table = _read(path, source, settings, known)
    except FileNotFoundError:
        neighbours = [other.name for other in path.parent.glob("*")]
        hint = suggestion(path.name, neighbours) or " Paths in a config are relative to it."
        raise DataError(f"{source}: there is no such file.{hint}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise DataError(
            f"{source}: the gzip file is damaged or cut short. Copy it again."
        ) from None
    except OSError as error:
        raise DataError(f"{source}: {error.strerror}. Give a data file that can be read.") from None
    limits.require_shape(source, len(table), len(table.names))
    if not len(table):
        raise DataError(f"{source}: there are no rows. Give a table with a header and rows.")
    return table


def _read(path: Path, source: str, settings: DataConfig, known: Collection[str]) -> Table:
    if path.exists() and not path.is_file():
        raise DataError(f"{source}: this is a folder or a stream. Give one regular file.")
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith(b"PAR1\x15"):
        return read_parquet(path, source, settings.names, settings.decimal)
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(path, source, settings, known)
    for magic, what in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise DataError(f"{source}: this is {what}. Give CSV, TSV, Parquet or xlsx.")
    zipped = start.startswith(_GZIP)
    table = read_delimited(_text_bytes(path, source, zipped), source, settings, known)
    if zipped:
        table.reading["compression"] = "gzip"
    return table


def _text_bytes(path: Path, source: str, zipped: bool) -> bytes:
    def require_size(size: int) -> None:
        limits.require_within(source, size, limits.TEXT_BYTES, "bytes", "Save it as Parquet.")

    require_size(path.stat().st_size)
    if not zipped:
        return path.read_bytes()
    blocks, size = [], 0
    with gzip.open(path) as file:
        while block := file.read(2**24):
            blocks.append(block)
            require_size(size := size + len(block))
    return b"".join(blocks)
