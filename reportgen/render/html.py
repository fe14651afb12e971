"""Filling the templates. Every template, ours or the user's, runs in Jinja's sandbox."""

import base64
import hashlib
from pathlib import Path
from typing import Any, get_args

from jinja2 import DictLoader, StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape

from reportgen.config import SectionName
from reportgen.errors import ConfigError
from reportgen.render.document import Report
from reportgen.render.fonts import font_faces
from reportgen.render.widths import layout_of
from reportgen.render.wording import NAME_END, NAME_START, Words, clean
from reportgen.shipped import shipped

TEMPLATE_NAMES = ("custom.css", *(f"{name}.html" for name in ("front", *get_args(SectionName))))
_FONTS_GO_HERE = "/* fonts */"


class Pages:
    """One report's HTML, for the screen or for print."""

    def __init__(self, report: Report, words: Words, record: dict[str, Any] | None = None) -> None:
        self._report = report
        self._context = {
            "report": report,
            "record": record,
            "language": words.language,
            # Not the Words themselves: a Formatter's methods reach any attribute, sandbox or not.
            "words": words.__call__,
            "sentences": words.sentences,
        }
        self._own = {
            entry.name: entry.read_text(encoding="utf-8")
            for entry in shipped("templates").iterdir()
            if entry.name.endswith((".html", ".css", ".js"))
        }
        self._users = {n: text for n, text in report.templates.items() if n in TEMPLATE_NAMES}
        self._environment = ImmutableSandboxedEnvironment(
            loader=DictLoader(self._own | {f"user/{n}": text for n, text in self._users.items()}),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=_printable,
        )
        self._environment.filters.update(data_uri=_svg_data_uri, layout=layout_of)

    def html(self, *, printing: bool) -> str:
        sheets = ["report.css", "print.css" if printing else "screen.css"]
        # An escaped slash means the same to CSS, and cannot close the style element.
        custom = self._users.get("custom.css", "").replace("</", "<\\/")
        script = self._own["tables.js"]
        try:
            page = self._environment.get_template("page.html").render(
                **self._context,
                printing=printing,
                css=Markup(
                    "\n".join([_FONTS_GO_HERE, *map(self._own.__getitem__, sheets), custom])
                ),
                script=Markup(script),
                script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            )
        except Exception as error:
            if not self._users:
                raise
            raise ConfigError(
                f"A template of yours ({', '.join(self._users)}) failed: {error}."
            ) from error
        drawn = "".join(figure.svg for figure in self._report.figures)
        return page.replace(_FONTS_GO_HERE, font_faces("".join(set(page) | set(drawn))), 1)


def check_template(path: Path, source: str) -> None:
    try:
        ImmutableSandboxedEnvironment().parse(source)
    except TemplateSyntaxError as error:
        raise ConfigError(f"{path}, line {error.lineno}: {error.message}") from None


def _printable(value: Any) -> Any:
    """Text as HTML, with the names in a sentence set apart."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    first, *others = value.split(NAME_START)
    markup = escape(clean(first))
    for other in others:
        name, _, rest = other.partition(NAME_END)
        markup += Markup("<b>{}</b>{}").format(clean(name), clean(rest))
    return markup


def _svg_data_uri(svg: str) -> Markup:
    return Markup("data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode())
