"""How far the modes disagree: by feature, and row by row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reportgen.render.charts.bars import Panel, draw_panel
from reportgen.render.charts.sheet import ROW, Caption, Sheet, scale
from reportgen.render.charts.style import PALE


def mode_gaps(
    caption: Caption,
    names: Sequence[str],
    by_feature: Panel,
    row_gaps: NDArray[np.float64] | None,
    row_labels: tuple[str, str],
) -> str:
    """`row_labels` are the histogram's title and the label of its axis."""
    panels = 1 if row_gaps is None else 2
    sheet = Sheet(caption, height=max(len(names) * ROW, 0.9), panels=panels, names=names, gap=0.55)
    draw_panel(sheet, sheet.axes[0], by_feature)
    if row_gaps is not None:
        axes = sheet.axes[1]
        counts, edges = np.histogram(row_gaps, bins=36, range=(0, max(row_gaps.max(), 0.001)))
        axes.stairs(counts, edges, fill=True, color=PALE)
        axes.set_ylim(0, counts.max() * 1.05)
        scale(axes.yaxis, whole=True)
        scale(axes.xaxis, percent=True, ticks=5)
        axes.xaxis.grid(visible=False)
        sheet.title(axes, row_labels[0])
        sheet.x_label(axes, row_labels[1])
    return sheet.svg()
