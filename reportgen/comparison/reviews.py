"""What is compared between reviews alone: rows, models, and the analyses beside the shares."""

from collections.abc import Iterator
from statistics import NormalDist

from pydantic import JsonValue

from reportgen.comparison.chance import Chance
from reportgen.comparison.footing import Footing
from reportgen.comparison.movements import moved
from reportgen.comparison.pairs import scores_of
from reportgen.comparison.readings import Key, Reader
from reportgen.record.changes import Comparison, Movement, Reviewed, ScoreChange
from reportgen.record.directions import Direction
from reportgen.record.drift import Drift
from reportgen.record.review import Review
from reportgen.record.rows import RARE_LABEL
from reportgen.record.schema import Bundle

_BY_SCORE_TOLERANCE = ("calibration", "segment", "gap")
_OF_REFITS = ("stability", "spread")  # which draw their own samples, whatever the rows


def with_reviews_compared(found: Comparison, old: Bundle, new: Bundle) -> Comparison:
    """`found` holds the movements that experiments have too, judged by the tolerances alone."""
    footing = Footing(old, new)
    before, after = footing.reviews
    chance = Chance(footing, *(Reader(review, footing).readings() for review in footing.reviews))
    drift = None if footing.same_rows else _drift(footing)
    paired = None
    intervals: dict[str, ScoreChange] = {}
    if footing.same_rows and not footing.same_model:
        from reportgen.comparison.paired import pair_models  # which waits for pandas

        paired, intervals = pair_models(footing)
    movements = [
        *found.movements,
        *_drift_movements(drift, footing),
        *_number_movements(chance, found),
        *_direction_movements(before, after),
        *_selection_movements(before, after),
    ]
    if footing.allows_for_chance:
        chance.allow_for_all(movements, knows_drift=drift is not None)
    for movement in movements:
        if movement.kind in _OF_REFITS:
            chance.allow_for(movement)
        elif movement.kind == "score" and movement.subject in intervals:
            movement.counts &= bool(intervals[movement.subject].beyond_chance)
        elif movement.kind in ("score", "calibration", "segment") and intervals:
            chance.allow_for(movement)
        if not after.has_target and _needs_a_target(movement):  # labels often arrive late
            movement.counts = False
    scores = [intervals.get(s.metric, s) for s in _score_changes(chance)]
    return found.model_copy(
        update={
            "movements": movements,
            "reviewed": Reviewed.of(
                after if after.has_target or not footing.same_outputs else before
            ),
            "same_model": footing.same_model,
            "same_rows": footing.same_rows,
            "allows_for_chance": footing.allows_for_chance,
            "scores": scores,
            "drift": drift,
            "paired": paired,
        }
    )


def _needs_a_target(movement: Movement) -> bool:
    if movement.kind == "method":
        return movement.subject in ("permutation", "drop_column")
    return movement.kind == "score"


def _drift(footing: Footing) -> Drift | None:
    old, new = (review.snapshot for review in footing.reviews)
    if not (old and new):
        return None
    from reportgen.measures.drift import find_drift  # which waits for NumPy

    if not footing.same_outputs:
        old = old.model_copy(update={"predicted": [], "observed": []})
    return find_drift(old, new, footing.common_modes[-1] if footing.common_modes else None)


def _drift_movements(drift: Drift | None, footing: Footing) -> Iterator[Movement]:
    if drift is None:
        return
    for each in drift.features:
        if each.status != "steady":
            counts = each.status == "drifted"
            yield Movement(
                kind="drift", subject=each.feature, old=None, new=each.status, counts=counts
            )
    # A retrained model's mean prediction also moves with its training rows.
    shifts = (("prediction", drift.prediction, footing.same_model), ("target", drift.target, True))
    for kind, shift, may_count in shifts:
        if shift and shift.old != shift.new:
            counts = shift.counts and may_count
            yield Movement(kind=kind, subject="", old=shift.old, new=shift.new, counts=counts)


def _number_movements(chance: Chance, found: Comparison) -> Iterator[Movement]:
    for key in chance.errors:
        if key.kind not in ("score", "share"):
            old, new = chance.old[key], chance.new[key]
            is_score = key.kind in _BY_SCORE_TOLERANCE
            tolerance = found.score_tolerance if is_score else found.share_tolerance
            yield from moved(old.value, new.value, tolerance, old.unit, **key._asdict())


def _direction_movements(old: Review, new: Review) -> Iterator[Movement]:
    earlier = {each.feature: each for each in old.directions}
    for now in sorted(new.directions, key=lambda each: -each.size):
        was = earlier.get(now.feature)
        if was and was.output == now.output and (ends := _turned(was, now)):
            # What counts as clear is stricter without outcomes.
            counts = "flat" not in ends or old.has_target == new.has_target
            yield Movement(
                kind="direction", subject=now.feature, old=ends[0], new=ends[1], counts=counts
            )


def _turned(old: Direction, new: Direction) -> tuple[JsonValue, JsonValue] | None:
    """Of a category: the highest and the lowest level, if they changed places."""
    if old.direction != new.direction:
        return old.direction, new.direction
    named = [level for level in old.levels if level in new.levels and level != RARE_LABEL]
    if old.direction != "levels" or len(named) < 2:
        return None
    high, low = named[0], named[-1]
    was, now = (dict(zip(side.levels, side.effects, strict=True)) for side in (old, new))
    is_reversed = now[low] - now[high] > (was[high] - was[low]) / 2 > 0
    return ([high, low], [low, high]) if is_reversed else None


def _selection_movements(old: Review, new: Review) -> Iterator[Movement]:
    if not (old.selection and new.selection):
        return
    common = {item.name for item in old.evidence}
    for name in (item.name for item in new.evidence if item.name in common):
        was, now = (
            "kept" if name in found.kept or not found.confirmed else "left_out"
            for found in (old.selection, new.selection)
        )
        if was != now:
            yield Movement(kind="selection", subject=name, old=was, new=now, counts=True)


def _score_changes(chance: Chance) -> Iterator[ScoreChange]:
    footing = chance.footing
    old, new = (
        {s.metric: s.held_out for s in scores_of(review, footing.reviews)}
        for review in footing.reviews
    )
    for metric in new | old:
        change = ScoreChange(metric=metric, old=old.get(metric), new=new.get(metric))
        if change.old is not None and change.new is not None:
            key, change.difference = Key("score", metric), change.new - change.old
            if footing.same_rows:
                # Two models err together, so what independent samples could not explain is real.
                change.beyond_chance = (not footing.same_model and chance.is_beyond(key)) or None
            elif (error := chance.errors[key]) is not None:
                reach = NormalDist().inv_cdf(0.975) * error
                change.low, change.high = change.difference - reach, change.difference + reach
                change.beyond_chance = chance.is_beyond(key)
        yield change
