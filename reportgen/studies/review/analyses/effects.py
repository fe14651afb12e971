"""How the leading features act: alone, and in pairs."""

from dataclasses import dataclass

import numpy as np

from reportgen.measures.shap import LEADING_MODE, explain_pairs
from reportgen.measures.weighted import mean_size, rank_correlation
from reportgen.record.privacy import Gate
from reportgen.record.review import Dependence, Interactions, Pair
from reportgen.rows import Floats
from reportgen.studies.review.analyses.attribution import Explained
from reportgen.studies.review.skips import Skip, unless_able
from reportgen.studies.review.subject import Subject

_PAIRS = 10
# Below this part of the whole matrix, an interaction is rounding error.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class PairValues:
    summary: Interactions
    pair_values: list[Floats]  # of each pair, for the first rows of the explained sample
    partners: dict[str, str]


def pair_up(
    subject: Subject, explained: Explained | Skip, leading: list[int], count: int, threads: int
) -> PairValues | Skip:
    if isinstance(explained, Skip):
        return explained
    if skip := unless_able(subject.model, "forest") if count else Skip("disabled"):
        return skip
    rows = explained.sample.take(slice(count))
    model, outputs = subject.model, subject.outputs
    known = np.zeros((len(rows), len(model.columns), model.n_outputs))  # 0 for those not shown
    known[..., list(outputs.indices)] = outputs.sign * explained.values()[:count]
    found = explain_pairs(
        model, rows.frame, LEADING_MODE, explained.background, leading, threads=threads, known=known
    )
    values = outputs.of(found.values)
    sizes = mean_size(values, rows.weights)
    matrix, names = sizes.sum(axis=2), [subject.features[column] for column in leading]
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
        rows=len(rows),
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
    return PairValues(
        summary, [2 * values[:, i, j, output] for i, j, output in strongest], partners
    )


def dependence(
    subject: Subject,
    explained: Explained,
    leading: list[int],
    paired: PairValues | None,
    gate: Gate,
) -> list[Dependence]:
    listed = []
    for column in leading:
        feature, output = subject.features[column], explained.sizes[LEADING_MODE][column].argmax()
        is_number = subject.model.columns[column].kind == "number"
        listed.append(
            Dependence(
                feature=feature,
                output=output,
                partner=paired.partners.get(feature) if paired else None,
                trend=_trend(explained, column, int(output), gate) if is_number else None,
            )
        )
    return listed


def _trend(explained: Explained, column: int, output: int, gate: Gate) -> float | None:
    numbers = explained.sample.frame.iloc[:, column].to_numpy()
    present = np.flatnonzero(~np.isnan(numbers))
    if not gate.allows(len(present)):
        return None
    values = explained.values()[present, column, output]
    return rank_correlation(numbers[present], values, explained.sample.full_weights[present])
