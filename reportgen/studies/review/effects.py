"""How the leading features act: alone, and in pairs."""

from dataclasses import dataclass

import numpy as np

from reportgen.measures.attribution import explain_pairs
from reportgen.measures.weighted import mean_size, rank_correlation
from reportgen.models.base import Floats
from reportgen.record.review import Dependence, Interactions, Pair
from reportgen.studies.review.context import Context
from reportgen.studies.review.explained import LEADING_MODE, Explained
from reportgen.studies.review.sampling import weights_at

_PAIRS = 10
# Below this part of the whole matrix, an interaction is rounding error.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Paired:
    summary: Interactions
    pair_values: list[Floats]  # of each pair, for the first rows of the explained sample
    partners: dict[str, str]


def pair_up(context: Context, explained: Explained, leading: list[int]) -> Paired:
    """Raises UnsupportedModelError if the model has no forest."""
    settings = context.config.shap
    count = settings.interaction_rows
    if "interaction_rows" not in settings.model_fields_set:
        count = context.workload.interaction_rows(len(leading), count)
    frame = explained.sample.frame.iloc[:count]
    values = explain_pairs(
        context.model,
        frame,
        LEADING_MODE,
        explained.background.frame,
        leading,
        threads=context.runner.jobs,
    ).values
    values = context.view.of(values)
    sizes = mean_size(values, weights_at(explained.sample, slice(count)))
    matrix, names = sizes.sum(axis=2), [context.features[column] for column in leading]
    upper = np.triu(matrix, k=1) * (matrix > _NEGLIGIBLE * matrix.sum())
    strongest = [
        (first, second, int(sizes[first, second].argmax()))
        for first, second in zip(
            *np.divmod(np.argsort(-upper, axis=None, kind="stable")[:_PAIRS], len(names)),
            strict=True,
        )
        if upper[first, second]
    ]
    summary = Interactions(
        mode=LEADING_MODE,
        rows=len(frame),
        features=names,
        matrix=matrix.tolist(),
        share=2 * upper.sum() / (matrix.sum() or 1.0),
        pairs=[
            Pair(first=names[i], second=names[j], output=output, value=2 * upper[i, j])
            for i, j, output in strongest
        ],
    )
    partners = {
        name: names[row.argmax()]
        for name, row in zip(names, upper + upper.T, strict=True)
        if row.any()
    }
    return Paired(summary, [2 * values[:, i, j, output] for i, j, output in strongest], partners)


def dependence(
    context: Context, explained: Explained, leading: list[int], paired: Paired | None
) -> list[Dependence]:
    listed = []
    for column in leading:
        feature, output = (
            context.features[column],
            int(explained.sizes[LEADING_MODE][column].argmax()),
        )
        listed.append(
            Dependence(
                feature=feature,
                output=output,
                partner=paired.partners.get(feature) if paired else None,
                trend=_trend(context, explained, column, output),
            )
        )
    return listed


def _trend(context: Context, explained: Explained, column: int, output: int) -> float | None:
    if context.model.columns[column].kind != "number":
        return None
    numbers = explained.sample.frame.iloc[:, column].to_numpy()
    present = np.flatnonzero(~np.isnan(numbers))
    if not context.gate.allows(len(present)):
        return None
    values = explained.values()[present, column, output]
    return rank_correlation(numbers[present], values, weights_at(explained.sample, present))
