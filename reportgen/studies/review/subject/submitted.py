"""The subject of a review of a model that someone else trained."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from reportgen.config.schema import Config
from reportgen.errors import ConfigError, DataError
from reportgen.inputs.align import aligned, for_table, locate_features
from reportgen.inputs.coding import require_settled, settled
from reportgen.inputs.completion import completed
from reportgen.inputs.plausible import require_plausible
from reportgen.inputs.source import Source, require_target_is_absent
from reportgen.inputs.table import listed
from reportgen.inputs.target import (
    Classes,
    class_indices,
    classes_for,
    is_no_and_yes,
    labelled,
    named_by_positive,
    order_shown_by,
    positive_index,
    regression_target,
)
from reportgen.inputs.task import for_target, require_known_output
from reportgen.models.base import Model
from reportgen.rows import Rows
from reportgen.studies.review.subject import (
    Subject,
    input_of,
    require_variety,
    rows_of,
    share_categories,
    with_targets,
)
from reportgen.studies.review.subject.named import named_columns
from reportgen.studies.review.subject.others import other_rows
from reportgen.studies.review.subject.own_types import in_own_types
from reportgen.studies.review.subject.production import as_in_production
from reportgen.studies.review.subject.reconciled import reconciled
from reportgen.studies.review.subject.structure import structure_of

_EVIDENCE_ROWS = 5000
_NOT_A_LABEL = "The model predicts a number. Check data.target, or correct the cell."


def submitted_subject(
    config: Config,
    model: Model,
    data: Source,
    train: Source | None,
    listed_classes: Sequence[Any],
    threads: int,
) -> Subject:
    given = [data, train] if train else [data]
    given = [s if s.has_target and model.is_scorable else s.without_target() for s in given]
    target = next((source.target for source in given if source.has_target), given[0].target)
    model = for_target(model, target, config.data.task)
    if config.data.task not in (None, model.task):
        raise ConfigError(
            f"data.task = {config.data.task!r}, and the model's task is {model.task}. "
            "Remove data.task: it only says what to fit when there is no model."
        )
    model = for_table(model, data.table, data.candidates(config))
    features = [_features(config, model, source) for source in given]
    model, given = in_own_types(config, model, given, features)
    submitted = model = as_in_production(config, model)
    classes, targets = _targets(model, given, listed_classes)
    if classes and not listed_classes and not any(source.has_target for source in given):
        classes = named_by_positive(classes, config.data.positive_class)
    positive_index(classes.labels if classes else [], config.data.positive_class)
    sources, targets = with_targets(given, targets, classes is not None)
    model = completed(model, [(s.table, f) for s, f in zip(given, features, strict=True)])
    sides = [
        rows_of(source, aligned(source.table, indices, model), target, config)
        for source, indices, target in zip(sources, features, targets, strict=True)
    ]
    for source, side in zip(sources, sides, strict=True):
        require_plausible(config, model, side.frame, source.table.origin)
    others = other_rows(config, given[0], sides[0], lambda s: aligned(s.table, features[0], model))
    share_categories(*sides, others)
    evidence = Rows(sides[-1].frame, sides[-1].target, sides[-1].weights, offset=sides[-1].offset)
    model = settled(model, submitted, evidence)
    if classes and classes.source == "sorted":
        classes, sides = _in_the_models_order(classes, sides, model, config.data.positive_class)
    labels = classes.labels if classes else []
    require_variety(data, sides[0], labels)
    require_settled(model, submitted, replace(evidence, target=sides[-1].target))
    require_known_output(model, evidence, config.data.task)
    structure = structure_of(config, sources[::-1], sides[::-1])
    named = named_columns(config, sources, structure.sides[::-1], model.columns)
    sides = named.sides
    used: dict[str, JsonValue] = {}
    if classes:
        used = {"data.classes": [*labels], "data.class_order": classes.source}
    in_use = data.reserved.union(
        features[0], data.indices([config.data.prediction, config.data.offset])
    )
    return Subject(
        model=model,
        origin="submitted",
        held_out=sides[0],
        train=sides[1] if train else None,
        target_name=data.target.name or target.name,
        classes=labels,
        positive=positive_index(labels, config.data.positive_class),
        rows_without_target=sum(len(source.table) for source in given) - sum(map(len, targets)),
        ignored_columns=[n for i, n in enumerate(data.table.names) if n and i not in in_use],
        inputs=[input_of(s, side, labels) for s, side in zip(sources, sides, strict=True)],
        used=used,
        checks=[
            *reconciled(config, model, sources[0], features[0], sides[0], labels, threads),
            structure.check,
        ],
        group_column=structure.group,
        order_column=structure.order,
        others=others,
        date=named.date,
        named=named.by_name,
    )


def _features(config: Config, model: Model, source: Source) -> list[int]:
    source.require_room(len(model.columns))
    table, candidates = source.table, source.candidates(config)
    # Where columns match by position, those with another use give way until the count is right.
    keys = [config.stability.column, config.data.group, config.data.date]
    for names in ([config.data.offset], keys, config.segments.protected, config.segments.columns):
        rest = [i for i in candidates if i not in source.indices(names)]
        candidates = rest if len(rest) >= len(model.columns) else candidates
    indices = locate_features(table, model, candidates)
    require_target_is_absent(config, source, indices)
    if excluded := [table.names[i] for i in source.indices(config.data.exclude) if i in indices]:
        raise ConfigError(
            f"data.exclude lists {listed(excluded)}, which the model takes as input. Remove that "
            "from data.exclude, or review a model that was trained without it."
        )
    if set(source.indices([config.data.prediction])).intersection(indices):
        raise ConfigError(
            f"data.prediction names {config.data.prediction!r}, which the model takes as input. "
            "Name the column of recorded predictions."
        )
    if source.reserved.intersection(source.indices([source.target.name or None]), indices):
        raise DataError(
            f"{table.origin.name}: the target {source.target.name!r} is one of the model's inputs. "
            "Set data.target to the column that the model predicts."
        )
    return indices


def _targets(
    model: Model, sources: list[Source], listed_classes: Sequence[Any]
) -> tuple[Classes | None, list[NDArray[Any]]]:
    """Each row's number, or NaN; for a classifier, its class, or -1."""
    if model.task == "regression":
        return None, [regression_target(source.target, _NOT_A_LABEL) for source in sources]
    parts = [labelled(source.target, model, listed_classes) for source in sources]
    classes = classes_for(model, parts, sources[0].target.origin.name, listed_classes)
    pairs = zip(sources, parts, strict=True)
    return classes, [class_indices(s.target, part, classes.labels) for s, part in pairs]


def _in_the_models_order(
    classes: Classes, sides: list[Rows], model: Model, asked: str | int | bool | None
) -> tuple[Classes, list[Rows]]:
    """Sorted order is what the libraries give labels, but people also code them by hand.

    Labels that have an order of their own (no and yes; three or more numbers) keep it, so that a
    model which predicts the opposite of the truth is reported as that.
    """
    labels = classes.labels
    asks_for_first = asked is not None and positive_index(labels, asked) == 0
    are_numbers = len(labels) > 2 and all(label.lstrip("-").isdecimal() for label in labels)
    has_labels = any(side.has_target for side in sides)
    if are_numbers or not has_labels or (is_no_and_yes(labels) and not asks_for_first):
        return classes, sides
    rows = (sides[-1] if sides[-1].has_target else sides[0]).thinned(_EVIDENCE_ROWS)
    order = order_shown_by(model.predict(rows.frame, rows.offset), rows.target)
    if order is None and asks_for_first and not is_no_and_yes(labels):
        order, classes = np.array([1, 0]), Classes(labels, "config")
    elif order is not None and (order != np.arange(len(labels))).any():
        classes = Classes(labels, "predictions")
    else:
        return classes, sides
    reordered = replace(classes, labels=[labels[index] for index in np.argsort(order)])
    return reordered, [replace(s, target=order[s.target]) if s.has_target else s for s in sides]
