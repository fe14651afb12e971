"""The exactness of many trials, as one entry for each mode."""

from reportgen.measures.exactness import exactness_checks
from reportgen.record.common import Check, Exactness
from reportgen.tasks.runner import Result
from reportgen.terms import MODES


def merge_exactness(
    trials: list[Result], audits: list[Result]
) -> tuple[list[Exactness], list[Check]]:
    """The entries hold the largest errors; the checks hold each model to its own tolerance."""
    merged, cases = [], []
    for mode in MODES:
        added, audited = _of_mode(trials, mode), _of_mode(audits, mode)
        if not added:
            continue
        totals = {
            "rows": sum(one.rows for one in added),
            "audit_rows": sum(one.audit_rows for one in audited if one.audit_error is not None)
            or sum(one.audit_rows for one in audited),
        }
        own = [one.model_copy(update=totals) for one in added + audited]
        errors = [one.audit_error for one in audited if one.audit_error is not None]
        merged.append(
            Exactness(
                mode=mode,
                additivity_error=max(one.additivity_error for one in own),
                audit_error=max(errors, default=None),
                tolerance=max(one.tolerance for one in own),
                **totals,
            )
        )
        cases += own
    return merged, exactness_checks(cases)


def _of_mode(results: list[Result], mode: str) -> list[Exactness]:
    entries = (entry for result in results for entry in result["exactness"])
    return [Exactness(**entry) for entry in entries if entry["mode"] == mode]
