"""A decision to make, and lines to sign."""

from reportgen.render.document import FactList, Section, Signatures
from reportgen.render.shared.view import View

_DECISIONS = ("approve", "approve_with_conditions", "reject")
_BOX = "\N{WHITE SQUARE}\N{NO-BREAK SPACE}"


def section(view: View) -> Section | None:
    words, presentation = view.words, view.record.presentation
    is_asked_for = presentation.reviewers or "signoff" in (presentation.sections or ())
    if view.record.study.kind == "experiment" and not is_asked_for:
        return None
    choices = "\N{IDEOGRAPHIC SPACE}".join(_BOX + words(f"signoff.{key}") for key in _DECISIONS)
    decision = FactList([(words("signoff.decision"), choices), (words("signoff.conditions"), "")])
    signers = [(words("front.owner"), presentation.owner or "")]
    signers += [(words("signoff.reviewer"), name) for name in presentation.reviewers or [""]]
    return Section([decision, Signatures(signers)], words("signoff.guide", id=view.record.id))
