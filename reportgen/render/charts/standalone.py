"""A chart as a file for a slide: with its title, a white ground and its font inside."""

import re
from html import escape

from reportgen.render import fonts
from reportgen.render.charts.labels import wrapped
from reportgen.render.document import Figure

MARGIN = 10
TITLE_SIZE = 8.5
TITLE_LINE = 12


def standalone_svg(figure: Figure) -> str:
    opening, body = figure.svg.removesuffix("\n").removesuffix("</svg>").split(">", 1)
    width, height = map(float, re.findall(r'viewBox="0 0 (\S+) (\S+)"', opening)[0])
    lines = wrapped(figure.caption, width / 72, TITLE_SIZE)
    top = MARGIN + TITLE_LINE * len(lines) + 4
    title = "".join(
        f'<text x="{MARGIN}" y="{MARGIN + TITLE_LINE * index + TITLE_SIZE}" '
        f'font-size="{TITLE_SIZE}" fill="#1c2430">{escape(line)}</text>'
        for index, line in enumerate(lines)
    )
    width, height = width + 2 * MARGIN, height + top + MARGIN
    size = f'width="{width:g}pt" height="{height:g}pt" viewBox="0 0 {width:g} {height:g}"'
    opening = re.sub(r'width="\S+" height="\S+" viewBox="[^"]+"', size, opening)
    return (
        f"{opening}><style>{fonts.font_faces(''.join(set(body + title)))}</style>"
        f'<rect width="100%" height="100%" fill="#fff"/>{title}'
        f'<g transform="translate({MARGIN} {top})">{body}</g></svg>\n'
    )
