"""An experiment's trials as arrays, and the figures that summarise them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from reportgen.record.experiment import Experiment
from reportgen.record.privacy import Floats
from reportgen.terms import MODES, Method, Role

ROLES: tuple[Role, ...] = ("signal", "proxy", "noise")


@dataclass(frozen=True)
class Peak:
    size: float
    where: int  # a condition or a trial


@dataclass(frozen=True)
class ShareGap:
    """Between the two modes, in the share of some features."""

    by_condition: Peak
    by_trial: Peak
    path_share: float  # both in the trial where it peaks
    interventional_share: float
    interventional_higher: int
    trials: int


class Trials:
    """Every array has one entry for each trial, NaN where a trial lacks the feature."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.all = experiment.trials
        self.conditions = np.array([trial.condition for trial in self.all])
        self.roles: dict[str, Role] = {}
        for truth in (truth for trial in self.all for truth in trial.features):
            # A feature that is a signal in any condition is never pooled with the noise.
            self.roles[truth.feature] = min(
                self.roles.get(truth.feature, "noise"), truth.role, key=ROLES.index
            )
        self._places = {feature: place for place, feature in enumerate(self.roles)}
        shape = (len(self.all), len(self.roles))
        self._shares = {method: np.full(shape, np.nan) for method in experiment.methods}
        self._truth = np.full(shape, np.nan)
        for row, trial in enumerate(self.all):
            for truth in trial.features:
                self._truth[row, self._places[truth.feature]] = truth.share
            for item in trial.importance:
                self._shares[item.method][row, self._places[item.feature]] = item.share

    @property
    def has_both_modes(self) -> bool:
        return all(mode in self._shares for mode in MODES)

    def with_role(self, *roles: Role) -> list[str]:
        return [feature for feature, role in self.roles.items() if role in roles]

    def share(self, method: Method | None, features: list[str]) -> Floats:
        """The features' total share under a method, or their true share."""
        table = self._truth if method is None else self._shares[method]
        columns = table[:, [self._places[feature] for feature in features]]
        return np.where(np.isnan(columns).all(axis=1), np.nan, np.nansum(columns, axis=1))

    def truth_score(self, method: Method, name: str) -> Floats:
        scores = (next(s for s in trial.truth if s.method == method) for trial in self.all)
        values = np.array([getattr(score, name) for score in scores], float)
        # Format 1 holds a misplaced share even where there is no true share to miss.
        is_undefined = (name == "share_error") & (np.nansum(self._truth, axis=1) == 0)
        return np.where(is_undefined, np.nan, values)

    @property
    def has_verdicts(self) -> bool:
        return all(trial.verdicts for trial in self.all)

    def needed(self, *roles: Role) -> Floats:
        """The part of a trial's features with these roles that its verdicts call needed."""
        parts = []
        for trial in self.all:
            pairs = zip(
                trial.features, trial.verdicts.features if trial.verdicts else [], strict=False
            )
            said = [judged.verdict == "needed" for truth, judged in pairs if truth.role in roles]
            parts.append(np.mean(said) if said else np.nan)
        return np.array(parts)

    def field(self, name: str) -> Floats:
        return np.array([getattr(trial, name) for trial in self.all], float)

    def by_condition(self, values: Floats) -> Floats:
        """The mean over seeds."""
        return np.bincount(self.conditions, values) / np.bincount(self.conditions)

    @cached_property
    def leaders(self) -> dict[Method, list[str | None]]:
        """The feature that came first in each trial; None if several tie."""
        names = list(self.roles)
        leaders: dict[Method, list[str | None]] = {}
        for method, shares in self._shares.items():
            first = shares == np.nanmax(shares, axis=1, keepdims=True)
            leaders[method] = [names[row.argmax()] if row.sum() == 1 else None for row in first]
        return leaders

    def modes_order_differs(self, features: list[str]) -> NDArray[np.bool_]:
        """Whether the two modes put any two of these features in opposite orders."""
        places = [self._places[feature] for feature in features]
        first, second = (self._shares[mode][:, places] for mode in MODES)
        return np.array(
            [
                ((a[:, None] - a) * (b[:, None] - b) < 0).any()
                for a, b in zip(first, second, strict=True)
            ]
        )

    def mode_difference(self, features: list[str]) -> Floats:
        return self.share("interventional", features) - self.share("tree_path_dependent", features)

    def gap(self, features: list[str]) -> ShareGap:
        difference = self.mode_difference(features)
        by_trial = _peak(difference)
        return ShareGap(
            by_condition=_peak(self.by_condition(difference)),
            by_trial=by_trial,
            path_share=self.share("tree_path_dependent", features)[by_trial.where],
            interventional_share=self.share("interventional", features)[by_trial.where],
            interventional_higher=int((difference > 0).sum()),
            trials=int(np.isfinite(difference).sum()),
        )

    def levels(self, axis: str) -> tuple[list[JsonValue], NDArray[np.intp]]:
        """An axis's values, and each trial's position among them."""
        levels: list[JsonValue] = []
        for condition in self.experiment.conditions:
            if condition[axis] not in levels:
                levels.append(condition[axis])
        positions = [levels.index(condition[axis]) for condition in self.experiment.conditions]
        return levels, np.array(positions)[self.conditions]


def _peak(differences: Floats) -> Peak:
    where = int(np.nanargmax(np.abs(differences)))
    return Peak(float(abs(differences[where])), where)
