"""Gathering what the user wrote for the reader, so that the record alone can be rendered."""

import base64
from pathlib import Path
from xml.etree import ElementTree

from reportgen.config import Config
from reportgen.errors import ConfigError, suggestion
from reportgen.record.common import Presentation

LOGO_LIMIT = 1_000_000


def presentation_of(config: Config) -> Presentation:
    report = config.report
    return Presentation(
        **report.model_dump(exclude={"logo", "templates", "formats", "output"}),
        logo=_logo(config.locate(report.logo)) if report.logo else None,
        templates=read_templates(config.locate(report.templates)) if report.templates else {},
    )


def read_templates(folder: Path) -> dict[str, str]:
    from reportgen.render.html import TEMPLATE_NAMES, check_template

    if not folder.is_dir():
        raise ConfigError(f"{folder}: no such folder of templates. Correct report.templates.")
    templates = {}
    for path in sorted(p for p in folder.iterdir() if p.suffix in (".html", ".css")):
        if path.name not in TEMPLATE_NAMES:
            raise ConfigError(
                f"{path}: this name overrides nothing.{suggestion(path.name, TEMPLATE_NAMES)} "
                f"Valid names: {', '.join(TEMPLATE_NAMES)}."
            )
        try:
            templates[path.name] = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise ConfigError(f"{path}: cannot be read as UTF-8 text ({error}).") from None
        if path.suffix == ".html":
            check_template(path, templates[path.name])
    return templates


def _logo(path: Path) -> str:
    try:
        if path.stat().st_size > LOGO_LIMIT:
            raise ConfigError(f"{path}: a logo may be 1 MB at most. Save a smaller one.")
        media_type = _media_type(path)
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file. Correct report.logo.") from None
    except (OSError, SyntaxError):
        raise ConfigError(f"{path}: not a readable PNG, JPEG or SVG image.") from None
    return f"data:{media_type};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _media_type(path: Path) -> str:
    from PIL import Image

    if path.suffix.lower() == ".svg":
        ElementTree.parse(path)
        return "image/svg+xml"
    with Image.open(path, formats=("PNG", "JPEG")) as image:
        image.load()
        return str(image.get_format_mimetype())
