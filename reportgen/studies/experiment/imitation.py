"""A formula that imitates a model: on its leading features, and as hard to predict as its target.

The report prints the formula, so each of its labels and numbers passes the privacy gate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import floor, log10

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge

from reportgen.errors import DataError
from reportgen.inputs.align import align
from reportgen.measures.metrics import metric_for
from reportgen.measures.permutation import shuffle_losses
from reportgen.measures.predictions import predicted
from reportgen.measures.sampling import generator, random_rows
from reportgen.measures.shap import explain, importance
from reportgen.models.fitting import fit_model
from reportgen.record.privacy import Gate, rounded
from reportgen.rows import Floats, Rows
from reportgen.studies.experiment.binding import Binding
from reportgen.studies.experiment.formula import parse_formula, quoted
from reportgen.studies.experiment.learner import Learner
from reportgen.studies.experiment.planting import target_of
from reportgen.studies.experiment.settings import ROWS
from reportgen.studies.review.subject import Subject
from reportgen.terms import Task

LEADING = 5
_RANKED_ROWS = 500
_FITTED_ROWS = 20_000
_LABELS = 3  # of one column
_LEAST_PART = 0.01  # of the rows, on either side of a term
_LEAST_EFFECT = 0.1  # of the largest term's
_SAME = 0.999
_DIGITS = 2
_HELD_OUT = 0.3
# No formula can be told from noise below these scores, or have any noise above them.
_SCORES = {"regression": (0.02, 0.99), "binary": (0.55, 0.99)}


@dataclass(frozen=True)
class Imitation:
    intercept: float
    terms: dict[str, float]  # each with its coefficient
    noise: float | None  # None where the formula is a log-odds
    signal: Floats  # its value in each row

    @property
    def lines(self) -> list[str]:
        terms = (f"{'+-'[c < 0]} {abs(c):.12g} * {term}" for term, c in self.terms.items())
        return [f"{self.intercept:.12g}", *terms]


def planted_task(subject: Subject) -> Task:
    return "regression" if subject.model.task == "regression" else "binary"


def outcome_of(subject: Subject, rows: Rows) -> Floats:
    """The target, or whether a row has the class that the experiment stands for."""
    is_number = subject.model.task == "regression"
    return rows.target if is_number else (rows.target == _class_of(subject)).astype(np.intp)


def model_score(subject: Subject) -> float:
    """Held-out R², or the AUC of that one class."""
    rows, task = subject.held_out, planted_task(subject)
    predictions = subject.model.predict(rows.frame)
    if task == "binary":
        predictions = _both_classes(predictions[:, _class_of(subject)])
    return metric_for(task, None).score(outcome_of(subject, rows), predictions, rows.weights)


def by_importance(subject: Subject) -> list[int]:
    model, rows = subject.model, subject.held_out.thinned(_RANKED_ROWS)
    if model.has("forest"):
        background = subject.known.thinned(_RANKED_ROWS // 5).frame
        sizes = importance(explain(model, rows.frame, "interventional", background).values, None)
    else:
        metric = metric_for(model.task, None if model.task == "regression" else "log_loss")
        sizes = shuffle_losses(model, rows, metric, repeats=2, seed=0).losses.mean(axis=1)
    return np.argsort(-sizes, kind="stable").tolist()


def imitate(
    rows: Rows, order: Sequence[str], task: Task, learner: Learner, score: float, gate: Gate
) -> Imitation:
    """`rows` hold the real target. A model that `learner` fits to the result gets about `score`."""
    rows = rows.take(random_rows(rows, _FITTED_ROWS, generator(0, "imitated")))
    if task == "binary" and not gate.allows(np.bincount(rows.target, minlength=2).min()):
        raise DataError(
            f"One class has fewer than {gate.minimum} rows, too few to base a formula on. "
            "Give more rows with --train."
        )
    terms = _fitted_terms(rows, order, task, gate)
    first = _matched(terms, rows, task, score, gate)
    return _matched(terms, rows, task, score + _shortfall(first, rows, task, learner), gate)


def _class_of(subject: Subject) -> int:
    """The positive class, or the commonest of several."""
    commonest = int(np.bincount(subject.known.target).argmax())
    return commonest if subject.positive is None else subject.positive


def _both_classes(probability: Floats) -> Floats:
    return np.column_stack([1 - probability, probability])


def _fitted_terms(
    rows: Rows, order: Sequence[str], task: Task, gate: Gate
) -> dict[str, tuple[float, Floats]]:
    """Each term's coefficient in a regression of the real target, and its values."""
    blurred = gate.blurred(rows.target) if task == "regression" else None
    target = rows.target if blurred is None else blurred
    by_column = (_terms_of(rows.frame[name], target, gate) for name in order)
    leading = (terms for _, terms in zip(range(LEADING), filter(None, by_column), strict=False))
    values: dict[str, Floats] = {}
    for term, column in (pair for terms in leading for pair in terms.items()):
        # No method could divide an effect between two terms that are the same in every row.
        if all(abs(np.corrcoef(column, other)[0, 1]) < _SAME for other in values.values()):
            values[term] = column
    if not values or not np.ptp(target):
        raise DataError(
            f"The target, or every column, varies in fewer than {gate.minimum} rows, too few to "
            "base a formula on. Give more rows with --train."
        )
    matrix = np.column_stack(list(values.values()))
    spreads = matrix.std(axis=0)
    regression = Ridge() if task == "regression" else LogisticRegression()
    effects = regression.fit((matrix - matrix.mean(axis=0)) / spreads, target).coef_.ravel()
    return {
        term: (effect / spread, values[term])
        for term, effect, spread in zip(values, effects, spreads, strict=True)
        if abs(effect) >= _LEAST_EFFECT * np.abs(effects).max()
    }


def _terms_of(column: pd.Series, target: Floats, gate: Gate) -> dict[str, Floats]:
    """Those that set enough rows apart. Of many labels, the ones that say most of the target."""
    binding = Binding(column.to_frame(), {column.name: column.name}, {}, gate)
    least, terms = max(gate.minimum, _LEAST_PART * len(column)), {}
    for term in _candidates(column, gate, least):
        values = binding.values(binding.bound(parse_formula(term, on_data=True)))
        if len(values) - np.unique(values, return_counts=True)[1].max() >= least:
            terms[term] = values
    if column.dtype != "category":
        return terms
    telling = sorted(terms, key=lambda term: -abs(np.cov(terms[term], target)[0, 1]))[:_LABELS]
    if sum(terms[term].sum() for term in telling) > len(column) - least:
        telling = telling[:-1]  # the last label is what the others leave
    return {term: terms[term] for term in telling}


def _candidates(column: pd.Series, gate: Gate, least: float) -> Iterator[str]:
    name = quoted(str(column.name))
    if column.dtype == "category":
        common = Gate(int(least)).common(column)
        yield from (f"({name} == {label!r})" for label in common)
    elif knots := gate.quantiles(column.to_numpy(), (0.05, 0.5, 0.95)):
        # Flat beyond the outer knots, so that no outlier dominates the target.
        low, middle, high = (f"{knot:.12g}" for knot in knots)
        yield f"({name} < {middle})" if low == middle else f"clip({name}, {low}, {middle})"
        yield f"({name} > {middle})" if high == middle else f"clip({name}, {middle}, {high})"
    yield f"missing({name})"


def _matched(
    terms: dict[str, tuple[float, Floats]], rows: Rows, task: Task, score: float, gate: Gate
) -> Imitation:
    """The terms, with so much noise that the formula itself would get `score`."""
    score = float(np.clip(score, *_SCORES[task]))
    shape = sum(coefficient * values for coefficient, values in terms.values())
    rate = float(rows.target.mean())
    scale = 1.0 if task == "regression" else _scale_for_auc(np.asarray(shape), rate, score)
    written = {term: rounded(scale * c, _DIGITS) for term, (c, _) in terms.items()}
    signal = np.asarray(sum(written[term] * values for term, (_, values) in terms.items()))
    found = Imitation(0.0, written, None, signal)
    if task == "regression":
        intercept = (gate.mean(rows.target) or 0.0) - signal.mean()
        found = replace(found, noise=rounded(signal.std() * (1 / score - 1) ** 0.5, _DIGITS))
    else:
        intercept = _intercept(signal, rate)
    intercept = round(float(intercept), 1 - floor(log10(signal.std())))
    return replace(found, intercept=intercept, signal=signal + intercept)


def _intercept(log_odds: Floats, rate: float) -> float:
    ends = (-log_odds.max() - 40, -log_odds.min() + 40)
    return float(brentq(lambda shift: expit(log_odds + shift).mean() - rate, *ends))


def _scale_for_auc(shape: Floats, rate: float, auc: float) -> float:
    """Each row counts as both classes, weighted by their chances, so nothing is drawn."""
    classes, ranked = np.repeat([0, 1], len(shape)), _both_classes(np.tile(shape, 2))

    def excess(scale: float) -> float:
        chances = expit(scale * shape + _intercept(scale * shape, rate))
        weights = np.concatenate([1 - chances, chances])
        return metric_for("binary", "auc").score(classes, ranked, weights) - auc

    most = 20 / shape.std()  # a few labels may not be able to rank rows that well
    return float(most if excess(most) <= 0 else brentq(excess, 0, most, rtol=1e-3))


def _shortfall(imitation: Imitation, rows: Rows, task: Task, learner: Learner) -> float:
    """How much worse than the formula a fitted model scores, in one trial."""
    target = target_of(imitation.signal, generator(0, "pilot"), imitation.noise)
    count = min(len(rows), ROWS)
    planted = Rows(rows.frame, target if task == "regression" else target.astype(np.intp))
    scored = slice(round(_HELD_OUT * count))
    held_out, training = planted.take(scored), planted.take(slice(scored.stop, count))
    if not (held_out.varies and training.varies):
        return 0.0
    model = fit_model(learner.library, task, training, params=learner.params, seed=0)
    metric, best = metric_for(task, None), imitation.signal[scored]
    fitted = predicted(model, replace(held_out, frame=align(held_out.frame, model))).score(metric)
    return (
        metric.score(held_out.target, best if task == "regression" else _both_classes(best))
        - fitted
    )
