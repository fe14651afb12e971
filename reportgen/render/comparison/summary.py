"""A comparison in words and tables, for the terminal and the report alike."""

from pydantic import JsonValue

from reportgen.record.changes import Change, Comparison, Movement
from reportgen.render.document import Badge, NumberColumn, TableBlock, TableColumn
from reportgen.render.numbers import ABSENT, decimals_for, fixed, written
from reportgen.render.wording import Words

MOST_MOVEMENTS = 25
MOST_WITHIN_TOLERANCE = 5


def change_summary(comparison: Comparison, words: Words) -> list[str]:
    """Whether the results agree, what moved, and what differed in what went in."""
    counted = [movement for movement in comparison.movements if movement.counts]
    kinds = dict.fromkeys(movement.kind for movement in counted)
    tallies = [
        words(f"change.tally.{kind}", count=sum(m.kind == kind for m in counted)) for kind in kinds
    ]
    outcome = words(
        "change.agree" if comparison.agree else "change.differ",
        id=comparison.old_id,
        date=comparison.old_created,
        tallies=tallies,
        largest=comparison.largest_share_change,
        tolerance=comparison.share_tolerance,
    )
    held = [words("templates.held", id=record_id) for record_id in comparison.with_templates]
    return [outcome, *_reasons(comparison, words), *held]


def _reasons(comparison: Comparison, words: Words) -> list[str]:
    causes = [_cause(cause, comparison, words) for cause in comparison.causes]
    if not causes:
        return [words("change.nothing" if comparison.agree else "change.unexplained")]
    reading = "despite" if comparison.agree else "one_cause" if len(causes) == 1 else "many_causes"
    return [words("change.causes", causes=causes), words(f"change.{reading}")]


def _cause(cause: str, comparison: Comparison, words: Words) -> str:
    prefix = {"settings": "setting", "versions": "version"}.get(cause, "input")
    subjects = dict.fromkeys(c.subject for c in comparison.changes if c.kind.startswith(prefix))
    return words(f"change.cause.{cause}", subjects=list(subjects))


def change_tables(comparison: Comparison, words: Words) -> list[TableBlock]:
    found = [_inputs(comparison.changes, words)] if comparison.changes else []
    counted = sum(movement.counts for movement in comparison.movements)
    if shown := comparison.movements[: min(counted + MOST_WITHIN_TOLERANCE, MOST_MOVEMENTS)]:
        caption = words("change.results", shown=len(shown), total=len(comparison.movements))
        found.append(TableBlock(caption, _movement_columns(shown, words)))
    return found


def _inputs(changes: list[Change], words: Words) -> TableBlock:
    subjects = [
        words(f"role.{c.subject}") if c.kind.startswith("input") else c.subject for c in changes
    ]
    columns = [
        TableColumn(words("change.kind"), [words(f"change.of.{c.kind}") for c in changes]),
        TableColumn(words("change.subject"), subjects),
        TableColumn(words("change.old"), [_setting(c, c.old, words) for c in changes]),
        TableColumn(words("change.new"), [_setting(c, c.new, words) for c in changes]),
    ]
    return TableBlock(words("change.inputs"), columns)


def _setting(change: Change, value: JsonValue, words: Words) -> str:
    if value is None:
        return words("setting.default") if change.kind == "setting_asked" else ABSENT
    # Sixteen digits of a hash are enough to see that it differs.
    return written(value)[:16] if change.kind.startswith("input") else written(value)


def _movement_columns(shown: list[Movement], words: Words) -> list[TableColumn]:
    yes, no = Badge(words("yes"), "warning"), Badge(words("no"), "skipped")
    return [
        TableColumn(words("change.kind"), [words(f"change.of.{m.kind}") for m in shown]),
        TableColumn(words("change.subject"), [_subject(m, words) for m in shown]),
        NumberColumn(words("change.old"), [_result(m, m.old, words) for m in shown]),
        NumberColumn(words("change.new"), [_result(m, m.new, words) for m in shown]),
        TableColumn(words("change.counts"), [yes if m.counts else no for m in shown]),
    ]


def _subject(movement: Movement, words: Words) -> str:
    method = movement.method and words(f"method_short.{movement.method}")
    return ", ".join(filter(None, [movement.subject, movement.feature, method, movement.trial]))


def _result(movement: Movement, value: JsonValue, words: Words) -> str:
    if value is True:
        return words("change.present")
    if isinstance(value, float):
        ends = [end for end in (movement.old, movement.new) if isinstance(end, float)]
        return fixed(value, 4 if movement.kind == "share" else decimals_for(ends))
    known = {"verdict": f"verdict.{value}", "check": f"status.{value}"}.get(movement.kind)
    return ABSENT if value is None else words.phrases.get(known or "", written(value))
