"""Which code each label has, where the model leaves it open: settled by evidence, or refused."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.errors import ConfigError, DataError
from reportgen.inputs.table import listed, spell
from reportgen.models.base import Column, Model
from reportgen.models.codes import codes_of, with_codes, with_column
from reportgen.rows import Floats, Rows

Codes = tuple[int, ...]

_DECISIVE = 3.0  # standard errors by which the rows must favour another coding
_ROWS, _PREDICTIONS = 5000, 400_000  # at most, for one column


def settled(model: Model, submitted: Model, rows: Rows) -> Model:
    """The completed `model`, with the first code that its trees and the `rows` bear out.

    `submitted` is the model as it was read.
    """
    for index in model.listed_columns:
        count = len(model.columns[index].levels)
        model = _best_of(model, index, [tuple(range(count)), tuple(range(1, count + 1))], rows)
    for index in _unlabelled(submitted):
        model = _best_of(model, index, _usual_codings(model.columns[index].levels), rows)
    return model


def require_settled(model: Model, submitted: Model, rows: Rows) -> None:
    """Stop if the rows contradict an order of labels that was taken from the data."""
    for index in _unlabelled(submitted) if rows.has_target else ():
        column = model.columns[index]
        agrees = model.covers_agree(rows, index)
        # Labels that are equally common could be exchanged with no change in the covers.
        if agrees and rows.frame.iloc[:, index].value_counts().is_unique:
            continue
        if agrees is False or _another_order_fits(model, index, rows):
            raise DataError(
                f"The model does not store the labels of {column.name!r}, and the rows show that "
                f"it was not trained with the order {listed(column.levels)}. {_remedy(column)}"
            )


def _unlabelled(submitted: Model) -> list[int]:
    """The columns that have their labels from the data. CatBoost gives labels no order."""
    columns = () if submitted.package == "catboost" else submitted.columns
    return [i for i, c in enumerate(columns) if c.kind == "category" and not c.levels]


def _usual_codings(levels: Sequence[Any]) -> list[Codes]:
    """As pandas counts; whole numbers as their own codes, or sorted as text; as R counts."""
    count = len(levels)
    codings = [tuple(range(count))]
    if all(spell(level).isdecimal() for level in levels):
        texts = [spell(level) for level in levels]
        codings += [tuple(map(int, texts)), tuple(np.argsort(np.argsort(texts)).tolist())]
    return list(dict.fromkeys([*codings, tuple(range(1, count + 1))]))


def _best_of(model: Model, index: int, codings: list[Codes], rows: Rows) -> Model:
    """The first coding that the trees allow, unless the rows leave no doubt about a later one."""
    column, (has_zero, highest) = model.columns[index], model.trained_codes(index)
    allowed = [c for c in codings if max(c, default=0) >= highest and (0 in c or not has_zero)]
    if not allowed:
        raise ConfigError(
            f"The model was trained with codes up to {highest} for {column.name!r}, which the "
            f"{len(column.levels)} labels {listed(column.levels)} do not fit. {_remedy(column)}"
        )
    best, *rivals = models = [_with_coding(model, index, codes) for codes in allowed]
    if not rivals or not rows.has_target:
        return best
    counted = [found for found in models if found.covers_agree(rows, index)]
    best, *rivals = counted or models
    few = _thinned(rows, _ROWS)
    for rival in rivals:
        if _fits_better(_predicted(rival, few), _predicted(best, few), _truth(model, few)):
            best = rival
    return best


def _with_coding(model: Model, index: int, codes: Codes) -> Model:
    return with_column(model, index, with_codes(model.columns[index], codes))


def _another_order_fits(model: Model, index: int, rows: Rows) -> bool:
    """Each half of the rows finds the order that suits it best, and the other half judges it."""
    from scipy.optimize import linear_sum_assignment

    column = model.columns[index]
    codes = np.array(codes_of(column))
    # The codes that no label has may belong to labels that the rows lack.
    spare = np.setdiff1d(np.arange(model.trained_codes(index)[1] + 1), codes)[: len(codes)]
    codes = np.append(codes, spare).astype(np.intp)
    rows = _thinned(rows, min(_ROWS, _PREDICTIONS // max(len(codes), 1)))
    label = rows.frame.iloc[:, index].array.codes
    rows = _taken(rows, np.flatnonzero((label >= 0) & (label < len(column.levels))))
    label, truth = rows.frame.iloc[:, index].array.codes, _truth(model, rows)
    if len(label) < 2:
        return False
    as_code = (_with_coding(model, index, (code,) * len(column.levels)) for code in codes.tolist())
    predicted = np.stack([_predicted(found, rows) for found in as_code], axis=1)
    each = np.arange(len(label))
    assumed, rival = predicted[each, label], np.empty_like(truth)
    # A model that predicts too high or too timidly would favour another order for that alone.
    slope = max(_slope(assumed, truth), 1)
    centred = truth - (truth - slope * assumed).mean(axis=0)
    losses = ((centred[:, None] - slope * predicted) ** 2).sum(axis=2)
    is_first = np.random.default_rng(0).random(len(label)) < 0.5
    for half in is_first, ~is_first:
        totals = np.zeros((len(column.levels), len(codes)))
        np.add.at(totals, label[half], losses[half])
        order = linear_sum_assignment(totals)[1]
        rival[~half] = predicted[each, order[label]][~half]
    return _fits_better(rival, assumed, truth)


def _fits_better(rival: Floats, assumed: Floats, truth: Floats) -> bool:
    gain = _losses(assumed, truth) - _losses(rival, truth)
    return bool(gain.sum() > _DECISIVE * np.sqrt((gain**2).sum()))


def _losses(predicted: Floats, truth: Floats) -> Floats:
    """Squared errors once predictions are shifted and stretched, so that bias has no say."""
    errors = truth - max(_slope(predicted, truth), 0) * predicted
    return ((errors - errors.mean(axis=0)) ** 2).sum(axis=1)


def _slope(predicted: Floats, truth: Floats) -> float:
    centred = predicted - predicted.mean(axis=0)
    return float((centred * truth).sum() / ((centred**2).sum() or 1))


def _predicted(model: Model, rows: Rows) -> Floats:
    return model.predict(rows.frame).reshape(len(rows.frame), -1)


def _truth(model: Model, rows: Rows) -> Floats:
    if model.task == "regression":
        return rows.target[:, None].astype(np.float64)
    return np.eye(max(model.n_outputs, 2))[rows.target]


def _thinned(rows: Rows, most: int) -> Rows:
    return _taken(rows, np.random.default_rng(0).permutation(len(rows.target))[:most])


def _taken(rows: Rows, chosen: Any) -> Rows:
    return Rows(rows.frame.iloc[chosen], rows.target[chosen])


def _remedy(column: Column) -> str:
    first = spell(column.levels[0]) if column.levels else "low"
    return (
        f"Give each label's code in model.categories, as in "
        f'"{column.name}" = {{ "{first}" = 1, ... }}.'
    )
