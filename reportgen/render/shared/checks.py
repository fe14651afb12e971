"""What was checked, and how exact the SHAP values are."""

from reportgen.record.common import Check
from reportgen.render.document import Badge, NumberColumn, Section, TableBlock, TableColumn
from reportgen.render.messages import message_of, remedy_of, title_of
from reportgen.render.numbers import ABSENT
from reportgen.render.shared.view import View
from reportgen.render.tables import CsvTables
from reportgen.render.wording import Words, plain

MOST_MESSAGES = 3
_STATUS_ORDER = ("warning", "passed", "skipped")


def section(view: View) -> Section:
    words = view.words
    ordered = sorted(view.record.checks, key=lambda check: _STATUS_ORDER.index(check.status))
    rows: dict[tuple[str, str | None], list[Check]] = {}
    for check in ordered:
        # Checks that were skipped for one reason share a row.
        key = check.reason if check.status == "skipped" else check.code
        rows.setdefault((check.status, key), []).append(check)
    groups, comma = list(rows.values()), words("list.comma")
    statuses = [Badge(words(f"status.{status}"), status) for status, _ in rows]
    titles = [dict.fromkeys(title_of(check, words) for check in alike) for alike in groups]
    codes = [dict.fromkeys(check.code for check in alike) for alike in groups]
    columns = [
        TableColumn(words("checks.check"), [comma.join(each) for each in titles]),
        TableColumn(words("checks.code"), [", ".join(each) for each in codes]),
        TableColumn(words("checks.status"), statuses),
        TableColumn(words("checks.result"), [_result(alike, words) for alike in groups]),
    ]
    exactness = [_exactness(view)] if view.record.exactness else []
    return Section([TableBlock(words("checks.table"), columns), *exactness])


def tables(view: View) -> CsvTables:
    checks = (
        check.model_dump(include={"code", "status", "feature"})
        | {"message": plain(_result([check], view.words))}
        for check in view.record.checks
    )
    return {"checks": checks, "exactness": view.record.exactness}


def _result(alike: list[Check], words: Words) -> str:
    if alike[0].status == "skipped":
        return message_of(alike[0], words)
    messages = [message_of(check, words) for check in alike[:MOST_MESSAGES]]
    if others := [check.feature for check in alike[MOST_MESSAGES:]]:
        messages.append(words("checks.also", features=others))
    return words.sentences(*messages, remedy_of(alike[0], words))


def _exactness(view: View) -> TableBlock:
    words, items = view.words, view.record.exactness
    columns = [TableColumn(words("checks.mode"), [view.method(item.mode) for item in items])]
    for key, results in (
        ("against_library", [(item.rows, item.additivity_error) for item in items]),
        ("against_shap", [(item.audit_rows, item.audit_error) for item in items]),
    ):
        counts = [ABSENT if error is None else f"{rows:,}" for rows, error in results]
        errors = [words.format_field(error, "sig") for _, error in results]
        columns.append(NumberColumn(words("checks.rows"), counts, words(f"checks.{key}")))
        columns.append(NumberColumn(words("checks.difference"), errors, words(f"checks.{key}")))
    return TableBlock(words("checks.exactness"), columns)
