"""Checking a report's files and its inputs against their hashes.

This detects accidents. It is no signature: whoever changes a file can change its hash too.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from reportgen.errors import RecordError
from reportgen.output.loading import load_unchecked
from reportgen.output.manifest import MANIFEST, PDF, read_manifest
from reportgen.output.parts import hash_input
from reportgen.record.identity import is_intact
from reportgen.record.schema import Bundle

Status = Literal["ok", "changed", "missing", "not_checked"]

RECORD_ID = "record id"
EMBEDDED_RECORD = f"record in {PDF}"


@dataclass(frozen=True)
class Verified:
    subject: str
    status: Status


def verify_files(source: Path, record: Bundle, inputs_folder: Path | None) -> list[Verified]:
    """Check `record`, loaded from `source`, the folder that it belongs to, and its inputs.

    The inputs' paths start from `inputs_folder`; by default, from `find_inputs_folder`.
    """
    found = [Verified(RECORD_ID, "ok" if is_intact(json.loads(record.to_json())) else "changed")]
    if record.folder:
        found += _folder_files(record.folder, record, needs_manifest=source.is_dir())
    start = inputs_folder or find_inputs_folder(record)
    # Whoever was sent only the PDF has lost no input.
    travels_alone = not (record.folder or inputs_folder or _count_inputs(record, start))
    for file in record.inputs:
        # reportgen writes no absolute path.
        path = start / file.path if file.path and not Path(file.path).anchor else None
        status = _status(path, file.sha256) if path else "not_checked"
        subject = f"{file.role}: {file.path}" if file.path else file.role
        found.append(Verified(subject, "not_checked" if travels_alone else status))
    return found


def find_inputs_folder(record: Bundle, *, nearby: bool = False) -> Path:
    """Of the current folder and those around the report, the first that holds the most inputs.

    The record names no absolute path, so it cannot say where its config was. With `nearby`, the
    search stays within the current folder and the report's, or a record could choose the root.
    """
    report = (record.folder or Path()).resolve()
    above = [f for f in report.parents if not nearby or f.is_relative_to(Path.cwd())]
    around = [report, *above] if record.folder else []
    return max([Path(), *around], key=lambda folder: _count_inputs(record, folder))


def _count_inputs(record: Bundle, folder: Path) -> int:
    return sum(os.access(folder / file.path, os.F_OK) for file in record.inputs if file.path)


def _folder_files(folder: Path, record: Bundle, *, needs_manifest: bool) -> Iterator[Verified]:
    manifest = read_manifest(folder)
    if manifest:
        yield Verified(MANIFEST, "ok" if manifest.record_id == record.id else "changed")
        for name, sha256 in manifest.files.items():
            if sha256:
                yield Verified(name, _status(folder / name, sha256))
    elif (folder / MANIFEST).exists():
        yield Verified(MANIFEST, "changed")
    else:
        yield Verified(MANIFEST, "missing" if needs_manifest else "not_checked")
    if (folder / PDF).is_file():
        yield Verified(EMBEDDED_RECORD, "ok" if _embeds(folder / PDF, record) else "changed")


def _embeds(pdf: Path, record: Bundle) -> bool:
    try:
        return json.loads(load_unchecked(pdf).to_json()) == json.loads(record.to_json())
    except RecordError:
        return False


def _status(path: Path, sha256: str) -> Status:
    try:
        if not (path.is_file() or path.is_dir()):
            return "missing"
        return "ok" if hash_input(path) == sha256 else "changed"
    except OSError as error:
        raise RecordError(
            f"{path} cannot be read: {error.strerror}. Check its permissions."
        ) from error
