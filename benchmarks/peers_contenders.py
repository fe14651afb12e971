"""Each library's way to do a job, from the fitted model to an array shaped as ours."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shap
import shapiq
import sklearn.inspection
import woodelf
import xgboost
from lightgbm import LGBMModel
from peers_workloads import Job
from woodelf.core.trees.parse_models import load_decision_tree_ensemble_model

from reportgen import explain


class Case(NamedTuple):
    model: Any
    job: Job
    X: pd.DataFrame
    y: np.ndarray
    background: pd.DataFrame | None


class Contender(NamedTuple):
    name: str
    run: Callable[[Case, int], np.ndarray]  # given the number of threads
    has_threads: bool = True
    row_by_row: bool = False  # its time is linear in the rows, so a few of them tell the whole


def ours(case: Case, threads: int) -> np.ndarray:
    model, job, X, y, background = case
    if job.kind == "permutation":
        arguments = {"scoring": job.scoring, "random_state": 0, "n_jobs": threads}
        return explain.permutation_importance(model, X, y, **arguments).importances
    function = explain.shap_values if job.kind == "values" else explain.shap_interaction_values
    mode: Any = "interventional" if job.background else "tree_path_dependent"
    return function(model, X, mode=mode, background=background, n_jobs=threads).values


def peers(case: Case) -> list[Contender]:
    """The libraries that offer the job."""
    if case.job.kind == "permutation":
        return [Contender("scikit-learn", _sklearn)]
    found = []
    is_path, is_values = not case.job.background, case.job.kind == "values"
    if is_path and isinstance(case.model, xgboost.XGBModel):
        found.append(Contender("XGBoost", _xgboost, row_by_row=True))
    if is_path and is_values and isinstance(case.model, LGBMModel):
        found.append(Contender("LightGBM", _lightgbm, row_by_row=True))
    found.append(Contender("shapiq", _shapiq, has_threads=False, row_by_row=True))
    # shap has no interventional interactions. Its only threads are those of the two calls above.
    if is_path or is_values:
        found.append(Contender("shap", _shap, has_threads=False, row_by_row=True))
    return [*found, Contender("woodelf", _woodelf, has_threads=False)]


def _sklearn(case: Case, threads: int) -> np.ndarray:
    model = case.model.set_params(n_jobs=threads)
    return sklearn.inspection.permutation_importance(
        model, case.X, case.y, scoring=case.job.scoring, random_state=0
    ).importances


def _lightgbm(case: Case, threads: int) -> np.ndarray:
    found = case.model.booster_.predict(case.X, pred_contrib=True, num_threads=threads)
    return found.reshape(len(case.X), -1, case.X.shape[1] + 1)[..., :-1].swapaxes(1, 2)


def _xgboost(case: Case, threads: int) -> np.ndarray:
    booster = case.model.get_booster()
    booster.set_param("nthread", threads)
    rows = xgboost.DMatrix(case.X, enable_categorical=True, nthread=threads)
    if case.job.kind == "values":
        return booster.predict(rows, pred_contribs=True)[:, :-1]
    return booster.predict(rows, pred_interactions=True)[:, :-1, :-1]


def _coded(frame: pd.DataFrame | None) -> Any:
    """Categories as their codes, for the libraries that take only numbers."""
    labelled = [] if frame is None else frame.select_dtypes("category").columns
    if frame is None or not len(labelled):
        return frame
    return frame.assign(**{name: frame[name].cat.codes.replace(-1, np.nan) for name in labelled})


def _shap(case: Case, threads: int) -> np.ndarray:
    if case.background is not None:
        whole = shap.maskers.Independent(_coded(case.background), max_samples=case.job.background)
        explainer = shap.TreeExplainer(case.model, whole, feature_perturbation="interventional")
        return explainer.shap_values(_coded(case.X), check_additivity=False)
    explainer = shap.TreeExplainer(case.model, feature_perturbation="tree_path_dependent")
    if case.job.kind == "values":
        return explainer.shap_values(case.X, check_additivity=False)
    return explainer.shap_interaction_values(case.X)


def _class_indices(model: Any) -> list[int | None]:
    """For the libraries that explain one output at a time."""
    classes = getattr(model, "n_classes_", 0)
    return list(range(classes)) if classes > 2 else [None]


def _woodelf(case: Case, threads: int) -> np.ndarray:
    found = []
    for label in _class_indices(case.model):
        trees = load_decision_tree_ensemble_model(case.model, list(case.X), class_index=label)
        explainer = woodelf.WoodelfExplainer(trees, _coded(case.background))
        is_values = case.job.kind == "values"
        function = explainer.shap_values if is_values else explainer.shap_interaction_values
        found.append(function(_coded(case.X), verbose=False))
    return np.stack(found, axis=-1)


def _shapiq(case: Case, threads: int) -> np.ndarray:
    """With its own kernels: by default it hands large jobs to woodelf, which is timed apart."""
    order = 1 if case.job.kind == "values" else 2
    settings: dict[str, Any] = {"max_order": order, "index": "SV" if order == 1 else "SII"}
    if case.background is not None:
        reference = _coded(case.background).to_numpy(float)
        settings |= {"mode": "interventional", "reference_dataset": reference}
    labels = _class_indices(case.model)
    rows, features = case.X.shape
    found = np.zeros((rows, *[features] * order, len(labels)))
    for output, label in enumerate(labels):
        explainer = shapiq.TreeExplainer(
            case.model, class_index=label, backend="shapiq", **settings
        )
        for players, values in explainer.explain_X(_coded(case.X).to_numpy(float)).values.items():
            if len(players) == 1:
                found[:, *players * order, output] += values
                continue
            for one, other in (players, players[::-1]):
                found[:, one, other, output] = values / 2
                found[:, one, one, output] -= values / 2
    return found
