"""How a boosted model's scores and shares move as it trains."""

from reportgen.record.review import Stages
from reportgen.render.charts.lines import Curve, CurvePanel, curves_by_round
from reportgen.render.charts.sheet import Caption
from reportgen.render.charts.style import INK, PALE, REFERENCE, SERIES_LOOKS, Look
from reportgen.render.document import Block, Figure, Paragraph, Section
from reportgen.render.views import ReviewView

MOST_FEATURES = 5


def stages(view: ReviewView) -> Section | None:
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
    blocks: list[Block] = [Paragraph(summary), _figure(view, result, summary)]
    return Section("stages", words("stages.title"), words("stages.guide"), blocks)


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

    def by_feature(field: str) -> list[Curve]:
        return [
            Curve(rounds, [getattr(stage, field)[name] for stage in checkpoints], look)
            for name, look in looks.items()
        ]

    curves = [
        Curve(rounds, [getattr(s, name) for s in checkpoints], look)
        for name, look in scores.items()
    ]
    panels = [
        CurvePanel(view.metric, curves),
        CurvePanel(words("share"), by_feature("shares"), percent=True),
        CurvePanel(words("rank"), by_feature("ranks"), ranks=True),
    ]
    key = [(words(f"score.{name}"), look) for name, look in scores.items()]
    key += [(words("stages.best_round"), REFERENCE), *looks.items()]
    stamp = view.stamp(*view.shap_facts([result.mode], rows=result.rows))
    svg = curves_by_round(
        Caption("stages", stamp), panels, key, words("stages.round"), result.best_round
    )
    return Figure("stages", words("stages.figure"), stamp, summary, svg)
