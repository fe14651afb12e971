"""Whether a text shows the right numbers: the record's, rounded to the digits shown."""

import re
from decimal import Decimal
from numbers import Real
from typing import NamedTuple

from tests.display.studies import CLASSES, FEATURES

ABSENT = "\N{EN DASH}"
NUMBER = re.compile(r"(?<![\w.])[−+-]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[−+-]?\d+)?%?")
_NUMBER_OR_NAME = re.compile(rf"\d|\b(?:{'|'.join([*FEATURES, *CLASSES])})\b")


class Range(NamedTuple):
    """Written "low to high", or once if both ends round alike."""

    low: float
    high: float


def span(values):
    return Range(float(min(values)), float(max(values)))


def decimal_of(text):
    number = Decimal(text.replace("−", "-").replace(",", "").removesuffix("%"))
    return number.scaleb(-2) if text.endswith("%") else number


def shows(text, value):
    if not NUMBER.fullmatch(text):
        return False
    shown = decimal_of(text)
    half_a_digit = 0.5 * 10.0 ** shown.as_tuple().exponent
    return abs(float(shown) - value) <= half_a_digit * (1 + 1e-9)


def assert_says(text, *parts):
    """The text holds these phrases and numbers in this order, and no other number or name.

    The words between them are free to change.
    """
    rest = text
    for part in parts:
        found = _find(part, rest)
        assert found, f"Expected {part!r} next in {rest!r}, the end of {text!r}"
        _assert_only_words(rest[: found.start()], text)
        rest = rest[found.end() :]
    _assert_only_words(rest, text)


def assert_cell(text, expected, place):
    """`expected` is a number, the whole text, None for a dash, or parts for `assert_says`."""
    if isinstance(expected, tuple):
        assert_says(text, *expected)
    elif isinstance(expected, Real):
        assert shows(text, expected), f"{place} shows {text}, but the record has {expected}"
    else:
        assert text == (ABSENT if expected is None else expected), place


def _find(part, text):
    """The phrase; or the first number or range, if it is the right one."""
    if isinstance(part, str):
        return re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text)
    if isinstance(part, Range):
        found = re.search(rf"({NUMBER.pattern})(?: to ({NUMBER.pattern}))?", text)
        return (
            found and shows(found[1], part.low) and shows(found[2] or found[1], part.high) and found
        )
    found = NUMBER.search(text)
    return found and shows(found[0], part) and found


def _assert_only_words(gap, text):
    assert not _NUMBER_OR_NAME.search(gap), f"Nothing accounts for {gap!r} in {text!r}"
