"""How much page one of a review can hold. Lengths are in inches, and follow the style sheets."""

import math
from typing import NamedTuple

from reportgen.render.fonts import TEXT_BLOCK, text_width
from reportgen.render.questions import ReviewFront
from reportgen.render.shared.view import View
from reportgen.render.wording import plain

ROW_HEIGHT = 0.235
_PAGE = {"A4": 10.47, "Letter": 9.78}
# The kicker, rules, four headings, the status, and the figure's key, axis and stamp.
_FIXED = 3.05
_HEADING = 0.35
_LOGO = 1.7
_RAGGED = 0.94  # the part of a line that wrapped text fills, with its names in bold
_LINK = " (Section 10)"


class Extent(NamedTuple):
    features: int
    answers: int  # to each question
    checks: int
    of_each_check: int


# From the fullest. Warnings are the last to be cut.
EXTENTS = (
    Extent(10, 3, 99, 3),
    Extent(8, 3, 99, 3),
    Extent(8, 2, 99, 2),
    Extent(6, 2, 99, 1),
    Extent(6, 1, 99, 1),
    Extent(5, 1, 8, 1),
    Extent(4, 1, 6, 1),
    Extent(4, 1, 4, 1),
    Extent(3, 1, 2, 1),
)


def fits(page: ReviewFront, features: int, view: View) -> bool:
    presentation, joined = view.record.presentation, view.words.sentences
    beside_logo = TEXT_BLOCK - _LOGO * bool(presentation.logo)
    facts = sum(max(text_width(a, 7.2), text_width(b, 7.8)) + 0.25 for a, b in page.facts)
    answers = [*page.warnings, *(answer for found in page.answers.values() for answer in found)]
    small = [page.reconciled, joined(*page.caveats), page.figure.caption if page.figure else ""]
    heights = [
        _height(page.title, 18, beside_logo, 1.2),
        _height(page.purpose or "", 9, beside_logo),
        _height(joined(*page.changes), 9) + _HEADING * bool(page.changes),
        0.36 * math.ceil(facts / (TEXT_BLOCK * _RAGGED)),
        *(_height(answer.text + _LINK, 9, TEXT_BLOCK - 0.17) + 0.02 for answer in answers),
        *(_height(text, 7.8) for text in small),
    ]
    return _FIXED + sum(heights) + features * ROW_HEIGHT <= _PAGE[presentation.paper]


def _height(text: str, points: float, room: float = TEXT_BLOCK, spacing: float = 1.45) -> float:
    return math.ceil(text_width(plain(text), points) / (room * _RAGGED)) * points * spacing / 72
