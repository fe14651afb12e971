"""Fold models, whose predictions are averaged: a list of them, or LightGBM's CVBooster."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ModelError
from reportgen.models.averages.model import AverageModel
from reportgen.models.base import Model
from reportgen.models.lightgbm import model as lightgbm_model
from reportgen.models.options import Supplement
from reportgen.models.own_predictions import own_output
from reportgen.models.trees import require
from reportgen.rows import Floats, Indices, Rows


@dataclass(frozen=True)
class _ForEach:
    """The same rows for each member, in the forms that its own `predict` may take."""

    forms: list[list[Any]]


class FoldsModel(AverageModel):
    def as_given(self, frame: pd.DataFrame) -> list[Any]:
        return [_ForEach([member.as_given(rows) for member, rows in self.member_rows(frame)])]

    def _samples(self, sample: Rows, seed: int | None) -> Iterator[Rows]:
        """Members of one kind each leave a fold out. The only one of a kind gets all rows."""
        kinds = [(m.package, m.estimator, frozenset(own)) for m, own in self._placed]
        turns = _turns(sample, seed, by_class=self.task != "regression")
        for at, kind in enumerate(kinds):
            count = kinds.count(kind)
            yield self._part_of(sample, np.flatnonzero(turns % count != kinds[:at].count(kind)))


def _turns(sample: Rows, seed: int | None, *, by_class: bool) -> Indices:
    """The order in which rows are dealt to the folds: whole groups, or one class after another."""
    random = np.random.default_rng(seed or 0)
    if sample.groups is not None:
        codes, groups = pd.factorize(sample.groups)
        return random.permutation(len(groups))[codes]
    order = random.permutation(len(sample))
    if by_class:
        order = order[np.argsort(sample.target[order], kind="stable")]
    return np.argsort(order)


def averaged(members: Sequence[Model], options: Supplement, name: str = "Average") -> Model:
    if not members:
        raise ModelError("The list of models is empty. Give at least one trained model.")
    if len(members) == 1:
        return members[0]
    _require_same_classes(members)
    model = FoldsModel(members, name=name)
    _require_own_labels(model, options)
    if all(member.original is not None for member in members):
        model.original = SimpleNamespace(predict=partial(_own_mean, members))
    return model


def _require_same_classes(members: Sequence[Model]) -> None:
    found = list(dict.fromkeys(member.classes for member in members if member.classes))
    if len(found) > 1:
        raise ModelError(
            f"One of the models has the classes {list(found[0])[:6]}, and another "
            f"{list(found[1])[:6]}. Give models that were trained on the same classes."
        )


def _require_own_labels(model: AverageModel, options: Supplement) -> None:
    """The order in which one model counts its labels says nothing of another's."""
    stored = {column.name for column in model.columns if column.levels} - options.hints.keys()
    for member in (member for member in model.members if member.package == "xgboost"):
        for column in member.columns:
            if column.name in stored and column.kind == "category" and not column.levels:
                raise ModelError(
                    f"An XGBoost model among them does not store the labels of {column.name!r}. "
                    "List them in its order in model.categories."
                )


def _own_mean(members: Sequence[Model], rows: Any) -> Floats:
    """The mean of what the user's own objects predict."""
    if isinstance(rows, _ForEach):
        forms = rows.forms
    else:
        forms = [[_own_columns(member, rows)] for member in members]
    return np.mean([_own(member, own) for member, own in zip(members, forms, strict=True)], axis=0)


def _own_columns(member: Model, rows: Any) -> Any:
    if not isinstance(rows, pd.DataFrame) or member.has_steps or not member.has_names:
        return rows
    named = {str(name).replace(" ", "_"): name for name in rows}
    return rows[[named[column.name.replace(" ", "_")] for column in member.columns]]


def _own(member: Model, forms: Sequence[Any]) -> Floats:
    """For the first form that it takes. A bare booster gives only the second of two classes."""
    try:
        output = own_output(member, forms[0])
    except Exception:  # A library refuses rows in more ways than can be listed.
        if len(forms) == 1:
            raise
        return _own(member, forms[1:])
    if member.objective == "multi:softmax" and not hasattr(member.original, "predict_proba"):
        return member.link(output)
    is_one_of_two = member.task == "binary" and output.shape[1] == 1
    return np.hstack([1 - output, output]) if is_one_of_two else output


def from_bytes(content: bytes, options: Supplement) -> Model:
    """What `CVBooster.save_model` writes. As when LightGBM loads it, every tree in it counts."""
    texts = json.loads(content)["boosters"]
    require(texts and all(isinstance(text, str) for text in texts), "it holds no boosters")
    members = [lightgbm_model.from_bytes(text.encode(), options) for text in texts]
    return averaged(members, options, "CVBooster")
