"""The subject of a review with no model: reportgen sides the rows and fits one."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import JsonValue

from reportgen.config.schema import Config
from reportgen.errors import ConfigError, DataError
from reportgen.inputs.align import assemble
from reportgen.inputs.features import Feature, infer_features, missing_words, typed_like
from reportgen.inputs.names import find_column, match_names, require_distinct
from reportgen.inputs.plausible import require_plausible
from reportgen.inputs.source import Source, require_target_is_absent
from reportgen.inputs.table import listed
from reportgen.inputs.target import positive_index
from reportgen.inputs.task import targets_to_fit
from reportgen.measures.metrics import metric_for
from reportgen.measures.splitting import hold_out
from reportgen.models.base import Column, Model
from reportgen.models.fitting import fit_model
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
from reportgen.studies.review.subject.production import as_in_production, as_learned
from reportgen.studies.review.subject.reconciled import unreconciled
from reportgen.studies.review.subject.structure import named_group, structure_of
from reportgen.terms import Task

log = logging.getLogger(__name__)

_FEWEST_ROWS = 20
_VALIDATION_SIZE = 0.2
_THREADED_CELLS = 100_000  # below it, threads mostly wait for each other
_BAGGED = ("random_forest", "extra_trees", "decision_tree")


def fitted_subject(config: Config, data: Source, train: Source | None, threads: int) -> Subject:
    if config.data.prediction is not None:
        raise ConfigError(
            "data.prediction names recorded predictions, and there is no model to compare them "
            "with. Give the model, or list the column in data.exclude instead."
        )
    given = [train, data] if train else [data]  # the first says what each column is
    if not given[0].target.name:
        raise ConfigError(
            "With no model, a review needs data.target to fit one. Set it in the config, or pass "
            "--target; from Python, give y."
        )
    if given[0].lacks_target:
        find_column(given[0].table, given[0].target.name, "data.target")
    given[1:] = [s if s.has_target else s.without_target() for s in given[1:]]
    words = missing_words(given[0].table)
    task, classes, targets = targets_to_fit([s.target for s in given], config.data.task, words)
    positive = positive_index(classes, config.data.positive_class)
    metric_for(task, config.data.metric)  # refused before the fit, and not after
    sources, targets = with_targets(given, targets, bool(classes))
    frames, frame_like, used = _frames(config, sources, words)
    require_target_is_absent(config, data, data.indices(list(frames[0].columns)))
    pa.default_memory_pool().release_unused()  # Arrow would keep as much again as the frames take
    sides = [
        rows_of(source, frames.pop(0), target, config)
        for source, target in zip(sources, targets, strict=True)
    ]
    inputs = [input_of(s, side, classes) for s, side in zip(sources, sides, strict=True)]
    structure = structure_of(config, sources, sides)
    columns = [Column(name) for name in sides[0].frame]
    named = named_columns(config, sources[::-1], structure.sides[::-1], columns)
    sides = named.sides[::-1]
    if train is None:
        sides = _divide(sides.pop(), config.data.test_size, config, task)
        used["data.test_size"] = config.data.test_size
    training, held_out = sides
    require_variety(data, held_out, classes)
    model, how = _fit(config, task, as_learned(config, task, training, given[0].target), threads)
    model = as_in_production(config, model)
    require_plausible(config, model, held_out.frame, data.table.origin)
    require_plausible(config, model, training.frame, given[0].table.origin)
    others = other_rows(config, data, held_out, frame_like)
    share_categories(training, held_out, others)
    in_use = data.reserved.union(data.indices([*training.frame.columns, config.data.offset]))
    return Subject(
        model=model,
        origin="fitted",
        held_out=held_out,
        train=training,
        target_name=data.target.name or given[0].target.name,
        classes=classes,
        positive=positive,
        rows_without_target=sum(len(source.table) for source in given) - sum(map(len, targets)),
        ignored_columns=[n for i, n in enumerate(data.table.names) if n and i not in in_use],
        inputs=inputs[::-1],
        used=used | how,
        checks=[unreconciled("fitted_here"), structure.check],
        group_column=structure.group,
        order_column=structure.order,
        others=others,
        date=named.date,
        named=named.by_name,
    )


def _frames(
    config: Config, sources: list[Source], words: frozenset[str]
) -> tuple[list[pd.DataFrame], Callable[[Source], pd.DataFrame], dict[str, JsonValue]]:
    """The features of each source, a way to read more rows so, and the choices that were made."""
    first, table = sources[0], sources[0].table
    if len(table) < _FEWEST_ROWS:
        raise DataError(
            f"{table.origin.name}: {len(table)} rows have a target, and fitting a model takes at "
            f"least {_FEWEST_ROWS}. Give more rows, or a model."
        )
    aside = first.indices([named_group(config), config.data.date, *config.segments.protected])
    aside += first.indices([config.data.offset])
    candidates = [index for index in first.candidates(config) if index not in aside]
    first.require_room(len(candidates))
    categorical = first.indices(config.data.categorical)
    features, left_out = infer_features(table, candidates, categorical, words)
    require_distinct(table, [index for index in candidates if left_out.get(index) != "unnamed"])
    if not features:
        raise DataError(
            f"{table.origin.name}: no column is left to be a feature, apart from identifiers and "
            "empty or excluded ones. Give columns that may predict the target."
        )
    names = [table.names[feature.index] for feature in features]
    frames = [assemble(names, (feature.values for feature in features), len(table))]
    kinds = [replace(feature, values=feature.values[:0].copy()) for feature in features]
    frame_like = partial(_frame_like, names=names, features=kinds)
    frames += map(frame_like, sources[1:])
    choices = {
        "data.categorical": [table.names[f.index] for f in features if f.kind == "category"],
        "data.dates": [table.names[f.index] for f in features if f.kind == "date"],
        "data.durations": [table.names[f.index] for f in features if f.kind == "duration"],
        "data.identifiers": [table.names[i] for i, why in left_out.items() if why == "identifier"],
    }
    return frames, frame_like, {key: [*columns] for key, columns in choices.items() if columns}


def _frame_like(source: Source, names: list[str], features: list[Feature]) -> pd.DataFrame:
    table = source.table
    found = match_names(table, names)
    if absent := [name for name, index in zip(names, found, strict=True) if index is None]:
        raise DataError(
            f"{table.origin.name}: the training rows have {listed(absent)}, and these do not. "
            "Give both the same columns, or list the others in data.exclude."
        )
    pairs = zip(source.indices(names), features, strict=True)
    return assemble(names, (typed_like(table.column(i), f) for i, f in pairs), len(table))


def _divide(rows: Rows, size: float, config: Config, task: Task) -> list[Rows]:
    """The rows to train on, and those set aside, cut as the config cuts its folds."""
    fold = hold_out(rows, config.stability.kind(task), size, config.seed, task != "regression")
    return [rows.take(fold.learned), rows.take(fold.scored)]


def _fit(
    config: Config, task: Task, train: Rows, threads: int
) -> tuple[Model, dict[str, JsonValue]]:
    """A part of the training rows chooses the number of rounds; all of them fit the model."""
    library = config.model.library
    used: dict[str, JsonValue] = {"model.library": library}
    part, validation = train, None
    threads = threads if train.frame.size >= _THREADED_CELLS else 1
    if library not in _BAGGED:
        rest, aside = _divide(train, _VALIDATION_SIZE, config, task)
        if len(np.unique(aside.target)) > 1:
            part, validation = rest, aside
    model = fit_model(
        library,
        task,
        part,
        params=config.model.params,
        seed=config.seed,
        validation=validation,
        threads=threads,
    )
    if validation is None:
        return model, used
    log.info("Early stopping chose %s rounds", model.rounds)
    used |= {"model.validation_rows": len(validation), "model.rounds": model.rounds}
    return model.refitting_on(threads).refit(train), used
