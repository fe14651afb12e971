"""The way into the record: rare labels, folders and extremes are taken out here."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import JsonValue

from reportgen.config.file import flatten
from reportgen.config.schema import Config
from reportgen.inputs.names import name_key
from reportgen.inputs.table import spell
from reportgen.inputs.target import is_no_and_yes
from reportgen.measures.predictions import predicted
from reportgen.record.common import Check
from reportgen.record.privacy import PATH_START, Gate, power_of_ten, rounded, without_paths
from reportgen.record.review import Review
from reportgen.record.rows import RARE_LABEL, rare_class
from reportgen.studies.outcome import Outcome
from reportgen.studies.review.profile import Profile
from reportgen.studies.review.subject import Subject
from reportgen.studies.tolerances import coarse_check, coarse_exactness

# A folder's name may hold spaces, so a path runs to its closing quote, or past the last slash.
_PATH = re.compile(
    rf"""(?<=['"]){PATH_START}[^'"]*|(?<![^\s(=]){PATH_START}(?:[^'"\n]*[\\/])?\S*"""
)
_SHORTEST_UNQUOTED = 4  # a shorter label in a sentence is more likely one of its words
_FEW_DIGITS = 2
# These passed the gate where they were found, and may equal a rare label of another column.
_GATED_FACTS = ("segment", "reference")
_NOT_WEIGHTED = {"model", "data", "alpha", "primer"}


@dataclass(frozen=True)
class Release:
    """A review runs on `subject`, which knows no rare class by name, and ends in `outcome`."""

    given: Subject
    config: Config

    @cached_property
    def gate(self) -> Gate:
        return Gate(self.config.privacy.min_level_rows)

    @cached_property
    def subject(self) -> Subject:
        return replace(self.given, classes=[self._aliases.get(c, c) for c in self.given.classes])

    def outcome(self, found: Outcome) -> Outcome:
        assert isinstance(found.study, Review)
        used = {key: self._setting(key, value) for key, value in found.used.items()}
        asked = {".".join(key.split(".")[:2]) for key in flatten(self.config.as_asked())}
        withheld = [key for key in used if key in asked and used[key] != found.used[key]]
        return replace(
            found,
            study=self._review(found.study, withheld),
            used=used,
            exactness=[coarse_exactness(each) for each in found.exactness],
            checks=[self._check(check) for check in found.checks],
        )

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """What each rare class is called, under our spelling of it and the model's."""
        classes = self.given.classes
        if not classes or is_no_and_yes(classes):  # either of these implies the other
            return {}
        counts = self._class_rows
        spellings = [*enumerate(self.given.model.classes or ()), *enumerate(classes)]
        return {str(c): rare_class(i) for i, c in spellings if not self.gate.allows(counts[i])}

    @property
    def _class_rows(self) -> np.ndarray:
        """With no target, as many as the model expects."""
        model, rows = self.given.model, self.given.held_out
        if rows.has_target:
            return np.bincount(rows.target, minlength=len(self.given.classes))
        return predicted(model, rows).predictions.sum(axis=0)

    @cached_property
    def _common_levels(self) -> dict[str, set[str]]:
        held_out = self.given.held_out
        return {
            name_key(column.name): {*Profile.of(held_out, column, self.gate).common.values()}
            for column in self.given.model.columns
            if column.kind != "number"
        }

    @cached_property
    def _rare_levels(self) -> set[str]:
        splits, rare = [self.given.held_out, *filter(None, [self.given.train])], set()
        for column in self.given.model.columns:
            if column.kind != "number":
                seen = [v for split in splits for v in split.frame[column.name].dropna().unique()]
                labels = set(map(spell, [*column.levels, *seen]))
                rare |= labels - self._common_levels[name_key(column.name)]
        return rare

    @cached_property
    def _rests_on_one_row(self) -> bool:
        """Scores and base values keep the user's weights, even if one row has most of them."""
        weights = [s.weights for s in (self.given.held_out, self.given.train) if s is not None]
        is_lopsided = any(w is not None and 2 * w.max() > w.sum() for w in weights)
        return not self.gate.allows(1) and (is_lopsided or self.config.shap.background_rows == 1)

    def _review(self, review: Review, withheld: list[str]) -> Review:
        review = review.model_copy(deep=True)
        review.withheld_settings = withheld
        review.model.params = without_paths(review.model.params, self._aliases)
        for skipped in review.skipped:
            skipped.detail = skipped.detail and self._text(skipped.detail)
        for score in review.class_scores:
            if not self.gate.allows(score.rows):
                score.precision = score.recall = score.auc = None
        if refit := review.refit:
            refit.largest_difference = power_of_ten(refit.largest_difference)
        if gap := review.mode_gap:
            for level, value in gap.row_gap_quantiles.items():
                gap.row_gap_quantiles[level] = rounded(value, _FEW_DIGITS)
        if self._rests_on_one_row:
            review.digits = _FEW_DIGITS
            weighted = _coarse(review.model_dump(exclude=_NOT_WEIGHTED))
            return Review.model_validate(dict(review) | weighted)
        return review

    def _setting(self, key: str, value: Any) -> JsonValue:
        if key == "model.categories":
            return {name: self._listed(name, labels) for name, labels in value.items()}
        if key in ("data.classes", "data.positive_class", "model.params"):
            return without_paths(value, self._aliases)
        return value

    def _listed(self, name: str, labels: list[Any] | dict[str, int]) -> JsonValue:
        """A column's labels as the config lists them, or maps them to codes."""
        is_target = name_key(name) == name_key(self.given.target_name)
        common = self.subject.classes if is_target else self._common_levels.get(name_key(name), ())
        if isinstance(labels, dict):
            return {label: code for label, code in labels.items() if label in common}
        return [label if str(label) in common else RARE_LABEL for label in labels]

    def _check(self, check: Check) -> Check:
        own = {check.facts.get("metric"), *(column.name for column in self.given.model.columns)}
        own |= {check.facts.get(key) for key in _GATED_FACTS}
        facts = {
            key: self._text(value) if isinstance(value, str) and value not in own else value
            for key, value in check.facts.items()
        }
        if self._rests_on_one_row:
            facts = _coarse(facts)
        return coarse_check(check.model_copy(update={"facts": facts}))

    def _text(self, text: str) -> str:
        """Words that a library or a check wrote, which may quote the data."""
        if text in self._aliases or text in self._rare_levels:
            return self._aliases.get(text, RARE_LABEL)
        quoted = [label for label in (*self._aliases, *self._rare_levels) if label in text]
        for label in sorted(quoted, key=lambda label: (-len(label), label)):
            is_long = len(label) >= _SHORTEST_UNQUOTED
            before, after = (r"(?<!\w)", r"(?!\w)") if is_long else ("(?<=['\"])", "(?=['\"])")
            alias = self._aliases.get(label, RARE_LABEL)
            text = re.sub(before + re.escape(label) + after, alias, text)
        return _PATH.sub(RARE_LABEL, text)


def _coarse(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _coarse(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_coarse(item) for item in value]
    return rounded(value, _FEW_DIGITS) if isinstance(value, float) else value
