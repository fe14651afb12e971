"""Charts for the PDF, with the labels that must be shaped as words laid over them.

WeasyPrint sets an SVG's text letter by letter from the left, which reverses Arabic and Hebrew and
takes Thai and Hindi apart. It sets HTML text properly.
"""

import base64
import re
import unicodedata
from html import unescape

from markupsafe import Markup

from reportgen.render.document import Figure
from reportgen.render.fonts import boxes_for
from reportgen.render.markup import CHART_TEXT
from reportgen.render.wording import plain

_SHIFTS = {"start": 0, "middle": -50, "end": -100}
# In a line of no height, the baseline of the report's font lies so many ems below the line.
_BASELINE = 0.436


def printed_chart(figure: Figure, lacking: str) -> Markup:
    """As an image, which WeasyPrint draws twice as fast as inline SVG."""
    size = tuple(map(float, re.findall(r'viewBox="0 0 (\S+) (\S+)"', figure.svg)[0]))
    svg, labels = figure.svg.translate(boxes_for(lacking)), []

    def lifted(found: re.Match[str]) -> str:
        text = unescape(found["text"])
        if not any(map(_needs_shaping, text)):
            return found[0]
        labels.append(Markup('<span style="{}">{}</span>').format(_placed(found[1], *size), text))
        return ""

    data = base64.b64encode(CHART_TEXT.sub(lifted, svg).encode()).decode()
    return Markup(
        '<div class="chart"><img src="data:image/svg+xml;base64,{}" alt="{}">{}</div>'
    ).format(data, plain(figure.description), Markup().join(labels))


def _needs_shaping(character: str) -> bool:
    is_mark = unicodedata.category(character).startswith("M")
    return is_mark or unicodedata.bidirectional(character) in ("R", "AL")


def _placed(attributes: str, width: float, height: float) -> str:
    """The CSS for a label, from the attributes that matplotlib gave it."""
    style = dict(re.findall(r"([\w-]+): ([^;\"]+)", attributes))
    place = re.search(r'\bx="(\S+)" y="(\S+)"', attributes)
    x, y = (place or next(re.finditer(r"translate\((\S+) ([^)]+)\)", attributes))).groups()
    angle = next(iter(re.findall(r"rotate\(([^ )]+)", attributes)), 0)
    shift = _SHIFTS[style.get("text-anchor", "start")]
    kept = "".join(f"{key}: {style[key]}; " for key in style if key.startswith("font"))
    if "font" in style:  # older matplotlib writes a shorthand that names the family too
        kept = f"font: {style['font']}, 'Report Fallback'; line-height: 0; "
    return (
        f"{kept.replace('px', 'pt')}color: {style.get('fill', 'inherit')}; "
        f"left: {float(x) / width:.2%}; top: {float(y) / height:.2%}; "
        f"transform: rotate({angle}deg) translate({shift}%, -{_BASELINE}em)"
    )
