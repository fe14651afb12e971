"""The list of the files that reportgen wrote into an output folder."""

import hashlib
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationError

HTML = "report.html"
PDF = "report.pdf"
RECORD = "record.json"
ROWS = "rows.parquet"
REASONS = "reasons.csv"
LOG = "build.log"
MANIFEST = "manifest.json"
HISTORY = "history"
NOT_TO_FORWARD = (REASONS, ROWS)  # they describe single people


def _inside_folder(name: str) -> str:
    if Path(name).anchor or ".." in Path(name).parts or "\0" in name:
        raise ValueError("not a path inside the folder")
    return name


class Manifest(BaseModel):
    record_id: str
    created: str
    files: dict[Annotated[str, Field(min_length=1), AfterValidator(_inside_folder)], str | None]
    """The SHA-256 of each file. The log has none, since its timings differ in every build."""
    not_to_forward: list[str] = []
    """Those of `files` that describe single people."""

    def to_json(self) -> bytes:
        # Without defaults, so that an older manifest does not look edited.
        return self.model_dump_json(indent=1, exclude_defaults=True).encode() + b"\n"


def read_manifest(folder: Path) -> Manifest | None:
    """None if the folder has no manifest, or a damaged one, or another program's."""
    path = folder / MANIFEST
    try:
        return Manifest.model_validate_json(path.read_bytes()) if path.is_file() else None
    except ValidationError:
        return None


def hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
