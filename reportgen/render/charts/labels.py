"""Fitting text into the room that a chart has for it. Lengths are in inches."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import dropwhile

from reportgen.render.fonts import text_width
from reportgen.render.wording import plain

_ELLIPSIS = "..."
# A word with its trailing space, or one Japanese character with any punctuation that closes it.
_UNBREAKABLE = re.compile(r"[^ \u3000-\uffff]{1,40}[、。）]* *|.[、。）]* *")


def shortened(text: str, room: float, points: float, weight: int = 400) -> str:
    return told_apart([text], room, points, weight)[0]


def told_apart(texts: Sequence[str], room: float, points: float, weight: int = 400) -> list[str]:
    """Each cut to fit, keeping the place where it first differs from the most similar other."""
    texts = [" ".join(plain(text).split()) for text in texts]
    fitted = []
    for text in texts:
        shared = (_first_difference(text, other) for other in texts if other != text)
        difference = max(shared, default=0)
        short, kept = text, min(len(text), 200)
        while kept > 3 and text_width(short, points, weight) > room:
            kept -= 1
            short = _cut(text, kept, difference)
        fitted.append(short)
    return fitted


def _first_difference(text: str, other: str) -> int:
    places = (place for place, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    return next(places, min(len(text), len(other)))


def _cut(text: str, kept: int, difference: int) -> str:
    head, tail = kept - kept // 3, len(text) - kept // 3
    if not head <= difference <= tail:
        return text[:head] + _ELLIPSIS + _from_a_letter(text[tail:])
    head = kept // 3
    start = max(min(difference - (kept - head) // 2, len(text) - (kept - head)), head + 1)
    end = start + kept - head
    return text[:head] + _ELLIPSIS + _from_a_letter(text[start:end]) + _ELLIPSIS * (end < len(text))


def _from_a_letter(text: str) -> str:
    """Without the vowel signs and accents of a letter that was cut off."""
    return "".join(dropwhile(lambda sign: unicodedata.category(sign).startswith("M"), text))


def wrapped(text: str, room: float, points: float, weight: int = 400) -> list[str]:
    lines = [""]
    for piece in _UNBREAKABLE.findall(re.sub(r"[\n\t]", " ", plain(text))):
        if lines[-1] and text_width(lines[-1] + piece.rstrip(), points, weight) > room:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def widest(labels: Sequence[str], points: float, weight: int = 400) -> float:
    return max((text_width(label, points, weight) for label in labels), default=0)
