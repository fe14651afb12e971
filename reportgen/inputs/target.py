"""The target and the weights: numbers, or labels and the model output that each stands for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.errors import ConfigError, DataError, suggestion
from reportgen.inputs.cells.labels import (
    categorical,
    in_order,
    is_missing,
    is_zero_padded,
    own_labels,
    through_levels,
)
from reportgen.inputs.cells.numbers import MISSING_WORDS, TRUTH_WORDS, numbers_of, read_numbers
from reportgen.inputs.table import Cells, Indices, cells_of, listed, spell
from reportgen.models.base import Model
from reportgen.rows import Floats

_NO_AND_YES = ({"0", "1"}, {"-1", "1"}, {"no", "yes"}, {"n", "y"}, {"false", "true"})
_DECISIVE = 4.0  # standard errors by which predictions must favour another order of classes


@dataclass(frozen=True)
class Classes:
    """The label of each of a model's classes, and what says so."""

    labels: list[str]
    source: Literal["model", "config", "sorted", "predictions"]


def regression_target(cells: Cells, remedy: str = "") -> Floats:
    """The target as numbers, NaN where there is none."""
    target = numbers_of(cells, remedy)
    if (infinite := np.isinf(target)).any():
        raise cells.fault(int(infinite.argmax()), "the target is infinite. Correct or empty it.")
    return target


def sample_weights(cells: Cells) -> Floats:
    weights = numbers_of(cells)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(bad.argmax())
        raise cells.fault(
            row, f"{cells.shown(row)} is not a weight. Give every row a number of 0 or more."
        )
    if not weights.any():
        raise DataError(
            f"{cells.origin.name}, column {cells.name!r}: every weight is 0. Give some rows weight."
        )
    return weights


def offsets(cells: Cells) -> Floats:
    values = numbers_of(cells)
    if (bad := ~np.isfinite(values)).any():
        row = int(bad.argmax())
        raise cells.fault(
            row,
            f"{cells.shown(row)} is not an offset. Give every row a finite number, and leave out "
            "rows with no exposure.",
        )
    return values


def target_labels(cells: Cells, missing_words: Collection[str] = ()) -> pd.Categorical:
    """The target as text labels, in which 1, 1.0 and 1,0 are one."""
    labels = own_labels(cells, missing_words)
    real = [label for label in labels.categories if not is_missing(label)]
    if is_no_and_yes(real):
        labels = labels.set_categories(real)
    numbers = read_numbers(cells)
    if numbers.unread.any() or any(is_zero_padded(x) or x.lower() in TRUTH_WORDS for x in real):
        return labels
    codes, values = pd.factorize(numbers.values, sort=True)
    texts = [spell(value) for value in values.tolist()]
    return categorical(codes, texts, texts)


def labelled(cells: Cells, model: Model, listed_classes: Sequence[Any] = ()) -> pd.Categorical:
    """The target as text labels, spelled as the model or the config spells those it knows."""
    if listed_classes or not _are_indices(model.classes or ()):
        labels = through_levels(cells, listed_classes or model.classes or ())
        texts = [spell(label).strip() for label in labels.categories]
        return categorical(labels.codes.astype(np.intp), texts, list(dict.fromkeys(texts)))
    labels = target_labels(cells)
    if len(labels.categories) > _class_count(model):
        labels = target_labels(cells, MISSING_WORDS)
    return labels


def classes_for(
    model: Model, parts: Sequence[pd.Categorical], source: str, listed_classes: Sequence[Any] = ()
) -> Classes:
    """Which label each class of a classifier has, given the labels of every part of the data."""
    count = _class_count(model)
    if listed_classes:
        if len(set(listed_classes)) != count:
            raise ConfigError(
                f"model.categories lists {len(set(listed_classes))} labels for the target, and "
                f"the model has {count} classes. List one for each, in the model's order."
            )
        return Classes([spell(label).strip() for label in listed_classes], "config")
    seen, stored = seen_labels(parts), [spell(label).strip() for label in model.classes or ()]
    if not seen:
        return Classes(stored or [str(index) for index in range(count)], "model")
    if stored and (set(seen) <= set(stored) or not _are_indices(model.classes or ())):
        return Classes(stored, "model")
    if len(seen) > count:
        # The commonest are the classes, so that the message can point at a stray label.
        counts = pd.concat([pd.Series(part).astype(object) for part in parts]).value_counts()
        if counts.iloc[count:].sum() < counts.iloc[count - 1] / 2:
            return Classes(in_order(counts.index[:count]), "sorted")
    for labels in (seen, *_completions(seen, count)):
        if len(labels) == count:
            return Classes(labels, "sorted")
    raise DataError(
        f"{source}: the model has {count} classes and does not store their labels, and the target "
        f"has {len(seen):,}: {listed(seen)}. Check that this is the model's target. If so, list "
        "its labels in the model's order in model.categories, under the target's name."
    )


def named_by_positive(classes: Classes, asked: str | int | bool | None) -> Classes:
    """Where neither the model nor any row has labels, only "Yes" and its like show their order."""
    if asked is None or classes.labels != ["0", "1"] or spell(asked) in classes.labels:
        return classes
    if pairs := _completions([spell(asked).capitalize()], 2):
        return Classes(pairs[0], "sorted")
    raise ConfigError(
        f"data.positive_class = {asked!r}, and neither the model nor any row has labels to show "
        "which output that is. Name the target, and list its labels in the model's order in "
        "model.categories."
    )


def seen_labels(parts: Sequence[pd.Categorical]) -> list[str]:
    return in_order({x for part in parts for x in part.remove_unused_categories().categories})


def class_indices(cells: Cells, labels: pd.Categorical, classes: list[str]) -> Indices:
    """Each row's class; -1 where it has no label."""
    indices = labels.set_categories(classes).codes.astype(np.intp)
    if (strange := (indices < 0) & (labels.codes >= 0)).any():
        row = int(strange.argmax())
        raise cells.fault(
            row,
            f"{cells.shown(row)} is not one of the model's classes, which are {listed(classes)}."
            f"{suggestion(labels[row], classes)} Correct it, or empty it to leave the row out.",
        )
    return indices


def positive_index(classes: list[str], asked: str | int | bool | None) -> int | None:
    """The class that a binary report explains."""
    if asked is None:
        return 1 if len(classes) == 2 else None
    if len(classes) != 2:
        kind = f"has {len(classes)} classes" if classes else "is a number"
        raise ConfigError(
            f"data.positive_class is for two classes, and the target {kind}. Remove it."
        )
    index = int(through_levels(cells_of([asked], "", "").as_saved(), classes).codes[0])
    if index not in (0, 1):
        raise ConfigError(
            f"data.positive_class = {asked!r} is not a class of the target. "
            f"Choose {classes[0]!r} or {classes[1]!r}."
        )
    return index


def is_no_and_yes(labels: Collection[str]) -> bool:
    """Whether the labels themselves say which of two classes is the positive one."""
    return {label.lower() for label in labels} in _NO_AND_YES


def order_shown_by(probabilities: Floats, target: Indices) -> Indices | None:
    """The output for each class index of `target`, if the predictions leave no doubt.

    Each output's log probability is centred first, so that class weights and base rates have no
    say: only which rows an output is high for.
    """
    from scipy.optimize import linear_sum_assignment

    lift = np.log(probabilities.clip(1e-6))
    lift -= lift.mean(axis=0)
    count = lift.shape[1]
    totals = np.zeros((count, count))
    np.add.at(totals, target, lift)
    order = linear_sum_assignment(totals, maximize=True)[1]
    rivals = np.arange(count)
    if (order == rivals).all():
        rivals = np.roll(rivals, 1)
    rows = np.arange(len(target))
    gain = lift[rows, order[target]] - lift[rows, rivals[target]]
    return order if gain.sum() > _DECISIVE * np.sqrt((gain**2).sum()) else None


def _class_count(model: Model) -> int:
    return max(model.n_outputs, 2)


def _are_indices(classes: Sequence[Any]) -> bool:
    """Classes 0, 1, 2... may be the codes that labels were given before training."""
    return list(classes) == list(range(len(classes)))


def _completions(seen: list[str], count: int) -> list[list[str]]:
    """The classes, if the data lacks some but its labels leave only one way to fill them in."""
    if len(seen) == 1 and count == 2:
        pairs = (["No", "Yes"], ["False", "True"], ["0", "1"])
        return [pair for pair in pairs if seen[0] in pair]
    if not all(label.removeprefix("-").isdecimal() for label in seen):
        return []
    low, high = int(seen[0]), int(seen[-1])
    # Labels 1 and 2 of three could be 0, 1, 2 or 1, 2, 3.
    if low == 0 or high - low + 1 == count:
        filled = [str(low + index) for index in range(count)]
        return [filled] if set(seen) <= set(filled) else []
    return []
