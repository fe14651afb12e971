"""Every feature's direction, and whether it is the one that the owner expects."""

from collections.abc import Mapping

import numpy as np

from reportgen.errors import ConfigError, suggestion
from reportgen.measures.directions import Contributions, Curve, level_effects
from reportgen.measures.metrics import variance_of
from reportgen.measures.shap import LEADING_MODE
from reportgen.record.common import Check
from reportgen.record.directions import Direction
from reportgen.record.privacy import Gate
from reportgen.rows import Floats
from reportgen.studies.review.analyses.attribution import Explained
from reportgen.studies.review.analyses.groups import Columns
from reportgen.studies.review.checks import Facts, by_feature, skipped
from reportgen.studies.review.profile import Profile
from reportgen.studies.review.subject import Subject


def check_names(subject: Subject, expect: Mapping[str, str], labels: Mapping[str, str]) -> None:
    """Raises ConfigError for an expectation or a label that could have no effect."""
    columns = {column.name: column for column in subject.model.columns}
    known = [*columns, *filter(None, [subject.target_name]), *subject.ignored_columns]
    for name in labels:
        if name not in known:
            raise ConfigError(
                f"report.labels names {name!r}, which is not a column.{suggestion(name, known)}"
            )
    for name in expect:
        if name not in columns:
            raise ConfigError(
                f"[expect] names {name!r}, which is not an input of the model."
                + suggestion(name, columns)
            )
        if columns[name].kind != "number":
            raise ConfigError(
                f"[expect] names {name!r}, a category, whose levels have no order. Remove it; "
                "the report names the levels that raise and lower the prediction most."
            )
    if expect and subject.model.task == "multiclass":
        raise ConfigError(
            "[expect] needs one prediction to rise or fall, but the model has "
            f"{len(subject.classes)} classes. Remove the table."
        )


def find_directions(
    subject: Subject,
    explained: Explained | None,
    errors_above_zero: Mapping[Columns, float],
    people: Floats,
    expect: Mapping[str, str],
    gate: Gate,
) -> tuple[list[Direction], list[Check]]:
    """`errors_above_zero` is each loss from shuffling, in its standard errors."""
    if explained is None:
        return [], [skipped("unexpected_direction", "no_shap")] if expect else []
    sample, values, weights = explained.sample, explained.values(), explained.sample.full_weights
    spreads = [variance_of(total, weights) ** 0.5 for total in values.sum(axis=1).T]
    found: list[Direction] = []
    against: dict[str, Facts | None] = {}
    for index, column in enumerate(subject.model.columns):
        output = int(explained.sizes[LEADING_MODE][index].argmax())
        support = errors_above_zero.get((index,), 0) if errors_above_zero else None
        shap, cells = np.ascontiguousarray(values[:, index, output]), sample.frame.iloc[:, index]
        of = Contributions(shap, weights, people, sample.groups, spreads[output], support, gate)
        if column.kind == "number":
            curve = Curve(cells.to_numpy(float), of)
            found.append(curve.summary(column.name, output))
            if column.name in expect:
                against[column.name] = _against(curve, expect[column.name], subject)
        else:
            labels = Profile.of(subject.held_out, column, gate).pooled(cells)
            found.append(level_effects(column.name, output, labels, of))
    return found, by_feature("unexpected_direction", against) if expect else []


def _against(curve: Curve, expected: str, subject: Subject) -> Facts | None:
    stretch = None if curve.way == "flat" else curve.stretch(-1 if expected == "increasing" else 1)
    if not stretch:
        return None
    facts: Facts = {"form": expected, **stretch._asdict()}
    if not subject.target_name:
        return facts
    facts["column"] = subject.target_name
    if subject.positive is None:
        return facts | {"form": f"{expected}_mean"}
    return facts | {"form": f"{expected}_rate", "label": subject.classes[subject.positive]}
