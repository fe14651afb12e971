"""The record's aggregates as long tables, for `tables/*.csv` and for Python."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from reportgen.config_file import flatten
from reportgen.record.common import Part
from reportgen.record.experiment import Experiment
from reportgen.record.review import Effect, Evidence, Review
from reportgen.record.schema import Bundle
from reportgen.render.checks import message_of, remedy_of
from reportgen.render.wording import Words, plain

Rows = Iterable[dict[str, Any]]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def tables_of(record: Bundle) -> dict[str, pd.DataFrame]:
    study = record.study
    own = _experiment_tables(study) if isinstance(study, Experiment) else _review_tables(study)
    shared = {
        "checks": _check_rows(record),
        "exactness": _dumped(record.exactness),
        "settings": _dumped(record.settings),
    }
    tables = {name: pd.DataFrame(map(_scalars, rows)) for name, rows in (own | shared).items()}
    return {name: table for name, table in tables.items() if not table.empty}


def csv_of(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def as_text(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
        return f"'{cell}" if is_formula else cell

    safe = table.rename(columns=as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(as_text)
    return safe.to_csv(index=False, lineterminator="\n").encode()


def _experiment_tables(experiment: Experiment) -> dict[str, Rows]:
    def by_trial(part: str) -> Rows:
        for trial in experiment.trials:
            keys = experiment.conditions[trial.condition] | {"seed": trial.seed}
            if part == "trial":
                lists = {"condition", "features", "importance", "truth", "stages"}
                yield keys | trial.model_dump(exclude=lists)
            else:
                yield from (keys | flatten(row) for row in _dumped(getattr(trial, part)))

    return {
        "importance": by_trial("importance"),
        "trials": by_trial("trial"),
        "truth": by_trial("features"),
        "truth_scores": by_trial("truth"),
        "stages": by_trial("stages"),
    }


def _review_tables(review: Review) -> dict[str, Rows]:
    tables: dict[str, Rows] = {
        "importance": _dumped(review.importance),
        "verdicts": _evidence_rows(review.evidence, "feature", ("stand_ins", "group")),
        "groups": _evidence_rows(review.groups, "group", ("members", "stand_ins", "association")),
        "scores": _dumped(review.scores),
        "class_scores": _dumped(review.class_scores),
        "class_importance": _dumped(review.class_importance),
        "columns": _dumped(review.data.columns),
        "splits": _dumped(review.splits),
        "cases": _case_rows(review),
    }
    if review.stability:
        tables["stability"] = _dumped(review.stability.features)
    if pairs := review.interactions:
        tables["interactions"] = (
            {"first": first, "second": second, "value": value}
            for first, row in zip(pairs.features, pairs.matrix, strict=True)
            for second, value in zip(pairs.features, row, strict=True)
        )
    if review.stages:
        tables["stages"] = (
            stage.model_dump(exclude={"shares", "ranks"})
            | {"feature": feature, "share": share, "rank": stage.ranks[feature]}
            for stage in review.stages.checkpoints
            for feature, share in stage.shares.items()
        )
    return tables


def _evidence_rows(evidence: list[Evidence], name: str, details: tuple[str, ...]) -> Rows:
    for item in evidence:
        row: dict[str, Any] = {name: item.name, "verdict": item.verdict}
        for test, effect in (("shuffle", item.shuffle), ("refit", item.refit)):
            for key in Effect.model_fields:
                if (test, key) != ("refit", "spread"):
                    row[f"{test}_{key}"] = getattr(effect, key, None)
        yield row | {key: getattr(item, key) for key in details}


def _case_rows(review: Review) -> Rows:
    for case in review.cases:
        for part in case.contributions:
            yield {
                **case.model_dump(include={"reason", "position", "output", "raw", "prediction"}),
                **part.model_dump(include={"feature", "band", "shown_value"}),
                **part.model_dump()["values"],
                **part.model_dump(include={"typical", "typical_part"}),
                "rows": case.rows,
            }


def _check_rows(record: Bundle) -> Rows:
    words = Words(record.presentation.language)
    for check in record.checks:
        message = plain(words.sentences(message_of(check, words), remedy_of(check, words)))
        yield check.model_dump(include={"code", "status", "feature"}) | {"message": message}


def _dumped(parts: Iterable[Part]) -> Iterator[dict[str, Any]]:
    return (part.model_dump() for part in parts)


def _scalars(row: dict[str, Any]) -> dict[str, Any]:
    return {key: _scalar(value) for key, value in row.items()}


def _scalar(value: Any) -> Any:
    if not isinstance(value, list | dict):
        return value
    return json.dumps(value, ensure_ascii=False) if value else None
