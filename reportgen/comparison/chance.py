"""Which movements between reviews of other rows are more than chance, over all of them at once."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import hypot, inf, isfinite, sqrt
from statistics import NormalDist

from reportgen.comparison.footing import Footing
from reportgen.comparison.pairs import evidence_of
from reportgen.comparison.readings import Key, Reading, error_of
from reportgen.record.changes import Movement, MovementKind
from reportgen.record.review import Evidence

# The chance of a false alarm in the review's own score, and as much again in all the rest.
ALPHA = 0.01
# A shuffle's or a refit's error is of the scored rows alone, and leaves out what else is drawn.
_LOSS_ALLOWANCE = 1.5
_RETRAINED_LOSS_ALLOWANCE = 2.5

# These warn at a threshold, which a steady quantity may cross by chance. So one that comes or goes
# counts only if that quantity moved. Any other warning is of a fault, and always counts.
_RESTS_ON: dict[str, tuple[MovementKind, ...]] = {
    "weak_model": ("score",),
    "overfit": ("score",),
    "perfect_score": ("score",),
    "refit_mismatch": ("score",),
    "miscalibrated": ("calibration", "score"),
    "modes_disagree": ("share",),
    "unexpected_direction": ("direction", "share"),
    "weak_segment": ("segment",),
    "proxy": ("gap",),
    "few_rows": (),
}
_OF_A_COLUMNS_VALUES = ("feature_drift", "unseen_categories", "new_missing", "beyond_thresholds")


def key_of(movement: Movement) -> Key:
    return Key(movement.kind, movement.subject, movement.method, movement.level)


@dataclass(frozen=True)
class Chance:
    footing: Footing
    old: Mapping[Key, Reading]
    new: Mapping[Key, Reading]

    @cached_property
    def errors(self) -> dict[Key, float | None]:
        """Of each difference; None if neither record has an error to go by."""
        return {key: _error(self.old[key], self.new[key]) for key in self.new if key in self.old}

    @cached_property
    def critical(self) -> float:
        """In standard errors, with Bonferroni's correction."""
        tests = sum(0 < (error or 0) < inf for error in self.errors.values())
        tests += 2 * len(self._evidence[1])
        return -NormalDist().inv_cdf(ALPHA / 2 / max(tests, 1))

    def _critical_for(self, key: Key) -> float:
        is_leading = key == Key("score", self.footing.reviews[1].metric)
        return -NormalDist().inv_cdf(ALPHA / 2) if is_leading else self.critical

    def is_beyond(self, key: Key) -> bool | None:
        error = self.errors.get(key)
        if error is None:
            return None
        return abs(self.new[key].value - self.old[key].value) > self._critical_for(key) * error

    def allow_for(self, movement: Movement) -> None:
        """A number counts only if it is beyond chance too."""
        if (error := self.errors.get(key := key_of(movement))) is not None:
            movement.counts &= bool(self.is_beyond(key))
            movement.chance = self._critical_for(key) * error if isfinite(error) else None

    def allow_for_all(self, movements: list[Movement], *, knows_drift: bool) -> None:
        """A conclusion counts only if what it rests on does."""
        for movement in movements:
            self.allow_for(movement)
        for kind in ("direction", "leader", "verdict", "selection", "check"):
            counted: dict[str, list[Movement]] = defaultdict(list)
            for each in movements:
                if each.counts or (each.kind == "drift" and each.new == "slight"):
                    counted[each.kind].append(each)
            for each in movements:
                if each.kind == kind and each.counts:
                    each.counts = self._has_grounds(each, counted, knows_drift)

    def _has_grounds(
        self, movement: Movement, counted: Mapping[str, list[Movement]], knows_drift: bool
    ) -> bool:
        subject, ends = movement.subject, (movement.old, movement.new)
        match movement.kind:
            case "direction":
                is_reversed = ends in (("increasing", "decreasing"), ("decreasing", "increasing"))
                return is_reversed or all(isinstance(end, list) for end in ends)
            case "leader":
                shares = (m for m in counted["share"] if m.method == movement.method)
                return any(share.subject in movement.leaders for share in shares)
            case "verdict":
                return self._evidence_moved(*(side.get(subject) for side in self._evidence))
            case "selection":
                return any(verdict.subject == subject for verdict in counted["verdict"])
        if subject in _OF_A_COLUMNS_VALUES:
            return not knows_drift or any(m.subject == movement.feature for m in counted["drift"])
        return subject not in _RESTS_ON or any(counted[kind] for kind in _RESTS_ON[subject])

    @cached_property
    def _evidence(self) -> list[dict[str, Evidence]]:
        return [evidence_of(review) for review in self.footing.reviews]

    def _evidence_moved(self, old: Evidence | None, new: Evidence | None) -> bool:
        """Groups form at a threshold, so one that only one record has shows nothing."""
        was, now = self.footing.reviews
        if not (old and new):
            return False
        tested = []
        if old.shuffle and new.shuffle and was.verdict_metric == now.verdict_metric:
            tested.append((old.shuffle, new.shuffle))
        designs = {review.drop_design and review.drop_design.metric for review in (was, now)}
        if old.refit and new.refit and len(designs) == 1:
            tested.append((old.refit, new.refit))
        allowance = _LOSS_ALLOWANCE if self.footing.same_model else _RETRAINED_LOSS_ALLOWANCE
        return any(
            abs(b.value - a.value) > self.critical * allowance * hypot(error_of(a), error_of(b))
            for a, b in tested
        )


def _error(old: Reading, new: Reading) -> float | None:
    """Both sides take the larger error for each row.

    A small sample that misses the rare rows of its source understates its own, and an older
    record may have none.
    """
    known = [side.error * sqrt(side.rows) for side in (old, new) if side.error is not None]
    return max(known) * sqrt(1 / old.rows + 1 / new.rows) if known else None
