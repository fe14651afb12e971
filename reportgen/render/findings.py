"""The findings of page one, as plain sentences."""

from reportgen.record.experiment import Experiment
from reportgen.record.schema import Bundle
from reportgen.render import experiment_findings, review_findings
from reportgen.render.views import ExperimentView, ReviewView
from reportgen.render.wording import Words, plain


def view_of(record: Bundle, words: Words) -> ExperimentView | ReviewView:
    if isinstance(record.study, Experiment):
        return ExperimentView(record, words, record.study)
    return ReviewView(record, words, record.study)


def findings_of(record: Bundle) -> list[str]:
    view = view_of(record, Words(record.presentation.language))
    if isinstance(view, ExperimentView):
        return [plain(finding) for finding in experiment_findings.findings(view)]
    return [plain(finding) for finding in review_findings.findings(view)]
