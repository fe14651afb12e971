"""Lines to sign."""

from reportgen.render.document import Section, Signatures
from reportgen.render.shared.view import View


def section(view: View) -> Section:
    words, presentation = view.words, view.record.presentation
    signers = [(words("front.owner"), presentation.owner or "")]
    signers += [(words("signoff.reviewer"), name) for name in presentation.reviewers or [""]]
    return Section([Signatures(signers)], words("signoff.guide", id=view.record.id))
