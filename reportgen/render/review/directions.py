"""A feature's direction, in words and as a small picture."""

import re

import numpy as np

from reportgen.record.directions import Direction
from reportgen.record.rows import RARE_LABEL
from reportgen.render.charts.labels import told_apart, widest
from reportgen.render.charts.style import SMALL_SIZE
from reportgen.render.review.view import ReviewView

_BRIEF = 1.05  # inches for a level or the target, in a chart
_BRACKET = re.compile(r"(?<=\S)\s*[(（][^()（）]*[)）]$")
# A feature with no clear effect is drawn against this size, so that it looks as small as it is.
_FULL_HEIGHT = 0.3


def direction_of(view: ReviewView, name: str, *, brief: bool = False) -> str:
    found, words = view.directions.get(name), view.words
    if not found:
        return ""

    names = [*found.levels, *view.classes]

    def fitted(text: str) -> str:
        return _brief(text, names) if brief else text

    target = view.outcome(found.output, fitted)
    if found.direction == "levels":
        ranked = sorted(level_effects(view, found), key=lambda pair: pair[1])
        (low, least), (high, most) = ranked[0], ranked[-1]
        key = "direction.levels" if least < 0 < most else "direction.levels_one_side"
        return words(key, high=fitted(high), low=fitted(low), target=target)
    if found.direction == "mixed":
        peak = found.values[int(np.argmax(found.effects))] if found.values else None
        trough = found.values[int(np.argmin(found.effects))] if found.values else None
        key = f"direction.mixed_{found.mixed_by}"
        if found.mixed_by == "missing":
            key += "_raises" if (found.missing or 0) > np.mean(found.effects or [0]) else "_lowers"
        return words(key, target=target, peak=peak, trough=trough)
    if found.direction == "flat" and found.size and not view.review.has_target:
        return words("direction.unconfirmed")
    return words(f"direction.{found.direction}", target=target)


def _brief(name: str, others: list[str]) -> str:
    """A long name first loses a closing bracket, unless that is what tells it from the others."""
    names = list(dict.fromkeys([name, *others]))
    stems = [_BRACKET.sub("", each) for each in names]
    if widest([name], SMALL_SIZE) > _BRIEF and stems.count(stems[0]) == 1:
        names = stems
    return told_apart(names, _BRIEF, SMALL_SIZE)[0]


def level_effects(view: ReviewView, found: Direction) -> list[tuple[str, float]]:
    """With the pooled levels and missing values in the reader's words."""
    pooled = {RARE_LABEL: view.words("chart.other_levels")}
    named = [(pooled.get(k, k), v) for k, v in zip(found.levels, found.effects, strict=False)]
    return named + ([] if found.missing is None else [(view.words("chart.missing"), found.missing)])


def is_by_level(found: Direction) -> bool:
    return not found.values


def heights(found: Direction) -> list[float]:
    """The effects from -1 to 1, for a picture without axes."""
    effects, missing = found.effects, [] if found.missing is None else [found.missing]
    largest = max(map(abs, [*effects, *missing]), default=0) or 1.0
    if is_by_level(found):
        effects = sorted([*effects, *missing], reverse=True)
    size = min(found.size / _FULL_HEIGHT, 1) if found.direction == "flat" else 1
    return [size * effect / largest for effect in effects]


def small_picture(view: ReviewView, name: str) -> str:
    """An SVG without text, light enough to be drawn for a thousand features."""
    found = view.directions.get(name)
    if not found or not (tops := [f"{8 - 7 * height:.1f}" for height in heights(found)]):
        return ""
    count = len(tops)
    if is_by_level(found):
        path = "".join(f"M{70 * (n + 0.5) / count:.0f} 8V{top}" for n, top in enumerate(tops))
        width = min(50 / count, 12)
    else:
        path = "M" + " ".join(
            f"{1 + 68 * n / max(count - 1, 1):.0f} {y}" for n, y in enumerate(tops)
        )
        width = 1.4
    return (
        '<svg viewBox="0 0 70 16" fill="none" stroke="currentColor">'
        f'<path d="M0 8H70" opacity=".25"/><path d="{path}" stroke-width="{width:.1f}"/></svg>'
    )
