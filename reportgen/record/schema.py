"""The record: everything that a report states, as plain versioned data."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, JsonValue, PrivateAttr

from reportgen.record.changes import Comparison
from reportgen.record.common import Check, Exactness, Input, Part, Presentation, Setting
from reportgen.record.experiment import Experiment
from reportgen.record.review import Review

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1


class Record(Part):
    """The analysis record of an experiment or a review."""

    format_version: Literal[1] = 1
    id: str
    """A hash of the inputs, settings, versions and results; see `content_id`."""
    created: str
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

    _rows: "pd.DataFrame | None" = PrivateAttr(default=None)
    _folder: Path | None = PrivateAttr(default=None)

    def content_id(self) -> str:
        """What `id` should be. Dates, paths, wording and the baseline do not enter it."""
        content = self.model_dump(
            mode="json",
            include={
                "settings": True,
                "versions": True,
                "inputs": {"__all__": {"role", "sha256"}},
                "exactness": True,
                "checks": True,
                "study": True,
            },
        )
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"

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
