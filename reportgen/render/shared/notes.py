"""The user's own notes."""

import re

from reportgen.render.document import Paragraph, Section
from reportgen.render.shared.view import View


def section(view: View) -> Section | None:
    text = (view.record.presentation.notes or "").strip()
    if not text:
        return None
    paragraphs = re.split(r"\n\s*\n", text.replace("\r\n", "\n"))
    return Section([Paragraph(p) for p in paragraphs])
