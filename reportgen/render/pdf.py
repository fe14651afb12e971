"""Laying the report out as a PDF, with the record attached."""

import base64
import contextlib
import io
import platform
import re
import shutil
import warnings
from datetime import UTC, datetime
from types import ModuleType
from typing import Any, NamedTuple

from reportgen.errors import BuildError, ConfigError
from reportgen.render.fonts import FAMILY, font_faces

SMALLEST_SIDE_MM = 100
# Users' text cannot match, since its quotes are escaped.
_EMBEDDED = re.compile(
    r'(?P<opening>src="|url\(")data:(?P<kind>[\w/+]+);base64,(?P<data>[\w+/=]+)(?=")'
)
_PANGO_COMMANDS = {
    "apt-get": "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
    "dnf": "sudo dnf install pango",
    "pacman": "sudo pacman -S pango",
    "apk": "apk add pango",
    "zypper": "sudo zypper install libpango-1_0-0",
}


class NoPangoError(BuildError):
    """The one system library is missing; everything but the PDF can still be written."""


class Printed(NamedTuple):
    pdf: bytes
    lacking: str  # the characters that no font has, neither ours nor the system's


def warm_up() -> None:
    """Pay now for WeasyPrint's imports, and for what it sets up on first use."""
    style = f'<style>{font_faces(".")} * {{ font-family: "{FAMILY}" }}</style>'
    pdf_of(f"{style}<table><tr><td>.<svg><text>.</text></svg>", "2000-01-01", None)


def pdf_of(html: str, date: str, record_json: bytes | None) -> Printed:
    weasyprint = _weasyprint()
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import FatalURLFetchingError

    moment = datetime.fromisoformat(date).replace(tzinfo=UTC)
    attachments = []
    if record_json:
        attachments.append(
            weasyprint.Attachment(
                file_obj=io.BytesIO(record_json),
                name="record.json",
                description="The analysis record",
                created=moment,
                modified=moment,
                relationship="Source",
            )
        )
    html, fetcher = _without_embedded_files(html)
    try:
        laid_out = weasyprint.HTML(string=_spaces_moved(html), url_fetcher=fetcher).render(
            FontConfiguration()
        )
        laid_out.metadata.attachments = []  # or a template could attach a record of its own
        # The fonts are subsets already, and a second cut would stamp them with the time.
        pdf = laid_out.write_pdf(attachments=attachments, full_fonts=True)
    except FatalURLFetchingError as error:
        raise ConfigError(
            f"The logo, a template or the CSS refers to an outside resource ({error}). "
            "A report fetches nothing: embed it as a data: URI."
        ) from None
    missing = {chr(code) for font in laid_out.fonts.values() for code in font.missing}
    return Printed(pdf, "".join(sorted(c for c in missing if not (c.isascii() or c.isspace()))))


def _spaces_moved(html: str) -> str:
    """Into the tag that follows. WeasyPrint puts a line's first word on a line of its own if only
    the space before a tag does not fit.
    """
    return re.sub(r" ((?:<a [^<>]*>)?<b>)", r"\1 ", html)


def _without_embedded_files(html: str) -> tuple[str, Any]:
    """The page with short addresses, and what fetches them: parsing base64 as HTML is slow."""
    from weasyprint.urls import URLFetcher, URLFetcherResponse

    files: dict[str, tuple[str, str]] = {}

    def set_aside(found: re.Match[str]) -> str:
        files[address := f"embedded:{len(files)}"] = found["kind"], found["data"]
        return found["opening"] + address

    class Fetcher(URLFetcher):  # type: ignore[misc]
        def fetch(self, url: str, headers: Any = None) -> Any:
            if url not in files:
                return super().fetch(url, headers)
            kind, data = files[url]
            return URLFetcherResponse(url, base64.b64decode(data), {"Content-Type": kind})

    return _EMBEDDED.sub(set_aside, html), Fetcher(allowed_protocols={"data"}, fail_on_errors=True)


def with_notice(pdf: bytes, notice: bytes) -> bytes:
    """Lay a one-page PDF over page one, after the layout, where no CSS can hide or cover it."""
    from pypdf import PdfReader, PdfWriter, Transformation

    writer, top = PdfWriter(clone_from=io.BytesIO(pdf)), PdfReader(io.BytesIO(notice)).pages[0]
    page = writer.pages[0]
    if min(page.mediabox.width, page.mediabox.height) < SMALLEST_SIDE_MM * 72 / 25.4:
        raise ConfigError(
            f"Custom templates made page one smaller than {SMALLEST_SIDE_MM} mm, which leaves no "
            "room to say that they were used. Correct the size under @page."
        )
    scale = page.mediabox.width / top.mediabox.width
    lift = page.mediabox.top - scale * top.mediabox.top
    page.merge_transformed_page(
        top, Transformation().scale(scale).translate(page.mediabox.left, lift)
    )
    page.compress_content_streams()
    writer.write(content := io.BytesIO())
    return content.getvalue()


def _weasyprint() -> ModuleType:
    try:
        # Without Pango, the import prints advice of its own before it fails.
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
            # The report brings its own fonts.
            warnings.filterwarnings("ignore", message=".*Expect ugly output")
            import weasyprint
    except OSError as error:
        raise NoPangoError(
            "The PDF was not written, because the Pango library is missing; the HTML was. "
            f"Install it with: {_pango_command()}"
        ) from error
    return weasyprint


def _pango_command() -> str:
    if platform.system() == "Darwin":
        # Python does not look in /opt/homebrew/lib by itself.
        return (
            "brew install pango. On Apple silicon, then run: "
            'export DYLD_FALLBACK_LIBRARY_PATH="$(brew --prefix)/lib"'
        )
    if platform.system() == "Windows":
        return "pacman -S mingw-w64-ucrt-x86_64-pango (in MSYS2, https://www.msys2.org)"
    found = (command for manager, command in _PANGO_COMMANDS.items() if shutil.which(manager))
    return next(found, "your system's package manager (the package is usually named pango)")
