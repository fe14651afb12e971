"""scikit-learn's Voting, Bagging and AdaBoost, where they are made of sums of trees."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.tree import BaseDecisionTree

from reportgen.errors import UnsupportedModelError
from reportgen.models.averages.columns import ABSENT
from reportgen.models.averages.model import AverageModel
from reportgen.models.averages.votes import Vote
from reportgen.models.base import Length, Model
from reportgen.models.columns import matrix_of, numbered_names, plain_labels
from reportgen.models.options import Read, Supplement, declined_kind, not_fitted
from reportgen.models.own_predictions import overriding_class
from reportgen.models.plumbing import json_value
from reportgen.models.predicting.refits import refitted
from reportgen.models.sklearn.model import stores_parameters
from reportgen.models.trees import require
from reportgen.rows import Floats, Rows

VOTING = (ensemble.VotingRegressor, ensemble.VotingClassifier)
BAGGING = (ensemble.BaggingRegressor, ensemble.BaggingClassifier)


class EnsembleModel(AverageModel):
    """Its members are trained apart, each on all the rows."""

    def _package(self) -> str:
        return "scikit-learn"

    @property
    def packages(self) -> set[str]:
        return {self.package, *super().packages}


class DrawnModel(EnsembleModel):
    """The ensemble chooses each member's rows and columns, so it is refitted as a whole."""

    fitted: Any
    read: Read
    _is_plain: bool  # its members take nothing but numbers, in whichever columns they are

    @property
    def params(self) -> dict[str, Any]:
        hidden = ("estimator", "n_jobs", "verbose", "warm_start", "oob_score")
        own = {k: v for k, v in self.fitted.get_params(deep=False).items() if k not in hidden}
        inner = {f"estimator__{k}": v for k, v in self.members[0].params.items()}
        inner.pop("estimator__random_state", None)
        return {k: v for k, v in json_value(own).items() if v != "deprecated"} | inner

    @property
    def length(self) -> Length | None:
        """Like a forest, a bag is cheaper with fewer members."""
        return Length(len(self.members)) if self._is_plain else None

    def refitting_at(self, length: Length) -> Self:
        return Model.refitting_at(self, length)

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        if not self._is_plain:  # Members that know columns by their place must keep those.
            return super().retrain(sample, sources, seed)
        names = list(sample.frame.columns)
        columns = [replace(self.columns[j], name=n) for n, j in zip(names, sources, strict=True)]
        fresh = clone(self.fitted)
        if self.refit_length:
            fresh.set_params(n_estimators=self.refit_length.trees)
        if isinstance(most := getattr(fresh, "max_features", None), Integral):
            fresh.set_params(max_features=min(most, len(names)))
        inputs = matrix_of(sample.frame, columns)
        fitted = refitted(fresh, inputs, sample, self.classes, seed, has_copies=False)
        return from_object(fitted, Supplement(), self.read).for_columns(columns)

    def _samples(self, sample: Rows, seed: int | None) -> Iterator[Rows]:
        random, size = np.random.default_rng(seed or 0), self.fitted.max_samples or 1.0
        count = min(int(size), len(sample)) if isinstance(size, Integral) else size * len(sample)
        for _ in self.members:
            drawn = random.choice(len(sample), max(int(count), 1), replace=self.fitted.bootstrap)
            yield self._part_of(sample, drawn)


class AdaBoostModel(DrawnModel):
    """Its trees' votes are averaged first, and only then turned into probabilities."""

    length = None

    def _take_output(self) -> None:
        super()._take_output()
        self.is_linked = True

    def predict(self, frame: pd.DataFrame, offset: Floats | None = None) -> Floats:
        return Model.predict(self, frame, offset)


def from_object(obj: Any, options: Supplement, read: Read) -> Model:
    """What is no sum of trees is declined, and so read by its predictions."""
    if not isinstance(obj, (*VOTING, *BAGGING, ensemble.AdaBoostClassifier)):
        raise declined_kind(obj)
    if not hasattr(obj, "estimators_"):
        raise not_fitted(obj)
    if any(overriding_class(member, "predict", "predict_proba") for member in obj.estimators_):
        raise declined_kind(obj)
    try:
        model = (
            _voting(obj, options, read) if isinstance(obj, VOTING) else _drawn(obj, options, read)
        )
    except UnsupportedModelError as error:  # of a member, or of joining their columns
        raise declined_kind(obj) from error
    model.classes = plain_labels(obj.classes_) if is_classifier(obj) else None
    model.task_is_open = False
    is_ambiguous = model.sparse_gap == ABSENT and issparse(options.rows)
    if is_ambiguous or model.n_classes != len(model.classes or ()) or not model.has("forest"):
        raise declined_kind(obj)
    return model


def _voting(obj: Any, options: Supplement, read: Read) -> AverageModel:
    if getattr(obj, "voting", "soft") != "soft":
        raise declined_kind(obj)
    members = [read(member, options) for member in obj.estimators_]
    weights = obj.weights
    if weights is not None:
        weights = [w for w, (_, m) in zip(weights, obj.estimators, strict=True) if m != "drop"]
    order = list(map(str, getattr(obj, "feature_names_in_", ())))
    return EnsembleModel(members, weights, name=type(obj).__name__, order=order)


def _drawn(obj: Any, options: Supplement, read: Read) -> AverageModel:
    if options.params:
        raise stores_parameters(obj)
    count, name = obj.n_features_in_, type(obj).__name__
    names = list(map(str, getattr(obj, "feature_names_in_", numbered_names(count))))
    if isinstance(obj, BAGGING):
        members = [read(member, Supplement(options.missing)) for member in obj.estimators_]
        places = tuple(tuple(own.tolist()) for own in obj.estimators_features_)
        pairs = zip(members, places, strict=True)
        require(all(len(m.columns) == len(own) for m, own in pairs), "a member lacks columns")
        require(all(0 <= at < count for own in places for at in own), "a column does not exist")
        model = DrawnModel(members, name=name, order=names, places=places)
    elif all(isinstance(member, BaseDecisionTree) for member in obj.estimators_):
        by_odds = getattr(obj, "algorithm", None) == "SAMME.R"
        members = [Vote(tree, by_odds=by_odds) for tree in obj.estimators_]
        weights, places = (
            obj.estimator_weights_[: len(members)],
            (tuple(range(count)),) * len(members),
        )
        model = AdaBoostModel(members, weights, name=name, order=names, places=places)
    else:
        raise declined_kind(obj)
    model.fitted, model.read, model.has_names = obj, read, hasattr(obj, "feature_names_in_")
    kinds = {column.kind for member in model.members for column in member.columns}
    model._is_plain = kinds == {"number"} and not model.has_steps
    return model
