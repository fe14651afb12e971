"""A review as its sections see it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.config.schema import PrivacyConfig
from reportgen.record.common import Importance
from reportgen.record.directions import Direction
from reportgen.record.privacy import Gate
from reportgen.record.review import Analysis, Evidence, Review
from reportgen.record.rows import rare_class, shap_column
from reportgen.render.numbers import decimals_for, fixed
from reportgen.render.review.blurring import blurred_rows
from reportgen.render.shared.view import View
from reportgen.terms import METHODS, MODES, Method, Mode, Verdict

_YES = ("1", "y", "yes", "true")


def event_of(target: str, label: str) -> str:
    """A class such as ">50K" brings its own sign."""
    return f"{target} {label}" if label.startswith(tuple("<>=≤≥")) else f"{target} = {label}"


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

    def method(self, method: Method) -> str:
        return self.words("estimates.name") if self._is_estimate(method) else super().method(method)

    def inline_method(self, method: Method) -> str:
        is_estimate = self._is_estimate(method)
        return self.words("estimates.inline") if is_estimate else super().inline_method(method)

    def _is_estimate(self, method: Method) -> bool:
        made = self.review.attribution
        return made is not None and made.source == "estimate" and method == made.mode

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
    def target(self) -> str:
        return self.review.data.target or self.words("review.the_prediction")

    def outcome(self, output: int, fitted: Callable[[str], str] = str) -> str:
        """What an explained output predicts, as the object of "raises". `fitted` cuts names."""
        review = self.review
        if review.model.task == "regression" or not review.attribution:
            return fitted(self.target)
        label = self.label(review.attribution.outputs[output])
        if not self.has_many_outputs and label.lower() in _YES:
            return fitted(self.target)
        stands_alone = self.has_many_outputs and any(map(str.isalpha, label))
        stands_alone = stands_alone or not review.data.target
        event = fitted(label) if stands_alone else event_of(fitted(self.target), fitted(label))
        return self.words("review.chance_of", event=event)

    @cached_property
    def directions(self) -> dict[str, Direction]:
        return {found.feature: found for found in self.review.directions}

    @property
    def classes(self) -> list[str]:
        return [self.label(recorded) for recorded in self.review.data.classes]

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
    def methods(self) -> list[Method]:
        return list(self.importance)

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

    def charted_outputs(self, rows: pd.DataFrame) -> list[int]:
        """The outputs whose SHAP values are in the rows."""
        first, count = self.review.evidence[0].name, len(self.review.data.classes) or 1
        return [output for output in range(count) if shap_column(self.mode, output, first) in rows]

    def with_verdict(self, *verdicts: Verdict) -> list[str]:
        return [item.name for item in self.review.evidence if item.verdict in verdicts]

    @cached_property
    def _loss_decimals(self) -> int:
        """Three digits of the largest loss, and at least two of a typical margin."""
        effects = [e.shuffle for e in self.review.evidence if e.shuffle and e.shuffle.detectable]
        typical = float(np.median([effect.detectable for effect in effects[:10]] or [1]))
        return max(
            decimals_for([effect.value for effect in effects], 3), decimals_for([typical], 2)
        )

    def loss(self, value: float | None) -> str:
        """A loss of score, with the decimals that all such losses share."""
        return fixed(value, self._loss_decimals)

    def output(self, index: int) -> str:
        """The explained class, for a stamp; empty in a regression."""
        if self.review.model.task == "regression" or not self.review.attribution:
            return ""
        return self.words("stamp.class", label=self.label(self.review.attribution.outputs[index]))

    @property
    def has_many_outputs(self) -> bool:
        return self.review.model.task == "multiclass"

    def shap_facts(self, modes: list[Mode], rows: int = 0, classes: str = "") -> list[str]:
        """What a stamp says about SHAP values."""
        words, attribution = self.words, self.review.attribution
        if not attribution:
            return []
        classes = classes or (words("stamp.summed") if self.has_many_outputs else self.output(0))
        source = f"stamp.background_{attribution.background_source}"
        return [
            words(f"estimates.stamp_{attribution.source}", error=attribution.estimate_error)
            if attribution.source in ("estimate", "enumeration")
            else words("stamp.shap", modes=[words(f"mode.{mode}") for mode in modes]),
            words("stamp.unit", unit=self.unit),
            classes,
            words("stamp.explained", rows=f"{rows or attribution.rows:,}"),
            words(source, rows=attribution.background_rows)
            if "interventional" in modes
            else words("stamp.no_background"),
        ]

    def shap_stamp(self, modes: list[Mode], rows: int = 0, classes: str = "") -> str:
        return self.stamp(*self.shap_facts(modes, rows, classes))

    @property
    def shuffle_facts(self) -> str:
        if not self.review.has_target:
            return ""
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
