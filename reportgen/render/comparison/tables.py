"""A comparison's tables, for the terminal and the report alike. The HTML has every row."""

from pydantic import JsonValue

from reportgen.record.changes import Change, Comparison, Movement, Paired, Reviewed, ScoreChange
from reportgen.render.comparison.drift import drift_table, ends_of
from reportgen.render.document import Badge, FeatureColumn, NumberColumn, TableBlock, TableColumn
from reportgen.render.numbers import ABSENT, decimals_for, fixed, percent, significant, written
from reportgen.render.wording import Words

MOST_MOVEMENTS = 12
MOST_CHANGES = 12
MOST_CONTRIBUTIONS = 5
_PARTS = ("share", "adverse", "reason", "interaction", "stability", "spread")


def change_tables(comparison: Comparison, words: Words) -> list[TableBlock]:
    """The scores, the causes, and then all else that moved."""
    found, reviewed, drift, paired = [], comparison.reviewed, comparison.drift, comparison.paired
    if any(score.old != score.new for score in comparison.scores):
        found.append(_scores(comparison, words))
    if drift and reviewed:
        caption = words("change.drift", old=drift.old_rows, new=drift.new_rows)
        found.append(drift_table(drift, reviewed, words, caption))
    if changes := [*comparison.parameters, *comparison.changes]:
        found.append(_inputs(changes, words))
    if paired and paired.contributions and reviewed:
        found.append(_contributions(paired, reviewed, words))
    elsewhere = ("drift", "score") if comparison.scores else ("drift",)
    if movements := [m for m in comparison.movements if m.kind not in elsewhere]:
        found.append(_movements(movements, comparison, words))
    return found


def score_decimals(score: ScoreChange) -> int:
    """Three digits, or four where a paired interval is narrow."""
    decimals = decimals_for([score.old, score.new], 3)
    if not score.is_paired:
        return decimals
    return min(max(decimals, decimals_for([score.low, score.high], 2)), decimals + 1)


def metric_name(metric: str, words: Words) -> str:
    return words.phrases.get(f"metric.{metric}", metric)


def _badge(counts: bool, words: Words) -> Badge:
    return Badge(words("yes"), "warning") if counts else Badge(words("no"), "skipped")


def _scores(comparison: Comparison, words: Words) -> TableBlock:
    scores, paired = comparison.scores, comparison.paired
    counted = {m.subject for m in comparison.movements if m.kind == "score" and m.counts}

    def column(key: str, title: str, group: str = "") -> NumberColumn:
        signed = key not in ("old", "new")
        cells = [fixed(getattr(s, key), score_decimals(s), signed=signed) for s in scores]
        return NumberColumn(title, cells, group)

    columns = [
        TableColumn(words("score.metric"), [metric_name(s.metric, words) for s in scores]),
        *(column(key, words(f"change.{key}")) for key in ("old", "new", "difference")),
    ]
    note = None
    if any(score.low is not None for score in scores):
        interval = words("change.interval")
        columns += [column(end, words(f"score.{end}_score"), interval) for end in ("low", "high")]
        note = words("change.scores_alone")
        note = words("change.scores_paired", rows=paired.rows) if paired else note
    # Beside paired scores, a "no" would claim too much of one that could not be paired.
    badges = [
        _badge(s.metric in counted, words)
        if s.is_paired or s.metric in counted or not paired
        else ABSENT
        for s in scores
    ]
    columns.append(TableColumn(words("change.counts"), badges))
    return TableBlock(words.sentences(words("change.scores"), note), columns)


def _contributions(paired: Paired, reviewed: Reviewed, words: Words) -> TableBlock:
    sizes, decimals = paired.contributions, decimals_for(paired.contributions.values(), 3)
    columns = [
        FeatureColumn(words("feature"), list(sizes)),
        NumberColumn(words("change.contribution"), [fixed(v, decimals) for v in sizes.values()]),
    ]
    caption = words(
        "change.contribution_table",
        mode=words(f"mode.{paired.mode}"),
        rows=paired.explained_rows,
        unit=words(f"unit.{reviewed.unit}"),
    )
    return TableBlock(caption, columns, pdf_rows=MOST_CONTRIBUTIONS)


def _inputs(changes: list[Change], words: Words) -> TableBlock:
    columns = [
        TableColumn(words("change.kind"), [words(f"change.of.{c.kind}") for c in changes]),
        TableColumn(words("change.subject"), [name_of(c, words) for c in changes]),
        TableColumn(words("change.old"), [value_of(c, c.old, words) for c in changes]),
        TableColumn(words("change.new"), [value_of(c, c.new, words) for c in changes]),
    ]
    return TableBlock(words("change.inputs"), columns, pdf_rows=MOST_CHANGES)


def name_of(change: Change, words: Words) -> str:
    if change.kind.startswith("input"):
        return words(f"role.{change.subject}")
    return words(f"change.fact.{change.subject}") if change.kind == "model" else change.subject


def value_of(change: Change, value: JsonValue, words: Words) -> str:
    if value is None:
        return words("setting.default") if change.kind in ("setting_asked", "parameter") else ABSENT
    # Sixteen digits of a hash are enough to see that it differs.
    return written(value)[:16] if change.kind.startswith("input") else written(value)


def _movements(movements: list[Movement], comparison: Comparison, words: Words) -> TableBlock:
    cells = [_ends(movement, comparison, words) for movement in movements]
    columns = [
        TableColumn(words("change.kind"), [words(f"change.of.{m.kind}") for m in movements]),
        TableColumn(words("change.subject"), [_subject(m, words) for m in movements]),
        NumberColumn(words("change.old"), [old for old, _ in cells]),
        NumberColumn(words("change.new"), [new for _, new in cells]),
    ]
    if comparison.allows_for_chance:
        columns.append(NumberColumn(words("change.chance"), [*map(_chance, movements)]))
    columns.append(
        TableColumn(words("change.counts"), [_badge(m.counts, words) for m in movements])
    )
    counted = sum(movement.counts for movement in movements)
    caption = words("change.results", counted=counted, total=len(movements))
    shown = min(counted, MOST_MOVEMENTS) or MOST_MOVEMENTS
    return TableBlock(caption, columns, dense=True, pdf_rows=shown, html_only=not counted)


def _subject(movement: Movement, words: Words) -> str:
    subject, level = movement.subject, movement.level
    if movement.kind == "check":
        subject = words.phrases.get(f"check.{subject}.title", subject)
    elif movement.kind == "method":
        subject = words(f"method_short.{subject}")
    elif movement.kind == "score":
        subject = metric_name(subject, words)
    elif movement.kind == "interaction":
        subject = subject or words("change.all_pairs")
    level = words("change.no_value") if level == "" else level
    method = movement.method and words(f"method_short.{movement.method}")
    parts = [subject, level, movement.feature, method, movement.trial]
    return ", ".join(filter(None, parts)) or ABSENT


def _chance(movement: Movement) -> str:
    if movement.chance is None:
        return ABSENT
    is_part = movement.kind in _PARTS or (movement.kind == "calibration" and movement.level)
    return "±" + (percent(movement.chance) if is_part else significant(movement.chance, 2))


def _ends(movement: Movement, comparison: Comparison, words: Words) -> tuple[str, str]:
    old, new, kind = movement.old, movement.new, movement.kind
    if movement.leaders:
        return movement.leaders[0] or ABSENT, movement.leaders[1] or ABSENT
    if not (isinstance(old, float) and isinstance(new, float)):
        return _word(kind, old, words), _word(kind, new, words)
    if kind in ("prediction", "target") and comparison.reviewed:
        return ends_of(old, new, comparison.reviewed)
    if kind in _PARTS or (kind == "calibration" and movement.level):
        decimals = 1 if abs(new - old) >= 0.001 else 2
        return percent(old, decimals), percent(new, decimals)
    decimals = decimals_for([old, new])
    return fixed(old, decimals), fixed(new, decimals)


def _word(kind: str, value: JsonValue, words: Words) -> str:
    if value is None:
        return ABSENT
    if value is True:
        return words("change.present")
    if isinstance(value, list):
        return words("change.over", high=value[0], low=value[1])
    if isinstance(value, float):
        return significant(value, 4)
    prefix = {"verdict": "verdict", "check": "status"}.get(kind, "change.value")
    return (
        written(value) if kind == "leader" else words.phrases.get(f"{prefix}.{value}", str(value))
    )
