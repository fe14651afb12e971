"""A library's bare booster, asked through its public methods when its layout is new to us."""

import json
from typing import Any

from reportgen.errors import import_library
from reportgen.models.options import declined_objective
from reportgen.models.predicting.parts import library_of
from reportgen.record.orderings import ordering_of

_CLASSIFYING = ("binary", "multi", "cross_entropy", "Logloss", "CrossEntropy", "MultiClass")


class Regressor:
    """Gives a booster the methods and attributes that scikit-learn's estimators have."""

    def __init__(self, booster: Any, names: list[str], count: int) -> None:
        self.booster, self.shown_name = booster, type(booster).__name__
        self.n_features_in_ = count
        if names and names[0] not in ("0", "Column_0"):
            self.feature_names_in_ = names

    def predict(self, rows: Any) -> Any:
        if library_of(self.booster) == "xgboost":
            matrix = import_library("xgboost").DMatrix(rows, enable_categorical=True, nthread=1)
            return self.booster.predict(matrix, validate_features=hasattr(rows, "columns"))
        return self.booster.predict(rows)


class Classifier(Regressor):
    def predict_proba(self, rows: Any) -> Any:
        if library_of(self.booster) == "catboost":
            return self.booster.predict(rows, prediction_type="Probability")
        return self.predict(rows)


def adapted(obj: Any) -> Any:
    """Anything but a bare booster stays as it is."""
    match library_of(obj), type(obj).__name__:
        case "lightgbm", "Booster":
            objective = obj.dump_model(num_iteration=1)["objective"]
            names, count = obj.feature_name(), obj.num_feature()
        case "xgboost", "Booster":
            objective = json.loads(obj.save_config())["learner"]["objective"]["name"]
            names, count = obj.feature_names, obj.num_features()
        case "catboost", "CatBoost":
            objective = obj.get_all_params()["loss_function"]
            names, count = obj.feature_names_, len(obj.feature_names_)
        case _:
            return obj
    # These give a class, a margin or an order: no probability, and no estimate of a target.
    if objective in ("multi:softmax", "binary:logitraw") or ordering_of(objective):
        raise declined_objective(library_of(obj), objective)
    return (Classifier if objective.startswith(_CLASSIFYING) else Regressor)(obj, names, count)
