"""How the held-out rows differ from the training rows."""

from reportgen.record.changes import Reviewed
from reportgen.record.drift import Drift
from reportgen.render.comparison.drift import drift_table, moved_means, period_of
from reportgen.render.document import Findings, Paragraph, Section
from reportgen.render.questions import WRONG
from reportgen.render.review.estimates import with_estimate_error
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables


def section(view: ReviewView) -> Section | None:
    words, drift, reviewed = view.words, view.review.drift, Reviewed.of(view.review)
    if drift is None:
        snapshot = view.review.snapshot
        if not (snapshot and snapshot.period):
            return None
        period = words("drift.period", period=period_of(snapshot.period, words))
        return Section([Paragraph(words.sentences(period, words("drift.no_training")))])
    drifted = [feature.feature for feature in drift.drifted]
    unused = [feature.feature for feature in drift.features if feature.status == "unused"]
    text = words.sentences(
        words("drift.some", features=drifted) if drifted else words("drift.none"),
        *moved_means(drift, reviewed, words),
        words("drift.unused", features=unused) if unused else None,
        _periods(drift, view),
    )
    caption = words("drift.table", old=drift.old_rows, new=drift.new_rows)
    table = drift_table(drift, reviewed, words, caption)
    return Section([Paragraph(text), table], words("drift.reading") if drifted else "")


def _periods(drift: Drift, view: ReviewView) -> str | None:
    old, new = (
        period_of(p, view.words) if p else None for p in (drift.old_period, drift.new_period)
    )
    return new and view.words("drift.periods" if old else "drift.period", period=new, old=old)


def findings(view: ReviewView) -> Findings:
    """The warnings name the columns; this says what they did to the predictions."""
    drift = view.review.drift
    if not (drift and any(shift and shift.counts for shift in (drift.prediction, drift.target))):
        return {}
    first, *_ = moved_means(drift, Reviewed.of(view.review), view.words)
    return {WRONG + 20: view.words.sentences(view.words("drift.since_training"), first)}


def tables(view: ReviewView) -> CsvTables:
    return {
        "drift": with_estimate_error(view, view.review.drift.features if view.review.drift else [])
    }
