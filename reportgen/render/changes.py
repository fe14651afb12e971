"""A comparison in words and tables, for the terminal and the report alike."""

from pydantic import JsonValue

from reportgen.record.changes import Change, Comparison, Movement
from reportgen.render.document import Badge, Column, Table, text_column
from reportgen.render.numbers import ABSENT, decimals_for, fixed
from reportgen.render.values import written
from reportgen.render.wording import Words

MOST_MOVEMENTS = 25
MOST_WITHIN_TOLERANCE = 5


def summary(comparison: Comparison, words: Words) -> list[str]:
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


def tables(comparison: Comparison, words: Words) -> list[Table]:
    old, new = words("change.old"), words("change.new")
    found = []
    if comparison.changes:
        columns = [words("change.kind"), words("change.subject"), old, new]
        rows = [_change_row(change, words) for change in comparison.changes]
        found.append(Table(words("change.inputs"), [text_column(title) for title in columns], rows))
    counted = sum(movement.counts for movement in comparison.movements)
    if movements := comparison.movements[: min(counted + MOST_WITHIN_TOLERANCE, MOST_MOVEMENTS)]:
        caption = words("change.results", shown=len(movements), total=len(comparison.movements))
        headings = [
            text_column(words("change.kind")),
            text_column(words("change.subject")),
            Column(old),
            Column(new),
            text_column(words("change.counts")),
        ]
        found.append(Table(caption, headings, [_movement_row(m, words) for m in movements]))
    return found


def _cause(cause: str, comparison: Comparison, words: Words) -> str:
    prefix = {"settings": "setting", "versions": "version"}.get(cause, "input")
    subjects = dict.fromkeys(c.subject for c in comparison.changes if c.kind.startswith(prefix))
    return words(f"change.cause.{cause}", subjects=list(subjects))


def _change_row(change: Change, words: Words) -> list[str | Badge]:
    is_input = change.kind.startswith("input")
    subject = words(f"role.{change.subject}") if is_input else change.subject
    absent = words("setting.default") if change.kind == "setting_asked" else ABSENT
    values = [absent if value is None else written(value) for value in (change.old, change.new)]
    # Sixteen digits of a hash are enough to see that it differs.
    return [
        words(f"change.of.{change.kind}"),
        subject,
        *(v[:16] if is_input else v for v in values),
    ]


def _movement_row(movement: Movement, words: Words) -> list[str | Badge]:
    method = movement.method and words(f"method_short.{movement.method}")
    subject = ", ".join(filter(None, [movement.subject, movement.feature, method, movement.trial]))
    ends = [movement.old, movement.new]
    decimals = decimals_for([end for end in ends if isinstance(end, float)])

    def shown(value: JsonValue) -> str:
        if value is True:
            return words("change.present")
        if isinstance(value, float):
            return fixed(value, 4 if movement.kind == "share" else decimals)
        known = {"verdict": f"verdict.{value}", "check": f"status.{value}"}.get(movement.kind)
        return ABSENT if value is None else words.phrases.get(known or "", written(value))

    counts = Badge(words("yes"), "warning") if movement.counts else Badge(words("no"), "skipped")
    return [words(f"change.of.{movement.kind}"), subject, *map(shown, ends), counts]
