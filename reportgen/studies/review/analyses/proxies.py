"""For each protected column: the gaps between its groups, and the features that stand in for it."""

import numpy as np

from reportgen.inputs.named import Named
from reportgen.measures.proxies import paired, split_gap, told_apart
from reportgen.measures.sampling import generator
from reportgen.measures.slicing import Slicing, differ_by_few
from reportgen.record.common import Check
from reportgen.record.segments import Gap, GapPart, Protected
from reportgen.studies.review.analyses.segments import Sliced
from reportgen.studies.review.checks import Facts, judged, skipped

_CODE = "proxy"
_SAMPLES = 3  # a column's groups together get so many times the review's explained rows


def find_proxies(sliced: Sliced) -> tuple[list[Protected], list[Check]]:
    if not (columns := sliced.columns(sliced.asked.protected)):
        return [], []
    slicings = list(map(sliced.by, columns))
    alpha = sliced.settings.verdicts.alpha / max(sum(len(s.names) - 1 for s in slicings), 1)
    results = [
        _protected(sliced, column, slicing, alpha, slicings)
        for column, slicing in zip(columns, slicings, strict=True)
    ]
    if not any(result.gaps for result in results):
        return results, [skipped(_CODE, "too_few_rows")]
    warnings = [warning for result in results for warning in _warnings(result)]
    return results, warnings or [judged(_CODE, False, {})]


def _protected(
    sliced: Sliced, column: Named, slicing: Slicing, alpha: float, slicings: list[Slicing]
) -> Protected:
    """The reference is the commonest label, or the first band or period."""
    settings, features, count = sliced.settings, sliced.subject.features, len(slicing.names)
    result = Protected(
        column=column.name, is_input=column.feature is not None, reference=None, gaps=[]
    )
    if count < 2 or slicing.names[0][0] != "named":
        return result
    reference, *groups = sliced.shap_values(slicing, _SAMPLES * settings.shap.rows // count)
    if reference is None:
        return result
    rows, itself = sliced.found.rows, [] if column.feature is None else [column.feature]
    result.is_rounded = any(differ_by_few(slicing, other, settings.gate) for other in slicings)
    for index, group in enumerate(groups, 1):
        if group is None:
            continue
        pair = paired(rows.take(group[0]), rows.take(reference[0]))
        rng = generator(settings.seed, "proxies", index)
        values = np.concatenate([group[1], reference[1]])
        split = split_gap(pair, values, alpha, rng)
        split = split.rounded(pair, values) if result.is_rounded else split
        parts = [
            GapPart(
                feature=features[c],
                value=split.parts[c],
                auc=split.aucs.get(c),
                is_proxy=c in split.proxies,
            )
            for c in split.order
        ]
        result.gaps.append(
            Gap(
                group=sliced.described(slicing, index),
                output=split.output,
                rows=len(pair),
                value=split.gap.value,
                low=split.gap.low,
                high=split.gap.high,
                auc=told_apart(pair, itself, rng),
                parts=parts,
            )
        )
    result.reference = sliced.described(slicing, 0)
    return result


def _warnings(result: Protected) -> list[Check]:
    """One for each feature, at the gap where it carries most."""
    found = [(gap, part) for gap in result.gaps for part in gap.parts if part.is_proxy]
    warnings: dict[str, Check] = {}
    for gap, part in sorted(found, key=lambda pair: -abs(pair[1].value)):
        facts: Facts = {
            "form": "itself"
            if result.is_input and part.feature == result.column
            else gap.group.kind,
            "column": result.column,
            "segment": gap.group.label,
            "reference": result.reference.label if result.reference else "",
            "share": min(part.value / gap.value, 1.0),  # the others may work the other way
            "auc": part.auc or 0.0,
        }
        check = Check(code=_CODE, status="warning", feature=part.feature, facts=facts)
        warnings.setdefault(part.feature, check)
    return list(warnings.values())
