"""The columns that the config names for analyses, put beside the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.config.schema import Config
from reportgen.inputs.features import missing_words
from reportgen.inputs.named import Kind, Named, read_named
from reportgen.inputs.source import Source
from reportgen.models.base import Column
from reportgen.rows import Rows


@dataclass(frozen=True)
class NamedColumns:
    sides: list[Rows]  # with their `named` values
    date: Named | None
    by_name: dict[str, Named]


def named_columns(
    config: Config, sources: Sequence[Source], sides: Sequence[Rows], columns: Sequence[Column]
) -> NamedColumns:
    """The held-out side comes first, and has every such column."""
    date, segments = config.data.date, config.segments
    names = list(dict.fromkeys(filter(None, [date, *segments.columns, *segments.protected])))
    if not names:
        return NamedColumns(list(sides), None, {})
    first, words = sources[0], missing_words(sources[0].table)
    labelled = first.indices(config.data.categorical)
    labelled += first.indices([c.name for c in columns if c.kind in ("category", "code")])
    features = dict(zip(first.places([c.name for c in columns]), range(len(columns)), strict=True))
    blocks = [np.full((len(side), len(names)), np.nan) for side in sides]
    by_name = {}
    for place, name in enumerate(names):
        (index,) = first.indices([name])
        asked: Kind | None = "date" if name == date else "label" if index in labelled else None
        parts = [cells for source in sources if (cells := source.named(name)) is not None]
        named, values = read_named(parts, place, asked, words)
        by_name[name] = replace(named, feature=features.get(index))
        for block, part in zip(blocks, values, strict=False):
            block[:, place] = part
    filled = [replace(side, named=block) for side, block in zip(sides, blocks, strict=True)]
    return NamedColumns(filled, by_name[date] if date else None, by_name)
