"""Which type each column of a file had when a Pipeline was trained.

A text file stores no types, and a Pipeline's own steps do not say which they take. Each column is
read as pandas reads it, unless the steps refuse that or cannot tell its values apart.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from traceback import extract_tb
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import DataError
from reportgen.inputs.align import aligned
from reportgen.inputs.cells.labels import is_zero_padded, through_levels
from reportgen.inputs.cells.numbers import read_numbers
from reportgen.inputs.own_types import readers
from reportgen.inputs.own_types.readers import READERS, Reader
from reportgen.inputs.table import Cells, Indices, Mask, table_of
from reportgen.models.base import Model
from reportgen.models.own_predictions import own_output
from reportgen.models.plumbing import quiet
from reportgen.rows import Floats

Choice = tuple[int, ...]  # for each column, one of its options
Failure = tuple[Any, ...]  # what tells one error from another

_SAMPLE_ROWS = 300
_PROBED_VALUES = 60
_MOST_TRIALS = 400
_STRANGER = "never seen in training"
_CATEGORIES = (readers.number_categories, readers.truth_categories, readers.text_categories)


def chosen_readers(
    model: Model, columns: Sequence[Cells], stated: Mapping[int, Reader], *, has_types: bool
) -> list[Reader]:
    """A reader for each of the model's columns. The config has `stated` some."""
    rows = _telling_rows(len(columns[0].values), [columns[at] for at in model.untyped])
    samples = [cells.take(rows) for cells in columns]
    options = [
        _options(model, at, cells, stated.get(at), has_types) for at, cells in enumerate(samples)
    ]
    trial = _Trial(model, samples, options)
    choice = trial.first_accepted()
    if choice is None:  # An old pickle's own predict may fail whatever it is given.
        trial.asks_original = False
        choice = trial.first_accepted()
    if choice is None:
        return [next(iter(column)) for column in options]
    for at in model.untyped:
        choice = trial.keenest(choice, at, may_refuse=not has_types)
    for at in model.untyped:
        trial.require_no_order(choice, at)
    return [trial.reader(choice, at) for at in range(len(columns))]


def as_stored(cells: Cells) -> pd.Series:
    """As pandas reads a file that stores types."""
    values = cells.values.reset_index(drop=True)
    if not (isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind == "U"):
        return values
    return pd.Series(cells.text().to_numpy(zero_copy_only=False))


def _telling_rows(count: int, columns: Sequence[Cells]) -> Indices:
    """Rows from all over, and those that decide a column's type: a gap, or text among numbers."""
    rows = [*range(0, count, 1 + count // _SAMPLE_ROWS)]
    for cells in columns:
        numbers = read_numbers(cells)
        is_blank = (readers.text_with_blanks(cells) == "").to_numpy()
        is_word = readers.text(cells).isna().to_numpy() & ~is_blank
        marks = (numbers.unread, np.isnan(numbers.values), is_blank, is_word)
        rows += [int(mark.argmax()) for mark in marks]
    return np.unique(rows)


def _options(
    model: Model, at: int, cells: Cells, stated: Reader | None, has_types: bool
) -> dict[Reader, pd.Series]:
    """The readers that can read a column, the likeliest first, each with what it gives."""
    column = model.columns[at]
    first: list[Reader] = [as_stored] * has_types
    if column.kind == "category":
        is_category = isinstance(cells.values.dtype, pd.CategoricalDtype)
        order = (True, False) if is_category else (False, True)
        candidates: Sequence[Reader] = [
            partial(_known_labels, column.levels, as_category) for as_category in order
        ]
    elif at not in model.untyped:
        is_typed = has_types and cells.values.dtype.kind in "fiub"
        candidates = first if is_typed else [readers.numbers]
    else:
        candidates = [stated] if stated else [*first, *READERS]
    options: dict[Reader, pd.Series] = {}
    for reader in candidates:
        with suppress(ValueError, TypeError, OverflowError), quiet():
            values = reader(cells)
            if not any(_is_same(values, other) for other in options.values()):
                options[reader] = values
    return options or {candidates[0]: candidates[0](cells)}


def _is_same(first: pd.Series, second: pd.Series) -> bool:
    """`equals` alone takes None for NaN."""
    return first.equals(second) and list(map(type, first)) == list(map(type, second))


def _known_labels(levels: Sequence[Any], as_category: bool, cells: Cells) -> pd.Series:
    labels = pd.Series(through_levels(cells, levels))
    return labels if as_category else labels.astype(object).infer_objects()


@dataclass
class _Trial:
    """A sample of the rows, put through the model in one reading after another."""

    model: Model
    samples: Sequence[Cells]
    options: Sequence[dict[Reader, pd.Series]]
    asks_original: bool = True

    def reader(self, choice: Choice, at: int) -> Reader:
        return list(self.options[at])[choice[at]]

    def first_accepted(self) -> Choice | None:
        """The plainest reading that raises nothing. A change that alters the error is built on."""
        pending = deque([(0,) * len(self.options)])
        tried: set[Choice] = set()
        errors: set[Failure] = set()
        while pending and len(tried) < _MOST_TRIALS:
            if (choice := pending.popleft()) in tried:
                continue
            tried.add(choice)
            if (error := self._error(choice)) in errors:
                continue
            for at in range(len(choice)):
                choice = self._plainest(choice, at, error)
            if error is None:
                return choice
            errors.add(error)
            pending += self._changes(choice)
        return None

    def _plainest(self, choice: Choice, at: int, error: Failure | None) -> Choice:
        """Undo a change that made no difference to the error."""
        plainer = (_with(choice, at, option) for option in range(choice[at]))
        return next((other for other in plainer if self._error(other) == error), choice)

    def keenest(self, choice: Choice, at: int, *, may_refuse: bool) -> Choice:
        """Another reading of a column, if the steps know values in it that they miss in this."""
        cells = _distinct(self.samples[at])
        is_gap = readers.text(cells).isna().to_numpy()
        is_padded = may_refuse and any(map(is_zero_padded, readers.text_with_blanks(cells)))
        if (outputs := self._outputs(choice, at, cells)) is None:
            return choice
        if not (is_padded or is_gap.any() or _is_blind(outputs, is_gap)):
            return choice
        stranger = self._stranger(choice, at, outputs.shape[1])
        for option, reader in enumerate(self.options[at]):
            ours = _groups(np.vstack([outputs, stranger]))
            is_blind = _is_blind(outputs, is_gap)
            if not (is_padded or is_blind or ours[-1] in ours[:-1][is_gap]):
                break
            other = _with(choice, at, option)
            if (found := self._outputs(other, at, cells)) is None or self._error(other):
                continue
            theirs = _groups(np.vstack([found, stranger]))
            if _refines(theirs, ours):
                choice, outputs = other, found
            elif is_padded and reader is readers.text and not _refines(ours, theirs):
                _require_same(outputs, found, cells)
        return choice

    def require_no_order(self, choice: Choice, at: int) -> None:
        """A step that takes a Categorical's codes depends on an order that the file lacks."""
        if self.reader(choice, at) not in _CATEGORIES:
            return
        rows = self._rows(choice)
        levels = rows.iloc[:, at].cat.categories
        turned = rows.copy()
        turned.isetitem(at, rows.iloc[:, at].cat.reorder_categories(levels[::-1]))
        with suppress(DataError):
            if np.array_equal(self._encoded(rows), self._encoded(turned), equal_nan=True):
                return
        raise _unsettled(
            self.samples[at],
            "the order of its labels is not stored",
            "List them in the training order in model.categories",
        )

    def _changes(self, choice: Choice) -> list[Choice]:
        """One reader for every column that it can read, and then for each alone."""
        places: dict[Any, list[tuple[int, int]]] = {}
        for at, options in enumerate(self.options):
            for option, reader in enumerate(options):
                if option != choice[at]:
                    places.setdefault(getattr(reader, "func", reader), []).append((at, option))
        together = [
            tuple(dict(pairs).get(at, option) for at, option in enumerate(choice))
            for pairs in places.values()
        ]
        return [self._with_categories(choice), *together] + [
            _with(choice, *pair) for pairs in places.values() for pair in pairs
        ]

    def _with_categories(self, choice: Choice) -> Choice:
        """A library gives one error until all of its categories come as such."""
        for at in self.model.likely_categories:
            fitting = (i for i, reader in enumerate(self.options[at]) if reader in _CATEGORIES)
            choice = _with(choice, at, next(fitting, choice[at]))
        return choice

    def _rows(self, choice: Choice) -> pd.DataFrame:
        names = [column.name for column in self.model.columns]
        values = [options[self.reader(choice, at)] for at, options in enumerate(self.options)]
        return pd.DataFrame(dict(zip(names, values, strict=True)))

    def _encoded(self, rows: pd.DataFrame) -> Floats:
        model, frame = bound(self.model, rows)
        return model.encode(frame)

    def _error(self, choice: Choice) -> Failure | None:
        try:
            model, frame = bound(self.model, self._rows(choice))
            model.encode(frame)
            if self.asks_original and model.original is not None:
                own_output(model, model.as_given(frame)[0])
        except Exception as error:  # The user's own code may raise anything.
            cause = error.__cause__ or error
            return str(cause), *(place.lineno for place in extract_tb(cause.__traceback__))
        return None

    def _outputs(self, choice: Choice, at: int, cells: Cells) -> Floats | None:
        """What the trees get for each of these cells."""
        with suppress(ValueError, TypeError), quiet():
            return self._in_one_row(choice, at, self.reader(choice, at)(cells))
        return None

    def _stranger(self, choice: Choice, at: int, width: int) -> Floats:
        """What the trees get for a label that training never saw; a value of its own if none."""
        with suppress(DataError):
            return self._in_one_row(choice, at, pd.Series([_STRANGER]))
        return np.full((1, width), np.inf)

    def _in_one_row(self, choice: Choice, at: int, values: pd.Series) -> Floats:
        rows = self._rows(choice)
        fullest = int(rows.notna().sum(axis=1).argmax())
        rows = rows.iloc[[fullest] * len(values)].reset_index(drop=True)
        rows.isetitem(at, values)
        return self._encoded(rows)


def bound(model: Model, rows: pd.DataFrame) -> tuple[Model, pd.DataFrame]:
    """The model for rows of these types, which hold just its columns, and those rows aligned."""
    model = model.for_rows(lambda at: rows.iloc[:, at], from_file=True)
    return model, aligned(table_of(rows, "The rows"), range(rows.shape[1]), model)


def _distinct(cells: Cells) -> Cells:
    """Some of a column's values, and each way in which it writes a gap."""
    distinct = np.flatnonzero(~readers.text_with_blanks(cells).duplicated())
    gaps = distinct[readers.text(cells).isna().to_numpy()[distinct]]
    return cells.take(np.union1d(distinct[:_PROBED_VALUES], gaps))


def _is_blind(outputs: Floats, is_gap: Mask) -> bool:
    groups = _groups(outputs)[~is_gap]
    return len(groups) > 1 and len(set(groups)) == 1


def _require_same(as_numbers: Floats, as_text: Floats, cells: Cells) -> None:
    if not np.array_equal(as_numbers, as_text, equal_nan=True):
        raise _unsettled(
            cells,
            "its digits with leading zeros could be text or numbers",
            "For text, list the column in data.categorical; or save the rows as Parquet",
        )


def _groups(outputs: Floats) -> Indices:
    """Equal numbers for equal rows."""
    return pd.factorize(pd.Series([row.tobytes() for row in outputs]))[0]


def _refines(finer: Indices, coarser: Indices) -> bool:
    pairs = set(zip(finer, coarser, strict=True))
    return len(pairs) == len(set(finer)) > len(set(coarser))


def _with(choice: Choice, at: int, option: int) -> Choice:
    return (*choice[:at], option, *choice[at + 1 :])


def _unsettled(cells: Cells, doubt: str, remedy: str) -> DataError:
    return DataError(
        f"{cells.origin.name}, column {cells.name!r}: {doubt}, and the Pipeline's predictions "
        f"depend on it. {remedy}."
    )
