"""The held-out rows' predictions against the user's own, before anything is measured."""

from collections.abc import Iterable, Sequence
from typing import Any

from reportgen.config.schema import Config
from reportgen.inputs.names import find_column
from reportgen.inputs.own_types.own_rows import from_file, untouched
from reportgen.inputs.source import Source
from reportgen.measures.predictions import predict_raw
from reportgen.measures.reconciliation import reconcile
from reportgen.measures.recorded import match_recorded
from reportgen.models.base import Model
from reportgen.record.common import Check
from reportgen.rows import Rows
from reportgen.studies.review.subject.production import without_transform


def reconciled(
    config: Config,
    model: Model,
    source: Source,
    indices: list[int],
    held_out: Rows,
    classes: Sequence[str],
    threads: int,
) -> list[Check]:
    """What the predictions were found to match. A difference raises."""
    frame, table, checks = held_out.frame, source.table, []
    own = without_transform(config, model)
    if own.original is None and config.data.prediction is None:
        return [unreconciled("nothing_to_reconcile")]
    raw = predict_raw(model, frame, threads=threads)
    if own.original is not None:
        given = _given(config, own, source, indices, held_out)
        if agreement := reconcile(own, frame, raw, given, table.origin, table.places):
            is_untouched = agreement == "given" and source.location is None
            checks.append(_passed("reconciled" if is_untouched else "reconciled_read", len(frame)))
            if own is not model or held_out.offset is not None:
                checks[0].facts["by"] = "trees"
    if config.data.prediction is not None:
        cells = table.column(find_column(table, config.data.prediction, "data.prediction"))
        rows = match_recorded(model, held_out, raw, cells, classes)
        checks.append(_passed("reconciled_recorded", rows, column=cells.name))
    return checks or [unreconciled("own_predict_fails")]


def unreconciled(reason: str) -> Check:
    return Check(code="reconciled", status="skipped", reason=reason)


def _passed(code: str, rows: int, **facts: str) -> Check:
    return Check(code=code, status="passed", facts={"rows": rows, **facts})


def _given(
    config: Config, model: Model, source: Source, indices: list[int], held_out: Rows
) -> Iterable[Any]:
    if source.location is not None:
        return [from_file(source.table, indices, model, held_out.frame)] if model.has_steps else []
    if set(source.indices(list(config.model.categories))).intersection(indices):
        return []  # The rows hold labels where the model may take codes.
    return untouched(source.given, source.positions - 1, indices, model)
