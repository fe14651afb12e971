"""One entry for each feature, gathered from its row in every table of features."""

from collections.abc import Iterator, Mapping, Sequence

from reportgen.render.document import Entry, EntryLine, Section, TableBlock
from reportgen.render.numbers import ABSENT
from reportgen.render.wording import plain


def entries_of(sections: Sequence[Section], columns: Mapping[str, str]) -> list[Entry]:
    """`columns` are the data's own names, by the names shown, in the order of the entries."""
    entries = {
        plain(name): Entry(f"feature-{place}", name, column if column != name else "")
        for place, (name, column) in enumerate(columns.items(), 1)
    }
    for section in sections:
        for block in section.blocks:
            if isinstance(block, TableBlock) and block.lists_features:
                for name, line in _lines(section, block):
                    if name in entries and line.groups:
                        entries[name].lines.append(line)
    return [entry for entry in entries.values() if entry.lines]


def _lines(section: Section, table: TableBlock) -> Iterator[tuple[str, EntryLine]]:
    for name, *cells in table.rows:
        line = EntryLine(section.title, table.anchor)
        for column, cell in zip(table.columns[1:], cells, strict=True):
            if cell not in ("", ABSENT):
                line.groups.setdefault(column.group, []).append((column.title, cell))
        yield plain(str(name)), line
