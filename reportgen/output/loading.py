"""Opening a record from an output folder, a JSON file or a PDF."""

import io
import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

import reportgen
from reportgen.errors import RecordError
from reportgen.output.manifest import PDF, REASONS, RECORD, ROWS, hash_bytes, read_manifest
from reportgen.record.identity import checksum_of, is_intact
from reportgen.record.migrations import Json, migrated
from reportgen.record.schema import FORMAT_VERSION, Bundle, DataFrame, Document

Read = TypeVar("Read")

MAX_BYTES = 500_000_000
_WHAT_TO_GIVE = f"Give an output folder, its {RECORD} or its {PDF}."
_HOW_TO_RESTORE = f"Restore it from a copy, use the {PDF} of the same build, or build again."


def load(source: str | Path | Bundle) -> Bundle:
    """The record in an output folder, in a `record.json`, or attached to a report's PDF."""
    if isinstance(source, Bundle):
        return source
    record = load_unchecked(source)
    if not is_intact(json.loads(record.to_json())):
        raise RecordError(
            f"{source} was changed after it was written: its content does not match "
            f"its id and checksum. {_HOW_TO_RESTORE}"
        )
    return record


def load_unchecked(source: str | Path) -> Bundle:
    """The record as it is found, even if it was edited."""
    try:
        path = record_file(Path(source).expanduser())
        record = _parse(_read(path), path)
        record.folder = path.parent if _belongs_to_folder(path, record) else None
    except OSError as error:
        raise RecordError(
            f"{source} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from error
    return record


def load_rows(record: Bundle) -> DataFrame | None:
    """The per-row values behind the point charts; None if the record travelled without them."""
    if record.rows is None:
        record.rows = _beside(record, ROWS, _read_rows, "the charts of single rows")
    return record.rows


def load_reasons(record: Bundle) -> bytes | None:
    """The content of `reasons.csv`; None if there is none, or the record travelled without it."""
    if record.reasons_csv is None and getattr(record.study, "reasons", None):
        record.reasons_csv = _beside(record, REASONS, bytes, "it")
    return record.reasons_csv


def _read_rows(content: bytes) -> DataFrame:
    import pandas as pd

    return pd.read_parquet(io.BytesIO(content))


def _beside(record: Bundle, name: str, read: Callable[[bytes], Read], lost: str) -> Read | None:
    if record.folder is None or not (path := record.folder / name).is_file():
        return None
    try:
        content = path.read_bytes()
        manifest = read_manifest(record.folder)
        if manifest and manifest.record_id != record.id:
            return None
        if manifest and manifest.files.get(name) != hash_bytes(content):
            raise ValueError("it is not the file that was written with the record")
        return read(content)
    except (OSError, ValueError) as error:
        raise RecordError(
            f"{path} cannot be used: {error}. Restore it, build again, "
            f"or remove it to do without {lost}."
        ) from error


def record_file(source: Path) -> Path:
    """The file that holds the record which `source` names."""
    if source.is_dir():
        for name in (RECORD, PDF):
            if (source / name).is_file():
                return source / name
        raise RecordError(f"{source} holds no {RECORD}. {_WHAT_TO_GIVE}")
    if not source.is_file():
        problem = "is not an ordinary file" if source.exists() else "does not exist"
        raise RecordError(f"{source} {problem}. {_WHAT_TO_GIVE}")
    return source


def _belongs_to_folder(path: Path, record: Bundle) -> bool:
    if path.name == RECORD:
        return True
    manifest = read_manifest(path.parent)
    return manifest is not None and manifest.record_id == record.id and path.name in manifest.files


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise RecordError(
            f"{path} is over {MAX_BYTES // 10**6} MB, too large for a record. {_WHAT_TO_GIVE}"
        )
    content = path.read_bytes()
    return _attachment(content, path) if content.startswith(b"%PDF-") else content


def _attachment(content: bytes, path: Path) -> bytes:
    from pypdf import PdfReader

    # Without a handler, pypdf's remarks on a damaged file would reach the terminal.
    quiet = logging.NullHandler()
    logging.getLogger("pypdf").addHandler(quiet)
    try:
        attached = PdfReader(io.BytesIO(content)).attachments.get(RECORD)
    except Exception as error:  # pypdf meets damage with errors of every built-in kind
        raise RecordError(
            f"{path} is damaged or encrypted, so its record cannot be read ({error}). "
            f"Use the {RECORD} of the same build, or another copy of the PDF."
        ) from error
    finally:
        logging.getLogger("pypdf").removeHandler(quiet)
    if not attached:
        raise RecordError(
            f"{path} has no attached {RECORD}. Printing to PDF drops attachments: "
            f"use the {PDF} that reportgen wrote, or its output folder."
        )
    if len(set(attached)) > 1:
        raise RecordError(f"{path} has several attachments named {RECORD}. {_HOW_TO_RESTORE}")
    return attached[0]


def _parse(content: bytes, path: Path) -> Bundle:
    try:
        document = json.loads(content)
        json.dumps(document, ensure_ascii=False).encode()  # JSON can escape what is no character
    except (ValueError, RecursionError) as error:
        if path.suffix == ".json":
            raise RecordError(f"{path} is not valid JSON ({error}). {_HOW_TO_RESTORE}") from error
        document = None
    version = document.get("format_version") if isinstance(document, dict) else None
    if type(version) is not int:
        raise RecordError(f"{path} is not a reportgen record. {_WHAT_TO_GIVE}")
    if version > FORMAT_VERSION:
        raise RecordError(
            f"{path} has record format {version}, from a newer reportgen. This reportgen "
            f"({reportgen.__version__}) reads formats up to {FORMAT_VERSION}. Upgrade reportgen."
        )
    try:
        return Bundle(**dict(Document.model_validate(migrated(document))), stored=content)
    except ValidationError as error:
        raise RecordError(f"{path} {_why_invalid(error, json.loads(content))}") from error
    except (LookupError, TypeError, AttributeError) as error:
        raise RecordError(
            f"{path} is a damaged record of format {version} ({error!r}). {_HOW_TO_RESTORE}"
        ) from error


def _why_invalid(error: ValidationError, document: Json) -> str:
    first = error.errors()[0]
    problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    # A later release may add fields, or values of a field, within the same format.
    if first["loc"][0] != "presentation" and document.get("checksum") == checksum_of(document):
        return (
            f"holds something that reportgen {reportgen.__version__} does not know ({problem}). "
            "Upgrade reportgen."
        )
    return f"is a damaged record ({problem}). {_HOW_TO_RESTORE}"
