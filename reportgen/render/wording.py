"""The report's words in one language.

A phrase is a format string. Besides Python's own, its fields take these specs:

    name       the user's text, set apart from the sentence; a list is joined
    list       a list of phrases, joined
    n          a count
    sig        three significant digits; `sig2` for two, and so on
    pct        a percentage with two significant digits; `pct3` for three
    short      a number that the record holds rounded, with no digits added
    a|b        `a` if the number is 1, otherwise `b`, with `#` for the number
"""

import re
import tomllib
from collections.abc import Sequence
from string import Formatter
from typing import Any

from reportgen.render.numbers import ABSENT, MINUS, as_recorded, significant
from reportgen.shipped import shipped
from reportgen.terms import Language

# These enclose the user's names in a sentence. `clean` takes them out of any user's text.
NAME_START, NAME_END = "\ufdd0", "\ufdd1"
LONGEST_LIST = 5
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")


def clean(text: str) -> str:
    """Without the characters that XML forbids or that a terminal would obey."""
    return _UNPRINTABLE.sub("\N{WHITE SQUARE}", text)


def plain(sentence: str) -> str:
    """A sentence without the marks around its names."""
    return clean(sentence.replace(NAME_START, "").replace(NAME_END, ""))


class Words(Formatter):
    def __init__(self, language: Language) -> None:
        # Late, so that a process which only draws charts does not wait for pydantic.
        from reportgen.config.file import flatten

        self.language = language
        self.phrases: dict[str, str] = {}
        for file in (shipped("templates") / "wording" / language).iterdir():
            self.phrases |= flatten(tomllib.loads(file.read_text(encoding="utf-8")))

    def __call__(self, key: str, /, **facts: Any) -> str:
        return self.vformat(self.phrases[key], (), facts)

    def sentences(self, *sentences: str | None) -> str:
        return self("space").join(filter(None, sentences))

    def join(self, items: Sequence[str]) -> str:
        if len(items) > LONGEST_LIST + 1:
            items = [*items[:LONGEST_LIST], self("list.more", count=len(items) - LONGEST_LIST)]
        if len(items) < 2:
            return "".join(items)
        return self("list.comma").join(items[:-1]) + self("list.and") + items[-1]

    def format_field(self, value: Any, format_spec: str) -> str:
        if value is None:
            return ABSENT
        if "|" in format_spec:
            return format_spec.split("|")[value != 1].replace("#", f"{value:,}")
        match format_spec:
            case "name":
                names = value if isinstance(value, list) else [value]
                return self.join([f"{NAME_START}{clean(str(name))}{NAME_END}" for name in names])
            case "list":
                return self.join(value)
            case "n":
                return f"{round(value):,}"
            case "short":
                return as_recorded(value)
        if format_spec.startswith("pct"):
            digits = int(format_spec[3:] or 2)
            return significant(100 * value, digits, rounded=digits > 2) + "%"
        if format_spec.startswith("sig"):
            return significant(value, int(format_spec[3:] or 3))
        text = format(value, format_spec)
        return text.replace("-", MINUS) if isinstance(value, float) else text
