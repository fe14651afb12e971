"""How a comparison opens, wherever it is shown: one conclusion, the score, and then the causes."""

from collections.abc import Sequence

from reportgen.record.changes import Comparison, Movement
from reportgen.render.comparison.drift import moved_means, period_of, what_changed
from reportgen.render.comparison.tables import metric_name, name_of, score_decimals, value_of
from reportgen.render.labelling import renamed
from reportgen.render.numbers import as_recorded, fixed
from reportgen.render.wording import Words, clean
from reportgen.terms import LOSSES, MODES

MOST_NAMED = 3


def with_labels(comparison: Comparison) -> Comparison:
    """For one that is shown on its own. A report's has the labels of its record already."""
    return renamed(comparison, comparison.labels) if comparison.labels else comparison


def change_summary(comparison: Comparison, words: Words) -> list[str]:
    """The conclusion, and then a short paragraph for each kind of ground."""
    paragraphs: list[Sequence[str | None]] = [
        [_conclusion(comparison, words)],
        [_score(comparison, words), _without_errors(comparison, words)],
        _drifted(comparison, words),
        _of_the_model(comparison, words),
        _of_the_explanation(comparison, words),
        [_new_warnings(comparison, words)],
        _of_the_inputs(comparison, words),
        [words("templates.held", id=record_id) for record_id in comparison.with_templates],
    ]
    return [text for sentences in paragraphs if (text := words.sentences(*sentences))]


def _counted(comparison: Comparison, kind: str) -> list[Movement]:
    return [m for m in comparison.movements if m.counts and m.kind == kind]


def _conclusion(comparison: Comparison, words: Words) -> str:
    record = {"id": comparison.old_id, "date": comparison.old_created}
    if comparison.agree:
        largest, tolerance = comparison.largest_share_change, comparison.share_tolerance
        if comparison.allows_for_chance:
            return words("change.agree_by_chance", **record)
        key = "change.agree" if largest <= tolerance else "change.agree_in_effect"
        return words(key, largest=largest, tolerance=tolerance, **record)
    if why := _why(comparison, words):
        return words("change.differ_because", why=why, **record)
    kinds = dict.fromkeys(m.kind for m in comparison.movements if m.counts)
    tallies = [words(f"change.tally.{k}", count=len(_counted(comparison, k))) for k in kinds]
    return words("change.differ", tallies=tallies, **record)


def _why(comparison: Comparison, words: Words) -> str | None:
    score, trend = next(iter(comparison.scores), None), ""
    if score and score.difference and score.beyond_chance:
        counts = any(m.subject == score.metric for m in _counted(comparison, "score"))
        if counts or score.is_paired:
            trend = "better" if (score.difference < 0) == (score.metric in LOSSES) else "worse"
    if comparison.same_rows and (trend or (score and score.is_paired)):
        return words(f"change.why.model_{trend or 'alike'}")
    if drifted := [movement.subject for movement in _counted(comparison, "drift")]:
        return words(f"change.why.drift_{trend}".rstrip("_"), features=drifted)
    return words(f"change.why.{trend}") if trend else None


def _score(comparison: Comparison, words: Words) -> str | None:
    if not comparison.scores:
        return None
    score = comparison.scores[0]
    decimals = score_decimals(score)
    facts = {key: fixed(getattr(score, key), decimals) for key in ("old", "new")}
    for key in ("difference", "low", "high"):
        facts[key] = fixed(getattr(score, key), decimals, signed=True)
    if score.old is None or score.new is None:
        key = "only_new" if score.old is None else "only_old"
    elif score.is_paired:
        key = "paired"
    elif facts["old"] == facts["new"]:
        key = "same"
    elif score.beyond_chance is not None:
        key = "beyond" if score.beyond_chance else "within"
    else:
        key = "unpaired" if comparison.same_rows and not comparison.same_model else "moved"
    rows = comparison.paired.rows if comparison.paired else None
    return words(f"change.score.{key}", metric=metric_name(score.metric, words), rows=rows, **facts)


def _without_errors(comparison: Comparison, words: Words) -> str | None:
    numbers = [*_counted(comparison, "share"), *_counted(comparison, "score")]
    by_tolerance = any(m.chance is None and m.new is not None for m in numbers)
    return words("change.no_errors") if comparison.allows_for_chance and by_tolerance else None


def _drifted(comparison: Comparison, words: Words) -> list[str]:
    drift, reviewed = comparison.drift, comparison.reviewed
    if not (drift and reviewed):
        return []
    said = [
        words("change.drifted", feature=each.feature, what=what_changed(each, words))
        for each in drift.drifted[:MOST_NAMED]
    ]
    if others := [each.feature for each in drift.drifted[MOST_NAMED:]]:
        said.append(words("change.more_drifted", features=others))
    said += moved_means(drift, reviewed, words)
    if drift.old_period and drift.new_period and drift.old_period != drift.new_period:
        old, new = (period_of(period, words) for period in (drift.old_period, drift.new_period))
        said.append(words("change.periods", old=old, new=new))
    return said


def _of_the_model(comparison: Comparison, words: Words) -> list[str]:
    said, features = [], _counted(comparison, "feature")
    for key, side in (("added", "new"), ("removed", "old")):
        if names := [movement.subject for movement in features if getattr(movement, side)]:
            said.append(words(f"change.{key}", features=names))
    # The size of a model follows from its parameters and rows, so the table alone has it.
    changes = [
        words(
            "change.parameter",
            name=name_of(change, words),
            old=clean(value_of(change, change.old, words)),
            new=clean(value_of(change, change.new, words)),
        )
        for change in comparison.parameters
        if change.kind == "parameter" or change.subject in ("package", "estimator")
    ]
    said += [words("change.parameters", changes=changes)] if changes else []
    if (paired := comparison.paired) and comparison.reviewed:
        material = words("change.points", points=100 * paired.material)
        if comparison.reviewed.task == "regression":
            material = as_recorded(paired.material)
        key = "moved_few" if paired.moved is None else "moved" if paired.moved else "moved_none"
        said.append(words(f"change.{key}", part=paired.moved, material=material))
    return said


def _of_the_explanation(comparison: Comparison, words: Words) -> list[str]:
    said, paired = [], comparison.paired
    if paired and paired.contributions:
        said.append(words("change.contributions", features=[*paired.contributions][:MOST_NAMED]))
    elif comparison.reviewed and not _counted(comparison, "drift"):
        said += _moved_shares(comparison, words)
    turns = _counted(comparison, "direction")
    opposed = {"increasing", "decreasing"}
    reversals = [m.subject for m in turns if isinstance(m.old, list) or {m.old, m.new} == opposed]
    if names := reversals or [movement.subject for movement in turns]:
        said.append(words("change.reversed" if reversals else "change.turned", features=names))
    return said


def _moved_shares(comparison: Comparison, words: Words) -> list[str]:
    for mode in reversed(MODES):
        if moves := [m for m in _counted(comparison, "share") if m.method == mode][:MOST_NAMED]:
            told = [words("change.share", feature=m.subject, old=m.old, new=m.new) for m in moves]
            return [words("change.shares", method=words(f"mode.{mode}"), changes=told)]
    return []


def _new_warnings(comparison: Comparison, words: Words) -> str | None:
    """Drift has been told already."""
    codes = {m.subject: None for m in _counted(comparison, "check") if m.new == "warning"}
    told = "feature_drift" if comparison.drift else None
    titles = [words.phrases.get(f"check.{code}.title", code) for code in codes if code != told]
    return words("change.warned", checks=titles) if titles else None


def _of_the_inputs(comparison: Comparison, words: Words) -> list[str]:
    causes = [_cause(cause, comparison, words) for cause in comparison.causes]
    if not causes:
        return [words("change.nothing" if comparison.agree else "change.unexplained")]
    reading = "despite" if comparison.agree else "one_cause" if len(causes) == 1 else "many_causes"
    return [words("change.causes", causes=causes), words(f"change.{reading}")]


def _cause(cause: str, comparison: Comparison, words: Words) -> str:
    prefix = {"settings": "setting", "versions": "version"}.get(cause, "input")
    subjects = dict.fromkeys(c.subject for c in comparison.changes if c.kind.startswith(prefix))
    return words(f"change.cause.{cause}", subjects=list(subjects))
