"""Paying for rendering's imports, and for what its libraries set up on first use."""

from reportgen.render import pdf
from reportgen.render.charts import bars, points  # noqa: F401 (`points` imports the most)
from reportgen.render.charts.later import draw
from reportgen.render.charts.style import REFERENCE
from reportgen.render.document import Figure


def warm_up() -> None:
    pdf.warm_up()
    panel = bars.Panel("title", "", [bars.Series([1], REFERENCE)])
    draw([bars.feature_rows(Figure("", "", "", ""), ["name"], [panel])])
