"""What changed between two records, and whether their results still agree."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import get_args

from pydantic import JsonValue

from reportgen.comparison.footing import inputs_by_role
from reportgen.comparison.movements import check_movements, in_order, movements_of, share_pairs
from reportgen.comparison.pairs import pair_results
from reportgen.comparison.reviews import with_reviews_compared
from reportgen.errors import ConfigError, RecordError
from reportgen.output.loading import load
from reportgen.record.changes import Cause, Change, Comparison
from reportgen.record.review import Review
from reportgen.record.rows import RARE_LABEL
from reportgen.record.schema import Bundle

_MODEL_FACTS = {"package", "estimator", "objective", "trees", "leaves"}


def compare(
    old: str | Path | Bundle,
    new: str | Path | Bundle,
    *,
    share_tolerance: float = 0.005,
    score_tolerance: float = 0.005,
) -> Comparison:
    """Compare two records, each given as a `Bundle`, an output folder, a JSON file or a PDF.

    The tolerances are absolute, except for scores in the target's unit, where it is relative.
    Between reviews of other rows, a movement must also be beyond chance.
    Raises RecordError if the records have no result in common.
    """
    for name, tolerance in (("share", share_tolerance), ("score", score_tolerance)):
        if not 0 <= tolerance < math.inf:
            raise ConfigError(f"The {name} tolerance is {tolerance}. Give a number from 0 up.")
    before, after = load(old), load(new)
    try:
        pairs, movements = pair_results(before, after)
    except RecordError as error:
        raise RecordError(
            f"{_name(old)} and {_name(new)} cannot be compared: {error}. "
            "Give two builds of the same study."
        ) from None
    movements += check_movements(before.checks, after.checks)
    for pair in pairs:
        movements += movements_of(pair, share_tolerance, score_tolerance)
    changes = [
        *_input_changes(before, after),
        *_setting_changes(before, after),
        *(
            Change(kind="version", subject=name, old=was, new=now)
            for name, was, now in _differences(before.versions, after.versions)
        ),
    ]
    shares = share_pairs(pairs)
    found = Comparison(
        old_id=before.id,
        new_id=after.id,
        old_created=before.created,
        new_created=after.created,
        share_tolerance=share_tolerance,
        score_tolerance=score_tolerance,
        agree=True,
        causes=_causes(changes),
        changes=changes,
        movements=movements,
        largest_share_change=max((pair.largest_share_change for pair in pairs), default=0),
        shares=shares,
        with_templates=sorted({r.id for r in (before, after) if r.presentation.custom_templates}),
        labels=_labels(before, after, {pair.feature for pair in shares}),
    )
    if isinstance(after.study, Review):
        found = with_reviews_compared(found, before, after)
        found.parameters = [*_model_changes(before, after)]
    found.movements = in_order(found.movements)
    found.agree = not any(movement.counts for movement in found.movements)
    return found


def _labels(old: Bundle, new: Bundle, features: set[str]) -> dict[str, str]:
    """Those that stand for one column alone."""
    given = old.presentation.labels | new.presentation.labels
    uses = Counter([*given.values(), *(features - given.keys())])
    return {name: text.strip() for name, text in given.items() if text.strip() and uses[text] == 1}


def _name(source: str | Path | Bundle) -> str:
    return f"record {source.id}" if isinstance(source, Bundle) else str(source)


def _input_changes(old: Bundle, new: Bundle) -> Iterator[Change]:
    before, after = inputs_by_role(old), inputs_by_role(new)
    for role in before | after:
        was, now = before.get(role), after.get(role)
        hashes = {"old": was.sha256 if was else None, "new": now.sha256 if now else None}
        same_file = hashes["old"] == hashes["new"]
        if was and now and was.content_sha256 == now.content_sha256:
            if not same_file:
                yield Change(kind="input_resaved", subject=role, **hashes)
        elif was and now and same_file:
            yield Change(
                kind="input_reread", subject=role, old=was.content_sha256, new=now.content_sha256
            )
        else:
            yield Change(kind="input", subject=role, **hashes)


def _setting_changes(old: Bundle, new: Bundle) -> Iterator[Change]:
    hidden = _newly_withheld(new) if old.stored_format == 1 else set()
    for kind, side in (("setting_asked", "asked"), ("setting_used", "used")):
        values = ({s.key: getattr(s, side) for s in record.settings} for record in (old, new))
        for key, was, now in _differences(*values):
            if key not in hidden:
                yield Change(kind=kind, subject=key, old=was, new=now)
    if isinstance(old.study, Review) and isinstance(new.study, Review):
        was, now = old.study.verdict_rule, new.study.verdict_rule
        if was != now:
            yield Change(kind="setting_used", subject="verdict_rule", old=was, new=now)


def _model_changes(old: Bundle, new: Bundle) -> Iterator[Change]:
    assert isinstance(old.study, Review) and isinstance(new.study, Review)
    before, after = old.study.model, new.study.model
    facts = (model.model_dump(include=_MODEL_FACTS) for model in (before, after))
    for name, was, now in _differences(*facts):
        yield Change(kind="model", subject=name, old=was, new=now)
    # Another library has other names for everything. Format 1 spelt out rare labels and folders.
    if before.package == after.package:
        for name, was, now in _differences(before.params, after.params):
            if old.stored_format > 1 or RARE_LABEL not in str(now):
                yield Change(kind="parameter", subject=name, old=was, new=now)


def _newly_withheld(record: Bundle) -> set[str]:
    """Settings with a rare label. Format 1 spelt it out, and a comparison would repeat it."""
    if not isinstance(record.study, Review):
        return set()
    masked = any(label.startswith(RARE_LABEL) for label in record.study.data.classes)
    classes = ("data.classes", "data.positive_class") if masked else ()
    return {*record.study.withheld_settings, *classes}


def _differences(
    old: Mapping[str, JsonValue], new: Mapping[str, JsonValue]
) -> list[tuple[str, JsonValue, JsonValue]]:
    return [(k, old.get(k), new.get(k)) for k in {**old, **new} if old.get(k) != new.get(k)]


def _causes(changes: list[Change]) -> list[Cause]:
    inputs, asked, used, versions = (
        {change.subject for change in changes if change.kind == kind}
        for kind in ("input", "setting_asked", "setting_used", "version")
    )
    found = set(inputs)
    # Spelling out a default changes nothing, and a setting that only follows a changed input
    # (fewer rows to explain, a new model's parameters) belongs to that input.
    if used & asked or (used and not inputs):
        found.add("settings")
    if versions:
        found.add("versions")
    return [cause for cause in get_args(Cause) if cause in found]
