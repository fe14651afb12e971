"""Bringing the JSON of an older format up to the current one.

A step keeps the id, every number and what it means. It works on plain JSON and never on the
types, which move on. A new field whose default is true of older records needs no step.
"""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def _from_format_1(document: Json) -> Json:
    """Its `replaceable` said only that a refit's loss could not be told from zero."""
    if document["study"]["kind"] == "review":
        document["study"]["verdict_rule"] = "zero"
    return document


# By the format that each step reads.
STEPS: dict[int, Callable[[Json], Json]] = {1: _from_format_1}


def migrated(document: Json) -> Json:
    """The document in the current format. It may be changed in place."""
    while (version := document["format_version"]) in STEPS:
        document = STEPS[version](document) | {"format_version": version + 1}
    return document
