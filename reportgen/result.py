"""A record as Python users get it."""

from pathlib import Path

from reportgen.record import loading
from reportgen.record.schema import Bundle


class Record(Bundle):
    """The analysis record of an experiment or a review."""


def load(source: str | Path | Record) -> Record:
    """The record in an output folder, in a `record.json`, or attached to a report's PDF."""
    return source if isinstance(source, Record) else Record(**dict(loading.load(source)))
