"""The shap package's values, from its own reading of a model, where it is known to be right."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np

from reportgen.engine.forest import Forest
from reportgen.models.plumbing import quiet
from reportgen.models.trees import levels_of
from reportgen.rows import Floats

# shap's interventional kernel keeps node and column indices in 16 bits.
MAX_INDEX = 32_767
# Past this depth, the recursion of the path-dependent mode loses digits that the audit compares.
MAX_DEPTH = 32
# shap pads every tree to the largest, and gives each node a float64 for every output.
MAX_CELLS = 2**26
# A call of its interventional kernel draws a progress bar after 10 s, which cannot be turned off.
WALKS_PER_CALL = 2_000_000


class Auditor:
    """Reads the model once, which is most of an audit's cost, for both modes."""

    def __init__(self, native: Any, forest: Forest) -> None:
        self._forest = forest
        self._explainer = None
        if forest.n_trees * np.diff(forest.tree_start).max() * len(forest.offset) <= MAX_CELLS:
            # shap cannot read the models of some libraries that are newer than it is.
            with quiet(), suppress(ValueError, KeyError, TypeError, AttributeError):
                import shap

                mode = "tree_path_dependent"
                self._explainer = shap.TreeExplainer(native, feature_perturbation=mode)
        if self._explainer is not None:
            _route_missing(self._explainer.model, native)
            _name_objective(self._explainer.model)

    def path_dependent(self, rows: Any) -> Floats | None:
        return self._explainer and self._values(copy.copy(self._explainer), rows)

    def interventional(self, rows: Floats, background: Floats) -> Floats | None:
        forest = self._forest
        largest_index = max(np.diff(forest.tree_start).max(), forest.n_columns)
        if self._explainer is None or largest_index > MAX_INDEX:
            return None
        routed = _as_float32(np.vstack([rows, background]), forest)
        if routed is None:
            return None
        explainer = copy.copy(self._explainer)
        explainer.feature_perturbation = "interventional"
        # Set directly, since the constructor would read the model again and cut the background.
        explainer.data = routed[len(rows) :]
        explainer.data_missing = np.isnan(explainer.data)
        step = max(WALKS_PER_CALL // (walks_per_pair(forest) * len(background)), 1)
        parts = np.split(routed[: len(rows)], range(step, len(rows), step))
        return np.concatenate([self._values(explainer, part) for part in parts])

    def _values(self, explainer: Any, rows: Any) -> Floats:
        with quiet():
            values = explainer.shap_values(rows, check_additivity=False)
        return np.atleast_3d(np.asarray(values, dtype=np.float64))


def _route_missing(ensemble: Any, native: Any) -> None:
    """shap before 0.47.2 sends NaN left in scikit-learn's trees, whatever they say."""
    for index, member in enumerate(np.ravel(getattr(native, "estimators_", [None]))):
        if tree := getattr(member or native, "tree_", None):
            sides = np.where(tree.missing_go_to_left, tree.children_left, tree.children_right)
            ensemble.children_default[index, : len(sides)] = sides


def _name_objective(ensemble: Any) -> None:
    """shap 0.46 needs this key, for a warning alone. A Booster that was loaded may lack it."""
    if ensemble.model_type == "lightgbm" and "objective" not in ensemble.original_model.params:
        ensemble.original_model = copy.copy(ensemble.original_model)
        ensemble.original_model.params = {"objective": ""}


def walks_per_pair(forest: Forest) -> int:
    """For a row and a background row, shap walks every tree once for each output."""
    return forest.n_trees * len(forest.offset)


def is_too_deep(forest: Forest) -> bool:
    return sum(1 for _ in levels_of(forest.left, forest.right, forest.tree_start)) > MAX_DEPTH + 1


def _as_float32(matrix: Floats, forest: Forest) -> Floats | None:
    """Values that take the same branches in shap's kernel, whether or not it rounds to float32.

    Releases before 0.55 round both values and thresholds.
    A value that rounding would carry across a threshold is moved one step back to its own side.
    None if even that cannot be done, as with timestamps.
    """
    with np.errstate(over="ignore"):
        rounded = matrix.astype(np.float32)
        for column in np.unique(forest.column[forest.column >= 0]):
            exact = np.unique(forest.threshold[forest.column == column])
            coarse, values = exact.astype(np.float32), rounded[:, column]
            interval = np.searchsorted(exact, matrix[:, column])
            found = np.array([np.searchsorted(edges, values) for edges in (coarse, exact)])
            for crossed, way in ((found < interval, np.inf), (found > interval, -np.inf)):
                moved = crossed.any(axis=0)
                values[moved] = np.nextafter(values[moved], np.float32(way))
            if any((np.searchsorted(edges, values) != interval).any() for edges in (coarse, exact)):
                return None
    return np.ascontiguousarray(rounded, dtype=np.float64)
