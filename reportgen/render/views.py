"""A record as its sections see it: with its language, and with the figures they all need."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config import PrivacyConfig
from reportgen.record.common import Importance
from reportgen.record.experiment import Experiment
from reportgen.record.privacy import Gate
from reportgen.record.review import Analysis, Evidence, Review
from reportgen.record.rows import rare_class
from reportgen.record.schema import Bundle
from reportgen.render.blurring import blurred_rows
from reportgen.render.numbers import decimals_for, fixed
from reportgen.render.trials import Trials
from reportgen.render.values import written
from reportgen.render.wording import Words
from reportgen.terms import METHODS, MODES, Method, Mode, Verdict

MOST_TRACKED = 6


@dataclass
class View:
    record: Bundle
    words: Words

    def method(self, method: Method) -> str:
        return self.words(f"method_name.{method}")

    def inline_method(self, method: Method) -> str:
        """As it is written inside a sentence."""
        name = self.method(method)
        return name[0].lower() + name[1:] if self.words.language == "en" else name

    def short_method(self, method: Method) -> str:
        return self.words(f"method_short.{method}")

    def used(self, key: str) -> Any:
        """A setting as it was used; None if it did not apply."""
        return next((s.used for s in self.record.settings if s.key == key), None)

    def stamp(self, *parts: str | None) -> str:
        return " · ".join([*filter(None, parts), self.words("stamp.record", id=self.record.id)])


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

    @property
    def metric(self) -> str:
        return self.words(f"metric.{self.experiment.metric}")

    @property
    def modes(self) -> list[Mode]:
        return [mode for mode in MODES if mode in self.experiment.methods]

    @property
    def lead_method(self) -> Method:
        return self.modes[-1] if self.modes else self.experiment.methods[0]

    @property
    def error_names(self) -> list[str]:
        """The distances from the truth that the lead method has in every trial."""
        by_row = np.isfinite(self.trials.truth_score(self.lead_method, "row_error")).all()
        return ["share_error", "row_error"] if by_row else ["share_error"]

    @cached_property
    def noise(self) -> Tracked | None:
        features = self.trials.with_role("noise")
        if len(features) > 3:
            return Tracked(self.words("experiment.all_noise"), features)
        return Tracked("+".join(features), features) if features else None

    @cached_property
    def tracked(self) -> list[Tracked]:
        """Signals and proxies one by one, as far as a table has room, then the noise as one."""
        named = self.trials.with_role("signal", "proxy")
        if len(named) > MOST_TRACKED:
            method = self.experiment.methods[0]
            named.sort(key=lambda name: -np.nanmean(self.trials.share(method, [name])))
        cut = len(named) if len(named) <= MOST_TRACKED else MOST_TRACKED - 1
        tracked = [Tracked(name, [name]) for name in named[:cut]]
        if rest := named[cut:]:
            tracked.append(Tracked(self.words("others", count=len(rest)), rest))
        return tracked + ([self.noise] if self.noise else [])

    @cached_property
    def columns(self) -> list[Tracked]:
        """`tracked`, with the noise features also one by one if there are few features."""
        if len(self.trials.roles) > MOST_TRACKED or not self.noise or len(self.noise.features) < 2:
            return self.tracked
        return [*(Tracked(name, [name]) for name in self.trials.roles), self.noise]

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


@dataclass
class ReviewView(View):
    review: Review

    @cached_property
    def gate(self) -> Gate:
        return Gate(self.used("privacy.min_level_rows") or PrivacyConfig().min_level_rows)

    @cached_property
    def rows(self) -> pd.DataFrame | None:
        """The only rows that a section may draw."""
        exact = self.record.rows
        return None if exact is None else blurred_rows(exact, self.review, self.gate)

    def label(self, recorded: str) -> str:
        """A class as the reader sees it."""
        classes = self.review.data.classes
        if recorded in classes and recorded == rare_class(index := classes.index(recorded)):
            return self.words("review.rare_class", number=index + 1)
        return recorded

    @property
    def class_order(self) -> str | None:
        """What ordered a model's classes. The user's positive class can confirm its predictions."""
        order, data = self.used("data.class_order"), self.review.data
        asked = any(
            s.key == "data.positive_class" and s.asked is not None for s in self.record.settings
        )
        is_confirmed = order == "predictions" and asked and data.positive_class == data.classes[-1]
        return "confirmed" if is_confirmed else order

    @property
    def classes(self) -> list[str]:
        return [self.label(recorded) for recorded in self.review.data.classes]

    @property
    def metric(self) -> str:
        return self.words(f"metric.{self.review.metric}")

    @property
    def verdict_metric(self) -> str:
        return self.words(f"metric.{self.review.verdict_metric}")

    @property
    def unit(self) -> str:
        return self.words(f"unit.{self.review.model.unit}")

    @cached_property
    def importance(self) -> dict[Method, dict[str, Importance]]:
        table: dict[Method, dict[str, Importance]] = {method: {} for method in METHODS}
        for item in self.review.importance:
            table[item.method][item.feature] = item
        return {method: items for method, items in table.items() if items}

    @property
    def modes(self) -> list[Mode]:
        return [mode for mode in MODES if mode in self.importance]

    @property
    def mode(self) -> Mode:
        """The mode of a chart that shows only one."""
        return self.review.attribution.mode if self.review.attribution else "interventional"

    @property
    def lead_method(self) -> Method:
        return self.mode if self.review.attribution else "permutation"

    def share(self, feature: str, method: Method | None = None) -> float:
        return self.importance[method or self.lead_method][feature].share

    def leading(self, most: int | None = None) -> list[Evidence]:
        """The features shown one by one. A single leftover is shown rather than pooled."""
        count = min(self.record.presentation.top_features, most or len(self.review.evidence))
        return self.review.evidence[: count + (len(self.review.evidence) == count + 1)]

    def with_verdict(self, *verdicts: Verdict) -> list[str]:
        return [item.name for item in self.review.evidence if item.verdict in verdicts]

    @cached_property
    def _loss_decimals(self) -> int:
        """Three digits of the largest loss, and at least two of a typical margin."""
        effects = [item.shuffle for item in self.review.evidence if item.shuffle.detectable]
        typical = float(np.median([effect.detectable for effect in effects[:10]] or [1]))
        return max(
            decimals_for([effect.value for effect in effects], 3), decimals_for([typical], 2)
        )

    def loss(self, value: float | None) -> str:
        """A loss of score, with the decimals that all such losses share."""
        return fixed(value, self._loss_decimals)

    def output(self, index: int) -> str | None:
        """The explained class, for a stamp; None in a regression."""
        if self.review.model.task == "regression" or not self.review.attribution:
            return None
        return self.words("stamp.class", label=self.label(self.review.attribution.outputs[index]))

    @property
    def has_many_outputs(self) -> bool:
        return self.review.model.task == "multiclass"

    def shap_facts(
        self, modes: list[Mode], *, rows: int | None = None, classes: str | None = None
    ) -> list[str | None]:
        """What a stamp says about SHAP values."""
        words, attribution = self.words, self.review.attribution
        if not attribution:
            return []
        classes = classes or (words("stamp.summed") if self.has_many_outputs else self.output(0))
        source = f"stamp.background_{attribution.background_source}"
        return [
            words("stamp.shap", modes=[words(f"mode.{mode}") for mode in modes]),
            words("stamp.unit", unit=self.unit),
            classes,
            words("stamp.explained", rows=f"{rows or attribution.rows:,}"),
            words(source, rows=attribution.background_rows)
            if "interventional" in modes
            else words("stamp.no_background"),
        ]

    @property
    def shuffle_facts(self) -> str:
        return self.words(
            "stamp.shuffles",
            metric=self.verdict_metric,
            rows=self.review.permutation_rows,
            repeats=self.review.permutation_repeats,
        )

    def why_skipped(self, analysis: Analysis) -> str | None:
        skipped = next((s for s in self.review.skipped if s.analysis == analysis), None)
        if not skipped:
            return None
        return self.words.sentences(self.words(f"skipped.{skipped.reason}"), skipped.detail)
