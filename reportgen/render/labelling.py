"""`report.labels`: sections read a copy of the record in which columns bear their labels."""

import re
from collections import Counter
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel

from reportgen.record.common import Check
from reportgen.record.schema import Bundle

# These fields hold other text, which may happen to equal a column's name.
_NOT_COLUMNS = frozenset(
    {
        *("level", "levels", "label", "segment", "commonest", "typical", "shown_value", "shown_id"),
        *("never_separated", "missing_like", "classes", "positive_class", "outputs"),
        *("model", "primer", "changes", "skipped", "withheld_settings"),
        *("code", "reason", "scenario", "axes", "conditions", "row_gap_quantiles", "residuals"),
    }
)
_FACTS_WITH_COLUMNS = re.compile(r"other|column|feature.*|with_.*")
_ROW_COLUMN = re.compile(r"(value:|(?!rest:)\w+:\d+:)(.*)", re.DOTALL)
_GROUP_JOIN = " + "


def labels_of(record: Bundle) -> dict[str, str]:
    """By column. A label that would stand for two columns is followed by the column's name."""
    given = {name: label.strip() for name, label in record.presentation.labels.items()}
    given = {name: label for name, label in given.items() if label and label != name}
    if not given:
        return {}
    study = record.study
    measured = study.importance if study.kind == "review" else study.trials[0].importance
    uses = Counter([*given.values(), *({item.feature for item in measured} - given.keys())])
    return {name: f"{text} ({name})" if uses[text] > 1 else text for name, text in given.items()}


def labelled(record: Bundle, labels: dict[str, str]) -> Bundle:
    if not labels:
        return record
    parts = {key: renamed(getattr(record, key), labels) for key in ("study", "checks", "baseline")}
    if record.rows is not None:
        parts["rows"] = record.rows.rename(columns=lambda name: _row_column(name, labels))
    return record.model_copy(update=parts)


def renamed(value: Any, labels: dict[str, str]) -> Any:
    if isinstance(value, str):
        members = [value] if value in labels else value.split(_GROUP_JOIN)
        return _GROUP_JOIN.join(labels.get(name, name) for name in members)
    if isinstance(value, list):
        return [renamed(item, labels) for item in value]
    if isinstance(value, dict):
        return {renamed(key, labels): renamed(item, labels) for key, item in value.items()}
    if isinstance(value, Check):
        named = [key for key in value.facts if _FACTS_WITH_COLUMNS.fullmatch(key)]
        facts = value.facts | {key: renamed(value.facts[key], labels) for key in named}
        return value.model_copy(update={"feature": renamed(value.feature, labels), "facts": facts})
    if isinstance(value, BaseModel):
        fields = _open_fields(type(value))
        return value.model_copy(update={f: renamed(getattr(value, f), labels) for f in fields})
    return value


@cache
def _open_fields(part: type[BaseModel]) -> list[str]:
    """Those that can hold a column's name: not numbers, and not the record's own vocabulary."""
    fields = part.model_fields
    return [n for n in fields if n not in _NOT_COLUMNS and _holds_text(fields[n].annotation)]


def _holds_text(annotation: Any) -> bool:
    if inner := get_args(annotation):
        return any(map(_holds_text, inner))
    return isinstance(annotation, type) and issubclass(annotation, str | BaseModel)


def _row_column(name: str, labels: dict[str, str]) -> str:
    found = _ROW_COLUMN.fullmatch(name)
    return found[1] + labels.get(found[2], found[2]) if found else name
