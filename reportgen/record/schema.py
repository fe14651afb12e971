"""The record: everything that a report states, as plain versioned data."""

import json
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field, JsonValue
from pydantic_core import to_json

from reportgen.record.changes import Comparison
from reportgen.record.common import Check, Exactness, Input, Part, Presentation, Setting
from reportgen.record.experiment import Experiment
from reportgen.record.history import Milestone
from reportgen.record.identity import checksum_of, id_of
from reportgen.record.migrations import migrated
from reportgen.record.review import Review

if TYPE_CHECKING:
    from pandas import DataFrame
else:
    DataFrame = Any  # comparing records does not wait for pandas

FORMAT_VERSION = 2


class Document(Part):
    """The analysis record of an experiment or a review."""

    format_version: Literal[2] = 2
    id: str
    """A hash of the inputs, settings, versions and results."""
    checksum: str | None = None
    """A hash of all but the presentation, set as the record is written. Format 1 has none."""
    created: Annotated[str, AfterValidator(lambda text: date.fromisoformat(text).isoformat())]
    """The UTC date of the build."""
    command: str | None
    """The command that rebuilds it; null if it was built from Python objects."""
    config: dict[str, JsonValue]
    """The tables that affect results, as the user set them."""
    presentation: Presentation
    settings: list[Setting]
    versions: dict[str, str]
    inputs: list[Input]
    exactness: list[Exactness]
    checks: list[Check]
    study: Annotated[Experiment | Review, Field(discriminator="kind")]
    baseline: Comparison | None = None
    history: list[Milestone] = []
    """The earlier records of its output folder and then this one, if there were three or more."""

    @property
    def warnings(self) -> list[Check]:
        return [check for check in self.checks if check.status == "warning"]


class Bundle(Document):
    """A document with what lies beside it, none of which enters its JSON."""

    stored: bytes | None = Field(default=None, exclude=True, repr=False)
    """The JSON that it was loaded from, in the format of its day."""
    rows: DataFrame | None = Field(default=None, exclude=True, repr=False)
    reasons_csv: bytes | None = Field(default=None, exclude=True, repr=False)
    folder: Path | None = Field(default=None, exclude=True, repr=False)
    """Where it was written or loaded from, if that is an output folder."""
    trust_templates: bool = Field(default=False, exclude=True, repr=False)
    """Whether its templates may run: only if they are the user's own, or the user asked."""

    @property
    def stored_format(self) -> int:
        return json.loads(self.stored)["format_version"] if self.stored else FORMAT_VERSION

    def content_id(self) -> str:
        """What `id` should be."""
        return id_of(json.loads(self.to_json()))

    def to_json(self) -> bytes:
        """A loaded record stays in the format that it was stored in, where its id holds."""
        now = json.loads(self.model_dump_json())
        if self.stored is None:
            return to_json(now | {"checksum": checksum_of(now)}, indent=1) + b"\n"
        as_loaded = Document.model_validate(migrated(json.loads(self.stored)))
        loaded = json.loads(as_loaded.model_dump_json())
        if loaded == now:
            return self.stored
        return to_json(_with_edits(json.loads(self.stored), loaded, now), indent=1) + b"\n"


def _with_edits(stored: Any, loaded: Any, now: Any) -> Any:
    """`stored`, changed only where `now` differs from what was `loaded` from it."""
    if not all(isinstance(x, dict) for x in (stored, loaded, now)) or loaded.keys() != now.keys():
        return now
    edited = (key for key in now if now[key] != loaded[key])
    return stored | {key: _with_edits(stored.get(key), loaded[key], now[key]) for key in edited}
