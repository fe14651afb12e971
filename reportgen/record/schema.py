"""The record: everything that a report states, as plain versioned data."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, JsonValue, PrivateAttr
from pydantic_core import to_json

from reportgen.record.changes import Comparison
from reportgen.record.common import Check, Exactness, Input, Part, Presentation, Setting
from reportgen.record.experiment import Experiment
from reportgen.record.identity import checksum_of, id_of
from reportgen.record.migrations import migrated
from reportgen.record.review import Review

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2


class Record(Part):
    """The analysis record of an experiment or a review."""

    format_version: Literal[2] = 2
    id: str
    """A hash of the inputs, settings, versions and results."""
    checksum: str | None = None
    """A hash of all but the presentation, set as the record is written. Format 1 has none."""
    created: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")]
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

    _stored: bytes | None = PrivateAttr(default=None)
    _rows: "pd.DataFrame | None" = PrivateAttr(default=None)
    _folder: Path | None = PrivateAttr(default=None)

    def content_id(self) -> str:
        """What `id` should be."""
        return id_of(json.loads(self.to_json()))

    def to_json(self) -> bytes:
        """A loaded record stays in the format that it was stored in, where its id holds."""
        now = json.loads(self.model_dump_json())
        if self._stored is None:
            return to_json(now | {"checksum": checksum_of(now)}, indent=1) + b"\n"
        loaded = json.loads(
            self.model_validate(migrated(json.loads(self._stored))).model_dump_json()
        )
        if loaded == now:
            return self._stored
        return to_json(_with_edits(json.loads(self._stored), loaded, now), indent=1) + b"\n"

    @property
    def warnings(self) -> list[Check]:
        return [check for check in self.checks if check.status == "warning"]

    @property
    def folder(self) -> Path | None:
        """Where it was written or loaded from, if that is an output folder."""
        return self._folder

    @property
    def tables(self) -> "dict[str, pd.DataFrame]":
        """The tables of `tables/*.csv`, by name."""
        from reportgen.render.tables import tables_of

        return tables_of(self)

    @property
    def findings(self) -> list[str]:
        """The findings of page one."""
        from reportgen.render.findings import findings_of

        return findings_of(self)

    def _repr_html_(self) -> str:
        from reportgen.render.files import notebook_frame

        return notebook_frame(self)

    def __repr__(self) -> str:
        return f"<Record {self.id}: {self.study.kind} of {self.created}>"


def _with_edits(stored: Any, loaded: Any, now: Any) -> Any:
    """`stored`, changed only where `now` differs from what was `loaded` from it."""
    if not all(isinstance(x, dict) for x in (stored, loaded, now)) or loaded.keys() != now.keys():
        return now
    edited = (key for key in now if now[key] != loaded[key])
    return stored | {key: _with_edits(stored.get(key), loaded[key], now[key]) for key in edited}
