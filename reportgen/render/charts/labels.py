"""Fitting text into the room that a chart has for it. Lengths are in inches."""

import re
from collections.abc import Sequence

from reportgen.render.fonts import text_width
from reportgen.render.wording import plain

_ELLIPSIS = "..."
# A word with its trailing space, or one Japanese character with any punctuation that closes it.
_UNBREAKABLE = re.compile(r"[^ \u3000-\uffff]{1,40}[、。）]* *|.[、。）]* *")


def shortened(text: str, room: float, points: float, weight: int = 400) -> str:
    """Cut in the middle, since names often differ only at one end."""
    text = " ".join(plain(text).split())
    short, kept = text, min(len(text), 200)
    while kept > 2 and text_width(short, points, weight) > room:
        kept -= 1
        short = text[: kept - kept // 3] + _ELLIPSIS + text[len(text) - kept // 3 :]
    return short


def wrapped(text: str, room: float, points: float, weight: int = 400) -> list[str]:
    lines = [""]
    for piece in _UNBREAKABLE.findall(re.sub(r"[\n\t]", " ", plain(text))):
        if lines[-1] and text_width(lines[-1] + piece.rstrip(), points, weight) > room:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def widest(labels: Sequence[str], points: float, weight: int = 400) -> float:
    return max((text_width(label, points, weight) for label in labels), default=0)
