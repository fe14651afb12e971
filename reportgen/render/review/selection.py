"""Which columns suffice, and the most that a model loses without the others."""

from reportgen.record.review import Selection
from reportgen.render import charts
from reportgen.render.charts.style import INK, PALE, REFERENCE, Look
from reportgen.render.document import Block, FactList, Figure, Findings, Paragraph, Section
from reportgen.render.numbers import rounded_up
from reportgen.render.questions import CAN_GO
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables
from reportgen.terms import LOSSES


def section(view: ReviewView) -> Section | None:
    words, found = view.words, view.review.selection
    if not found:
        return None
    scores = {"full": found.full_score, "score": found.score, "rows": found.rows}
    summary = words.sentences(
        statement(view),
        words("selection.scores", metric=view.verdict_metric, **scores),
        _against_margin(view, found),
        words("selection.recut") if found.recut else None,
    )
    blocks: list[Block] = [Paragraph(summary), _figure(view, found, summary)]
    if found.confirmed:
        names = [item.name for item in view.review.evidence]
        sides = {"kept": [n for n in names if n in found.kept]}
        sides["dropped"] = [n for n in names if n not in found.kept]
        comma = words("list.comma")
        blocks.append(FactList([(words(f"selection.{k}"), comma.join(sides[k])) for k in sides]))
    return Section(blocks, words("selection.guide", level=100 * (1 - view.review.alpha)))


def tables(view: ReviewView) -> CsvTables:
    found = view.review.selection
    if not found:
        return {}
    kept = set(found.kept)
    lines = (
        {"feature": item.name, "keep": item.name in kept or not found.confirmed}
        for item in view.review.evidence
    )
    return {"selection": lines}


def findings(view: ReviewView) -> Findings:
    return {CAN_GO + 10: statement(view)}


def statement(view: ReviewView) -> str | None:
    found, total = view.review.selection, len(view.review.evidence)
    if not found:
        return None
    sufficient = "finding.sufficient" if found.high else "finding.sufficient_free"
    return view.words(
        sufficient if found.confirmed else "finding.none_sufficient",
        kept=len(found.kept),
        total=total,
        dropped=total - len(found.kept),
        high=rounded_up(found.high),
        margin=found.margin,
        metric=view.verdict_metric,
    )


def _against_margin(view: ReviewView, found: Selection) -> str | None:
    """A set can fail although it scored well, which needs saying."""
    if found.confirmed:
        return view.words("selection.within", margin=found.margin)
    loss = (found.full_score - found.score) * (-1 if view.review.verdict_metric in LOSSES else 1)
    return view.words("selection.unproven") if loss <= found.margin else None


def _figure(view: ReviewView, found: Selection, summary: str) -> Figure:
    words, path, tested = view.words, Look(PALE), Look(INK, "X", "")
    columns, scores = zip(*((step.columns, step.score) for step in found.steps), strict=True)
    curves = [
        charts.lines.RoundCurve(columns, scores, path),
        charts.lines.RoundCurve(
            [columns[0], len(found.kept)], [found.full_score, found.score], tested
        ),
    ]
    key = [
        (words("selection.path"), path),
        (words("selection.tested"), tested),
        (words("selection.candidate"), REFERENCE),
    ]
    stamp = view.stamp(words("selection.stamp", metric=view.verdict_metric, rows=found.rows))
    figure = Figure("selection", words("selection.figure"), stamp, summary)
    panel = charts.lines.CurvePanel(view.verdict_metric, curves)
    return charts.lines.curves_by_round(
        figure, [panel], key, words("selection.columns"), len(found.kept)
    )
