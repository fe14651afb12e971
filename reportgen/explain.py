"""SHAP values and permutation importance from Python, without a report.

Columns are matched to the model's by name. Results follow the columns of `X` as it was given, and
a column that the model does not read gets 0.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import NDArray

from reportgen.errors import ConfigError, DataError, UnsupportedModelError, suggestion
from reportgen.inputs.align import align, encode_target, for_table, locate_features
from reportgen.inputs.own_types.own_rows import untouched
from reportgen.inputs.table import Indices, Origin, cells_of, table_of
from reportgen.inputs.target import sample_weights
from reportgen.measures.estimates import Effort
from reportgen.measures.permutation import Seed, shuffle_losses
from reportgen.measures.predictions import predict_raw
from reportgen.measures.reconciliation import reconcile
from reportgen.measures.scoring import scorer_for
from reportgen.measures.shap import Explanation, explain, explain_pairs
from reportgen.models.base import Model
from reportgen.models.loading import from_object
from reportgen.models.own_predictions import overriding_class, without_wrapper
from reportgen.models.predicting.overrides import by_trees_or_predict
from reportgen.rows import Floats, Rows
from reportgen.terms import MODES, Mode, Unit

if TYPE_CHECKING:
    import shap

MAX_INTERACTION_VALUES = 2**31
RECONCILED_ROWS = 32
STANDARD_ERRORS_IN_A_MARGIN = 2

_reconciled_snapshots: WeakSet[Model] = WeakSet()


@dataclass(frozen=True)
class ShapValues:
    """For each row, its base value plus its values is the model's raw output, in `unit`."""

    values: Floats
    """(rows, features), or (rows, features, features) for interactions, then an axis of outputs
    if the model has several."""
    base_values: Floats
    """(rows,), or (rows, outputs)."""
    feature_names: list[str]
    mode: Mode
    unit: Unit
    data: Any = field(repr=False)
    """The explained rows, as they were given."""
    error: float | None = None
    """None if the values are exact. Of estimates: a bound on their summed absolute error over
    their summed absolute value, which holds at least nine times in ten."""
    margins: Floats | None = field(default=None, repr=False)
    """Of estimates, shaped like `values`: at least nine in ten are this close to the truth."""

    @property
    def is_estimate(self) -> bool:
        return self.error is not None

    def importance(self) -> Floats:
        """Mean |value| over the rows. For estimates, less what their noise adds to it."""
        errors = self._standard_errors
        return Explanation(self.values, self.base_values, standard_errors=errors).sizes(None)

    @property
    def _standard_errors(self) -> Floats | None:
        return None if self.margins is None else self.margins / STANDARD_ERRORS_IN_A_MARGIN

    def to_shap(self) -> "shap.Explanation":
        """A `shap.Explanation` of these values, for shap's plots. Estimates get an `error_std`."""
        import shap

        table = table_of(self.data, "X")
        numbers, shown = zip(
            *(_for_plots(table.fetch(i)) for i in range(len(table.names))), strict=True
        )
        has_labels = any(column.dtype == object for column in shown)
        return shap.Explanation(
            self.values,
            base_values=self.base_values,
            data=np.column_stack(numbers),
            display_data=np.column_stack(shown) if has_labels else None,
            feature_names=self.feature_names,
            error_std=self._standard_errors,
        )


@dataclass(frozen=True)
class PermutationImportance:
    """The fall in score when each feature is shuffled. As in scikit-learn, keys work too."""

    importances: Floats
    """(features, repeats)."""
    importances_mean: Floats
    importances_std: Floats
    feature_names: list[str]

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]


def read_model(model: Any, X: Any = None) -> Model:
    """Convert a fitted model once, to pass to `shap_values` and the like in its place.

    It is a snapshot: read the model again after training it further. It is compared with the
    model's own `predict` once, on some rows of `X`, or else on the first rows that it is given.
    """
    snapshot = from_object(model, data=X)
    if X is not None:
        _Given.read(snapshot, X).reconcile_predictions()
    return snapshot


def shap_values(
    model: Any,
    X: Any,
    *,
    mode: Mode,
    background: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> ShapValues:
    """SHAP values of a model's raw output: exact for trees, and otherwise estimated from `seed`.

    `mode` is "tree_path_dependent", or "interventional" with a `background`, every row of which
    is used. `n_jobs` is the number of threads, all cores by default; it never changes the result.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise ConfigError(f"seed is {seed!r}. Give a whole number of at least 0.")
    given, effort = _Given.read(model, X), Effort(seed=seed)
    reference, threads = _background(given.model, mode, background), _threads(n_jobs)
    found = explain(given.model, given.frame, mode, reference, threads=threads, effort=effort)
    given.reconcile(found.values[given.sample].sum(axis=1) + found.base_values)
    result = given.shaped(given.by_own_columns(found.values, axis=1), found.base_values, mode)
    if found.standard_errors is None:
        return result
    errors = given.by_own_columns(found.standard_errors, axis=1).reshape(result.values.shape)
    return replace(result, error=found.error, margins=STANDARD_ERRORS_IN_A_MARGIN * errors)


def shap_interaction_values(
    model: Any, X: Any, *, mode: Mode, background: Any = None, n_jobs: int | None = None
) -> ShapValues:
    """Exact pairwise SHAP interaction values, with the arguments of `shap_values`.

    Each side of a row's matrix holds half of a pair's value, and the diagonal holds the main
    effects, so each of the matrix's rows adds up to that feature's SHAP value.
    """
    given = _Given.read(model, X)
    reference = _background(given.model, mode, background)
    if why := given.model.lacks("forest"):
        raise UnsupportedModelError(
            f"{why} So it has no interaction values. shap_values can still estimate its SHAP "
            "values, in the interventional mode."
        )
    size = len(given.frame) * len(given.names) ** 2 * given.model.n_outputs
    if size > MAX_INTERACTION_VALUES:
        raise DataError(
            f"X would have {size:,} interaction values, and the limit is "
            f"{MAX_INTERACTION_VALUES:,} (16 GB). Explain fewer rows at a time."
        )
    columns = range(len(given.positions))
    found = explain_pairs(
        given.model, given.frame, mode, reference, columns, threads=_threads(n_jobs)
    )
    given.reconcile(found.values[given.sample].sum(axis=(1, 2)) + found.base_values)
    matrix = given.by_own_columns(given.by_own_columns(found.values, axis=1), axis=2)
    return given.shaped(matrix, found.base_values, mode)


def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    n_repeats: int = 5,
    random_state: Seed = None,
    scoring: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> PermutationImportance:
    """What `sklearn.inspection.permutation_importance` gives for the same arguments.

    `scoring` is one of scikit-learn's names, or a scorer from its `make_scorer`; by default R² for
    a regressor and accuracy for a classifier. `n_jobs` is as for `shap_values`.
    """
    if not isinstance(n_repeats, Integral) or n_repeats < 1:
        raise ConfigError(f"n_repeats is {n_repeats!r}. Give a whole number of at least 1.")
    is_seed = isinstance(random_state, Integral) and 0 <= random_state < 2**32
    if not (is_seed or isinstance(random_state, np.random.RandomState | None)):
        raise ConfigError(
            f"random_state is {random_state!r}. "
            "Give a whole number from 0 to 2**32 - 1, a numpy.random.RandomState or None."
        )
    given = _Given.read(model, X)
    target, weights = encode_target(y, given.model), None
    if sample_weight is not None:
        weights = sample_weights(cells_of(sample_weight, "sample_weight", "sample_weight"))
    for name, values in (("y", target), ("sample_weight", weights)):
        if values is not None and len(values) != len(given.frame):
            raise DataError(
                f"{name} has {len(values):,} values, and X has {len(given.frame):,} rows. "
                "Give one value for each row."
            )
    given.reconcile_predictions()
    shuffled = shuffle_losses(
        given.model,
        Rows(given.frame, target, weights),
        scorer_for(given.model, scoring),
        repeats=n_repeats,
        seed=random_state,
        threads=_threads(n_jobs),
    )
    losses = given.by_own_columns(shuffled.losses, axis=0)
    return PermutationImportance(losses, losses.mean(axis=1), losses.std(axis=1), given.names)


@dataclass(frozen=True)
class _Given:
    """The user's model and rows, and the way back to the user's own columns."""

    model: Model
    data: Any
    frame: pd.DataFrame
    names: list[str]
    positions: list[int]  # of the model's columns among `names`
    snapshot: Model | None  # if the user gave one in place of a model

    @classmethod
    def read(cls, fitted: Any, data: Any) -> "_Given":
        model, snapshot = (
            from_object(fitted, data=data),
            fitted if isinstance(fitted, Model) else None,
        )
        if not overriding_class(model.original, "predict", "predict_proba"):
            return cls._located(model, data, snapshot)

        def reconciled(reading: Model) -> "_Given":
            given = cls._located(reading, data, snapshot if reading is model else None)
            given.reconcile_predictions()
            return given

        return by_trees_or_predict(model, reconciled)

    @classmethod
    def _located(cls, model: Model, data: Any, snapshot: Model | None) -> "_Given":
        table = table_of(data, "X")
        model = for_table(model, table, range(len(table.names))) if model.has_steps else model
        positions = locate_features(table, model, range(len(table.names)))
        if not len(table):
            raise DataError("X has no rows. Give at least one.")
        model = model.for_rows(lambda at: table.fetch(positions[at]))
        frame = align(data, model)
        names = list(table.names)
        if not table.has_names:
            for position, column in zip(positions, model.columns, strict=True):
                names[position] = column.name
        return cls(model, data, frame, names, positions, snapshot)

    @property
    def sample(self) -> Indices:
        """The rows to compare with the model's own predict, from all over `X`."""
        count = len(self.frame)
        return np.linspace(0, count - 1, min(count, RECONCILED_ROWS), dtype=np.intp)

    @property
    def is_unreconciled(self) -> bool:
        return self.model.original is not None and self.snapshot not in _reconciled_snapshots

    @property
    def _is_plain(self) -> bool:
        """Whether a library's own class gets nothing but float64 numbers."""
        model, data = self.model, self.data
        return (
            isinstance(data, pd.DataFrame)
            and not (
                model.has_steps or overriding_class(model.original, "predict", "predict_proba")
            )
            and all(column.kind == "number" for column in model.columns)
            and set(data.dtypes.to_numpy()) == {np.dtype(np.float64)}
        )

    def reconcile(self, raw: Floats) -> None:
        """Raise unless the model's own predict agrees with `raw`, the output for `sample`."""
        if not self.is_unreconciled:
            return
        rows = self.sample
        frame = self.frame.iloc[rows]
        own: Iterable[Any] = untouched(self.data, rows, self.positions, self.model)
        if self._is_plain:  # A library reads the same floats many times faster from an array.
            own = [frame.to_numpy()]
        reconcile(without_wrapper(self.model), frame, raw, own, Origin("X"), rows + 1)
        if self.snapshot is not None:
            _reconciled_snapshots.add(self.snapshot)

    def reconcile_predictions(self) -> None:
        if self.is_unreconciled:
            self.reconcile(predict_raw(self.model, self.frame.iloc[self.sample]))

    def by_own_columns(self, values: Floats, axis: int) -> Floats:
        if self.positions == list(range(len(self.names))):
            return values
        placed = np.zeros((*values.shape[:axis], len(self.names), *values.shape[axis + 1 :]))
        placed.swapaxes(0, axis)[self.positions] = values.swapaxes(0, axis)
        return placed

    def shaped(self, values: Floats, base_values: Floats, mode: Mode) -> ShapValues:
        by_row = np.tile(base_values, (len(values), 1))
        if self.model.n_outputs == 1:
            values, by_row = values[..., 0], by_row[..., 0]
        return ShapValues(values, by_row, self.names, mode, self.model.unit, self.data)


def _background(model: Model, mode: Mode, background: Any) -> pd.DataFrame | None:
    if mode not in MODES:
        raise ConfigError(
            f"mode is {mode!r}. Choose {MODES[0]!r} or {MODES[1]!r}.{suggestion(str(mode), MODES)}"
        )
    if background is None:
        return None
    if mode == "tree_path_dependent":
        raise ConfigError(
            "The tree_path_dependent mode takes no background: it uses the covers in the trees. "
            "Leave the background out, or choose mode='interventional'."
        )
    return align(background, model, source="background")


def _threads(n_jobs: int | None) -> int:
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise ConfigError(f"n_jobs is {n_jobs!r}. Give a number of threads, or -1 for all cores.")
    return int(effective_n_jobs(n_jobs or -1))


def _for_plots(column: pd.Series) -> tuple[Floats, NDArray[Any]]:
    """What shap's plots calculate with, and what they print."""
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        return numbers, numbers
    labels = pd.Categorical(column)
    texts = np.array([*map(str, labels.categories), "missing"], dtype=object)
    return labels.codes.astype(np.float64), texts[labels.codes]
