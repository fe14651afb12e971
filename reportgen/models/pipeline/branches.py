"""From an aligned frame, through a Pipeline's steps, to an aligned frame for its final model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, issparse
from sklearn.pipeline import Pipeline

from reportgen.models.base import Column
from reportgen.models.codes import recoded
from reportgen.models.columns import densified, labels_of, level_codes
from reportgen.models.pipeline.forms import Form, column_for
from reportgen.models.pipeline.steps import is_sampler

Container = Literal["frame", "array", "sparse", "series"]


@dataclass(frozen=True)
class Inlet:
    """One input of the steps. Without a `column` of the model to feed it, it gets a constant."""

    name: Any
    column: int | None
    constant: Any = 1.0
    missing: Any = np.nan  # how training wrote a missing label
    takes_labels: bool = False  # if not, labels that the config lists stand for codes
    form: Form | None = None

    def values(self, frame: pd.DataFrame, columns: Sequence[Column]) -> pd.Series:
        if self.column is None:
            rows = len(frame)
            return self.form.constant(rows) if self.form else pd.Series([self.constant] * rows)
        values, column = frame.iloc[:, self.column], columns[self.column]
        if column.kind == "category" and not self.takes_labels:
            return pd.Series(recoded(level_codes(values, column.levels), column))
        if self.form:
            return self.form.restored(values, column)
        if isinstance(values.dtype, pd.CategoricalDtype):
            return pd.Series(labels_of(values, self.missing), dtype=object)
        return pd.Series(values.to_numpy())


@dataclass(frozen=True)
class Branch:
    """Fitted steps, what feeds them, and which of their outputs reach the trees."""

    steps: Pipeline
    inlets: tuple[Inlet, ...]
    kept: Sequence[int]
    container: Container

    def for_rows(
        self,
        columns: Sequence[Column],
        untyped: Sequence[int],
        fetch: Callable[[int], pd.Series],
        *,
        from_file: bool,
    ) -> tuple["Branch", tuple[Column, ...]]:
        """The branch and columns for rows whose columns have the types that `fetch` gives."""
        is_placed, inlets, typed = not isinstance(self.inlets[0].name, str), [], list(columns)
        for inlet in self.inlets:
            if (at := inlet.column) is not None:
                values = fetch(at)
                form = Form.of(values, inlet.missing)
                if from_file and inlet.missing is None:  # A file has one way to write a gap.
                    form = replace(form, dtype=np.dtype(object), missing=None)
                name = values.name if is_placed and not from_file else inlet.name
                inlet = replace(inlet, form=form, name=name)
                if at in untyped and typed[at].kind != "category":
                    typed[at] = column_for(Column(typed[at].name), values)
            inlets.append(inlet)
        is_array = is_placed and from_file and self.container == "frame"
        container = "array" if is_array else self.container
        return replace(self, inlets=tuple(inlets), container=container), tuple(typed)

    def input(self, frame: pd.DataFrame, columns: Sequence[Column]) -> Any:
        table = pd.DataFrame({inlet.name: inlet.values(frame, columns) for inlet in self.inlets})
        match self.container:
            case "sparse":
                return csr_matrix(table.infer_objects().to_numpy())
            case "array":
                return table.to_numpy(copy=True)
            case "series":
                return table.iloc[:, 0]
        return table

    def transform(self, frame: pd.DataFrame, columns: Sequence[Column]) -> Any:
        """Step by step, since a Pipeline that ends in a stateless step says it is not fitted."""
        rows = self.input(frame, columns)
        for _, step in self.steps.steps[:-1]:
            rows = rows if is_sampler(step) else step.transform(rows)
        return rows


def final_frame(
    outputs: Sequence[Any], branches: Sequence[Branch], columns: Sequence[Column], gap: float
) -> pd.DataFrame:
    """What the steps gave, as an aligned frame for the final model."""
    tables = [
        _dense(out, gap).iloc[:, list(b.kept)] for out, b in zip(outputs, branches, strict=True)
    ]
    table = pd.concat(tables, axis=1).set_axis([column.name for column in columns], axis=1)
    if all(column.kind != "category" for column in columns):
        return table.astype(np.float64)
    return pd.DataFrame(
        {
            column.name: _categorical(values, column)
            if column.kind == "category"
            else values.astype(float)
            for column, (_, values) in zip(columns, table.items(), strict=True)
        }
    )


def _categorical(values: pd.Series, column: Column) -> pd.Categorical:
    if not column.levels and isinstance(values.dtype, pd.CategoricalDtype):
        return values.array  # Its order is all that says which code each label has.
    known = set(column.levels)
    unseen = sorted((label for label in values.dropna().unique() if label not in known), key=str)
    return pd.Categorical(values.astype(object), pd.Index([*column.levels, *unseen], dtype=object))


def _dense(output: Any, gap: float) -> pd.DataFrame:
    if hasattr(output, "to_pandas"):
        output = output.to_pandas()
    if isinstance(output, pd.DataFrame):
        return output.reset_index(drop=True)
    matrix = densified(output, gap) if issparse(output) else np.asarray(output)
    return pd.DataFrame(matrix, copy=False)
