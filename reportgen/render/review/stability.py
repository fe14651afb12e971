"""Whether the ranking survives refitting on other rows."""

from reportgen.record.review import FeatureStability, Stability
from reportgen.render import charts
from reportgen.render.charts.style import INK, METHOD_LOOKS, Look
from reportgen.render.document import (
    Figure,
    Findings,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.numbers import fixed, percent
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables


def section(view: ReviewView) -> Section | None:
    words, result = view.words, view.review.stability
    if not result:
        return None
    by_name = {item.feature: item for item in result.features}
    items = [by_name[item.name] for item in view.leading(10) if item.name in by_name]
    summary = words.sentences(
        _finding(view),
        words(
            "stability.scores", metric=view.metric, low=min(result.scores), high=max(result.scores)
        )
        if result.scores
        else None,
    )
    guide = words(
        "stability.guide",
        folds=result.folds,
        repeats=result.repeats,
        split=words(f"split.{result.split}"),
    )
    return Section(
        [Paragraph(summary), _figure(view, result, items), _table(view, result, items)], guide
    )


def tables(view: ReviewView) -> CsvTables:
    return {"stability": view.review.stability.features if view.review.stability else []}


def findings(view: ReviewView) -> Findings:
    return {70: _finding(view)}


def _finding(view: ReviewView) -> str | None:
    if not view.review.stability:
        return None
    top = max(view.review.stability.features, key=lambda item: item.first)
    if not top.first:
        return None
    return view.words(
        "finding.stability",
        feature=top.feature,
        first=top.first,
        refits=view.review.stability.refits,
        low=top.low_share,
        high=top.high_share,
    )


def _figure(view: ReviewView, result: Stability, items: list[FeatureStability]) -> Figure:
    words, look, own = view.words, METHOD_LOOKS[view.mode], Look(INK, "X", "")
    names = [item.feature for item in items]
    mean, low, high = (
        [getattr(item, f"{end}_share") for item in items] for end in ("mean", "low", "high")
    )
    series = [
        charts.bars.Series(mean, look, low, high, as_points=True),
        charts.bars.Series([view.share(name) for name in names], own, as_points=True),
    ]
    key = [(words("stability.refits_key"), look), (words("stability.model_key"), own)]
    stamp = view.stamp(
        *view.shap_facts([view.mode])[:3],
        words("stamp.stability", refits=result.refits, rows=result.rows),
    )
    panel = charts.bars.Panel("", words("share"), series, percent=True)
    figure = view.pointing_to_table("stability", words("stability.figure"), stamp)
    return charts.bars.feature_rows(figure, names, [panel], key=key)


def _table(view: ReviewView, result: Stability, items: list[FeatureStability]) -> TableBlock:
    words = view.words
    share, rank, gap = words("share"), words("rank"), words("stability.gap")
    columns = [TableColumn(words("feature"), [item.feature for item in items])]
    for group, title, cells in (
        (share, "mean", [percent(item.mean_share) for item in items]),
        (share, "out_of_fold", [percent(item.out_of_fold_share) for item in items]),
        (rank, "best", [str(item.best_rank) for item in items]),
        (rank, "worst", [str(item.worst_rank) for item in items]),
        (rank, "first", [str(item.first) for item in items]),
        (gap, "points", [fixed(100 * item.mode_gap, 2, signed=True) for item in items]),
        (gap, "above", [str(item.mode_gap_positive) for item in items]),
    ):
        columns.append(NumberColumn(words(f"stability.{title}"), cells, group))
    return TableBlock(words("stability.table", refits=result.refits), columns, dense=True)
