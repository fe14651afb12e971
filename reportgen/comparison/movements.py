"""How one set of results differs from its counterpart in another record."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, get_args

from reportgen.record.changes import Movement, MovementKind, SharePair
from reportgen.record.common import Check
from reportgen.terms import Method

# A smaller difference is rounding. It is listed only if the tolerance is smaller still.
ROUNDING = 1e-9

_KINDS = get_args(MovementKind)
_IN_THE_TARGETS_UNIT = ("rmse", "mae", "deviance")
_SEVERITY = ("skipped", "passed", "warning")


@dataclass
class Results:
    """Of a review, of one trial, or of one condition's mean over its seeds."""

    shares: dict[Method, dict[str, float]]
    ranks: dict[Method, dict[str, int]]
    scores: dict[str, float]
    verdicts: dict[str, str] = field(default_factory=dict)

    def leader(self, method: Method) -> str | None:
        """All of them if there is a tie, and none if nothing has any importance."""
        shares, ranks = self.shares[method], self.ranks[method]
        return ", ".join(sorted(f for f in ranks if ranks[f] == 1 and shares[f] > 0)) or None


@dataclass
class Counterparts:
    old: Results
    new: Results
    trial: str | None = None
    is_charted: bool = True  # not a mean whose trials are paired too

    @property
    def methods(self) -> list[Method]:
        return [method for method in self.new.shares if method in self.old.shares]

    def shares(self) -> Iterator[tuple[Method, str, float, float]]:
        """The method, feature, old share and new share, wherever both sides have one."""
        for method in self.methods:
            for feature, share in self.new.shares[method].items():
                if feature in self.old.shares[method]:
                    yield method, feature, self.old.shares[method][feature], share

    @property
    def largest_share_change(self) -> float:
        return max((abs(new - old) for _, _, old, new in self.shares()), default=0)


def movements_of(
    pair: Counterparts, share_tolerance: float, score_tolerance: float
) -> list[Movement]:
    """By the tolerances alone."""
    found = [*_conclusions(pair), *_scores(pair, score_tolerance), *_shares(pair, share_tolerance)]
    for movement in found:
        movement.trial = pair.trial
        # A refit's loss is too noisy to be shared out, and its verdict is compared anyway.
        movement.counts &= movement.method != "drop_column"
    return found


def moved(old: float, new: float, tolerance: float, unit: float, **what: Any) -> Iterator[Movement]:
    """The movement of a number, unless it is rounding."""
    if abs(new - old) > min(tolerance, ROUNDING) * unit:
        yield Movement(old=old, new=new, counts=abs(new - old) > tolerance * unit, **what)


def unit_of(metric: str, score: float) -> float:
    """What a score's tolerance is a part of."""
    return abs(score) if metric in _IN_THE_TARGETS_UNIT else 1.0


def _conclusions(pair: Counterparts) -> Iterator[Movement]:
    for method in pair.methods:
        old, new = pair.old.leader(method), pair.new.leader(method)
        if old != new:
            names = [old or "", new or ""]
            yield Movement(
                kind="leader",
                subject="",
                method=method,
                leaders=names,
                old=old,
                new=new,
                counts=True,
            )
    for name in pair.new.verdicts | pair.old.verdicts:
        old, new = pair.old.verdicts.get(name), pair.new.verdicts.get(name)
        if old != new:
            counts = "undecided" not in (old, new)
            yield Movement(kind="verdict", subject=name, old=old, new=new, counts=counts)


def _scores(pair: Counterparts, tolerance: float) -> Iterator[Movement]:
    for metric in pair.new.scores | pair.old.scores:
        old, new = pair.old.scores.get(metric), pair.new.scores.get(metric)
        if old is None or new is None:
            yield Movement(kind="score", subject=metric, old=old, new=new, counts=new is None)
        else:
            yield from moved(
                old, new, tolerance, unit_of(metric, old), kind="score", subject=metric
            )


def _shares(pair: Counterparts, tolerance: float) -> Iterator[Movement]:
    for method, feature, old, new in pair.shares():
        yield from moved(old, new, tolerance, 1, kind="share", subject=feature, method=method)
        # Near ties swap places for no reason. A swap that matters has moved a share as well.
        was, now = pair.old.ranks[method][feature], pair.new.ranks[method][feature]
        if was != now:
            yield Movement(
                kind="rank", subject=feature, method=method, old=was, new=now, counts=False
            )


def check_movements(old: list[Check], new: list[Check]) -> Iterator[Movement]:
    """A warning that comes or goes counts; a check that starts or stops being skipped does not."""
    before, after = _statuses(old), _statuses(new)
    awaited = {check.code for check in new if check.reason in ("no_target", "not_scorable")}
    for code, feature in after | before:
        was, now = before.get((code, feature)), after.get((code, feature))
        if was != now:
            counts = "warning" in (was, now) and code not in awaited
            yield Movement(
                kind="check", subject=code, feature=feature, old=was, new=now, counts=counts
            )


def _statuses(checks: list[Check]) -> dict[tuple[str, str | None], str]:
    """The gravest status of each check."""
    by_gravity = sorted(checks, key=lambda check: _SEVERITY.index(check.status))
    return {(check.code, check.feature): check.status for check in by_gravity}


def in_order(movements: Iterable[Movement]) -> list[Movement]:
    def place(movement: Movement) -> tuple[bool, int, float]:
        old, new = movement.old, movement.new
        size = (
            abs(new - old) if isinstance(old, int | float) and isinstance(new, int | float) else 0
        )
        return not movement.counts, _KINDS.index(movement.kind), -size

    return sorted(movements, key=place)


def share_pairs(pairs: list[Counterparts]) -> list[SharePair]:
    olds, news = defaultdict(list), defaultdict(list)
    for pair in pairs:
        if pair.is_charted:
            for method, feature, old, new in pair.shares():
                olds[method, feature].append(old)
                news[method, feature].append(new)
    return [
        SharePair(method=method, feature=feature, old=fmean(old), new=fmean(news[method, feature]))
        for (method, feature), old in olds.items()
    ]
