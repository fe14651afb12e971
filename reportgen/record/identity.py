"""The hashes that tie a record to its content.

They are taken of the JSON as it was stored, so that no change to the types can move them.
"""

import hashlib
import json

from reportgen.record.migrations import Json

_IN_THE_ID = ("settings", "versions", "exactness", "checks", "study")


def id_of(document: Json) -> str:
    """Dates, paths, wording and the baseline stay out, so that a rebuild gets the same id."""
    content = {key: document[key] for key in _IN_THE_ID}
    content["inputs"] = [{"role": i["role"], "sha256": i["sha256"]} for i in document["inputs"]]
    if document["format_version"] > 1:
        content["format_version"] = document["format_version"]
    return _digest(content)


def checksum_of(document: Json) -> str:
    """Of what the id leaves out too, except the presentation, which `render` may change."""
    return _digest({k: v for k, v in document.items() if k not in ("presentation", "checksum")})


def is_intact(document: Json) -> bool:
    if document["id"] != id_of(document):
        return False
    if document["format_version"] > 1:
        return document.get("checksum") == checksum_of(document)
    # Format 1 has no checksum, but page one's word on the baseline can be held to its grounds.
    baseline = document.get("baseline")
    return not baseline or (
        baseline["new_id"] == document["id"]
        and baseline["agree"] != any(movement["counts"] for movement in baseline["movements"])
    )


def _digest(content: Json) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
