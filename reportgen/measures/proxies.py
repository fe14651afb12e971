"""The gap between two groups' mean outputs, the features that carry it, and what they give away."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.measures.intervals import independent_rows, standard_error
from reportgen.measures.metrics import metric_for
from reportgen.measures.sampling import random_rows
from reportgen.measures.score_intervals import Interval, critical_value, of_mean
from reportgen.measures.splitting import Fold, cut_folds
from reportgen.models.fitting import fit_model
from reportgen.rows import Floats, Rows

MATERIAL_GAP = 0.1  # in standard deviations of the raw output
MATERIAL_PART = 0.2  # of the gap
STRONG_AUC = 0.7
LEADING_PARTS = 10

_TOLD_ROWS = 2000  # of each group
_FOLDS = 3
_MOST_BINS, _BIN_ROWS = 20, 25
_PARAMS = {"n_estimators": 50, "num_leaves": 8, "learning_rate": 0.15, "min_child_samples": 10}


@dataclass(frozen=True)
class SplitGap:
    output: int
    gap: Interval
    parts: Floats  # by column; they add up to the gap
    aucs: dict[int, float | None]  # of the leading columns, each alone
    proxies: list[int]  # the largest part first

    @property
    def order(self) -> list[int]:
        return _widest_first(self.parts)

    def rounded(self, pair: Rows, values: Floats) -> "SplitGap":
        """Each part at the first digit that one row can move. They still add up to the gap."""
        weights = pair.full_weights / np.bincount(pair.target, pair.weights)[pair.target]
        own = values[..., self.output]
        pulls = (np.abs(own - own.mean(axis=0)) * weights[:, None]).max(axis=0)
        digits = [-math.floor(math.log10(pull or 1.0)) for pull in pulls]
        parts = np.array(list(map(round, self.parts.tolist(), digits)))
        low, high = (round(end, digits[pulls.argmax()]) for end in (self.gap.low, self.gap.high))
        gap = self.gap._replace(value=float(parts.sum()), low=low, high=high)
        return replace(self, gap=gap, parts=parts, proxies=self.proxies if gap.value else [])


def paired(group: Rows, reference: Rows) -> Rows:
    """The rows of both, whose target is 1 in the group and 0 in the reference."""
    target = np.repeat([1, 0], [len(group), len(reference)])
    return replace(group.joined(reference), target=target, times=None, offset=None)


def split_gap(pair: Rows, values: Floats, alpha: float, rng: np.random.Generator) -> SplitGap:
    """`values` are the pair's SHAP values. `alpha` holds for all features and outputs at once."""
    sides = [pair.full_weights * (pair.target == side) for side in (1, 0)]
    freedom = min(independent_rows(side, pair.groups) for side in sides) - 1
    totals = values.sum(axis=1)
    gaps = [_difference(pair, totals[:, output]) for output in range(totals.shape[1])]
    output = int(np.argmax([abs(gap) for gap, _ in gaps]))
    parts, errors = np.transpose([_difference(pair, column) for column in values[..., output].T])
    gap, order = float(parts.sum()), _widest_first(parts)

    sample, folds = _folded(pair, rng)
    aucs = {c: _out_of_fold(sample, folds, _by_rates(sample, c)) for c in order[:LEADING_PARTS]}
    critical = critical_value(freedom, 1 - alpha / values[0].size)
    is_material = freedom >= 1 and abs(gap) > MATERIAL_GAP * _spread(pair, totals[:, output])
    proxies = [
        column
        for column, auc in aucs.items()
        if is_material
        and parts[column] / gap >= MATERIAL_PART
        and abs(parts[column]) > critical * errors[column]
        and (auc or 0) >= STRONG_AUC
    ]
    return SplitGap(output, of_mean(gap, gaps[output][1], freedom), parts, aucs, proxies)


def told_apart(pair: Rows, without: Sequence[int], rng: np.random.Generator) -> float | None:
    """The out-of-fold AUC with which a small boosted model tells the group from the reference."""
    sample, folds = _folded(pair.without(without), rng)
    if sample.frame.columns.empty:
        return None
    # Plain names and labels, whatever the reviewed model's library let the user give it.
    columns = {f"x{at}": _plain(column) for at, (_, column) in enumerate(sample.frame.items())}
    sample = replace(sample, frame=pd.DataFrame(columns))

    def chances(fold: Fold) -> Floats:
        learned = replace(sample.take(fold.learned), weights=None)
        model = fit_model("lightgbm", "binary", learned, params=_PARAMS, seed=0)
        return model.predict(sample.frame.iloc[fold.scored])[:, 1]

    return _out_of_fold(sample, folds, chances)


def _widest_first(parts: Floats) -> list[int]:
    return np.argsort(-parts if parts.sum() >= 0 else parts, kind="stable").tolist()


def _difference(pair: Rows, values: Floats) -> tuple[float, float]:
    """The group's mean less the reference's, and its standard error."""
    difference, influence = 0.0, np.zeros(len(pair))
    for side, sign in ((1, 1.0), (0, -1.0)):
        weights = pair.full_weights * (pair.target == side)
        mean = float(np.average(values, weights=weights))
        difference += sign * mean
        influence += sign * (values - mean) * weights / weights.mean()
    return difference, standard_error(influence, pair.groups)


def _spread(pair: Rows, values: Floats) -> float:
    return float(np.sqrt(np.cov(values, aweights=pair.weights, ddof=0)))


def _folded(pair: Rows, rng: np.random.Generator) -> tuple[Rows, list[Fold]]:
    order = random_rows(pair, None, rng)
    drawn = [order[pair.target[order] == side][:_TOLD_ROWS] for side in (1, 0)]
    sample = pair.take(np.sort(np.concatenate(drawn)))
    is_grouped = pair.groups is not None
    folds = cut_folds(sample, "grouped" if is_grouped else "stratified", _FOLDS, rng, classes=2)
    return sample, [fold for fold in folds if np.ptp(sample.target[fold.scored])]


def _out_of_fold(
    sample: Rows, folds: list[Fold], chances: Callable[[Fold], Floats]
) -> float | None:
    auc, areas = metric_for("binary", "auc"), []
    for fold in folds:
        chance = chances(fold)
        weights = None if sample.weights is None else sample.weights[fold.scored]
        both = np.column_stack([1 - chance, chance])
        areas.append(auc.score(sample.target[fold.scored], both, weights))
    return float(np.mean(areas)) if areas else None


def _by_rates(sample: Rows, column: int) -> Callable[[Fold], Floats]:
    """The group's part of each label or bin, which sees a U shape where a correlation does not."""
    values = sample.frame.iloc[:, column]
    most = int(np.clip(np.bincount(sample.target).min() // _BIN_ROWS, 4, _MOST_BINS))
    if pd.api.types.is_float_dtype(values) and values.nunique() > _MOST_BINS:
        values = np.ceil(values.rank(pct=True) * most)  # type: ignore[assignment]
    bins = pd.factorize(values, use_na_sentinel=False)[0]

    def chances(fold: Fold) -> Floats:
        learned, target = bins[fold.learned], sample.target[fold.learned]
        hits, rows = (np.bincount(learned, each, bins.max() + 1) for each in (target, None))
        return ((hits + target.mean()) / (rows + 1))[bins[fold.scored]]

    return chances


def _plain(column: pd.Series) -> pd.Series:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column
    return column.cat.rename_categories(list(range(len(column.cat.categories))))
