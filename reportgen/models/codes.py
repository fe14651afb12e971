"""The code that each label has, where a model stores codes and not labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.errors import ConfigError, suggestion
from reportgen.models.base import Column, Model
from reportgen.rows import Floats

Labels = Sequence[Any] | Mapping[Any, int]


@dataclass(frozen=True)
class CodedColumn(Column):
    """A category whose codes are not 0, 1, 2... in the order of its levels."""

    codes: tuple[int, ...] = ()


def codes_of(column: Column) -> tuple[int, ...]:
    return column.codes if isinstance(column, CodedColumn) else tuple(range(len(column.levels)))


def with_codes(column: Column, codes: Sequence[int]) -> Column:
    described = column.name, column.kind, column.levels, column.saw_missing
    if not isinstance(column, CodedColumn) and list(codes) == list(range(len(codes))):
        return Column(*described)
    return CodedColumn(*described, tuple(codes))


def with_column(model: Model, index: int, column: Column) -> Model:
    columns = (*model.columns[:index], column, *model.columns[index + 1 :])
    return model.with_columns(columns, has_names=model.has_names)


def recoded(positions: Floats, column: Column) -> Floats:
    """From positions in the column's levels, or NaN, to the model's codes."""
    if not isinstance(column, CodedColumn):
        return positions
    return np.append(column.codes, np.nan)[np.nan_to_num(positions, nan=-1).astype(np.intp)]


def keeping_codes(columns: Sequence[Column], like: Sequence[Column]) -> tuple[Column, ...]:
    """The columns of a refit, with the codes of the model's columns that they are `like`."""
    return tuple(
        replace(own, name=column.name, saw_missing=column.saw_missing)
        if isinstance(own, CodedColumn)
        else column
        for column, own in zip(columns, like, strict=True)
    )


def in_code_order(labels: Labels) -> list[Any]:
    """The labels of a list, or of a table of their codes."""
    return sorted(labels, key=labels.__getitem__) if isinstance(labels, Mapping) else list(labels)


def with_categories(model: Model, categories: Mapping[str, Labels]) -> Model:
    """Give the columns that store no labels those of `model.categories`."""
    columns, listed = list(model.columns), []
    for name, labels in categories.items():
        index, levels = column_named(model, name), tuple(in_code_order(labels))
        if len(set(levels)) != len(levels):
            raise ConfigError(f"model.categories: {name!r} lists a label twice. List each once.")
        columns[index] = Column(columns[index].name, "category", levels)
        if isinstance(labels, Mapping):
            codes = tuple(labels[label] for label in levels)
            columns[index] = CodedColumn(columns[index].name, "category", levels, None, codes)
        elif not model.columns[index].levels:
            listed.append(index)
    told = model.for_columns(columns)
    return told.with_columns(told.columns, has_names=model.has_names).with_listed_columns(listed)


def column_named(model: Model, name: str) -> int:
    """The column that a key of `model.categories` names. LightGBM stores spaces as `_`."""
    names = [column.name for column in model.columns]
    stored = name if name in names else name.replace(" ", "_")
    if stored not in names:
        raise ConfigError(
            f"model.categories: the model has no column {name!r}.{suggestion(name, names)}"
        )
    return names.index(stored)
