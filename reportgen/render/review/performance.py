"""How well the model predicts, and whether it predicts what was observed."""

from reportgen.record.outcomes import FurtherScore, Outcomes, Total
from reportgen.record.review import Score
from reportgen.render import charts
from reportgen.render.document import (
    Block,
    Figure,
    Findings,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.numbers import ABSENT, as_recorded, decimals_for, fixed, percent
from reportgen.render.questions import GOOD
from reportgen.render.review.view import ReviewView, event_of
from reportgen.render.tables import CsvTables
from reportgen.terms import LOSSES

MOST_CLASSES = 30
_LOWER_IS_BETTER = {*LOSSES, "brier", "deviance"}
_FAMILIES: dict[float | None, str] = {0: "squared", 1: "poisson", 2: "gamma"}


def section(view: ReviewView) -> Section | None:
    review, outcomes = view.review, view.review.outcomes
    if not review.scores:
        return None
    blocks: list[Block] = [_scores(view)]
    if told := view.words.sentences(_against_folds(view), _observed(view), _residuals(view)):
        blocks.append(Paragraph(told))
    if outcomes and len(outcomes.bins) > 1:
        blocks += [_calibration(view, outcomes), _bins(view, outcomes)]
    return Section([*blocks, _classes(view)] if review.class_scores else blocks)


def tables(view: ReviewView) -> CsvTables:
    review, outcomes = view.review, view.review.outcomes
    bins = enumerate(outcomes.bins if outcomes else [], 1)
    return {
        "scores": _every_score(view),
        "class_scores": review.class_scores,
        "calibration": [{"bin": n} | b.model_dump(exclude={"residuals"}) for n, b in bins],
    }


def findings(view: ReviewView) -> Findings:
    if not view.review.scores:
        return {}
    return {GOOD: _headline(view), GOOD + 20: _observed(view), GOOD + 40: _outside_folds(view)}


def _every_score(view: ReviewView) -> list[Score | FurtherScore]:
    return [*view.review.scores, *(view.review.outcomes.scores if view.review.outcomes else [])]


def _leading_score(view: ReviewView) -> Score:
    return next(score for score in view.review.scores if score.metric == view.review.metric)


def _headline(view: ReviewView) -> str:
    words, score = view.words, _leading_score(view)
    decimals = decimals_for([score.held_out], 3)
    shown = {
        key: fixed(getattr(score, key), decimals)
        for key in ("held_out", "baseline", "training", "low", "high")
    }
    if score.low is not None:
        shown["held_out"] = words("review.with_interval", **shown)
    key = "review.performance" if score.training is None else "review.performance_trained"
    headline = words(key, metric=view.metric, **shown)
    return words.sentences(headline, _earlier(view, decimals), _in_plain_terms(view))


def _earlier(view: ReviewView, decimals: int) -> str | None:
    baseline = view.record.baseline
    for score in baseline.scores if baseline else []:
        if score.metric == view.review.metric and score.old is not None:
            return view.words("review.earlier", score=fixed(score.old, decimals))
    return None


def _in_plain_terms(view: ReviewView) -> str | None:
    """R² and log loss mean little to most readers."""
    scores = {score.metric: score.held_out for score in view.review.scores}
    if view.review.metric == "r2":
        return view.words("review.mae", error=scores["mae"])
    if view.review.metric == "log_loss" and view.has_many_outputs:
        return view.words("review.accuracy", accuracy=scores["accuracy"])
    return None


def _observed(view: ReviewView) -> str | None:
    """Of several classes, the one whose share is predicted worst."""
    outcomes, data = view.review.outcomes, view.review.data
    if not outcomes or not outcomes.totals:
        return None
    total = max(outcomes.totals, key=lambda total: abs(total.predicted - total.observed))
    event = event_of(view.words.format_field(view.target, "name"), total.label or "")
    facts = total.model_dump() | {"target": view.target, "event": event, "rows": data.held_out_rows}
    key = f"outcomes.{view.review.model.task}"
    return view.words.sentences(
        view.words(key, **facts), view.words("outcomes.weighted") if data.weight else None
    )


def _against_folds(view: ReviewView) -> str | None:
    outside = _outside_folds(view)
    return outside and view.words.sentences(outside, view.words("outcomes.folds_meaning"))


def _outside_folds(view: ReviewView) -> str | None:
    stability, score = view.review.stability, _leading_score(view).held_out
    if not stability or len(stability.scores) < 2:
        return None
    low, high = min(stability.scores), max(stability.scores)
    if low <= score <= high:
        return None
    is_better = (score < low) == (view.review.metric in LOSSES)
    decimals = decimals_for([low, high], 3)
    return view.words(
        "outcomes.better_than_folds" if is_better else "outcomes.worse_than_folds",
        folds=len(stability.scores),
        low=fixed(low, decimals),
        high=fixed(high, decimals),
    )


def _residuals(view: ReviewView) -> str | None:
    found = view.review.outcomes.residuals if view.review.outcomes else {}
    spans = [
        view.words(key, low=found[low], high=found[high])
        for key, low, high in (("outcomes.half", "0.25", "0.75"), ("outcomes.most", "0.05", "0.95"))
        if low in found
    ]
    return view.words.sentences(*spans) or None


def _scores(view: ReviewView) -> TableBlock:
    words, review, scores = view.words, view.review, _every_score(view)
    better = ["score.lower" if s.metric in _LOWER_IS_BETTER else "score.higher" for s in scores]
    columns = [
        TableColumn(words("score.metric"), [_name(view, score.metric) for score in scores]),
        TableColumn(words("score.better"), [words(key) for key in better]),
    ]
    has_intervals = scores[0].low is not None
    parts = ["held_out", *["low", "high"] * has_intervals, "baseline"]
    for part in [*parts, *(["training"] if review.data.training_rows else [])]:
        cells = [fixed(getattr(s, part), _decimals(s)) for s in scores]
        group = words("score.interval") if part in ("low", "high") else ""
        columns.append(NumberColumn(words(f"score.{part}_score"), cells, group))
    grouped = words("performance.grouped", column=review.data.group) if review.data.group else None
    return TableBlock(words.sentences(words("performance.table"), grouped), columns)


def _decimals(score: Score | FurtherScore) -> int:
    """A score in the target's unit gets four digits, whatever its size."""
    has_unit = score.metric in ("rmse", "mae", "deviance")
    return (
        decimals_for([score.held_out], 4) if has_unit else max(3, decimals_for([score.held_out], 2))
    )


def _name(view: ReviewView, metric: str) -> str:
    outcomes = view.review.outcomes
    if metric != "deviance" or not outcomes:
        return view.words(f"metric.{metric}")
    family = _FAMILIES.get(outcomes.deviance_power, "tweedie")
    return view.words(f"deviance.{family}", power=outcomes.deviance_power)


def _calibration(view: ReviewView, outcomes: Outcomes) -> Figure:
    words, task, rows = view.words, view.review.model.task, view.review.data.held_out_rows
    bands = [
        charts.curves.Band(b.predicted, b.observed, b.low, b.high, b.residuals)
        for b in outcomes.bins
    ]
    second = "residuals" if all(band.residuals for band in bands) else "gap"
    caption = words.sentences(
        words("outcomes.figure", bands=len(bands)), words(f"outcomes.figure_{second}")
    )
    label = outcomes.totals[0].label if task == "binary" else None
    stamp = view.stamp(
        words("outcomes.stamp", rows=rows), label and words("stamp.class", label=label)
    )
    return charts.curves.calibration(
        view.pointing_to_table("calibration", caption, stamp),
        bands,
        (words(f"outcomes.observed_{task}"), words(f"outcomes.{second}")),
        words(f"outcomes.predicted_{task}"),
        percent=task != "regression",
    )


def _bins(view: ReviewView, outcomes: Outcomes) -> TableBlock:
    words, bins = view.words, outcomes.bins
    shown = as_recorded if view.review.model.task == "regression" else percent
    columns = [
        NumberColumn(words("outcomes.band"), [str(n + 1) for n in range(len(bins))]),
        NumberColumn(words("performance.rows"), [f"{b.rows:,}" for b in bins]),
        NumberColumn(words("outcomes.predicted"), [shown(b.predicted) for b in bins]),
        NumberColumn(words("outcomes.observed"), [shown(b.observed) for b in bins]),
    ]
    for end in ("low", "high"):
        cells = [shown(getattr(b, end)) for b in bins]
        columns.append(NumberColumn(words(f"score.{end}_score"), cells, words("score.interval")))
    return TableBlock(words("outcomes.table"), columns, html_only=True)


def _classes(view: ReviewView) -> TableBlock:
    words, outcomes = view.words, view.review.outcomes
    shown = view.review.class_scores
    columns = [
        TableColumn(words("performance.class"), [view.label(s.label) for s in shown]),
        NumberColumn(words("performance.rows"), [f"{s.rows:,}" for s in shown]),
        *(
            NumberColumn(words(f"performance.{key}"), [fixed(getattr(s, key), 3) for s in shown])
            for key in ("precision", "recall", "auc")
        ),
    ]
    if outcomes and view.has_many_outputs:
        totals: dict[str | None, Total] = {total.label: total for total in outcomes.totals}
        for key in ("predicted", "observed"):
            cells = [
                percent(getattr(totals[s.label], key)) if s.label in totals else ABSENT
                for s in shown
            ]
            columns.append(NumberColumn(words(f"outcomes.{key}"), cells))
    is_withheld = any(s.recall is None or s.precision is None for s in shown)
    withheld = words("performance.withheld", minimum=view.gate.minimum) if is_withheld else None
    caption = words.sentences(words("performance.classes"), withheld)
    return TableBlock(caption, columns, pdf_rows=MOST_CLASSES, html_only=not view.has_many_outputs)
