"""Writes the key tables of docs/config.md from the config's types."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from reportgen.config.file import subtable
from reportgen.config.schema import Config

PAGE = Path(__file__).parents[1] / "docs" / "config.md"
START = "## Top level\n"


def reference(table, name=None):
    lines = [f"## `[{name}]`\n" if name else START, "| Key | Default | Meaning |", "|---|---|---|"]
    inner = []
    for key, field in table.model_fields.items():
        if nested := subtable(table, key):
            inner.append(reference(nested, key))
            continue
        default = "" if field.default in (None, [], {}) else f"`{json.dumps(field.default)}`"
        choices = ", ".join(f"`{json.dumps(choice)}`" for choice in _choices(field.annotation))
        is_count = set(_choices(field.annotation)) <= {"all", "auto"}
        takes = ' Takes `"all"` too.' * ("all" in choices) if is_count else f" Choices: {choices}."
        lines.append(f"| `{key}` | {default} | {field.description}{takes} |")
    return "\n".join([*lines, "", *inner])


def _choices(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return [choice for part in get_args(annotation) for choice in _choices(part)]


if __name__ == "__main__":
    introduction = PAGE.read_text(encoding="utf-8").partition(START)[0]
    PAGE.write_text(introduction + reference(Config), encoding="utf-8")
