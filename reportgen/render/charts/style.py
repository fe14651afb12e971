"""One look for every chart."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from reportgen.render import fonts
from reportgen.terms import Method, Verdict

INK = "#1c2430"
MUTED = "#55606f"
RULE = "#e3e6ea"
PALE = "#aab2bd"
TEXT_SIZE = 7.2
SMALL_SIZE = 6.4
# Lightness rises with the value, so that it survives grey printing and colour blindness.
VALUE_COLOURS = "viridis"


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str = ""
    line: Any = "-"
    width: float = 1.1

    @property
    def swatch(self) -> "Look":
        """How a bar of this colour appears in a key."""
        return Look(self.colour, width=4.5)


# The colours differ in lightness, and each has its own marker.
METHOD_LOOKS: dict[Method, Look] = {
    "tree_path_dependent": Look("#4a9bd4", "o"),
    "interventional": Look("#12406b", "s"),
    "permutation": Look("#eeaa22", "^"),
    "drop_column": Look("#b8430a", "D"),
    "gain": Look("#8b939e", "v"),
}
REFERENCE = Look(INK, line=(0, (3, 2)))
VERDICT_COLOURS: dict[Verdict, str] = {
    "needed": "#12406b",
    "replaceable": "#7a5200",
    "undecided": "#7a5200",
    "relied_on": "#7a5200",
    "no_evidence": MUTED,
    "unused": MUTED,
}
# For lines that are not methods: features, or conditions.
SERIES_LOOKS = [
    Look(colour, marker, line)
    for line in ("-", (0, (3, 1.5)))
    for colour, marker in zip(
        ("#1c2430", "#1d8a6b", "#c76aa3", "#5b4a9e", "#a3b13c", "#8a5a3c"), "os^DvP", strict=True
    )
]

_PARAMETERS = {
    "font.family": [fonts.FAMILY, "DejaVu Sans"],
    "font.size": TEXT_SIZE,
    "text.color": INK,
    "text.parse_math": False,  # or a `$` in a column's name would start mathematics
    "svg.fonttype": "none",
    "axes.titlesize": TEXT_SIZE,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titley": 1.0,  # a fixed place spares a layout pass
    "axes.labelcolor": MUTED,
    "axes.labelpad": 2,
    "axes.edgecolor": PALE,
    "axes.linewidth": 0.6,
    "axes.facecolor": "none",
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.labelsize": SMALL_SIZE,
    "ytick.labelsize": SMALL_SIZE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "lines.linewidth": 1.1,
    "lines.solid_capstyle": "butt",
    "lines.markersize": 3.4,
    "lines.markeredgewidth": 0,
    "patch.linewidth": 0,
}


@contextmanager
def chart_style() -> Iterator[None]:
    """Draw in the report's style, whatever the user's own matplotlib settings are."""
    import matplotlib.style
    from matplotlib.font_manager import FontEntry, fontManager

    if not any(entry.name == fonts.FAMILY for entry in fontManager.ttflist):
        fontManager.ttflist += [
            FontEntry(str(path), name=fonts.FAMILY, weight=weight, size="scalable")
            for weight, path in fonts.FILES.items()
        ]
    with matplotlib.style.context(["default", _PARAMETERS]), warnings.catch_warnings():
        # matplotlib only measures the text. The viewer draws it, with its own fallback fonts.
        warnings.filterwarnings("ignore", message="Glyph .* missing")
        yield
