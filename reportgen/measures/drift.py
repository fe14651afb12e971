"""How two snapshots differ, weighed by what the model does with each feature."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import hypot, sqrt
from typing import Any

from reportgen.measures.divergence import (
    Divergence,
    beyond_chance,
    divergence,
    is_exchange,
    level_parts,
    median,
    outside,
    swapped,
)
from reportgen.record.drift import (
    Distribution,
    Drift,
    FeatureDrift,
    FeatureSnapshot,
    Mean,
    Shift,
    Snapshot,
)
from reportgen.terms import Mode

ALPHA = 0.015  # of any false finding in the features' values and SHAP values; swaps add half
MEAN_ALPHA = 0.005  # of one in the mean prediction, and again in the mean target
MATERIAL_PSI = 0.1
_EXCHANGE_PSI = 0.03  # swapped labels get every row wrong, however alike their parts are
MATERIAL_SHAP_SHIFT = 0.05  # in standard deviations of the raw output
MATERIAL_MEAN_SHIFT = 0.1  # in standard deviations of the prediction or the target
# A feature's SHAP values also move with the features that it interacts with, so a shift in them
# is laid to it only if its own values differ by this much chance.
_OWN_CHANCE = 0.01
_MOSTLY_NEW = 0.2
_DECIMALS = 4


def find_drift(
    old: Snapshot,
    new: Snapshot,
    mode: Mode | None,
    known_outside: Mapping[str, float] | None = None,
) -> Drift:
    """`mode` is one in which both were explained by one model against one background."""
    earlier = {each.feature: each for each in old.features}
    pairs = [(earlier[each.feature], each) for each in new.features if each.feature in earlier]
    moves = [abs(b.value - a.value) for a, b in zip(old.predicted, new.predicted, strict=False)]
    output = moves.index(max(moves)) if moves else 0
    mode = mode if old.raw and new.raw else None
    judge = _Judge(
        mode=mode,
        output=output,
        raw_spreads=(_size(old.raw), _size(new.raw)),
        known_outside=known_outside or {},
    )
    # Half of the chance is shared equally, and half by how much the model makes of each feature.
    stakes = [judge.reach(*pair) ** 2 for pair in pairs]
    total = sum(stakes) or 1.0
    features = [
        judge.feature(*pair, ALPHA / 4 * (1 / len(pairs) + stake / total))
        for pair, stake in zip(pairs, stakes, strict=True)
    ]
    return Drift(
        old_rows=old.rows,
        new_rows=new.rows,
        old_period=old.period,
        new_period=new.period,
        mode=mode,
        output=output,
        raw_shift=new.raw[output].value - old.raw[output].value if mode else None,
        prediction=judge.shift(old.predicted, new.predicted),
        target=judge.shift(old.observed, new.observed),
        features=sorted(features, key=lambda f: (f.status in ("steady", "unused"), -f.weight)),
    )


@dataclass(frozen=True)
class _Judge:
    mode: Mode | None
    output: int
    raw_spreads: tuple[float, float]
    known_outside: Mapping[str, float]

    def shift(self, old: list[Mean], new: list[Mean]) -> Shift | None:
        if not (old and new):
            return None
        was, now = old[self.output], new[self.output]
        is_beyond = beyond_chance(was, now, MEAN_ALPHA / len(new))
        is_material = abs(now.value - was.value) > MATERIAL_MEAN_SHIFT * was.spread
        return Shift(
            old=was.value, new=now.value, beyond_chance=is_beyond, counts=is_beyond and is_material
        )

    def feature(self, old: FeatureSnapshot, new: FeatureSnapshot, alpha: float) -> FeatureDrift:
        """`alpha` is that of each test."""
        was, now = old.distribution, new.distribution
        apart, swap = divergence(was, now), swapped(was, now, alpha)
        means = self._contributions(old, new)
        shifts = [after.value - before.value for before, after in means]
        shifted = apart.chance < _OWN_CHANCE and any(
            beyond_chance(*pair, alpha / len(means)) for pair in means
        )
        differs, reach = apart.chance < alpha, self.reach(old, new)
        least_psi = _EXCHANGE_PSI if differs and is_exchange(was, now) else MATERIAL_PSI
        is_material = (
            bool(swap)
            or (differs and apart.psi - apart.psi_by_chance >= least_psi)
            or hypot(*shifts) > MATERIAL_SHAP_SHIFT * self.raw_spreads[0]
        )
        is_steady = not (swap or differs or shifted)
        is_unused = not reach and bool(new.contributions)
        moved = "unused" if is_unused else "drifted" if is_material else "slight"
        beyond = self.known_outside.get(new.feature, outside(was, now))
        change = {} if is_steady else _change(was, now, apart, beyond, swap)
        return FeatureDrift(
            feature=new.feature,
            psi=round(apart.psi, _DECIMALS),
            shap_shift=shifts[self.output] if shifts else None,
            status="steady" if is_steady else moved,
            weight=round(reach if swap else self._weight(means, reach, apart.psi), _DECIMALS),
            missing_old=was.missing,
            missing_new=now.missing,
            outside=round(beyond, _DECIMALS),
            **{"form": None, "levels": [], "old": None, "new": None} | change,
        )

    def _contributions(self, old: FeatureSnapshot, new: FeatureSnapshot) -> list[tuple[Mean, Mean]]:
        if self.mode is None:
            return []
        return list(zip(old.contributions[self.mode], new.contributions[self.mode], strict=True))

    def reach(self, old: FeatureSnapshot, new: FeatureSnapshot) -> float:
        """How much of the raw output's spread the feature accounts for, on either side."""
        return max(
            (
                _size(means) / (spread or 1.0)
                for side, spread in zip((old, new), self.raw_spreads, strict=True)
                for means in side.contributions.values()
            ),
            default=0.0,
        )

    def _weight(self, means: list[tuple[Mean, Mean]], reach: float, psi: float) -> float:
        """A column that goes missing can keep its mean SHAP value, but not their spread."""
        if not means:  # a normal variable whose mean moves by d standard deviations has PSI d²
            return reach * min(sqrt(psi), 1.0)
        moves = [hypot(b.value - a.value, b.spread - a.spread) for a, b in means]
        return hypot(*moves) / (self.raw_spreads[0] or 1.0)


def _size(means: list[Mean]) -> float:
    return hypot(*(mean.spread for mean in means))


def _change(
    old: Distribution, new: Distribution, apart: Divergence, beyond: float, swap: list[str]
) -> dict[str, Any]:
    """The form of a change, and the numbers that tell it."""
    if swap:
        return {"form": "swap", "levels": swap}
    if apart.psi_of_missing > apart.psi / 2:
        return {"form": "missing", "old": old.missing, "new": new.missing}
    if old.edges and new.edges:
        was, now = median(old), median(new)
        form = "range" if beyond >= _MOSTLY_NEW else "median" if was != now else "shape"
        return {"form": form, "old": was, "new": now}
    parts = level_parts(old, new)
    # Only a level that enough of the later rows have may be named.
    moves = {level.label: parts[level.label][1] - parts[level.label][0] for level in new.levels}
    label = max(moves, key=lambda label: (abs(moves[label]), moves[label]), default=None)
    if beyond and (label is None or beyond >= abs(moves[label]) / 2):
        return {"form": "unseen"}
    if label is None:
        return {"form": "shape"}
    return {"form": "mix", "levels": [label], "old": parts[label][0], "new": parts[label][1]}
