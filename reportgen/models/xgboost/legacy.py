"""What XGBoost's wrappers, and its earlier releases, stored or assumed in their own ways."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from reportgen.models.xgboost import training
from reportgen.models.xgboost.document import ModelJson

# The trees themselves state these, or they only say when training stopped.
NOT_FROM_A_WRAPPER = (
    *("objective", "n_estimators", "num_parallel_tree", "num_class", "base_score"),
    *("eval_metric", "early_stopping_rounds"),
)


def saved_wrapper(document: ModelJson) -> dict[str, Any]:
    """The attributes of the wrapper that saved a file: all before 2.0, and since then its kind."""
    return dict(json.loads(document.attributes.get("scikit_learn", "{}")))


def wrapper_params(attributes: Mapping[str, Any]) -> dict[str, Any]:
    named = training.canonical({**attributes, **(attributes.get("kwargs") or {})})
    if named.get("tree_method") == "gpu_hist":
        named["tree_method"] = "hist"
    return {name: value for name, value in named.items() if name not in NOT_FROM_A_WRAPPER}


def with_old_defaults(params: dict[str, Any], document: ModelJson) -> dict[str, Any]:
    """Before 2.0 trees were grown by the exact method, unless they needed more than it offers."""
    needs_bins = (
        "c" in document.learner.get("feature_types", ())
        or params.get("grow_policy") == "lossguide"
        or params.get("colsample_bynode", 1) != 1
        or params.get("max_depth") == 0
    )
    if document.is_before_2 and params.get("tree_method", "auto") == "auto" and not needs_bins:
        return params | {"tree_method": "exact"}
    return params


def set_defaults(document: ModelJson) -> dict[str, Any]:
    """By default 3.5 splits off one label at a time, so larger sets mean the earlier default."""
    has_sets = (document.joined("categories_sizes", np.int64) > 1).any()
    return {"max_cat_to_onehot": 4} if has_sets else {}
