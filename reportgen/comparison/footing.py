"""What two reviews have in common, which decides what chance can explain."""

import math
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from reportgen.record.common import Input
from reportgen.record.review import Review
from reportgen.record.rows import RARE_LABEL
from reportgen.record.schema import Bundle
from reportgen.terms import MODES, Mode

# These choose the held-out rows where reportgen splits one file itself.
_SPLIT_KEYS = ("seed", "data.test_size", "data.group", "data.date", "stability.column")


@dataclass(frozen=True)
class Footing:
    old: Bundle
    new: Bundle

    @cached_property
    def reviews(self) -> tuple[Review, Review]:
        assert isinstance(self.old.study, Review) and isinstance(self.new.study, Review)
        return self.old.study, self.new.study

    @cached_property
    def same_rows(self) -> bool:
        """The held-out ones."""
        old, new = self.reviews
        if old.data.held_out_rows != new.data.held_out_rows:
            return False
        if self._same("data"):
            return not self._split_here or self._same_settings(_SPLIT_KEYS)
        return self._alike_in_common_columns

    @cached_property
    def same_model(self) -> bool:
        old, new = (review.model for review in self.reviews)
        if "submitted" in (old.origin, new.origin):
            return self._same("model")
        same_training = self.same_rows if self._split_here else self._same("train")
        same_features = len({frozenset(c.feature for c in r.data.columns) for r in self.reviews})
        return same_training and same_features == 1 and old.params == new.params

    @cached_property
    def allows_for_chance(self) -> bool:
        """Other training rows give one model another background, and other refits."""
        has_both = all(review.data.training_rows for review in self.reviews)
        return not self.same_rows or (self.same_model and has_both and not self._same("train"))

    @cached_property
    def same_outputs(self) -> bool:
        """Rows without a target name no classes, and a rare class is not named."""
        old, new = (review.data for review in self.reviews)
        positives = {d.positive_class and d.classes.index(d.positive_class) for d in (old, new)}
        if len(old.classes) != len(new.classes) or len(positives) > 1:
            return False
        return self.same_model or all(
            was == now or RARE_LABEL in was + now
            for was, now in zip(old.classes, new.classes, strict=True)
        )

    @cached_property
    def common_modes(self) -> list[Mode]:
        """Those in which both explain one model from one base value."""
        old, new = (review.attribution for review in self.reviews)
        if not (old and new and self.same_model and self.same_outputs):
            return []
        return [
            mode
            for mode in MODES
            if mode in old.base_values.keys() & new.base_values.keys()
            and all(map(_is_close, old.base_values[mode], new.base_values[mode]))
        ]

    @property
    def _split_here(self) -> bool:
        is_fitted = any(review.model.origin == "fitted" for review in self.reviews)
        return is_fitted and all(file.role != "train" for file in self.new.inputs)

    @property
    def _alike_in_common_columns(self) -> bool:
        """A hash is of the columns that a model reads, so other columns give another."""
        old, new = (review.snapshot for review in self.reviews)
        if not (old and new) or old.observed != new.observed:
            return False
        was, now = ({f.feature: f.distribution for f in side.features} for side in (old, new))
        return was.keys() != now.keys() and all(was[f] == now[f] for f in was.keys() & now.keys())

    def _same(self, role: str) -> bool:
        was, now = (inputs_by_role(record).get(role) for record in (self.old, self.new))
        if not (was and now):
            return was is now
        return was.sha256 == now.sha256 or was.content_sha256 == now.content_sha256

    def _same_settings(self, keys: tuple[str, ...]) -> bool:
        was, now = ({s.key: s.used for s in record.settings} for record in (self.old, self.new))
        return all(was.get(key) == now.get(key) for key in keys)


def inputs_by_role(record: Bundle) -> dict[str, Input]:
    """The files of fold models count as one input, with a hash of their hashes."""
    inputs: dict[str, Input] = {}
    for file in record.inputs:
        if earlier := inputs.get(file.role):
            both = sha256(f"{earlier.sha256}{file.sha256}".encode()).hexdigest()
            file = file.model_copy(update={"sha256": both})
        inputs[file.role] = file
    return inputs


def _is_close(old: float, new: float) -> bool:
    return math.isclose(old, new, rel_tol=1e-11, abs_tol=1e-11)
