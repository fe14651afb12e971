"""From the losses of shuffling and of refitting to a verdict, with no more refits than it takes."""

from dataclasses import dataclass, field
from math import ceil
from typing import Literal

import numpy as np

from reportgen.measures.predictions import featureless
from reportgen.record.review import DropDesign, Effect, Evidence, JointDrop
from reportgen.studies.review.analyses.drops import LABEL, Dropper
from reportgen.studies.review.analyses.groups import Columns, Grouping
from reportgen.studies.review.analyses.shuffles import Shuffles, shuffle_together
from reportgen.studies.review.settings import RefitSettings, Settings
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.subject import Subject
from reportgen.tasks.runner import Runner
from reportgen.terms import Verdict

_STAND_INS = 3
# In standard errors: a loss below the first is no sign of anything, and one above the second is
# beyond doubt. Between them a second cut into folds, which averages the refits' luck, can decide.
_SIGN, _BEYOND_DOUBT = 1.0, 4.0
_COSTLY_SIGN = 2.0  # below it a second cut seldom decides, so a costly model gets none
# In margins. A smaller loss cannot have both its lower bound above 0 and its upper one above 1.
_LEAST_NEEDED = 0.5
# What a set whose shuffle hurts gets of alpha, against 1 for any other: few others are needed.
_HURTING_WEIGHT = 4
_NO_LOSS = Effect(value=0, low=0, high=0, detectable=0)


def verdict(shuffle: Effect | None, refit: Effect | None, margin: float) -> Verdict:
    """`shuffle` is None for what the model never uses, `refit` where none was made."""
    if shuffle is None:
        return "unused"
    if refit and refit.low > 0 and refit.high > margin:
        return "needed"
    if shuffle.low <= 0:
        return "no_evidence"
    if refit is None:
        return "relied_on"
    return "replaceable" if refit.high <= margin else "undecided"


@dataclass(frozen=True)
class Verdicts:
    features: list[Evidence]
    groups: list[Evidence]
    no_evidence: Evidence | None  # on all the features with that verdict, taken together
    score_losses: dict[int, float]  # of each column that was dropped alone, in the review's metric
    design: DropDesign | Skip


def decide(
    subject: Subject,
    refitted: Subject,
    settings: Settings,
    order: list[int],
    grouping: Grouping,
    shuffles: Shuffles,
    runner: Runner,
) -> Verdicts:
    """The evidence on each feature, in the given order, and on each group.

    `refitted` is the subject as its refits take it.
    """
    names, dropper = subject.features, Dropper.of(refitted, settings, runner)
    search = _Search(shuffles, grouping, settings.refit)
    if isinstance(dropper, Skip):
        skip: Skip | None = dropper
    else:
        skip = search.run(dropper, _slight(subject, shuffles, settings))
    group_names = {c: group.name for group in reversed(grouping.groups) for c in group.columns}
    features = [search.evidence(names[c], (c,), names, group=group_names.get(c)) for c in order]
    groups = [
        search.evidence(g.name, g.columns, names, is_set=True, association=g.association)
        for g in grouping.groups
    ]
    quiet = tuple(c for c, e in zip(order, features, strict=True) if e.verdict == "no_evidence")
    joint = None
    if len(quiet) > 1:
        shuffled = shuffle_together(subject.model, subject.held_out, quiet, settings, runner.jobs)
        joint = search.joint(quiet, shuffled, names)
    runner.progress.expect(LABEL, 0)
    if not search.dropper:
        return Verdicts(features, groups, joint, {}, skip or Skip("disabled"))
    losses = {c: loss for c in sorted(order) if (loss := search.score_loss((c,))) is not None}
    return Verdicts(features, groups, joint, losses, search.dropper.design())


def _slight(subject: Subject, shuffles: Shuffles, settings: Settings) -> float:
    """For a costly model, the margin in the shuffles' metric. Refits seldom lose more."""
    if not settings.refit.is_costly or shuffles.score is None:
        return 0.0
    metric = settings.verdict_metric
    trivial = featureless(subject.model, subject.known, subject.held_out).score(metric)
    return settings.verdicts.margin * max(metric.loss_of(shuffles.score, trivial), 0)


@dataclass
class _Search:
    """Which sets to drop: the likely ones alone, and the rest together until a loss shows."""

    shuffles: Shuffles
    grouping: Grouping
    settings: RefitSettings
    dropper: Dropper | None = None
    margin: float = 0.0
    alone: list[Columns] = field(default_factory=list)
    blocks: list[Columns] = field(default_factory=list)

    def run(self, dropper: Dropper, slight: float) -> Skip | None:
        self._plan(slight)
        if skip := dropper.start(self.alone + self.blocks):
            return skip
        self.dropper, self.margin = dropper, dropper.design().margin
        self._split_blocks(dropper)
        for cut in range(1, len(dropper.cuts)):
            dropper.drop([c for c in self.alone if self._is_unclear(c, cut, dropper)], cut)
        return None

    def _is_unclear(self, columns: Columns, cut: int, dropper: Dropper) -> bool:
        """Whether a further cut into folds may settle its verdict."""
        least = _COSTLY_SIGN if self.settings.is_costly else _SIGN
        if cut == 1 and least < self._errors_above_zero(columns) < _BEYOND_DOUBT:
            return True
        if not dropper.job.model.refit_length or not (refit := self._refit(columns)):
            return False
        return verdict(self.shuffles.effects[columns], refit, self.margin) == "undecided"

    def _plan(self, slight: float) -> None:
        """Columns whose shuffles together lose less than `slight` may share a refit."""
        shuffles, most = self.shuffles, self.settings.max_features
        named = {group.columns for group in self.grouping.groups if group.association is None}

        def priority(columns: Columns) -> tuple[bool, bool, float]:
            loss = shuffles.effects[columns].value
            return columns not in named, not shuffles.hurts(columns), -loss

        def is_likely(columns: Columns) -> bool:
            is_slight = len(columns) == 1 and shuffles.effects[columns].value < slight
            return columns in named or (self._strength(columns) != "none" and not is_slight)

        ranked = [c for c in sorted(shuffles.effects, key=priority) if not self._copies(c)]
        likely = [c for c in ranked if is_likely(c) or not self.settings.adapts]
        self.alone = [c for c in likely if len(c) == 1][:most] + [c for c in likely if c[1:]][:most]
        self._pack([c[0] for c in ranked if len(c) == 1 and c not in self.alone], slight)

    def _pack(self, columns: list[int], slight: float) -> None:
        # Dropping noise can gain as much as a real column loses, so the two are never mixed.
        for strength in ("hurts", "sign", "none"):
            alike = [column for column in columns if self._strength((column,)) == strength]
            losses = np.cumsum([self.shuffles.effects[(column,)].value for column in alike])
            has_parts = slight and strength != "none" and self.settings.adapts
            ends = np.flatnonzero(np.diff(losses // slight) if has_parts else []) + 1
            for part in np.split(np.array(alike, dtype=int), ends):
                self._add(part.tolist())

    def _strength(self, columns: Columns) -> Literal["hurts", "sign", "none"]:
        """What their shuffle showed."""
        if self.shuffles.hurts(columns):
            return "hurts"
        return "sign" if self.shuffles.errors_above_zero[columns] > _SIGN else "none"

    def _add(self, columns: list[int]) -> None:
        if columns:
            (self.blocks if len(columns) > 1 else self.alone).append(tuple(columns))

    def _split_blocks(self, dropper: Dropper) -> None:
        budget = np.inf if self.settings.adapts else self.settings.max_features
        while suspects := [b for b in self.blocks if self._is_suspect(b, dropper)]:
            worth = [dropper.losses[block].value / (self.margin or np.inf) for block in suspects]
            parts = [min(len(b), max(2, ceil(w))) for b, w in zip(suspects, worth, strict=True)]
            if (budget := budget - sum(parts)) < 0:
                return
            for block, count in zip(suspects, parts, strict=True):
                self.blocks.remove(block)
                for part in np.array_split(block, count):
                    self._add(part.tolist())
            dropper.drop(self.alone + self.blocks, ahead=3)

    def _is_suspect(self, block: Columns, dropper: Dropper) -> bool:
        """Whether a member's own refit might give it another verdict than the block's does."""
        if self._errors_above_zero(block) <= _SIGN:
            return False
        could_be_needed = dropper.losses[block].value > _LEAST_NEEDED * self.margin
        return could_be_needed or self.shuffles.hurts(block[:1])

    def _errors_above_zero(self, columns: Columns) -> float:
        """0 for a loss that is shown to be negligible, which no further refit would change."""
        if not self.dropper or columns not in self.dropper.losses:
            return 0.0
        is_negligible = self.dropper.effect(columns).high <= self.margin
        return 0.0 if is_negligible else self.dropper.errors_above_zero(columns)

    def _copies(self, columns: Columns) -> list[int]:
        """An exact copy can take a dropped column's place, which gives back the full refit.

        Really dropping it would only measure how often subsampling offers the same information.
        """
        return self.grouping.copies_outside(columns)

    def _refit(self, columns: Columns) -> Effect | None:
        if not self.dropper or columns not in self.shuffles.effects:
            return None
        if self._copies(columns):
            return _NO_LOSS
        if columns not in self.alone or columns not in self.dropper.losses:
            return None
        weights = {
            c: _HURTING_WEIGHT if self.shuffles.hurts(c) else 1 for c in self.shuffles.effects
        }
        return self.dropper.effect(columns, sum(weights.values()) / weights[columns])

    def score_loss(self, columns: Columns) -> float | None:
        if not self.dropper or self._refit(columns) is None:
            return None
        return 0.0 if self._copies(columns) else self.dropper.score_loss(columns)

    def evidence(
        self, name: str, columns: Columns, names: list[str], is_set: bool = False, **more: object
    ) -> Evidence:
        shuffle, refit = self.shuffles.effects.get(columns), self._refit(columns)
        block = next((b for b in self.blocks if len(columns) == 1 and columns[0] in b), None)
        together, limit = None, refit
        if self.dropper and block in self.dropper.losses:
            together = JointDrop(features=len(block), high=self.dropper.effect(block).high)
            # The block's loss bounds a member's from above only.
            limit = _NO_LOSS.model_copy(update={"high": together.high})
        found = verdict(shuffle, limit, self.margin)
        stand_ins = (
            self._stand_ins(columns) if refit and found in ("replaceable", "undecided") else []
        )
        return Evidence(
            name=name,
            members=[names[column] for column in columns] if is_set else [],
            verdict=found,
            shuffle=shuffle or _NO_LOSS.model_copy(update={"spread": 0.0}),
            refit=refit,
            together=together,
            stand_ins=[names[column] for column in stand_ins[:_STAND_INS]],
            **more,
        )

    def joint(self, columns: Columns, shuffle: Effect, names: list[str]) -> Evidence:
        refit = None
        if self.dropper:
            same = next((b for b in self.blocks if set(b) == set(columns)), columns)
            self.dropper.drop([same])
            refit = self.dropper.effect(same) if same in self.dropper.losses else None
        return Evidence(
            name="",
            members=[names[column] for column in columns],
            verdict=verdict(shuffle, refit, self.margin),
            shuffle=shuffle,
            refit=refit,
        )

    def _stand_ins(self, columns: Columns) -> list[int]:
        if found := self._copies(columns) or (self.dropper and self.dropper.heirs(columns)):
            return found
        group = self.grouping.group_of(columns[0])
        if group is None or group.association is None:
            return []
        return [column for column in group.columns if column not in columns]
