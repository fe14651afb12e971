"""Holding our SHAP values against the library's own predictions, and against an audit."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.errors import BuildError
from reportgen.measures.enumeration import enumeration_error
from reportgen.measures.predictions import library_raw
from reportgen.measures.shap import Explanation, explain
from reportgen.models.audit import walks_per_pair
from reportgen.models.base import Model
from reportgen.record.common import Check, Exactness
from reportgen.rows import Floats
from reportgen.terms import Mode

# shap's interventional kernel holds thresholds, leaf values and weights in float32.
_FLOAT32_TOLERANCE = 1e-5
# shap's time follows rows x background. Against a larger background, both sides use this many.
AUDIT_BACKGROUND_ROWS = 200
# And fewer, if an audited row would take more walks of a tree than this, as with many classes.
AUDIT_WALKS_PER_ROW = 1_000_000


class _Audit(NamedTuple):
    by: Literal["shap", "enumeration"]
    error: float | None  # the largest difference
    tolerance: float


def check_exactness(
    model: Model,
    frame: pd.DataFrame,
    mode: Mode,
    background: pd.DataFrame | None,
    explanation: Explanation,
    audit_rows: int,
    raw: Floats | None = None,
) -> Exactness:
    """Raises BuildError unless every row's values add up to the library's `raw` prediction."""
    raw = library_raw(model, frame) if raw is None else raw
    totals = explanation.base_values + explanation.values.sum(axis=1)
    errors = np.abs(totals - raw)
    # Rounding follows the size of the terms, which may cancel in the prediction.
    terms = (raw, explanation.base_values, explanation.values)
    least = 0.0 if model.unit == "target" else 1.0
    scale = max(least, *(float(max(part.max(), -part.min())) for part in terms))
    if not errors.max() <= model.tolerance * scale:
        row, output = np.unravel_index(errors.argmax(), errors.shape)
        raise BuildError(
            f"The {mode} SHAP values of explained row {row + 1} add up to "
            f"{totals[row, output]:.12g}, but {model.package} predicts {raw[row, output]:.12g}. "
            + _cause(model)
        )

    sample, audit = frame.iloc[:audit_rows], _Audit("shap", None, model.tolerance)
    if audit_rows and model.has("forest"):
        used = background if mode == "interventional" else None
        audit = _audit(model, sample, mode, used, explanation.values[:audit_rows])
    return Exactness(
        mode=mode,
        rows=len(frame),
        additivity_error=float(errors.max()),
        audit_rows=len(sample),
        audit_error=audit.error,
        audit_by=audit.by,
        tolerance=scale * audit.tolerance,
    )


def _cause(model: Model) -> str:
    if not model.has("forest"):
        return (
            "The model gives a row another prediction each time, or among other rows, so no "
            "report was written. Make its predict depend on the row alone."
        )
    return (
        "reportgen has misread this model, so no report was written. "
        f"Please report this, with the model's parameters and the version of {model.package}."
    )


def _audit(
    model: Model, sample: pd.DataFrame, mode: Mode, background: pd.DataFrame | None, ours: Floats
) -> _Audit:
    """By shap where it can be relied on, and otherwise by enumeration."""
    used = None if background is None else background.iloc[: _background_rows(model)]
    theirs = model.audit(sample, mode, used)
    if theirs is None or not np.isfinite(theirs).all():
        # Each value is a mean of differences between two predictions.
        error = enumeration_error(model, sample, background, ours)
        return _Audit("enumeration", error, 2 * model.tolerance)
    if used is not None and background is not None and len(used) < len(background):
        ours = explain(model, sample, mode, used).values
    tolerance = model.tolerance if used is None else max(model.tolerance, _FLOAT32_TOLERANCE)
    return _Audit("shap", float(np.abs(theirs - ours).max()), tolerance)


def _background_rows(model: Model) -> int:
    affordable = AUDIT_WALKS_PER_ROW // walks_per_pair(model.forest)
    return min(max(affordable, 1), AUDIT_BACKGROUND_ROWS)


def exactness_checks(results: Sequence[Exactness]) -> list[Check]:
    """The two checks of every build. Each gives the case that came nearest to its tolerance."""
    if not results:
        return []
    sums = [(result.additivity_error, result.tolerance, result.rows) for result in results]
    return [_check("additivity", sums), _audit_check(results)]


def _audit_check(results: Sequence[Exactness]) -> Check:
    audited = [result for result in results if result.audit_error is not None]
    if not audited:
        reason = "from_predictions" if any(result.audit_rows for result in results) else "disabled"
        return Check(code="shap_audit", status="skipped", reason=reason)
    check = _check("shap_audit", [(r.audit_error or 0, r.tolerance, r.audit_rows) for r in audited])
    auditors = {result.audit_by for result in audited}
    if auditors != {"shap"}:
        check.facts["by"] = "both" if len(auditors) > 1 else "enumeration"
    return check


def _check(code: str, cases: Sequence[tuple[float, float, int]]) -> Check:
    error, tolerance, rows = max(cases, key=lambda case: case[0] / (case[1] or 1.0))
    return Check(
        code=code,
        status="passed" if error <= tolerance else "warning",
        facts={"error": error, "rows": rows, "tolerance": tolerance},
    )
