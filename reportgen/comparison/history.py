"""The score and the leading shares of the records that an output folder has held."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from reportgen.errors import RecordError
from reportgen.output.loading import load
from reportgen.output.manifest import HISTORY, RECORD
from reportgen.record.history import Milestone
from reportgen.record.review import Review
from reportgen.record.schema import Bundle
from reportgen.terms import Method, MetricName

LEAST_EARLIER = 3
MOST_EARLIER = 24
LEADING = 5


def history_of(record: Bundle, folder: Path) -> list[Milestone]:
    """Call it before `record` is written: the folder's present report is about to join history."""
    earlier = _earlier_records(record, folder)
    if len(earlier) < LEAST_EARLIER:
        return []
    study = record.study
    if isinstance(study, Review):
        method = study.attribution.mode if study.attribution else study.importance[0].method
    else:
        method = "interventional" if "interventional" in study.methods else study.methods[0]
    shares = _shares(record, method)
    leading = sorted(shares, key=lambda feature: -shares[feature])[:LEADING]
    return [_milestone(each, study.metric, method, leading) for each in (*earlier, record)]


def _earlier_records(record: Bundle, folder: Path) -> list[Bundle]:
    """Of the same study, the oldest first. One that was only rendered again counts once."""
    files = [*sorted(folder.glob(f"{HISTORY}/*/{RECORD}"))[-2 * MOST_EARLIER :], folder / RECORD]
    dated = []
    for file in files if len(files) >= LEAST_EARLIER else []:
        # A damaged record is no reason to refuse a new one. `verify` tells of it.
        with suppress(RecordError, OSError):
            if _subject(found := load(file)) == _subject(record):
                dated.append((found.created, file.stat().st_mtime_ns, found))
    dated.sort(key=lambda item: item[:2])
    distinct = {(created, found.id): found for created, _, found in dated}
    distinct.pop((record.created, record.id), None)
    return [*distinct.values()][-MOST_EARLIER:]


def _subject(record: Bundle) -> tuple[object, ...]:
    study = record.study
    if isinstance(study, Review):
        return study.model.task, study.data.target
    return study.scenario, study.formula, study.conditions


def _shares(record: Bundle, method: Method) -> dict[str, float]:
    found = defaultdict(list)
    for results in [record.study] if isinstance(record.study, Review) else record.study.trials:
        for row in results.importance:
            if row.method == method:
                found[row.feature].append(row.share)
    return {feature: fmean(shares) for feature, shares in found.items()}


def _milestone(record: Bundle, metric: MetricName, method: Method, leading: list[str]) -> Milestone:
    study, shares = record.study, _shares(record, method)
    score = low = high = period = None
    if isinstance(study, Review):
        period = study.snapshot.period if study.snapshot else None
        if found := next((each for each in study.scores if each.metric == metric), None):
            score, low, high = found.held_out, found.low, found.high
    elif study.metric == metric:
        score = fmean(trial.held_out_score for trial in study.trials)
    return Milestone(
        id=record.id,
        created=record.created,
        period=period,
        metric=metric,
        score=score,
        low=low,
        high=high,
        method=method,
        shares={feature: shares[feature] for feature in leading if feature in shares},
    )
