"""Holding our SHAP values against the library's own predictions, and against shap."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.errors import BuildError, UnsupportedModelError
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


def check_exactness(
    model: Model,
    frame: pd.DataFrame,
    mode: Mode,
    background: pd.DataFrame | None,
    explanation: Explanation,
    audit_rows: int,
) -> Exactness:
    """Raises BuildError unless every row's values add up to the library's raw prediction."""
    raw = model.raw_predict(frame)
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
            "reportgen has misread this model, so no report was written. "
            f"Please report this, with the model's parameters and the version of {model.package}."
        )

    sample, audit_error, tolerance = frame.iloc[:audit_rows], None, model.tolerance
    if audit_rows:
        audit_error = _audit(model, sample, mode, background, explanation.values[:audit_rows])
    if audit_error is not None and mode == "interventional":
        tolerance = max(tolerance, _FLOAT32_TOLERANCE)
    return Exactness(
        mode=mode,
        rows=len(frame),
        additivity_error=float(errors.max()),
        audit_rows=len(sample),
        audit_error=audit_error,
        tolerance=scale * tolerance,
    )


def _audit(
    model: Model, sample: pd.DataFrame, mode: Mode, background: pd.DataFrame | None, ours: Floats
) -> float | None:
    """The largest difference from shap; None where shap cannot be relied on."""
    used = None
    if mode == "interventional" and background is not None:
        used = background.iloc[: _background_rows(model)]
    theirs = model.audit(sample, mode, used)
    if theirs is None or not np.isfinite(theirs).all():
        return None
    if used is not None and background is not None and len(used) < len(background):
        ours = explain(model, sample, mode, used).values
    return float(np.abs(theirs - ours).max())


def _background_rows(model: Model) -> int:
    try:
        affordable = AUDIT_WALKS_PER_ROW // walks_per_pair(model.forest)
    except UnsupportedModelError:
        return AUDIT_BACKGROUND_ROWS
    return min(max(affordable, 1), AUDIT_BACKGROUND_ROWS)


def exactness_checks(results: Sequence[Exactness]) -> list[Check]:
    """The two checks of every build. Each gives the case that came nearest to its tolerance."""
    if not results:
        return []
    sums = [(result.additivity_error, result.tolerance, result.rows) for result in results]
    audits = [
        (result.audit_error, result.tolerance, result.audit_rows)
        for result in results
        if result.audit_error is not None
    ]
    if not audits:
        audit = _skipped("shap_unreliable" if any(r.audit_rows for r in results) else "disabled")
    else:
        audit = _check("shap_audit", audits)
    # The interventional values order the report, so agreement in the other mode is not enough.
    leading = [result.audit_error for result in results if result.mode == "interventional"]
    if audit.status == "passed" and set(leading) == {None}:
        audit = _skipped("shap_other_mode_only")
    return [_check("additivity", sums), audit]


def _skipped(reason: str) -> Check:
    return Check(code="shap_audit", status="skipped", reason=reason)


def _check(code: str, cases: Sequence[tuple[float, float, int]]) -> Check:
    error, tolerance, rows = max(cases, key=lambda case: case[0] / (case[1] or 1.0))
    return Check(
        code=code,
        status="passed" if error <= tolerance else "warning",
        facts={"error": error, "rows": rows, "tolerance": tolerance},
    )
