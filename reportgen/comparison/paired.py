"""An old model against a new one, row by row, from the `rows.parquet` of both."""

import numpy as np
import pandas as pd

from reportgen.comparison.footing import Footing
from reportgen.measures.intervals import degrees_of_freedom, standard_error
from reportgen.measures.metrics import Metric, metrics_for, variance_of
from reportgen.measures.score_intervals import of_mean
from reportgen.output.loading import load_rows
from reportgen.record import predictions as kept
from reportgen.record.changes import Paired, ScoreChange
from reportgen.record.privacy import Gate, rounded
from reportgen.record.rows import POSITION, shap_column
from reportgen.record.schema import Bundle
from reportgen.rows import Floats, Rows
from reportgen.terms import Mode

MATERIAL_CHANCE = 0.05
MATERIAL_SPREAD = 0.2  # of a regression, in standard deviations of the earlier predictions
_DIGITS = 3


def pair_models(footing: Footing) -> tuple[Paired | None, dict[str, ScoreChange]]:
    """With the paired difference of each score, by metric. Nothing, if the rows are not at hand."""
    reviews = footing.reviews
    # A review without mean predictions has too few people behind them.
    if not footing.same_outputs or not all(r.snapshot and r.snapshot.predicted for r in reviews):
        return None, {}
    old, new = (kept.attached(load_rows(record)) for record in (footing.old, footing.new))
    if old is None or new is None or not _are_of_the_same_rows(old, new):
        return None, {}
    rows, gate = _rows(new), Gate(max(map(_minimum, (footing.old, footing.new))))
    before, after = _predictions(old), _predictions(new)
    scores = [{score.metric: score.held_out for score in review.scores} for review in reviews]
    changes: dict[str, ScoreChange] = {}
    for metric in metrics_for(reviews[1].model.task):
        if all(metric.name in side for side in scores) and rows.varies:
            change = paired_difference(metric, rows, before, after)
            change.old, change.new = (side[metric.name] for side in scores)
            changes[metric.name] = change
    material, part = _moved(rows, before, after, gate)
    mode, explained, contributions = _contributions(footing, gate)
    paired = Paired(
        rows=len(rows),
        material=material,
        moved=part,
        mode=mode,
        explained_rows=explained,
        contributions=contributions,
    )
    return paired, changes


def paired_difference(metric: Metric, rows: Rows, old: Floats, new: Floats) -> ScoreChange:
    """The delta method on each row's two terms, which for AUC is DeLong's test."""
    was, now = (metric.score(rows.target, side, rows.weights) for side in (old, new))
    first, second = (metric.influence(rows.target, side, rows.weights) for side in (old, new))
    error = standard_error(second - first, rows.groups)
    found = of_mean(now - was, error, degrees_of_freedom(metric.name, rows))
    return ScoreChange(
        metric=metric.name,
        old=was,
        new=now,
        difference=found.value,
        low=found.low,
        high=found.high,
        is_paired=True,
        beyond_chance=found.low > 0 or found.high < 0,
    )


def _are_of_the_same_rows(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    columns = [c for c in (kept.POSITION, kept.TARGET, kept.WEIGHT) if c in old or c in new]
    was, now = old.attrs[kept.DIGESTS], new.attrs[kept.DIGESTS]
    # Two libraries may read a column in other types, so one that agrees has to do.
    return old.reindex(columns=columns).equals(new.reindex(columns=columns)) and any(
        was[feature] == now[feature] for feature in was.keys() & now.keys()
    )


def _rows(table: pd.DataFrame) -> Rows:
    target, weights, groups = (
        table[name].to_numpy() if name in table else None
        for name in (kept.TARGET, kept.WEIGHT, kept.GROUP)
    )
    return Rows(
        table[[]], np.full(len(table), np.nan) if target is None else target, weights, groups=groups
    )


def _predictions(table: pd.DataFrame) -> Floats:
    found = table.filter(like=kept.PREDICTION).to_numpy(float)
    return found[:, 0] if found.shape[1] == 1 else found


def _minimum(record: Bundle) -> int:
    return next(int(str(s.used)) for s in record.settings if s.key == "privacy.min_level_rows")


def _moved(rows: Rows, old: Floats, new: Floats, gate: Gate) -> tuple[float, float | None]:
    """What counts as material, and the part of the rows whose prediction moved further."""
    weights, material = gate.tempered(rows.weights), MATERIAL_CHANCE
    if old.ndim == 1:
        material = rounded(MATERIAL_SPREAD * variance_of(old, weights) ** 0.5, 1)
    has_moved = np.abs(new - old).reshape(len(rows), -1).max(axis=1) > material
    count = int(has_moved[rows.counted].sum())
    if count and not gate.allows(count):
        return material, None
    if not gate.allows(len(rows.counted) - count):
        return material, 1.0
    return material, round(float(np.average(has_moved, weights=weights)), _DIGITS)


def _contributions(footing: Footing, gate: Gate) -> tuple[Mode | None, int, dict[str, float]]:
    """Over the rows that both explained. A feature that a model lacks contributes 0 in it."""
    reviews, made = footing.reviews, footing.reviews[1].attribution
    if not made or reviews[0].model.unit != reviews[1].model.unit:
        return None, 0, {}
    tables = [r.rows.set_index(POSITION) for r in (footing.old, footing.new) if r.rows is not None]
    common = tables[0].index.intersection(tables[1].index)
    if not gate.allows(len(common)):
        return None, 0, {}
    tables = [table.loc[common] for table in tables]
    features = [[column.feature for column in review.data.columns] for review in reviews]
    changes = {}
    for feature in dict.fromkeys([*features[1], *features[0]]):
        names = [shap_column(made.mode, output, feature) for output in range(len(made.outputs))]
        sides = zip(tables, features, strict=True)
        if all(names[0] in table or feature not in own for table, own in sides):
            was, now = (t.reindex(columns=names, fill_value=0.0).to_numpy() for t in tables)
            changes[feature] = rounded(float(np.abs(now - was).sum(axis=1).mean()), _DIGITS)
    ordered = sorted(changes.items(), key=lambda item: -item[1])
    return made.mode, len(common), {feature: size for feature, size in ordered if size}
