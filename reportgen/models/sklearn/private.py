"""Every use of what scikit-learn does not promise to keep."""

from typing import Any

import numpy as np

from reportgen.rows import Floats, Rows

HIST_ROUNDS = "_predictors"  # the attribute that lists the trees of each round


def hist_start(fitted: Any) -> Floats:
    return fitted._baseline_prediction.ravel().copy()


def hist_raw(fitted: Any, rows: Any) -> Floats:
    return fitted._raw_predict(rows, n_threads=1)


def binned_as_labels(fitted: Any) -> np.ndarray:
    return fitted._bin_mapper.is_categorical_.astype(bool)


def known_labels(fitted: Any) -> list[np.ndarray]:
    return fitted._preprocessor.transformers_[0][1].categories_


def boosting_start(fitted: Any) -> Floats:
    return fitted._raw_predict_init(np.zeros((1, fitted.n_features_in_), dtype=np.float32))[0]


def link_name(fitted: Any) -> str:
    return type(fitted._loss.link).__name__


def staged_losses(fitted: Any, rows: Rows) -> list[float]:
    target = rows.target.astype(np.float64)
    stages = fitted._staged_raw_predict(rows.frame)
    return [fitted._loss(target, raw, rows.weights) for raw in stages]


def allows_nan(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_tags__"):  # from scikit-learn 1.6
        return bool(estimator.__sklearn_tags__().input_tags.allow_nan)
    return bool(estimator._get_tags()["allow_nan"])


def inputs_by_part(step: Any) -> dict[str, list[int]]:
    """Of a ColumnTransformer; empty for any other step."""
    return getattr(step, "_transformer_to_input_indices", {})


def one_hot_widths(encoder: Any) -> list[int]:
    return encoder._n_features_outs
