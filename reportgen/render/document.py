"""A report as worded, formatted blocks: all that the templates see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import ClassVar, Literal

Tone = Literal["good", "warning", "neutral"]

Findings = dict[int, str | None]  # sentences by their place on page one, lowest first


@dataclass
class Content:
    # The PDF leaves it out, unless `report.sections` names its section.
    html_only: bool = field(default=False, kw_only=True)


@dataclass
class Paragraph(Content):
    kind: ClassVar[str] = "paragraph"
    text: str


@dataclass
class Heading(Content):
    kind: ClassVar[str] = "heading"
    text: str


@dataclass
class Code(Content):
    kind: ClassVar[str] = "code"
    text: str


@dataclass
class Bullets(Content):
    kind: ClassVar[str] = "bullets"
    items: list[str]


@dataclass
class FactList(Content):
    """Labels with their values."""

    kind: ClassVar[str] = "facts"
    pairs: list[tuple[str, str]]
    dense: bool = False


@dataclass
class Signatures(Content):
    kind: ClassVar[str] = "signatures"
    signers: list[tuple[str, str]]  # role and name


@dataclass
class Badge:
    """A cell that holds a status or a verdict."""

    text: str
    style: str


@dataclass
class Picture:
    """A cell that holds a small drawing."""

    text: str  # for a reader who cannot see it
    svg: str  # trusted markup, without the user's text


class Number(str):
    """A number's text, which keeps the unrounded value for sorting."""

    value: float

    @classmethod
    def of(cls, text: str, value: float) -> "Number":
        number = cls(text)
        number.value = float(value)
        return number


Cell = str | Badge | Picture


@dataclass
class TableColumn:
    numeric: ClassVar[bool] = False
    title: str
    cells: Sequence[Cell]
    group: str = ""  # a heading over neighbours that share it


class NumberColumn(TableColumn):
    numeric = True


class FeatureColumn(TableColumn):
    """Features by their names in the record. As a table's first column, it also puts each row
    in its feature's entry."""


@dataclass
class TableBlock(Content):
    kind: ClassVar[str] = "table"
    caption: str
    columns: Sequence[TableColumn]
    dense: bool = False
    label: str = ""
    pdf_rows: int | None = None  # the PDF stops after so many, and says so
    rest: Sequence[str] = ()  # a row that sums up those that the PDF leaves out
    totals: int = 0  # so many last rows stay last, however the table is sorted
    left_out: int = 0  # set where the table is cut
    anchor: str = ""

    @property
    def rows(self) -> list[list[Cell]]:
        return [list(row) for row in zip(*(column.cells for column in self.columns), strict=True)]

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The upper row of headings, with the columns that each spans; empty if there is none."""
        runs = groupby(column.group for column in self.columns)
        spans = [(title, len(list(run))) for title, run in runs]
        return spans if any(title for title, _ in spans) else []

    @property
    def lists_features(self) -> bool:
        return isinstance(self.columns[0], FeatureColumn)

    @property
    def is_long(self) -> bool:
        """Long enough to be filtered, and to break across pages."""
        return len(self.columns[0].cells) > 8


@dataclass
class Figure(Content):
    kind: ClassVar[str] = "figure"
    name: str
    caption: str
    stamp: str  # method, mode, unit, class and rows; it is drawn in the image
    description: str  # what it shows, for a reader who cannot see it
    svg: str = ""  # set by the chart that draws it
    label: str = ""
    names: dict[str, str] = field(default_factory=dict)  # whole, by the text that is drawn
    drawing: "Callable[[], Figure] | None" = None  # until it is drawn
    section: str = "front"


Block = Paragraph | Heading | Code | Bullets | FactList | Signatures | TableBlock | Figure


@dataclass
class Section(Content):
    """The title and the guide default to the phrases `NAME.title` and `NAME.guide`."""

    blocks: Sequence[Block]
    guide: str = ""  # how to read it
    title: str = ""
    appendix: bool = False
    name: str = ""  # from the outline
    number: str = ""


@dataclass
class Front:
    """Page one, which stands alone."""

    title: str
    facts: list[tuple[str, str]]
    kicker: str = ""
    purpose: str | None = None
    status: str = ""
    tone: Tone = "neutral"
    findings: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    performance: str | None = None
    figure: Figure | None = None
    caveats: list[str] = field(default_factory=list)


@dataclass
class EntryLine:
    """A feature's row of one table: titled cells, under the headings that they share."""

    title: str
    anchor: str  # of the table
    groups: dict[str, list[tuple[str, Cell]]] = field(default_factory=dict)


@dataclass
class Entry:
    """All that the tables say of one feature."""

    anchor: str
    name: str
    column: str  # its name in the data, if that is another
    lines: list[EntryLine] = field(default_factory=list)


@dataclass
class Report:
    id: str
    date: str
    generator: str
    front: Front
    sections: list[Section]
    paper: str = "A4"
    logo: str | None = None
    templates: dict[str, str] = field(default_factory=dict)  # the user's, which will run
    unused_templates: list[str] = field(default_factory=list)
    left_out: list[Section] = field(default_factory=list)  # of the PDF
    entries: list[Entry] = field(default_factory=list)
    lacking: str = ""  # the characters that the PDF has no font for

    @property
    def blocks(self) -> list[Block]:
        front: list[Block] = [self.front.figure] if self.front.figure else []
        return front + [block for section in self.sections for block in section.blocks]

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.blocks if isinstance(block, Figure)]

    @property
    def table_rows(self) -> int:
        return sum(len(b.columns[0].cells) for b in self.blocks if isinstance(b, TableBlock))

    @property
    def has_contents(self) -> bool:
        return len(self.sections) > 2
