"""Opening a data file, whose content says what it is, whatever its ending."""

import io
import re
from collections.abc import Collection
from pathlib import Path

from reportgen.config.schema import DataConfig
from reportgen.errors import DataError, suggestion
from reportgen.inputs import limits
from reportgen.inputs.formats.delimited import read_delimited
from reportgen.inputs.formats.packing import Opener, is_workbook, packing_of, require_size, unpacked
from reportgen.inputs.formats.parquet import format_of, read_columnar
from reportgen.inputs.formats.workbook import read_workbook
from reportgen.inputs.table import Table

_MOST_PACKINGS = 3
_START_BYTES = 512
_AS_TABLE = "Save the table as CSV, Parquet or xlsx."
_BY_PANDAS = "Save it as CSV or Parquet, as with pandas.read_{}(FILE).to_parquet(NEW_FILE)."
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": ("an xls workbook, or an xlsx one with a password", _AS_TABLE),
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": ("a Stata file", _BY_PANDAS.format("stata")),
    rb"\0{12}\xc2\xea\x81|HEADER RECORD\*{7}LIB": ("a SAS file", _BY_PANDAS.format("sas")),
    rb"\$FL[23]@": ("an SPSS file", _BY_PANDAS.format("spss")),
    rb"RD[XAB][23]\n|X\n\0\0\0[\x02\x03]": ("R data", "Save it with write.csv."),
    rb"\x89HDF": ("an HDF5 file", _BY_PANDAS.format("hdf")),
    rb"ORC[\0-\x08\n-\x1f]": ("an ORC file", _BY_PANDAS.format("orc")),
    rb"FEA1[^\t -~]": ("a Feather file of version 1", _BY_PANDAS.format("feather")),
    rb"Obj\x01": ("an Avro file", _AS_TABLE),
    rb"\x93NUMPY": ("a NumPy array", _AS_TABLE),
    rb"SQLite format 3\0": ("an SQLite database", _AS_TABLE),
    rb"\x80[\x02-\x05]": ("a pickle", _AS_TABLE),
    rb"%PDF": ("a PDF", _AS_TABLE),
    rb"7z\xbc\xaf|Rar!\x1a": ("a 7z or RAR archive", "Unpack it first."),
}
_OTHER_TEXTS = {
    rb'(\[\s*)*\{\s*"|\[\s*\[\s*["\d-]': ("JSON", _BY_PANDAS.format("json")),
    rb"(?i)<(\?xml|!doctype|html|table)\b": ("XML or HTML", _AS_TABLE),
    rb"version https://git-lfs": (
        "a Git LFS pointer, and not the file that it stands for",
        "Fetch that with `git lfs pull`.",
    ),
}


def read_table(path: Path, source: str, settings: DataConfig, known: Collection[str]) -> Table:
    """The table in a file. `source` names it in messages; `known` names locate its header."""
    try:
        table = _read(path, source, settings, known)
    except FileNotFoundError:
        neighbours = [other.name for other in path.parent.glob("*")]
        hint = suggestion(path.name, neighbours) or " Paths in a config are relative to it."
        raise DataError(f"{source}: there is no such file.{hint}") from None
    except OSError as error:
        raise DataError(f"{source}: {error.strerror}. Give a data file that can be read.") from None
    except MemoryError:
        raise DataError(
            f"{source}: it does not fit in memory. Save it as Parquet, or give fewer rows."
        ) from None
    limits.require_shape(source, len(table), len(table.names))
    if not len(table):
        raise DataError(f"{source}: there are no rows. Give a table with a header and rows.")
    return table


def _read(path: Path, source: str, settings: DataConfig, known: Collection[str]) -> Table:
    if path.is_dir():
        return read_columnar(path, source, settings)
    if path.exists() and not path.is_file():
        raise DataError(f"{source}: this is a stream. Give a regular file.")
    content: Path | bytes = path
    packings: list[str] = []
    while packing := _packing(content, source):
        if len(packings) == _MOST_PACKINGS:
            raise DataError(f"{source}: this is an archive within archives. Unpack it first.")
        content = unpacked(_opener(content), packing, source)
        packings.append(packing)
    table = _table(content, source, settings, known)
    if packings:
        table.reading["compression"] = "+".join(reversed(packings))
    return table


def _opener(content: Path | bytes) -> Opener:
    return lambda: content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


def _packing(content: Path | bytes, source: str) -> str | None:
    with _opener(content)() as file:
        packing = packing_of(file.read(_START_BYTES))
        return None if packing == "zip" and is_workbook(file, source) else packing


def _table(
    content: Path | bytes, source: str, settings: DataConfig, known: Collection[str]
) -> Table:
    with _opener(content)() as file:
        start = file.read(_START_BYTES)
        if packing_of(start) == "zip":
            return read_workbook(file, source, settings, known)
        if format_of(start):
            return read_columnar(content, source, settings)
        _refuse_other_formats(start, source)
        require_size(file.seek(0, io.SEEK_END), source)
        file.seek(0)
        return read_delimited(file.read(), source, settings, known)


def _refuse_other_formats(start: bytes, source: str) -> None:
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    for formats, head in ((_OTHER_FORMATS, start), (_OTHER_TEXTS, text)):
        for magic, (what, remedy) in formats.items():
            if re.match(magic, head):
                raise DataError(f"{source}: this is {what}. {remedy}")
