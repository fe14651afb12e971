"""How a boosted model's scores and shares move as it trains."""

from reportgen.record.review import Stages
from reportgen.render import charts
from reportgen.render.charts.style import INK, PALE, REFERENCE, SERIES_LOOKS, Look
from reportgen.render.document import Figure, Paragraph, Section
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables

MOST_FEATURES = 5


def section(view: ReviewView) -> Section | None:
    words, result = view.words, view.review.stages
    if not result or len(result.checkpoints) < 2:
        return None
    last = result.checkpoints[-1]
    best = next(stage for stage in result.checkpoints if stage.round == result.best_round)
    summary = words("stages.still_best", metric=view.metric, last=last.round)
    if best is not last:
        moved = max(last.shares, key=lambda name: abs(last.shares[name] - best.shares[name]))
        summary = words(
            "stages.summary",
            metric=view.metric,
            best=best.round,
            best_score=best.held_out_score,
            last=last.round,
            last_score=last.held_out_score,
            feature=moved,
            before=best.shares[moved],
            after=last.shares[moved],
        )
    return Section([Paragraph(summary), _figure(view, result, summary)], html_only=True)


def tables(view: ReviewView) -> CsvTables:
    lines = (
        stage.model_dump(exclude={"shares", "ranks"})
        | {"feature": feature, "share": share, "rank": stage.ranks[feature]}
        for stage in (view.review.stages.checkpoints if view.review.stages else [])
        for feature, share in stage.shares.items()
    )
    return {"stages": lines}


def _figure(view: ReviewView, result: Stages, summary: str) -> Figure:
    words, checkpoints = view.words, result.checkpoints
    rounds = [stage.round for stage in checkpoints]
    names = [
        item.name for item in view.leading(MOST_FEATURES) if item.name in checkpoints[0].shares
    ]
    looks = dict(zip(names, SERIES_LOOKS[1:], strict=False))
    scores = {"held_out_score": Look(INK)}
    if checkpoints[0].training_score is not None:
        scores["training_score"] = Look(PALE)

    def by_feature(field: str) -> list[charts.lines.RoundCurve]:
        return [
            charts.lines.RoundCurve(
                rounds, [getattr(stage, field)[name] for stage in checkpoints], look
            )
            for name, look in looks.items()
        ]

    curves = [
        charts.lines.RoundCurve(rounds, [getattr(s, name) for s in checkpoints], look)
        for name, look in scores.items()
    ]
    panels = [
        charts.lines.CurvePanel(view.metric, curves),
        charts.lines.CurvePanel(words("share"), by_feature("shares"), percent=True),
        charts.lines.CurvePanel(words("rank"), by_feature("ranks"), ranks=True),
    ]
    key = [(words(f"score.{name}"), look) for name, look in scores.items()]
    key += [(words("stages.best_round"), REFERENCE), *looks.items()]
    stamp = view.shap_stamp([result.mode], rows=result.rows)
    figure = Figure("stages", words("stages.figure"), stamp, summary)
    return charts.lines.curves_by_round(
        figure, panels, key, words("stages.round"), result.best_round
    )
