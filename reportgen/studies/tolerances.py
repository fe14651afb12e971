"""Tolerances as a record may hold them.

Each is a multiple of the largest prediction, which can be one person's value. So it becomes a
power of ten, on the same side of its error as before.
"""

from reportgen.record.common import Check, Exactness
from reportgen.record.privacy import power_of_ten, rounded

_DIGITS = 2


def coarse_exactness(found: Exactness) -> Exactness:
    audit = found.audit_error
    return found.model_copy(
        update={
            "additivity_error": rounded(found.additivity_error, _DIGITS),
            "audit_error": audit and rounded(audit, _DIGITS),
            "tolerance": power_of_ten(found.tolerance, above=(audit or 0) <= found.tolerance),
        }
    )


def coarse_check(check: Check) -> Check:
    if not {"error", "tolerance"} <= check.facts.keys():
        return check
    error, tolerance = float(check.facts["error"]), float(check.facts["tolerance"])
    coarse = {
        "error": rounded(error, _DIGITS),
        "tolerance": power_of_ten(tolerance, above=error <= tolerance),
    }
    return check.model_copy(update={"facts": check.facts | coarse})
