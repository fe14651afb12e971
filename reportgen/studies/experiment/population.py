"""The real columns that an experiment draws its rows from, read as a review reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pydantic import JsonValue
from sklearn import datasets

from reportgen.config.schema import BUNDLED, Config
from reportgen.errors import ConfigError, DataError, suggestion
from reportgen.inputs import limits
from reportgen.inputs.align import assemble
from reportgen.inputs.digest import content_sha256, printable_path
from reportgen.inputs.features import infer_features, missing_words
from reportgen.inputs.formats.files import read_table
from reportgen.inputs.names import find_column, match_names, require_distinct
from reportgen.inputs.source import lacks_header
from reportgen.inputs.table import Table, listed, table_of
from reportgen.measures.association import associations, basis
from reportgen.measures.sampling import generator
from reportgen.output.parts import hash_input
from reportgen.record.common import Input
from reportgen.record.privacy import Gate
from reportgen.rows import Floats

FEWEST_ROWS = 20
# The keys of [data] that say how to read the file, and which of its columns are no features.
READING_KEYS = (
    *("target", "id", "exclude", "categorical"),
    *("names", "encoding", "separator", "decimal", "sheet"),
)
_ASSOCIATION_ROWS = 10_000
_BUNDLED = {
    "breast_cancer": datasets.load_breast_cancer,
    "diabetes": lambda **options: datasets.load_diabetes(scaled=False, **options),
    "digits": datasets.load_digits,
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
}
_LEFT_OUT = {
    "named": "data.target, data.id or data.exclude names it. Remove it there",
    "identifier": "most of its labels occur once or twice. List it in data.categorical to use it",
    "empty": "it is empty. Choose another column",
    "unnamed": "it has no name. Give it one",
}


@dataclass(frozen=True)
class Population:
    table: Table
    frame: pd.DataFrame  # floats and Categoricals
    left_out: dict[int, str]  # why, by column of the table
    gate: Gate
    input: Input
    used: dict[str, JsonValue]

    def column(self, name: str, setting: str) -> str:
        """The file's own spelling of a feature that `setting` names."""
        index = find_column(self.table, name, setting)
        if index in self.left_out:
            raise ConfigError(
                f"{setting} names {name!r}, which is left out of the features because "
                f"{_LEFT_OUT[self.left_out[index]]}."
            )
        return self.table.names[index]

    def association(self, first: str, second: str) -> float:
        """From 0 to 1, as a review measures it."""
        bases = [self._bases[first], self._bases[second]]
        return float(associations(bases)[0, 1]) if all(part.size for part in bases) else 0.0

    @cached_property
    def _bases(self) -> dict[str, Floats]:
        rows = generator(0, "screened").permutation(len(self.frame))[:_ASSOCIATION_ROWS]
        sample = self.frame.take(rows)
        return {name: basis(values, values.dtype == "category") for name, values in sample.items()}


def read_population(
    config: Config, given: str, known: Sequence[str], wanted: Sequence[str] | None = None
) -> Population:
    """`known` names locate the header. If only some columns are `wanted`, the rest go unread."""
    settings = config.data
    unused = {"data.target": [settings.target], "data.id": [settings.id]}
    unused["data.exclude"] = [*settings.exclude]
    known = [*known, *settings.categorical, *(n for names in unused.values() for n in names if n)]
    is_bundled = given.startswith(BUNDLED)
    table = _bundled(given) if is_bundled else _file(config, given, known)
    named = {find_column(table, n, key) for key, names in unused.items() for n in names if n}
    chosen = range(len(table.names)) if wanted is None else set(match_names(table, wanted))
    candidates = [i for i in range(len(table.names)) if i in chosen and i not in named]
    remedy = "Give a sample of the rows."
    limits.require_within(given, len(table) * len(candidates), limits.CELLS, "cells in use", remedy)
    categorical = [find_column(table, name, "data.categorical") for name in settings.categorical]
    features, left_out = infer_features(table, candidates, categorical, missing_words(table))
    require_distinct(table, [index for index in candidates if left_out.get(index) != "unnamed"])
    names = [table.names[feature.index] for feature in features]
    frame = assemble(names, (feature.values for feature in features), len(table))
    content = content_sha256(frame, {})
    found = {
        "data.categorical": [table.names[f.index] for f in features if f.kind == "category"],
        "data.dates": [table.names[f.index] for f in features if f.kind == "date"],
        "data.durations": [table.names[f.index] for f in features if f.kind == "duration"],
        "data.identifiers": [table.names[i] for i, why in left_out.items() if why == "identifier"],
    }
    used: dict[str, Any] = {f"data.{key}": getattr(settings, key) for key in READING_KEYS} | found
    used["privacy.min_level_rows"] = config.privacy.min_level_rows
    return Population(
        table,
        frame,
        dict.fromkeys(named, "named") | left_out,
        Gate(config.privacy.min_level_rows),
        Input(
            role="data",
            path=None if is_bundled else printable_path(given, config.locate(".")),
            sha256=content if is_bundled else hash_input(config.locate(given)),
            content_sha256=content,
            reading={"bundled": given} if is_bundled else table.reading,
        ),
        {key: value for key, value in used.items() if value},
    )


def _file(config: Config, given: str, known: Sequence[str]) -> Table:
    table = read_table(config.locate(given), given, config.data, known)
    if lacks_header(table, known):
        raise DataError(
            f"{given}: the file seems to have no header: it starts with {listed(table.names, 4)}. "
            f"List the names of its {len(table.names)} columns in data.names."
        )
    if len(table) < FEWEST_ROWS:
        raise DataError(
            f"{given}: it has {len(table)} rows, and an experiment takes at least {FEWEST_ROWS}. "
            "Give more rows."
        )
    return table


def _bundled(given: str) -> Table:
    name = given.removeprefix(BUNDLED)
    if name not in _BUNDLED:
        raise ConfigError(
            f"experiment.data: scikit-learn bundles no table {name!r}.{suggestion(name, _BUNDLED)} "
            f"Valid choices: {', '.join(BUNDLED + choice for choice in _BUNDLED)}."
        )
    return table_of(_BUNDLED[name](as_frame=True).data.astype(np.float64), given)
