"""Text, cells and charts as HTML, in which a feature's name links to its entry."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import unescape
from typing import Any

from markupsafe import Markup, escape

from reportgen.render.document import Badge, Cell, FeatureColumn, Figure, Picture, TableColumn
from reportgen.render.wording import NAME_END, NAME_START, clean, plain

CHART_TEXT = re.compile(r"<text (?P<attributes>[^>]*)>(?P<text>[^<]*)</text>")
LONGEST_PHRASE = 32  # a column with a longer cell holds sentences
_LONG_WORD = re.compile(r"[^\s\u3000-\uffff]{20}")


@dataclass
class Markers:
    anchors: Mapping[str, str]  # by a feature's name

    def text(self, value: Any) -> Any:
        """Text, with the names in a sentence set apart."""
        if isinstance(value, Markup) or not isinstance(value, str):
            return value
        first, *others = value.split(NAME_START)
        markup = escape(clean(first))
        for other in others:
            name, _, rest = other.partition(NAME_END)
            markup += self._linked(name, _bold(clean(name))) + clean(rest)
        return markup

    def cell(self, cell: Cell, column: TableColumn | None = None) -> Markup:
        if isinstance(cell, Badge):
            return Markup('<span class="badge {}">{}</span>').format(cell.style, plain(cell.text))
        if isinstance(cell, Picture):
            holder = Markup('<span class="picture" role="img" aria-label="{}">{}</span>')
            return holder.format(plain(cell.text), Markup(cell.svg)) if cell.svg else Markup()
        if isinstance(column, FeatureColumn):
            return self._linked(plain(cell), escape(plain(cell)))
        return self.text(cell)

    def chart(self, figure: Figure) -> Markup:
        def linked(found: re.Match[str]) -> str:
            drawn = unescape(found["text"])
            anchor = self.anchors.get(figure.names.get(drawn, drawn))
            # A feature may be named "10", as a tick is.
            if not anchor or not any(map(str.isalpha, drawn)):
                return found[0]
            # The tables have the same links for the keyboard.
            return f'<a href="#{anchor}" tabindex="-1">{found[0]}</a>'

        return Markup(CHART_TEXT.sub(linked, figure.svg))

    def _linked(self, name: str, shown: Markup) -> Markup:
        anchor = self.anchors.get(name)
        # No quotes: a user's template may put a sentence inside an attribute.
        return Markup("<a href=#{}>{}</a>").format(anchor, shown) if anchor else shown


def _bold(name: str) -> Markup:
    tag = "<b class=unbroken>" if _LONG_WORD.search(name) else "<b>"
    return Markup(tag) + name + Markup("</b>")


def style_of(column: TableColumn) -> Markup:
    """The class attribute of a column's cells."""
    if column.numeric:
        return Markup()
    is_prose = any(isinstance(cell, str) and len(cell) > LONGEST_PHRASE for cell in column.cells)
    return Markup(' class="text prose"' if is_prose else " class=text")
