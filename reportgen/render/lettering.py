"""Charts for the PDF, with their longer labels laid over them as HTML.

WeasyPrint sets an SVG's text letter by letter from the left, which is slow, reverses Arabic and
Hebrew, and takes Thai and Hindi apart. It sets HTML text properly.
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

_DECLARATION = re.compile(r"([\w-]+): ([^;\"]+)")
_ANCHORS = {"start": ("left", 0), "middle": ("center", -50), "end": ("right", -100)}
# In a line of no height, the baseline of the report's font lies so many ems below the line.
_BASELINE = 0.436
# Up to here, setting the letters one by one is the quicker way.
_MOST_LETTERS = 14


def printed_chart(figure: Figure, lacking: str, *, may_shrink: bool) -> Markup:
    """As an image, which WeasyPrint draws twice as fast as inline SVG.

    A label laid over it keeps its size, so a chart that a user's CSS may shrink has the fewest.
    """
    size = tuple(map(float, re.findall(r'viewBox="0 0 (\S+) (\S+)"', figure.svg)[0]))
    svg, labels = figure.svg.translate(boxes_for(lacking)), []

    def lifted(found: re.Match[str]) -> str:
        text = unescape(found["text"])
        is_long = len(text) > _MOST_LETTERS and not may_shrink
        if not (is_long or any(map(_needs_shaping, text))):
            return found[0]
        labels.append(Markup('<span style="{}">{}</span>').format(_placed(found[1], *size), text))
        return ""

    data = base64.b64encode(_simplified(CHART_TEXT.sub(lifted, svg)).encode()).decode()
    return Markup(
        '<div class="chart"><img src="data:image/svg+xml;base64,{}" alt="{}">{}</div>'
    ).format(data, plain(figure.description), Markup().join(labels))


def _simplified(svg: str) -> str:
    """The same drawing with a third of the elements, and no CSS to parse."""
    is_bare: list[bool] = []

    def kept(tag: re.Match[str]) -> str:
        if tag[0] == "</g>":
            return "" if is_bare.pop() else tag[0]
        if tag[0].endswith("/>"):
            return ""
        is_bare.append(tag[0] == "<g>")
        return "" if is_bare[-1] else tag[0]

    def as_attributes(tag: re.Match[str]) -> str:
        pairs = _DECLARATION.findall(tag[2])
        return tag[1] + " ".join(f'{name}="{value}"' for name, value in pairs)

    svg = re.sub(r"</?g\b[^>]*>", kept, svg)
    svg = re.sub(r'(<text [^>]*) transform="rotate\(-?0 [^)]*\)"', r"\1", svg)
    return re.sub(r'(<(?:path|text|use) [^>]*?)style="([^"]*)"', as_attributes, svg)


def _needs_shaping(character: str) -> bool:
    is_mark = unicodedata.category(character).startswith("M")
    return is_mark or unicodedata.bidirectional(character) in ("R", "AL")


def _placed(attributes: str, width: float, height: float) -> str:
    """The CSS for a label, from the attributes that matplotlib gave it."""
    style = dict(_DECLARATION.findall(attributes))
    place = re.search(r'\bx="(\S+)" y="(\S+)"', attributes)
    x, y = (place or next(re.finditer(r"translate\((\S+) ([^)]+)\)", attributes))).groups()
    angle = next(iter(re.findall(r"rotate\(([^ )]+)", attributes)), 0)
    side, shift = _ANCHORS[style.get("text-anchor", "start")]
    kept = "".join(f"{key}: {style[key]}; " for key in style if key.startswith("font"))
    return (
        f"{kept.replace('px', 'pt')}color: {style.get('fill', 'inherit')}; text-align: {side}; "
        f"left: {float(x) / width:.2%}; top: {float(y) / height:.2%}; "
        f"transform: rotate({angle}deg) translate({shift}%, -{_BASELINE}em)"
    )
