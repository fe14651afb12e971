"""The way into the charts: rows whose every value is one that many people share."""

import numpy as np
import pandas as pd

from reportgen.record import rows as names
from reportgen.record.privacy import Floats, Gate
from reportgen.record.review import Review
from reportgen.record.rows import WITHHELD

_SMALLEST_LEAF = ("min_data_in_leaf", "min_samples_leaf")


def blurred_rows(rows: pd.DataFrame, review: Review, gate: Gate) -> pd.DataFrame | None:
    """What charts may draw of `rows.parquet`; None if too few people stand behind it."""
    if not review.attribution:
        return None
    mode, features = review.attribution.mode, [item.name for item in review.evidence]
    outputs = {name: rows[name] for name in rows if name.startswith((names.MODE_GAP, "pair:"))}
    for output in range(len(review.attribution.outputs)):
        parts = [names.shap_column(mode, output, feature) for feature in features]
        parts = [name for name in (*parts, names.rest_column(mode, output)) if name in rows]
        outputs |= {name: rows[name] for name in parts}
        outputs[names.total_column(output)] = rows[parts].sum(axis=1)
    if names.PEOPLE in rows:
        people = rows[names.PEOPLE].to_numpy()
    else:
        people = _people_in_format_1(outputs[names.total_column(0)], review, gate)
    if not gate.allows(people.sum()):
        return None
    columns = {name: _blurred(values, gate, people) for name, values in outputs.items()}
    for name in map(names.value_column, features):
        if name in rows:
            is_number = pd.api.types.is_numeric_dtype(rows[name])
            columns[name] = (_blurred if is_number else _pooled)(rows[name], gate)
    return pd.DataFrame(columns | {names.SIMILARITY_ORDER: rows[names.SIMILARITY_ORDER]})


def _blurred(values: pd.Series, gate: Gate, people: Floats | None = None) -> pd.Series:
    blurred = gate.blurred(values.to_numpy(float), people)
    return values.mask(values.notna(), WITHHELD) if blurred is None else pd.Series(blurred)


def _pooled(labels: pd.Series, gate: Gate) -> pd.Series:
    return labels.where(labels.isin(gate.common(labels)) | labels.isna(), names.RARE_LABEL)


def _people_in_format_1(totals: pd.Series, review: Review, gate: Gate) -> Floats:
    """It does not say how large leaves are, so equal predictions count as one person's."""
    leaves = [review.model.params.get(name) for name in _SMALLEST_LEAF]
    has_large_leaves = any(isinstance(size, int) and gate.allows(size) for size in leaves)
    if review.model.task != "regression" or has_large_leaves:
        return np.ones(len(totals))
    alike = (totals / (totals.abs().max() or 1)).round(9)
    return 1 / alike.map(alike.value_counts()).to_numpy(float)
