"""Charts, drawn from the record in one style.

Write `charts.bars.Panel`: a module is imported on first use, so that reading a section's tables
and findings does not wait for matplotlib. `style` and `labels` are safe to import at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reportgen.render.charts import (  # noqa: F401
        bars,
        curves,
        grids,
        history,
        lines,
        points,
        segments,
        waterfall,
    )
else:

    def __getattr__(name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")
