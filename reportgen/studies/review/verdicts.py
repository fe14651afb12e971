"""From the losses of shuffling and of refitting to a verdict."""

from reportgen.record.review import Effect, Evidence
from reportgen.studies.review.analyses.drops import Drop
from reportgen.studies.review.analyses.groups import Columns, Grouping
from reportgen.studies.review.analyses.shuffles import Shuffles
from reportgen.terms import Verdict


def verdict(shuffle: Effect | None, refit: Effect | None) -> Verdict:
    """`shuffle` is None for what the model never uses, `refit` where none was made."""
    if shuffle is None:
        return "unused"
    if shuffle.low <= 0:
        return "no_evidence"
    if refit is None:
        return "relied_on"
    return "needed" if refit.low > 0 else "replaceable"


def judge(
    names: list[str],
    order: list[int],
    grouping: Grouping,
    shuffles: Shuffles,
    drops: dict[Columns, Drop],
) -> tuple[list[Evidence], list[Evidence]]:
    """The evidence on each feature, in the given order, and on each group."""

    def evidence(name: str, columns: Columns) -> Evidence:
        shuffle, drop = shuffles.effects.get(columns), drops.get(columns)
        found = verdict(shuffle, drop.effect if drop else None)
        return Evidence(
            name=name,
            verdict=found,
            shuffle=shuffle or Effect(value=0, low=0, high=0, detectable=0, spread=0),
            refit=drop.effect if drop else None,
            stand_ins=[names[c] for c in drop.stand_ins] if drop and found == "replaceable" else [],
        )

    group_names = {c: group.name for group in reversed(grouping.groups) for c in group.columns}
    features = [
        evidence(names[column], (column,)).model_copy(update={"group": group_names.get(column)})
        for column in order
    ]
    groups = [
        evidence(group.name, group.columns).model_copy(
            update={"members": [names[c] for c in group.columns], "association": group.association}
        )
        for group in grouping.groups
    ]
    return features, groups
