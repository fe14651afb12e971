"""Reports put together from blocks, for what does not depend on a record."""

from reportgen.render.document import Figure, Front, Report
from reportgen.render.html import Pages
from reportgen.render.wording import Words


def pages_of(sections):
    report = Report("id", "2020-01-01", "test", Front("Title", []), sections)
    return Pages(report, Words("en"))


def blank_figure(caption, height):
    """`height` is in points."""
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 493 {height}"></svg>'
    return Figure("blank", caption, "", "", svg)
