"""Which sections a report has, in what order, and how they are numbered.

A section is a function from a view to a `Section`, or to None where it does not apply.
"""

from collections import Counter
from collections.abc import Callable
from itertools import count
from string import ascii_uppercase
from typing import Any

from reportgen import __version__
from reportgen.errors import BuildError
from reportgen.record.changes import Comparison
from reportgen.record.schema import Bundle
from reportgen.render.charts.style import chart_style
from reportgen.render.document import Figure, Report, Section, Table
from reportgen.render.findings import view_of
from reportgen.render.sections import (
    cases,
    changes,
    closing,
    effects,
    experiment_front,
    experiment_gaps,
    experiment_shares,
    experiment_truth,
    importance,
    method,
    performance,
    primer,
    review_front,
    splits,
    stability,
    stages,
    verdicts,
)
from reportgen.render.views import ExperimentView
from reportgen.render.wording import Words

COMPARISON_GENERATOR = "reportgen diff"
Builder = Callable[[Any], Section | None]

# These two are shown whenever the record holds them, whatever `report.sections` lists.
OPENING: dict[str, Builder] = {"changes": changes.since_baseline, "notes": closing.notes}
EXPERIMENT: dict[str, Builder] = {
    "performance": experiment_shares.set_up,
    "shares": experiment_shares.shares,
    "modes": experiment_gaps.modes,
    "misattribution": experiment_gaps.misattribution,
    "truth": experiment_truth.truth,
    "stages": experiment_truth.stages,
    "checks": closing.checks,
    "limits": closing.limits,
    "signoff": closing.signoff,
    "trials": experiment_shares.all_trials,
    "method": method.method,
}
REVIEW: dict[str, Builder] = {
    "performance": performance.performance,
    "importance": importance.importance,
    "verdicts": verdicts.verdicts,
    "modes": importance.modes,
    "stability": stability.stability,
    "effects": effects.effects,
    "interactions": effects.interactions,
    "cases": cases.cases,
    "splits": splits.splits,
    "stages": stages.stages,
    "checks": closing.checks,
    "limits": closing.limits,
    "signoff": closing.signoff,
    "primer": primer.primer,
    "data": performance.data,
    "method": method.method,
}


def report_of(record: Bundle, words: Words) -> Report:
    view, presentation = view_of(record, words), record.presentation
    wanted = presentation.sections
    with chart_style():
        if isinstance(view, ExperimentView):
            front, builders = experiment_front.front(view), EXPERIMENT
        else:
            front, builders = review_front.front(view), REVIEW
        chosen = {name: b for name, b in builders.items() if wanted is None or name in wanted}
        sections = [_built(name, builder, view) for name, builder in (OPENING | chosen).items()]
    report = Report(
        id=record.id,
        date=record.created,
        generator=f"reportgen {__version__}",
        front=front,
        sections=list(filter(None, sections)),
        paper=presentation.paper,
        logo=presentation.logo,
        templates=presentation.custom_templates if record.trust_templates else {},
        unused_templates=[] if record.trust_templates else list(presentation.custom_templates),
    )
    return _numbered(report, words)


def comparison_report(comparison: Comparison, words: Words) -> Report:
    with chart_style():
        report = Report(
            id=f"{comparison.old_id} / {comparison.new_id}",
            date=comparison.new_created,
            generator=COMPARISON_GENERATOR,
            front=changes.front(comparison, words),
            sections=[changes.details(comparison, words)],
        )
    return _numbered(report, words)


def _built(name: str, builder: Builder, view: Any) -> Section | None:
    try:
        return builder(view)
    except Exception as error:
        raise BuildError(
            f"The section {name!r} could not be drawn ({type(error).__name__}: {error}). "
            "Leave it out of report.sections to get the rest."
        ) from error


def _numbered(report: Report, words: Words) -> Report:
    numbers, letters = count(1), iter(ascii_uppercase)
    for section in report.sections:
        section.number = next(letters) if section.appendix else str(next(numbers))
    seen: Counter[str] = Counter()
    for block in report.blocks:
        if isinstance(block, Figure | Table):
            seen[block.kind] += 1
            block.label = words(f"page.{block.kind}", number=seen[block.kind])
    return report
