"""scikit-learn's `scoring` argument, as a score of predictions that the engine has made."""

from typing import Any

import numpy as np

from reportgen.errors import ConfigError, suggestion
from reportgen.measures.metrics import Floats, Scorer, Target, metric_for, metrics_for
from reportgen.models.base import Model
from reportgen.models.links import decided
from reportgen.terms import MetricName

# These are computed here, many times faster than through a scorer.
_OWN: dict[str, MetricName] = {
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
    "neg_log_loss": "log_loss",
    "roc_auc": "auc",
    "roc_auc_ovr": "auc",
}


def scorer_for(model: Model, scoring: Any) -> Scorer:
    """One of our metrics where it is the same score, and otherwise scikit-learn's own scorer."""
    if scoring is None:
        return metric_for(model.task, "r2" if model.task == "regression" else "accuracy").at(
            model.threshold
        )
    if isinstance(scoring, str):
        for metric in metrics_for(model.task):
            if metric.name == _OWN.get(scoring, scoring):
                return metric.at(model.threshold)

    from sklearn.metrics import get_scorer, get_scorer_names

    if isinstance(scoring, str) and scoring in get_scorer_names():
        return _Scorer(model, get_scorer(scoring), scoring)
    if isinstance(scoring, type(get_scorer("r2"))):
        return _Scorer(model, scoring, repr(scoring))
    raise ConfigError(
        f"scoring is {scoring!r}. Give one name from sklearn.metrics.get_scorer_names(), or one "
        f"scorer from sklearn.metrics.make_scorer.{suggestion(str(scoring), get_scorer_names())}"
    )


class _Scorer(Scorer):
    """Runs a scorer on a stand-in estimator, whose input is the predictions themselves."""

    def __init__(self, model: Model, scorer: Any, label: str) -> None:
        from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

        class Regressor(RegressorMixin, BaseEstimator):
            def predict(self, predictions: Floats) -> Floats:
                return predictions

        class Classifier(ClassifierMixin, BaseEstimator):
            classes_ = np.array(model.classes or range(max(2, model.n_outputs)))

            def predict(self, probabilities: Floats) -> Target:
                return self.classes_[decided(probabilities, model.threshold)]

            def predict_proba(self, probabilities: Floats) -> Floats:
                return probabilities

        self._task, self._scorer, self._label = model.task, scorer, label
        self._estimator = Regressor() if model.task == "regression" else Classifier()

    def score(self, target: Target, predictions: Floats, weights: Floats | None = None) -> float:
        labels = target if self._task == "regression" else self._estimator.classes_[target]
        try:
            extra = {} if weights is None else {"sample_weight": weights}
            return float(self._scorer(self._estimator, predictions, labels, **extra))
        except (ValueError, AttributeError, TypeError) as error:
            raise ConfigError(
                f"scoring {self._label} cannot score this {self._task} model on these rows "
                f"({error}). Choose another."
            ) from error
