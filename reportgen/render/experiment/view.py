"""An experiment as its sections see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.record.experiment import Experiment
from reportgen.record.privacy import Floats
from reportgen.render.experiment.arrays import Trials
from reportgen.render.experiment.effects import AxisEffect, axis_effects
from reportgen.render.numbers import written
from reportgen.render.shared.view import View
from reportgen.terms import MODES, Method, Mode

MOST_TRACKED = 6


@dataclass(frozen=True)
class Tracked:
    """One feature, or several whose shares are added up."""

    label: str
    features: list[str]


@dataclass
class ExperimentView(View):
    experiment: Experiment

    @cached_property
    def trials(self) -> Trials:
        return Trials(self.experiment)

    @cached_property
    def effects(self) -> list[AxisEffect]:
        return axis_effects(self.trials, self.varied_axes)

    @property
    def data_name(self) -> str:
        """Of the real columns, if trials were drawn from such."""
        return "".join(i.path or str(i.reading.get("bundled", "")) for i in self.record.inputs)

    @property
    def methods(self) -> list[Method]:
        return self.experiment.methods

    @property
    def modes(self) -> list[Mode]:
        return [mode for mode in MODES if mode in self.experiment.methods]

    @property
    def lead_method(self) -> Method:
        return self.modes[-1] if self.modes else self.methods[0]

    @property
    def error_names(self) -> list[str]:
        """The distances from the truth that the lead method has in every trial."""
        names, score = ("share_error", "row_error"), self.trials.truth_score
        return [name for name in names if np.isfinite(score(self.lead_method, name)).all()]

    @cached_property
    def noise(self) -> Tracked | None:
        features = self.trials.with_role("noise")
        if self.experiment.population and len(features) > 1:
            return Tracked(self.words("population.unrelated"), features)
        if len(features) > 3:
            return Tracked(self.words("experiment.all_noise"), features)
        return Tracked("+".join(features), features) if features else None

    @cached_property
    def tracked(self) -> list[Tracked]:
        """Signals and proxies one by one, as far as a table has room, then the noise as one."""
        named = self.trials.with_role("signal", "proxy")
        tracked = [Tracked(name, [name]) for name in named]
        if len(named) > MOST_TRACKED:
            # Signals and proxies are never added up, since only one kind deserves its share.
            proxies = self.trials.with_role("proxy")
            room = MOST_TRACKED - min(len(proxies), 2)
            tracked = self._largest(
                self.trials.with_role("signal"), room, "population.other_signals"
            )
            tracked += self._largest(
                proxies, MOST_TRACKED - len(tracked), "population.other_proxies"
            )
        return tracked + ([self.noise] if self.noise else [])

    def _largest(self, names: list[str], room: int, others: str) -> list[Tracked]:
        method = self.methods[0]
        names = sorted(names, key=lambda name: -np.nanmean(self.trials.share(method, [name])))
        cut = len(names) if len(names) <= room else room - 1
        rest = [Tracked(self.words(others, count=len(names) - cut), names[cut:])]
        return [Tracked(name, [name]) for name in names[:cut]] + rest * (cut < len(names))

    @cached_property
    def columns(self) -> list[Tracked]:
        """`tracked`, with the noise features also one by one if there are few features."""
        if len(self.trials.roles) > MOST_TRACKED or not self.noise or len(self.noise.features) < 2:
            return self.tracked
        return [*(Tracked(name, [name]) for name in self.trials.roles), self.noise]

    @property
    def varied_axes(self) -> list[str]:
        return [axis for axis in self.experiment.axes if len(self.trials.levels(axis)[0]) > 1]

    def means(self, method: Method, features: list[str]) -> Floats:
        """The features' total share in each condition."""
        return self.trials.by_condition(self.trials.share(method, features))

    def axis(self, key: str) -> str:
        """The last part of a dotted key, where that tells the axes apart."""
        short = [axis.rpartition(".")[2] for axis in self.experiment.axes]
        name = key.rpartition(".")[2]
        return name if short.count(name) == 1 and name not in ("rows", "enabled") else key

    def condition(self, index: int) -> str:
        values = self.experiment.conditions[index].items()
        return ", ".join(f"{self.axis(axis)} {written(value)}" for axis, value in values)

    def at_condition(self, index: int) -> str:
        """A phrase that places a figure; empty if there is only one condition."""
        label = self.condition(index)
        return self.words("experiment.at", place=label) if label else ""

    def trial(self, index: int) -> str:
        trial = self.trials.all[index]
        return ", ".join(filter(None, [self.condition(trial.condition), f"seed {trial.seed}"]))

    def count(self, name: str) -> str:
        """A count of rows, or its range if the trials differ."""
        values = self.trials.field(name)
        ends = dict.fromkeys(f"{value:,.0f}" for value in (values.min(), values.max()))
        return "\N{EN DASH}".join(ends)

    def methods_stamp(self, methods: list[Method]) -> str:
        words, parts = self.words, [self.words("list.comma").join(map(self.method, methods))]
        if any(mode in methods for mode in MODES):
            units = dict.fromkeys(words(f"unit.{trial.unit}") for trial in self.trials.all)
            parts += [words("stamp.unit", unit=" / ".join(units))]
            parts += [words("stamp.explained", rows=self.count("explained_rows"))]
        if "interventional" in methods:
            used, offered = self.count("background_used"), self.count("background_offered")
            parts += [words("stamp.background_of", rows=used, offered=offered)]
        if "permutation" in methods or "drop_column" in methods:
            parts += [words("stamp.loss", metric=self.metric, rows=self.count("held_out_rows"))]
        return self.stamp(*parts, words("stamp.seeds", seeds=len(self.experiment.seeds)))
