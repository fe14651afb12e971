"""A record as its sections see it: with its language, and with what they all need."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.record.privacy import Floats
from reportgen.record.schema import Bundle
from reportgen.render.document import Figure
from reportgen.render.wording import Words
from reportgen.terms import Method


@dataclass
class View:
    record: Bundle
    words: Words
    labels: dict[str, str] = field(default_factory=dict, kw_only=True)  # by column; applied

    def column_name(self, shown: str) -> str:
        """The column's own name, where the record shows its label."""
        return self._columns.get(shown, shown)

    @cached_property
    def _columns(self) -> dict[str, str]:
        return {label: name for name, label in self.labels.items()}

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

    @property
    def metric(self) -> str:
        return self.words(f"metric.{self.record.study.metric}")

    def span(self, values: Floats, spec: str = "pct") -> str:
        """From the lowest to the highest, or one number if they read the same."""
        ends = (np.nanmin(values), np.nanmax(values))
        low, high = (self.words.format_field(float(end), spec) for end in ends)
        return low if low == high else self.words("range", low=low, high=high)

    def pointing_to_table(self, name: str, caption: str, stamp: str) -> Figure:
        """A figure whose numbers are in the table beside it."""
        return Figure(name, caption, stamp, self.words.sentences(caption, self.words("see_table")))
