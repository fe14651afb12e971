"""A record as Python users get it. Loading one does not wait for the libraries that draw."""

from collections.abc import Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import reportgen.comparison.compare as comparing
from reportgen.config.file import make_config
from reportgen.output import loading
from reportgen.record.changes import Comparison
from reportgen.record.schema import Bundle, DataFrame
from reportgen.terms import Format


class Record(Bundle):
    """The analysis record of an experiment or a review."""

    @property
    def tables(self) -> dict[str, DataFrame]:
        """The tables of `tables/*.csv`, by name."""
        from reportgen.render.sections import tables_of

        return tables_of(self)

    @property
    def findings(self) -> list[str]:
        """The findings of page one."""
        from reportgen.render.sections import findings_of

        return findings_of(self)

    @property
    def reasons(self) -> DataFrame | None:
        """The lines of `reasons.csv`, which describe single people; None without that file."""
        from reportgen.render.reasons_file import read_reasons

        content = loading.load_reasons(self)
        return None if content is None else read_reasons(content)

    def save(self, folder: str | Path, formats: Sequence[Format] = ("html", "pdf")) -> Path:
        """Write the record and its report, as `output` does, and return the folder."""
        from reportgen.render.writing import save

        listed = formats.split(",") if isinstance(formats, str) else list(formats)
        checked = make_config({}, {"report.formats": listed}, source="save").report.formats
        save(self, Path(folder), checked)
        return Path(folder)

    def _repr_html_(self) -> str:
        from reportgen.render.files import notebook_frame

        return notebook_frame(self)

    def __repr__(self) -> str:
        return f"<Record {self.id}: {self.study.kind} of {self.created}>"


def load(source: str | Path | Record, *, trust_templates: bool = False) -> Record:
    """The record in an output folder, in a `record.json`, or attached to a report's PDF.

    Custom templates that it holds run only with `trust_templates`.
    """
    found = loading.load(source)
    return Record(**dict(found) | {"trust_templates": found.trust_templates or trust_templates})


class ShownComparison(Comparison):
    """A comparison that shows its page in a notebook."""

    def __eq__(self, other: object) -> bool:
        """Equal to the same comparison in a record's `baseline`."""
        return isinstance(other, Comparison) and dict(self) == dict(other)

    def _repr_html_(self) -> str:
        from reportgen.render.files import comparison_frame

        return comparison_frame(self, "en")


@wraps(comparing.compare)
def compare(*records: Any, **options: Any) -> Comparison:
    return ShownComparison(**dict(comparing.compare(*records, **options)))
