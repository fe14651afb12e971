"""What the rest of reportgen knows about a model.

Every `frame` here is aligned: it has exactly the model's `columns`, in order. A `number` or
`code` column is a float with NaN for missing. A `category` column is a pandas Categorical whose
categories are the column's `levels`, followed by any labels that the model never saw. A `text`
column is a Categorical of whatever the user holds in it.

Every `target` is float64 for regression, and the index of the class for a classifier.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.engine.forest import Forest
from reportgen.errors import ModelError, UnsupportedModelError
from reportgen.models.links import Link, Threshold, shifted
from reportgen.models.trees import codes_in
from reportgen.record.orderings import ordering_of
from reportgen.rows import Floats, Rows
from reportgen.terms import Cover, Mode, Route, Task, Unit, Wrapping

# A model has `trees` if it is a sum of them, and a `forest` if they split on its own columns.
Capability = Literal["trees", "forest", "shap", "gain", "refit"]
Treatment = Literal["number", "set", "ordered_codes", "one_hot", "unused"]

FLOAT64_TOLERANCE = 1e-9
FLOAT32_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Column:
    """One input of a model. A `code` is an integer that the trees split as a set.

    `text` is read by a step of a Pipeline that does not say which labels it knows.
    """

    name: str
    kind: Literal["number", "code", "category", "text"] = "number"
    levels: tuple[Any, ...] = ()  # the labels stored with the model; empty if it stores none
    saw_missing: bool | None = None  # in training; None if the model does not tell
    # For a Pipeline's steps, in years and in days. Fingerprints, which hash the repr, omit it.
    holds: Literal["dates", "durations"] | None = field(default=None, repr=False, kw_only=True)


class ColumnRoutes(NamedTuple):
    """How the trees split a column, and where its missing values and unseen labels go."""

    treatment: Treatment
    missing: Route
    unseen: Route | None  # None for a number


class Length(NamedTuple):
    """How long a model trains: a forest's trees, or a booster's rounds and their rate."""

    trees: int
    rate: float | None = None


class Parts(NamedTuple):
    """Forests over the matrix of `encode`, and the way from their raw outputs to predictions."""

    forests: Sequence[Forest]
    link: Callable[[Sequence[Floats]], Floats]


class SparseRows(Rows):
    """Rows from a sparse matrix, for which scikit-learn's trees draw other random numbers."""


class Model(ABC):
    """A fitted tree model. Picklable, and safe to share between threads."""

    package: str  # the distribution that trained it, such as "scikit-learn"
    estimator: str  # such as "RandomForestClassifier"
    objective: str
    task: Task
    unit: Unit
    cover: Cover
    columns: tuple[Column, ...]
    has_names: bool  # False if trained on a bare array, so that columns match by position
    classes: tuple[Any, ...] | None = None  # None for regression, or if they were not stored
    n_outputs: int  # of the raw output: a binary booster has 1, a binary forest 2
    rounds: int | None  # boosting rounds in use; None if the model is not boosted
    rounds_stored: int | None  # more than `rounds` if trees were kept past the best round
    tolerance: float  # relative error of the library's own arithmetic
    assumes_defaults: bool = False  # its file lacks training parameters
    task_is_open: bool = False  # its objective serves both labels and numbers
    has_custom_loss: bool = False
    listed_columns: tuple[int, ...] = ()  # a list gave their labels, and not their first code
    link_function: Link
    is_linked: bool = True  # False if members are averaged after their links: `link` is then rough
    wrappers: tuple[Wrapping, ...] = ()  # that `link` applies, the innermost first
    threshold: Threshold | None = None  # None if it chooses the likeliest class
    starts_at_offset: bool = False  # XGBoost puts an offset in the place of its intercept
    sparse_gap: float = 0.0  # what the library reads where a sparse matrix has no entry
    has_steps: bool = False  # it is a Pipeline, which gets each column in the user's own type
    untyped: tuple[int, ...] = ()  # the columns that a step reads without saying as what
    likely_categories: tuple[int, ...] = ()  # of those, the ones named as a category of the trees
    prediction_cost: int | None = None  # in walks of a tree, where its trees do not tell
    has_probabilities: bool = True  # False for a classifier that gives only scores or labels
    refit_length: Length | None = None  # None for its own
    refit_threads: int = 1  # used only by libraries whose trees do not depend on it
    original: Any = None  # the user's own object, if it was read from one; never pickled

    def lacks(self, capability: Capability) -> str | None:
        """Why the model cannot do that; None if it can."""
        needs_trees = capability in ("trees", "forest", "gain")
        return f"The {self.estimator} is read by its predictions alone." if needs_trees else None

    def has(self, capability: Capability) -> bool:
        return self.lacks(capability) is None

    @property
    def packages(self) -> set[str]:
        """Those whose versions the record keeps."""
        return {self.package}

    @property
    def is_scorable(self) -> bool:
        """False if its output only orders rows, as a ranker's or a survival model's does."""
        return ordering_of(self.objective) is None

    @property
    def n_classes(self) -> int:
        """0 for a regression."""
        return 0 if self.task == "regression" else max(self.n_outputs, 2)

    @property
    @abstractmethod
    def params(self) -> dict[str, Any]:
        """The training parameters that affect the fit, as JSON values."""

    @property
    @abstractmethod
    def forest(self) -> Forest:
        """The trees in use."""

    @property
    def trees(self) -> Forest:
        """`forest`, even if its columns cannot be traced to the model's."""
        return self.forest

    @property
    def parts(self) -> Parts | None:
        """The `forest` alone, or each member's if it is not linked. None if there are none."""
        if not (self.is_linked and self.has("forest")):
            return None
        return Parts([self.forest], lambda raws: self.link(raws[0]))

    @property
    def groups(self) -> NDArray[np.int32]:
        """For each column of the forest, the index in `columns` that it derives from."""
        return np.arange(len(self.columns), dtype=np.int32)

    @abstractmethod
    def encode(self, frame: pd.DataFrame) -> Floats:
        """The (rows, forest columns) matrix that the trees see, rounded as the library rounds."""

    @abstractmethod
    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        """The library's own raw output, (rows, outputs), computed on one thread."""

    def as_given(self, frame: pd.DataFrame) -> list[Any]:
        """The rows in each form that the user's own object may take them in."""
        matrix = self.encode(frame)
        return [pd.DataFrame(matrix, columns=frame.columns), matrix]

    def for_inputs(self, names: Sequence[Any]) -> "Model":
        """A Pipeline that does not record its input columns takes these."""
        return self

    def for_rows(self, fetch: Callable[[int], pd.Series], *, from_file: bool = False) -> "Model":
        """A Pipeline whose steps get each column in the type that `fetch` gives it in."""
        return self

    def for_offset(self) -> "Model":
        """As it predicts when given an offset. A model with others inside passes this on."""
        return self

    def link(self, raw: Floats) -> Floats:
        """From raw (..., outputs) to predictions (...) or class probabilities (..., classes)."""
        return self.link_function(raw)

    def predict(self, frame: pd.DataFrame, offset: Floats | None = None) -> Floats:
        """Predictions (rows,), or class probabilities (rows, classes)."""
        return self.link(shifted(self.raw_predict(frame), offset))

    @abstractmethod
    def gain(self) -> Floats:
        """The library's own total gain or impurity importance, one value per column."""

    @property
    def length(self) -> Length | None:
        """None if no shorter training could stand in for the model's."""
        return None

    def refitting_at(self, length: Length) -> Self:
        """A copy whose refits train for so long. A model with others inside passes it on."""
        model = self.copy()
        model.refit_length = length
        return model

    def refitting_on(self, threads: int) -> Self:
        model = self.copy()
        model.refit_threads = threads
        return model

    def refit(self, rows: Rows, seed: int | None = None) -> "Model":
        """Train afresh with this model's parameters, and its `rounds` or `refit_length`.

        `frame` may lack some of `columns`, and may end with added copies named by `copy_name`,
        which are treated as their originals are. A seed of None keeps the model's own.
        Raises UnsupportedModelError, with the reason, if the model cannot be trained again.
        """
        frame = rows.frame
        position = {copy_name(column.name): i for i, column in enumerate(self.columns)}
        position |= {column.name: i for i, column in enumerate(self.columns)}
        if frame.columns.empty:
            raise UnsupportedModelError("A model cannot be refitted with no column left.")
        sources = [position[name] for name in frame.columns]
        if why := self.lacks("refit"):
            raise UnsupportedModelError(why)
        model = self.retrain(rows, sources, seed)
        if model.n_outputs != self.n_outputs:
            raise UnsupportedModelError("The training rows lack one of the model's classes.")
        model.classes = self.classes
        return model

    @abstractmethod
    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> "Model":
        """`refit`, where column `i` of the sample is treated as `columns[sources[i]]` is."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A SHA-256 of everything that affects predictions and refits, equal across processes."""

    @abstractmethod
    def audit(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> Floats | None:
        """shap's values, (rows, columns, outputs); None where shap is not known to be right."""

    def routes(self, column_index: int) -> ColumnRoutes:
        """How the `forest` splits a column."""
        forest = self.forest
        nodes = np.flatnonzero(forest.column == column_index)
        is_number = self.columns[column_index].kind == "number"
        if not nodes.size:
            return ColumnRoutes("unused", "unused", None if is_number else "unused")
        has_sets = (forest.category_start[nodes + 1] > forest.category_start[nodes]).any()
        treatment: Treatment = "set" if has_sets else "number" if is_number else "ordered_codes"
        missing, unseen = self.special_routes(column_index, treatment)
        return ColumnRoutes(treatment, missing, None if is_number else unseen)

    def special_routes(self, column_index: int, treatment: Treatment) -> tuple[Route, Route]:
        """Where the missing values and the unseen labels of a column in use go."""
        return "learned", "as_missing"

    def all_rounds(self) -> "Model":
        """This model with any trees that were kept past the best round."""
        if self.rounds == self.rounds_stored:
            return self
        model = self.copy()
        model.__dict__, model.rounds = self.__getstate__(), self.rounds_stored
        return model

    def for_columns(self, columns: Sequence[Column]) -> Self:
        """A copy whose columns take the given names, and any levels that it did not store."""
        if len(columns) != len(self.columns):
            raise ModelError(f"The model has {len(self.columns)} columns, not {len(columns)}.")
        merged = tuple(
            replace(own, name=given.name)
            if own.levels or not given.levels
            else self.labelled(index, given)
            for index, (own, given) in enumerate(zip(self.columns, columns, strict=True))
        )
        return self.with_columns(merged)

    def labelled(self, column_index: int, given: Column) -> Column:
        """A column that stores no labels, whose codes count through the `given` ones."""
        own = self.columns[column_index]
        return replace(given, kind="category", saw_missing=own.saw_missing)

    def trained_codes(self, column_index: int) -> tuple[bool, int]:
        """Whether training surely saw the code 0 in a column, and a code that it surely reached."""
        if not self.has("forest"):
            return False, 0
        own = np.flatnonzero(self.groups == column_index)
        return codes_in(self.forest, own[0]) if len(own) == 1 else (False, 0)

    def covers_agree(self, sample: Rows, column_index: int) -> bool | None:
        """Whether the rows fill a column's splits as training did; None if that is unknown."""
        return None

    def with_columns(self, columns: Sequence[Column], *, has_names: bool = True) -> Self:
        model = self.copy()
        model.columns, model.has_names = tuple(columns), has_names
        return model

    def with_link(self, link: Link) -> Self:
        model = self.copy()
        model.link_function, model.task, model.unit = link, link.task, link.unit
        model.classes = None
        return model

    def with_listed_columns(self, indices: Sequence[int]) -> Self:
        model = self.copy()
        model.listed_columns = tuple(indices)
        return model

    def copy(self) -> Self:
        """A shallow copy, which shares what has been computed so far."""
        model = object.__new__(type(self))
        vars(model).update(vars(self))
        return model

    def __getstate__(self) -> dict[str, Any]:
        """Everything but the user's own object, and what can be computed again."""
        return {
            name: value
            for name, value in self.__dict__.copy().items()
            if name != "original"
            and not isinstance(getattr(type(self), name, None), cached_property)
        }


def copy_name(name: str) -> str:
    """The name of a shuffled copy of a column, in a frame given to `Model.refit`."""
    return f"{name}__shuffled"
