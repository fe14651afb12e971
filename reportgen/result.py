"""A record as Python users get it."""

from pathlib import Path

from reportgen.record import loading
from reportgen.record.schema import Bundle


class Record(Bundle):
    """The analysis record of an experiment or a review."""


def load(source: str | Path | Record, *, trust_templates: bool = False) -> Record:
    """The record in an output folder, in a `record.json`, or attached to a report's PDF.

    Custom templates that it holds run only with `trust_templates`.
    """
    found = loading.load(source)
    return Record(**dict(found) | {"trust_templates": found.trust_templates or trust_templates})
