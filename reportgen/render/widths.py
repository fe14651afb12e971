"""Column widths from a table's text, so that the PDF can use the much faster fixed layout."""

import re
from dataclasses import dataclass

from reportgen.render.document import Badge, Cell, Picture, TableBlock
from reportgen.render.fonts import TEXT_BLOCK, text_width

# The type size in points and a cell's padding in inches, as report.css has them.
ROOMY, DENSE = (7.83, 0.11), (7.2, 0.065)
AFTER_NUMBER = 0.07
COMFORT = 0.05
LONGEST_WORD, LONGEST_PHRASE, SHORT_HEADING = 1.35, 1.5, 0.5
AS_WIDE_AS_A_PICTURE = "0" * 16
_WORDS = re.compile(r"[^\s\-\u3000-\uffff]+-?|[\u3000-\uffff]{1,4}")


@dataclass(frozen=True)
class ColumnWidths:
    percents: list[float]
    dense: bool


def layout_of(table: TableBlock) -> ColumnWidths:
    """Every word whole if it can be; then short cells on one line, long ones, and headings."""
    dense = table.dense
    tiers = _tiers(table, *(DENSE if dense else ROOMY))
    if not dense and sum(tiers[0]) > 0.92 * TEXT_BLOCK:
        dense, tiers = True, _tiers(table, *DENSE)
    widths = tiers[0]
    for wanted in [*tiers[1:], [width + TEXT_BLOCK for width in tiers[-1]]]:
        spare, asked = TEXT_BLOCK - sum(widths), sum(wanted) - sum(widths)
        part = min(max(spare / asked, 0), 1) if asked else 0
        widths = [old + part * (new - old) for old, new in zip(widths, wanted, strict=True)]
    return ColumnWidths([round(100 * width / sum(widths), 2) for width in widths], dense)


def _with_weight(cell: Cell) -> tuple[str, int]:
    if isinstance(cell, Picture):
        return AS_WIDE_AS_A_PICTURE, 400
    return (cell.text, 700) if isinstance(cell, Badge) else (cell, 400)


def _tiers(table: TableBlock, points: float, padding: float) -> list[list[float]]:
    words, phrases, cells, headings = [], [], [], []
    for index, column in enumerate(table.columns):
        texts = set(map(_with_weight, column.cells))
        pieces = {
            (w, weight)
            for text, weight in {*texts, (column.title, 700)}
            for w in _WORDS.findall(text)
        }
        word = min(
            max((text_width(w, points, weight) for w, weight in pieces), default=0), LONGEST_WORD
        )
        cell = max([word, *(text_width(text, points, weight) for text, weight in texts)])
        follows_number = index and table.columns[index - 1].numeric and not column.numeric
        margin = padding + AFTER_NUMBER * follows_number
        # A short cell, such as a number or "3 of 30", is never broken.
        words.append((cell if cell < 0.75 else max(word, 0.75)) + margin)
        margin += COMFORT
        title = text_width(column.title, points, 700)
        # Nor does a column of sentences push a short heading onto two lines.
        cell = max(cell, title) if title < SHORT_HEADING else cell
        phrases.append(min(cell, max(word, LONGEST_PHRASE)) + margin)
        cells.append(cell + margin)
        headings.append(max(cell, title) + margin)
    return [words, phrases, cells, headings]
