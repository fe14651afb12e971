"""The per-row values that the point charts need; `record.rows` names their columns."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage

from reportgen.record import rows as names
from reportgen.record.privacy import Gate
from reportgen.rows import Floats, Indices
from reportgen.studies.review.analyses.attribution import Explained
from reportgen.studies.review.analyses.effects import PairValues
from reportgen.studies.review.profile import Profile
from reportgen.studies.review.subject import Subject


def chart_rows(
    subject: Subject,
    explained: Explained | None,
    leading: list[int],
    paired: PairValues | None,
    people: Floats,
    gate: Gate,
) -> pd.DataFrame:
    if explained is None:
        return pd.DataFrame({names.POSITION: np.empty(0, dtype=np.int64)})
    count = min(len(explained.sample), names.CHART_ROWS)
    columns = {
        names.POSITION: explained.sample.places[:count],
        names.SIMILARITY_ORDER: similarity_order(explained.values()[:count, leading]),
        names.PEOPLE: people[:count],
    }
    if len(explained.modes) > 1:
        columns[names.MODE_GAP] = explained.row_gaps[:count]
    for column in leading:
        cells = explained.sample.frame.iloc[:count, column].reset_index(drop=True)
        profile = Profile.of(subject.held_out, subject.model.columns[column], gate)
        columns[names.value_column(subject.features[column])] = profile.pooled(cells)
    for mode in explained.modes:
        values = explained.values(mode)[:count]
        rest = np.delete(values, leading, axis=1).sum(axis=1)
        for output in range(values.shape[2]):
            columns[names.rest_column(mode, output)] = rest[:, output]
            for column in leading:
                name = names.shap_column(mode, output, subject.features[column])
                columns[name] = values[:, column, output]
    for index, values in enumerate(paired.pair_values if paired else []):
        columns[names.pair_column(index)] = pd.Series(values).reindex(range(count))
    return pd.DataFrame(columns).sort_values(names.POSITION, ignore_index=True)


def similarity_order(values: Floats) -> Indices:
    """Each row's place among the leaves of Ward's clustering of (rows, features, outputs).

    At each join the side with the higher first output goes left, so the picture has a slope.
    """
    count = len(values)
    if count < 2:
        return np.arange(count)
    joins = linkage(values.reshape(count, -1), method="ward")
    totals, sizes = values[:, :, 0].sum(axis=1).tolist(), [1] * count
    for join in joins:
        left, right = int(join[0]), int(join[1])
        if totals[left] / sizes[left] < totals[right] / sizes[right]:
            join[:2] = right, left
        totals.append(totals[left] + totals[right])
        sizes.append(sizes[left] + sizes[right])
    return np.argsort(leaves_list(joins))
