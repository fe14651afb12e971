"""A record as Python users get it. Loading one does not wait for the libraries that draw."""

from pathlib import Path

from reportgen.output import loading
from reportgen.record.schema import Bundle, DataFrame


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
