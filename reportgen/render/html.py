"""Filling the templates. Every template, ours or the user's, runs in Jinja's sandbox."""

import base64
import hashlib
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from jinja2 import BytecodeCache, DictLoader, StrictUndefined, TemplateSyntaxError
from jinja2.bccache import Bucket
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from reportgen.errors import ConfigError
from reportgen.render.charts.later import draw
from reportgen.render.document import Report, TableColumn
from reportgen.render.fonts import boxes_for, font_faces
from reportgen.render.lettering import printed_chart
from reportgen.render.limited import within_limits
from reportgen.render.markup import Markers, style_of
from reportgen.render.short_form import short_form
from reportgen.render.sorting import ranks_of
from reportgen.render.widths import layout_of
from reportgen.render.wording import Words, plain
from reportgen.shipped import shipped

# Several times what the built-in templates take.
FILLING_SECONDS, ROWS_A_SECOND = 3, 500
MOST_CHARACTERS = 50_000_000
_FONTS_GO_HERE = "/* fonts */"


@dataclass
class Pages:
    """One report's HTML, for the screen or for print."""

    report: Report
    words: Words
    record: dict[str, Any] | None = None  # plain data, so that templates reach no method

    def screen(self) -> str:
        page = self._page(printing=False)
        if not self.report.templates:
            return page
        # Only these two characters mean anything inside a quoted attribute.
        framed = for_frame(page).replace("&", "&amp;").replace('"', "&quot;")
        return self._filled("notice.html", printing=False, framed=Markup(framed))

    def printed(self, lacking: str = "") -> str:
        """`lacking` are the characters that no font has."""
        short = replace(short_form(self.report), lacking=lacking)
        return replace(self, report=short)._page(printing=True).translate(boxes_for(lacking))

    def printed_notice(self) -> str | None:
        """What to lay over page one of a report with custom templates."""
        if not self.report.templates:
            return None
        page = self._filled("notice.html", printing=True, css=Markup(_FONTS_GO_HERE))
        return page.replace(_FONTS_GO_HERE, font_faces(page))

    def _page(self, *, printing: bool) -> str:
        draw(self.report.figures)
        names = ("report.css", "front.css", "print.css" if printing else "screen.css")
        sheets = [_own()[name] for name in names]
        # An escaped slash means the same to CSS, and cannot close the style element.
        custom = self.report.templates.get("custom.css", "").replace("</", "<\\/")
        css = Markup("\n".join([_FONTS_GO_HERE, *sheets, custom]))
        fill = partial(self._filled, "page.html", printing=printing, css=css)
        if self.report.templates:
            seconds = FILLING_SECONDS + self.report.table_rows // ROWS_A_SECOND
            page = within_limits(fill, seconds, ", ".join(self.report.templates))
        else:
            page = fill()
        drawn = "".join(figure.svg for figure in self.report.figures)
        return page.replace(_FONTS_GO_HERE, font_faces("".join(set(page) | set(drawn))), 1)

    def _filled(self, name: str, **context: Any) -> str:
        users = {f"user/{file}": text for file, text in self.report.templates.items()}
        markers = Markers({plain(entry.name): entry.anchor for entry in self.report.entries})
        environment = ImmutableSandboxedEnvironment(
            loader=DictLoader(_own() | users),
            # Jinja folds constants through the filters, so only our own code can be reused.
            bytecode_cache=None if users else _COMPILED,
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=markers.text,
        )
        environment.filters.update(
            cell=markers.cell,
            chart=markers.chart,
            printed_chart=partial(
                printed_chart, lacking=self.report.lacking, may_shrink=bool(users)
            ),
            layout=layout_of,
            plain=plain,
            ranks=_ranks,
            style=style_of,
        )
        script = _own()["page.js"]
        page = environment.get_template(name).render(
            report=self.report,
            record=self.record,
            language=self.words.language,
            # Not the Words themselves: a Formatter's methods reach any attribute, sandbox or not.
            words=self.words.__call__,
            sentences=self.words.sentences,
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            **context,
        )
        if users and len(page) > MOST_CHARACTERS:
            raise ValueError(f"the page grew to over {MOST_CHARACTERS:,} characters")
        return page


def for_frame(page: str) -> str:
    """A frame with inline content would resolve "#section" against the outer page's address."""
    return page.replace("<head>", '<head><base href="about:srcdoc">', 1)


class _Compiled(BytecodeCache):
    """In memory. A bucket refuses code that was compiled from another source."""

    def __init__(self) -> None:
        self._code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _Compiled()


@cache
def _own() -> dict[str, str]:
    return {
        entry.name: entry.read_text(encoding="utf-8")
        for entry in shipped("templates").iterdir()
        if entry.name.endswith((".html", ".css", ".js"))
    }


def check_template(path: Path, source: str) -> None:
    try:
        ImmutableSandboxedEnvironment().parse(source)
    except TemplateSyntaxError as error:
        raise ConfigError(f"{path}, line {error.lineno}: {error.message}") from None


def _ranks(column: TableColumn) -> str:
    return ",".join("" if rank is None else str(rank) for rank in ranks_of(column))
