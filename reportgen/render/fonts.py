"""The report's fonts, cut down to the characters in use and embedded, so that none is needed."""

import base64
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import noto_cjk_sans_jp_bold
import noto_cjk_sans_jp_regular
import uharfbuzz

TEXT_BLOCK = 6.85  # the width of an A4 page within its margins, in inches
FAMILY = "Report Sans"
FALLBACK = "Report Fallback"
FILES = {
    400: Path(str(noto_cjk_sans_jp_regular.FONT_PATH)),
    700: Path(str(noto_cjk_sans_jp_bold.FONT_PATH)),
}
_LAYOUT_FEATURES = (b"kern", b"mark", b"init", b"medi", b"fina", b"rlig")


def font_faces(text: str) -> str:
    """CSS that embeds the glyphs of `text`."""
    # Page and list numbers are made by CSS, so they are not in the text.
    wanted = {ord(character) for character in text + "0123456789./ •\N{NO-BREAK SPACE}"}
    rules = []
    for weight, path in FILES.items():
        face = _face(path)
        rules.append(_rule(FAMILY, weight, face, wanted))
        font = uharfbuzz.Font(face)
        if lacking := {code for code in wanted if code > 32 and not font.get_nominal_glyph(code)}:
            # Pango sets a space in the font of the word before it.
            spaces = {code for code in wanted if chr(code).isspace()}
            rules.append(_rule(FALLBACK, weight, _face(_fallback_file(weight)), lacking | spaces))
    return "\n".join(rules)


def boxes_for(lacking: str) -> dict[int, str]:
    """A table for `str.translate`."""
    return dict.fromkeys(map(ord, lacking), "\N{WHITE SQUARE}")


def text_width(text: str, points: float, weight: int = 400) -> float:
    """In inches, without kerning."""
    return sum(_advance(character, weight) for character in text) * points / 72


def text_reach(text: str, points: float, weight: int = 400) -> tuple[float, float]:
    """How far the ink goes above the baseline and below it, in points."""
    above, below = zip((0, 0), *(_reach(character, weight) for character in text), strict=True)
    return max(above) * points, max(below) * points


@cache
def _reach(character: str, weight: int) -> tuple[float, float]:
    font = uharfbuzz.Font(_face(FILES[weight]))
    ink = font.get_glyph_extents(font.get_nominal_glyph(ord(character)) or 0)
    return ink.y_bearing / font.face.upem, -(ink.y_bearing + ink.height) / font.face.upem


@cache
def _advance(character: str, weight: int) -> float:
    """In ems. A character from a fallback font is taken to be as wide as a Japanese one."""
    font = uharfbuzz.Font(_face(FILES[weight]))
    return font.get_glyph_h_advance(font.get_nominal_glyph(ord(character)) or 0) / font.face.upem


def _fallback_file(weight: int) -> Path:
    """DejaVu, which matplotlib ships, has the accented Latin and other scripts that Noto lacks."""
    package = find_spec("matplotlib")
    fonts = Path(package.origin or "" if package else "").parent / "mpl-data" / "fonts" / "ttf"
    return fonts / ("DejaVuSans-Bold.ttf" if weight == 700 else "DejaVuSans.ttf")


@cache
def _face(path: Path) -> uharfbuzz.Face:
    return uharfbuzz.Face(uharfbuzz.Blob.from_file_path(str(path)))


def _rule(family: str, weight: int, face: uharfbuzz.Face, codes: set[int]) -> str:
    # HarfBuzz takes milliseconds over a CJK font, where fontTools takes half a second.
    request = uharfbuzz.SubsetInput()
    request.unicode_set.update(codes)
    request.flags = uharfbuzz.SubsetFlags.NOTDEF_OUTLINE | uharfbuzz.SubsetFlags.NO_HINTING
    # Without ligatures and regional variants, the PDF's text can be searched as it is typed.
    request.layout_feature_tag_set.clear()
    request.layout_feature_tag_set.update(map(int.from_bytes, _LAYOUT_FEATURES))
    data = base64.b64encode(uharfbuzz.subset(face, request).blob.data).decode()
    return (
        f'@font-face {{ font-family: "{family}"; font-weight: {weight}; '
        f'src: url("data:font/otf;base64,{data}"); }}'
    )
